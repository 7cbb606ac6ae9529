"""Calls whose work must not follow the size of the space. Work is counted, in SQLite's steps and Python's calls."""

import sys
from collections import defaultdict

import pytest
from sqlalchemy import event

from benchmarks.speed import scans
from hitherto import Memory
from tests.recall.embedders import Hashed

SMALL, LARGE = 20, 200
# By how much the steps and the calls may grow at ten times the size. The database looks through the
# attribute's statements, and `stats` counts a narrow index.
ALLOWED = {
    "facts.add, among the values": (11, 1.2),
    "facts.set, after its history": (11, 1.2),
    "facts.alias, among the aliases": (11, 1.2),
    "facts.get, by an alias": (1.2, 1.2),
    "context, with the user's facts": (1.2, 1.5),
    "recall, by metadata": (1.2, 1.2),
    "stats": (11, 1.2),
    "erase, one entry": (1.5, 1.2),
}


def counted(path, size):
    work, found = defaultdict(int), {}
    with Memory(path, embedder=Hashed()) as memory:
        scans.fill(memory, size)
        engine = memory._view.space.database.dialect.engine

        def step():
            work["steps"] += 1

        def call(frame, what, _):
            work["calls"] += what == "call" and frame.f_code is not step.__code__

        event.listen(engine, "checkout", lambda connection, *_: connection.set_progress_handler(step, 10))
        for name, prepare in scans.calls(memory).items():
            for _ in range(2):
                prepare()()
            measured = prepare()
            work.clear()
            sys.setprofile(call)
            try:
                measured()
            finally:
                sys.setprofile(None)
            found[name] = work["steps"], work["calls"]
    return found


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return [counted(tmp_path_factory.mktemp("growth") / "store.db", size) for size in (SMALL, LARGE)]


@pytest.mark.parametrize("name", ALLOWED)
def test_at_ten_times_the_size(work, name):
    for small, large, allowed in zip(work[0][name], work[1][name], ALLOWED[name], strict=True):
        assert large <= max(small, 10) * allowed, (work[0][name], work[1][name])


def test_stats_finds_its_days_by_index(sqlite_store):
    with Memory(sqlite_store, embedder=Hashed()) as memory:
        scans.fill(memory, 1)
        engine, sent = memory._view.space.database.dialect.engine, []
        event.listen(engine, "before_cursor_execute", lambda *about: sent.append(about[2:4]))
        memory.stats()
        by_time = [(statement, values) for statement, values in sent if ".at >= ?" in statement]
        with engine.connect() as connection:
            plans = [connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {s}", values).first()[3] for s, values in by_time]
    assert len(plans) >= 3
    assert all("at>?" in plan or "kind=?" in plan for plan in plans), plans
