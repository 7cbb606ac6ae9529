"""Kills, full disks, locks, dropped connections and a clock set back lose nothing that was acknowledged."""

import sqlite3
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import event

from hitherto import Memory, StoreError
from hitherto.store import dialects
from tests.support import wire
from tests.support.marks import sqlite_only
from tests.support.processes import child
from tests.support.scripted import chatter, user

WRITER = """
    memory = Memory(sys.argv[1])
    for n in range(150):
        memory.thread("main").add({"role": "user", "content": f"{sys.argv[2]} {n}", "recall": n % 25 == 0})
        print(sys.argv[2], n)
"""


def test_kills_at_random_moments_lose_nothing(store):
    subprocess.run(
        [sys.executable, "-m", "tests.promises.storm", store, "10"], check=True, cwd=Path(__file__).parents[2]
    )


def test_four_writers_and_one_killed_leave_every_acknowledged_write_once(store, memory, thread):
    with child(WRITER, store, "a") as a, child(WRITER, store, "b") as b, child(WRITER, store, "c") as c:
        with child(WRITER, store, "killed") as killed:
            acknowledged = [killed.stdout.readline().strip() for _ in range(50)]
        acknowledged += [line for writer in (a, b, c) for line in writer.communicate()[0].splitlines()]
    stored = [entry.text for entry in thread.entries()]
    assert len(acknowledged) == 500
    assert len(stored) == len(set(stored))
    assert set(acknowledged) <= set(stored)
    assert memory.check() == []


def on_every_connection(memory, statement):
    engine = memory._view.space.database.dialect.engine
    engine.dispose()
    event.listen(engine, "connect", lambda connection, _: connection.execute(statement))


@pytest.mark.parametrize(("limit", "cause"), [("max_page_count=1", "disk is full"), ("query_only=ON", "readonly")])
def test_a_write_that_cannot_be_stored_raises_and_reading_goes_on(sqlite_store, limit, cause):
    with Memory(sqlite_store) as memory:
        thread = memory.thread("main")
        thread.add(user("The parcel is in Leeds."))
        on_every_connection(memory, f"PRAGMA {limit}")
        with pytest.raises(StoreError, match=cause):
            thread.add(chatter(500))
        assert memory.recall("parcel")[0].text == "The parcel is in Leeds."
        assert len(thread.context(preview=True).to_openai()) == 1
    with Memory(sqlite_store) as memory:
        assert len(memory.thread("main").entries()) == 1
        assert memory.check() == []


def test_a_locked_store_says_so_and_can_still_be_read(sqlite_store, monkeypatch):
    monkeypatch.setattr(dialects, "LOCK_WAIT_SECONDS", 0.1)
    Memory(sqlite_store).close()
    holder = sqlite3.connect(sqlite_store, isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    with Memory(sqlite_store) as memory:
        with pytest.raises(StoreError, match="locked"):
            memory.remember("Blocked")
        assert memory.threads() == []
        holder.close()
        memory.remember("Free again")


def test_a_dropped_connection_fails_its_write_whole_and_the_next_one_works(postgres_store):
    def drop(*_):
        with psycopg.connect(postgres_store, autocommit=True) as admin:
            others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            admin.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}")

    with Memory(postgres_store) as memory, memory.thread("main").run() as run:
        drop()
        run.add(user("Between writes"))
        event.listen(memory._view.space.database.dialect.engine, "commit", drop, once=True)
        with pytest.raises(StoreError, match=r"terminat|closed"):
            run.add(user("In the middle of one"))
        run.add(user("After"))
        assert [entry.text for entry in run.entries()] == ["Between writes", "After"]


def test_a_clock_set_back_changes_no_order(memory, thread, clock):
    with thread.run() as run:
        run.add(chatter(30))
        run.decide("Wait", because="it is late", check_after=timedelta(hours=1))
        run.context(900)
        clock.advance(days=-400)
        run.add([*chatter(30, 30), user("The newest message")])
        assert wire.check(run.context(900), 900).to_openai()[-1]["content"].endswith("The newest message")
    memory.consolidate()
    assert [decision.status for decision in thread.decisions()] == ["open"]
    assert memory.recall("newest message")[0].text == "The newest message"
    assert memory.check() == []


@pytest.mark.parametrize(
    ("damage", "found", "repairable"),
    [
        ("DELETE FROM passage_vectors", "passage_vectors", True),
        ("DELETE FROM passages", "missing from the recall index", True),
        ("UPDATE passage_cards SET card = substr(card, 2)", "cards are unreadable", True),
        ("UPDATE passage_vectors SET vectors = substr(vectors, 1, 9)", "vectors are cut short", True),
        ("UPDATE entries SET text = 'The parcel is in York.' WHERE role = 'user'", "no longer matches", False),
        ("UPDATE entries SET message = '{'", "cannot be read", False),
        ("UPDATE spaces SET counter = 1", "given out again", False),
        ("DELETE FROM threads", "refers to nothing", False),
    ],
)
def test_check_catches_damage_and_the_index_is_rebuilt_from_the_log(memory, thread, damage, found, repairable):
    thread.add(user("The parcel is in Leeds."))
    assert memory.check() == []
    with memory._view.space.database.transaction(write=True) as connection:
        connection.exec_driver_sql(damage)
    assert found in " ".join(memory.check())
    if repairable:
        assert memory.check(repair=True) == []
        assert memory.recall("Where is my package?")[0].text == "The parcel is in Leeds."


@sqlite_only
@pytest.mark.parametrize("damage", ["DELETE FROM passage_postings", "INSERT INTO passage_postings VALUES (1, 7, 1, 1)"])
def test_check_catches_keywords_that_are_lost_or_left_over(memory, damage):
    memory.remember("The parcel is in Leeds.")
    with memory._view.space.database.transaction(write=True) as connection:
        connection.exec_driver_sql(damage)
    assert "keywords" in memory.check()[0]
    assert memory.check(repair=True) == []


def test_check_catches_a_damaged_file(sqlite_store):
    with Memory(sqlite_store) as memory:
        memory.thread("main").add(chatter(300))
    with Path(sqlite_store).open("r+b") as file:
        file.seek(-3 * 4096, 2)
        file.write(b"\xff" * 4096)
    with Memory(sqlite_store) as memory:
        assert "the file is damaged" in memory.check()[0]
