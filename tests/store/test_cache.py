"""What a process has cached of a table is never older than the table."""

import pytest
from sqlalchemy import event

from hitherto.log import threads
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
