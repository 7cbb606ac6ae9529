"""A whole kind of memory in one file: to-do items, taken from messages that start with "TODO"."""

import pytest
from sqlalchemy import Column

from hitherto import Memory
from hitherto.api import kinds
from hitherto.kinds import SECTIONS, Item, Kind, Offer, Section, section
from hitherto.store.schema import String, id_column, metadata, refers_to, space_table
from tests.support.scripted import text_of, user


class Todos(Kind):
    name = "todos"

    def __init__(self):
        self.table = space_table("todos", id_column("entry_id", refers_to("entries.id")), Column("text", String))
        self.tables = (self.table,)
        self.section = section("todo", Section(150, "todos", "Still to do:"))

    def take_in(self, tx, entries):
        tx.insert(self.table, [{"entry_id": e.id, "text": e.text[5:]} for e in entries if e.text.startswith("TODO ")])

    def offer(self, turn):
        with turn.space.read() as tx:
            rows = tx.execute(tx.select(self.table)).all()
        return [Offer([Item(self.section, row.text, row.entry_id, "not done")], worth=0.5) for row in rows]

    def withdraw(self, tx, withdrawal):
        tx.delete_in(self.table.c.entry_id, withdrawal.entry_ids)


@pytest.fixture
def memory(monkeypatch, tmp_path):
    todos, others = Todos(), kinds.registered
    monkeypatch.setattr(kinds, "registered", lambda index: (todos, *others(index)))
    with Memory(tmp_path / "store.db") as memory:
        yield memory
    metadata.remove(todos.table)
    del SECTIONS[todos.section]


def prompt(memory):
    with memory.thread("later").run() as run:
        run.add(user("Good morning"))
        return run, text_of(run.context())


def test_it_is_offered_to_prompts_exported_and_erased(memory, tmp_path):
    memory.thread("plans").add([user("TODO water the fern"), user("TODO renew the passport")])
    run, shown = prompt(memory)
    assert "<mem:todos>\nStill to do:\n- water the fern\n- renew the passport\n</mem:todos>" in shown
    assert prompt(memory)[1].count("- water the fern") == 1

    memory.export(tmp_path / "export.jsonl")
    assert '"table": "todos"' in (tmp_path / "export.jsonl").read_text()
    memory.space("copy").import_(tmp_path / "export.jsonl")

    memory.erase(matching="fern")
    assert "fern" not in text_of(run.prompts()[0]) and memory.check() == []
    assert "fern" not in (shown := prompt(memory)[1]) and "- renew the passport" in shown
    assert "- water the fern" in memory.space("copy").brief("Good morning")
