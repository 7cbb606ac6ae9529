"""What a process has cached of a table is never older than the table."""

from datetime import timedelta

import pytest
from sqlalchemy import event

from hitherto.facts import storage
from hitherto.forgetting import erasure
from hitherto.log import threads
from hitherto.log.needle import Needle
from tests.recall.embedders import Hashed


def values(memory):
    return [fact.value for fact in memory.facts.list("gpu-17")]


def test_an_unchanged_table_is_not_read_again(open_memory):
    memory, sent = open_memory(embedder=Hashed()), []
    memory.facts.set("gpu-17", "rack", "r1")
    memory.core.write("Style", "Be brief.")
    memory.brief("Where is gpu-17?")
    memory.remember("The lift is broken.")
    event.listen(memory._view.space.database.dialect.engine, "before_cursor_execute", lambda *a: sent.append(a[2]))
    brief = memory.brief("Where is gpu-17?")
    assert "r1" in brief
    assert "Be brief." in brief
    assert not [each for each in sent if "FROM core_edits" in each or "statements.verb" in each]


def test_another_process_s_write_is_seen_at_once(open_memory):
    reader, writer = open_memory(embedder=Hashed()), open_memory(embedder=Hashed())
    for rack in ("r1", "r2"):
        writer.facts.set("gpu-17", "rack", rack)
        assert values(reader) == [rack]
    writer.erase(matching="gpu-17")
    assert values(reader) == []


def test_a_write_that_is_rolled_back_leaves_nothing_behind(open_memory):
    memory = open_memory(embedder=Hashed())
    memory.facts.set("gpu-17", "rack", "r1")
    with pytest.raises(ZeroDivisionError), memory._view.space.write() as tx:
        assert threads.find(tx, "new") == 0
        assert threads.find_or_create(tx, "new") == threads.find(tx, "new") > 0
        raise ZeroDivisionError
    with memory._view.space.read() as tx:
        assert threads.find(tx, "new") == 0


def test_a_restored_space_is_not_taken_for_the_one_it_replaced(open_memory, tmp_path):
    reader, writer = open_memory(embedder=Hashed()), open_memory(embedder=Hashed())
    writer.space("source").facts.set("gpu-17", "rack", "r9")
    writer.space("source").export(tmp_path / "space.jsonl")
    writer.configure(time_zone="UTC")
    assert values(reader) == []
    writer.import_(tmp_path / "space.jsonl")
    assert values(reader) == ["r9"]


def test_a_warm_turn_takes_thirty_statements_and_three_commits_at_most(memory):
    memory.thread("before").add([{"role": "user", "content": f"I keep {n} bees in Porto."} for n in range(3)])
    memory.facts.set("user", "city", "Porto")
    memory.rules.add("Never guess.")
    memory.lessons.add("Name the hive.", when="A question about bees")
    memory.documents.put("bees.md", "# Bees\n\nFeed bees syrup in autumn.")
    with memory.thread("watch").run() as run:
        run.observe({"weight": 41, "hives": {"hive-1": "ok"}})
    thread, engine = memory.thread("today"), memory._view.space.database.dialect.engine

    def turn(food):
        thread.add({"role": "user", "content": f"Should I feed my bees {food} in autumn?"})
        prompt = str(thread.context())
        thread.add({"role": "assistant", "content": f"Give them a little {food}."})
        return prompt

    for food in ("syrup", "honey", "pollen"):
        turn(food)
    sent, commits = [], []
    event.listen(engine, "before_cursor_execute", lambda *a: sent.append(a[2]))
    event.listen(engine, "commit", lambda _: commits.append(sent[-1]))
    prompt = turn("fondant")
    assert all(part in prompt for part in ("Porto", "Never guess.", "Name the hive.", "Feed bees syrup"))
    assert len(sent) <= 30
    assert sum(each.startswith("UPDATE") for each in commits) == 3
    assert memory.check() == []
    assert not (hits := memory.recall("sugar paste")).degraded
    memory._view.index.rebuild(memory._view.space)
    assert memory.recall("sugar paste") == hits


def test_a_warm_prompt_follows_what_another_process_writes(open_memory):
    reader, writer = open_memory(embedder=Hashed()), open_memory(embedder=Hashed())
    writer.facts.set("gpu-1", "rack", "r1")
    with writer.thread("watch").run() as run:
        run.observe({"hosts": {"gpu-1": "up"}})

    def prompt():
        reader.thread("main").add({"role": "user", "content": "What about gpu-17?"})
        return str(reader.thread("main").context())

    assert not any("r9" in prompt() for _ in range(3))
    writer.facts.set("gpu-17", "rack", "r9")
    rule = writer.rules.add("Never guess.")
    writer.thread("main").add({"role": "system", "content": "You run a fleet."})
    with writer.thread("watch").run() as run:
        run.observe({"hosts": {"gpu-1": "up", "gpu-17": "overheated"}})
    with writer.thread("main").run() as run:
        run.decide("Drain it", because="heat", expect="cooling", check_after=timedelta(0))
    shown = prompt()
    assert all(part in shown for part in ("r9", "Never guess.", "You run a fleet.", "<mem:things>", "<mem:due>"))
    writer.rules.revoke(rule.id)
    assert "Never guess." not in prompt()


def test_a_rule_does_not_keep_its_thread_s_erased_name(open_memory):
    reader, writer = open_memory(embedder=Hashed()), open_memory(embedder=Hashed())
    writer.rules.add("Never guess.", "ann-lee")
    assert [rule.thread for rule in reader.rules.list()] == ["ann-lee"]
    writer.erase("ann-lee")
    assert [rule.thread for rule in reader.rules.list()] == writer.threads() != ["ann-lee"]


def test_what_a_dry_run_erased_is_not_taken_for_what_a_real_erasure_did(open_memory):
    reader, writer = open_memory(embedder=Hashed()), open_memory(embedder=Hashed())
    writer.facts.set("gpu-17", "rack", "r1")
    for alias in ("walrus", "tulip", "anvil"):
        writer.facts.alias("gpu-17", alias)
    with erasure.trial(reader._view.space, reader._view.kinds, erasure.Selection(Needle("walrus"))) as (tx, _):
        assert set(storage.aliases(tx)) == {"tulip", "anvil"}
    writer.erase("tulip")
    assert [bool(reader.facts.list(alias)) for alias in ("walrus", "tulip")] == [True, False]
