import re

import psycopg
from sqlalchemy import event

from hitherto import Memory
from hitherto.log.entries import by_ids
from hitherto.log.tables import entries
from tests.support.scripted import chatter


def test_postgres_does_not_take_a_space_newer_than_its_statistics_for_one_row(postgres_store):
    with Memory(postgres_store) as memory:
        memory.space("old").thread("main").add(chatter(30))
        with psycopg.connect(postgres_store, autocommit=True) as connection:
            connection.execute("ANALYZE entries")
        memory.thread("main").add(chatter(30))
        with memory._view.space.read() as tx:
            query = tx.select(entries, entries.c.id).compile(tx.connection)
            [explained] = tx.connection.exec_driver_sql(f"EXPLAIN (FORMAT JSON) {query}", query.params).scalar()
    assert explained["Plan"]["Plan Rows"] >= 30


def test_no_statement_shows_postgres_a_space_id(postgres_store, tmp_path):
    sent = set()
    with Memory(postgres_store) as memory:
        event.listen(memory._view.space.database.dialect.engine, "before_cursor_execute", lambda *a: sent.add(a[2]))
        thread = memory.thread("main")
        thread.add(chatter(30))
        memory.lessons.add("Launch two at a time", when="The queue has backed up")
        with thread.run() as run:
            run.observe("The queue has backed up")
            run.context(2000)
        run.outcome(1.0)
        memory.consolidate()
        memory.export(tmp_path / "space.jsonl")
        memory.space("copy").import_(tmp_path / "space.jsonl")
        memory.erase(thread="main")
        assert memory.check() == []
    assert len(sent) > 100
    assert [statement for statement in sent if re.search(r"space_id = %\(", statement)] == []


def test_postgres_looks_up_ids_in_a_large_space_among_many_small_ones(postgres_store):
    with Memory(postgres_store) as memory:
        first = memory.remember("The parcel is in Leeds.")
        rest = ", ".join(f'"{name}"' for name in entries.c.keys()[2:])
        copies = (
            f"INSERT INTO entries (space_id, id, {rest}) SELECT %s, {rest} FROM entries, generate_series(2, 10000) n"
        )
        with memory._view.space.read() as tx, psycopg.connect(postgres_store, autocommit=True) as connection:
            for keys in ("space_id + n, id", "space_id, id + n"):
                connection.execute(f"{copies % keys} WHERE space_id = {tx.space_id} AND id = {first.id}")
            connection.execute("ANALYZE entries")
        with memory._view.space.read() as tx:
            assert len(by_ids(tx, range(100, 9000, 500))) == 18
            counted = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'entries'"
            before = tx.connection.exec_driver_sql(counted).scalar()
            by_ids(tx, range(100, 9000, 500))
            assert tx.connection.exec_driver_sql(counted).scalar() - before < 100
