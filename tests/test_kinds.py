"""What the contract promises of every registered kind."""

from collections import Counter

from hitherto.kinds import tables_of
from hitherto.store.schema import metadata
from tests.contract.keepsake import live
from tests.learning.helpers import Proposing, ask, fact
from tests.support.scripted import assistant, calls, result

SECRET = "Zephyrine"
# Only the server writes receipts, and only SQLite has postings.
# What hold-outs and shared spaces store needs other settings, and is tested in tests/lessons.
MAY_BE_EMPTY = {"comparisons", "contributed_credits", "pooled_credits", "adoptions", "receipts", "passage_postings"}


def fill(memory, clock):
    """Writes to every table. A new kind that this leaves empty fails the test below until it is given rows here."""
    live(memory, clock)
    ask(memory, f"I use {SECRET} for my email.", assistant(f"{SECRET} it is."))
    memory.lessons.add(f"Send it with {SECRET}.", when=f"mail from {SECRET}")
    memory.documents.put("mail.md", f"# Mail\n\nWe send email with {SECRET}.\n\nIt is quick.", metadata={"by": SECRET})
    memory.thread("labelled").add({"role": "user", "content": "The desk is by the window.", "metadata": {"desk": 3}})
    memory.core.write("Mail", f"They use {SECRET}.")
    ask(memory, f"Is {SECRET} any good for my email?", assistant("Yes."))
    for owner in (SECRET, SECRET, "nobody", "someone"):
        with memory.thread("watch").run() as run:
            run.observe({"down": {"gpu-1": f"unplugged by {owner}"}, "up": [f"node-{n}" for n in range(200)]})
    ask(memory, "Send it", calls("a", name="send"), result("a", "Error: no route"))
    clock.advance(hours=2)
    memory.consolidate()
    ask(memory, "I live in Oslo.", assistant("Noted."))


def rows(memory):
    """By table, the space's rows without the space's id."""
    with memory._view.space.read() as tx:
        found = {
            table: tx.execute(tx.select(table).order_by(*table.primary_key)) for table in tables_of(memory._view.kinds)
        }
        return {table.name: [row[1:] for row in each] for table, each in found.items()}


def test_every_table_of_a_space_belongs_to_one_kind(memory):
    owners = Counter(table.name for table in tables_of(memory._view.kinds))
    assert owners == {name: 1 for name, table in metadata.tables.items() if "space_id" in table.c}
    assert {name for name in metadata.tables if name not in owners} == {"spaces", "credentials"}


def test_every_kind_is_exported_erased_and_isolated(open_memory, clock, tmp_path):
    memory = open_memory(model=Proposing([fact(f"I use {SECRET}", "uses", SECRET, sentence=f"They use {SECRET}.")]))
    fill(memory, clock)
    open_memory().consolidate()  # Without a model, which leaves a task in the backlog.
    memory.export(tmp_path / "export.jsonl")
    copy = memory.space("copy")
    copy.import_(tmp_path / "export.jsonl")
    original, restored, untouched = rows(memory), rows(copy), rows(memory.space("untouched"))

    memory.erase(matching=SECRET)
    without_secret = rows(memory)
    memory.erase(everything=True)
    emptied, neighbour = rows(memory), rows(copy)

    assert SECRET in repr(original)
    for kind in memory._view.kinds:
        for table in kind.tables:
            name, where = table.name, f"table {table.name} of {kind.name}"
            assert original[name] or name in MAY_BE_EMPTY, f"nothing was written to {where}"
            if table.info["exported"]:
                assert restored[name] == original[name], f"{where} was not restored whole"
            else:
                assert bool(restored[name]) == bool(original[name]), f"{where} was not rebuilt"
            assert SECRET.lower() not in repr(without_secret[name]).lower(), f"{where} kept erased text"
            assert not emptied[name] or not table.info["erased"], f"{where} outlived the space"
            assert neighbour[name] == restored[name] and not untouched[name], f"{where} crossed spaces"
