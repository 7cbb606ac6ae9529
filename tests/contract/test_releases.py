"""What any release stored opens whole. The files under releases/ are never rewritten."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

import psycopg
import pytest
from fastapi.testclient import TestClient

from hitherto import Memory
from hitherto.server import create_app
from tests.contract.keepsake import RELEASES, seen
from tests.contract.unpacking import unpack
from tests.support import wire
from tests.support.scripted import user


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def expectation(release, database, clock):
    found = json.loads((release / f"{database}.json").read_text("utf-8"))
    clock.now = datetime.fromisoformat(found["now"])
    return found


def as_known_then(now, then):
    """`now`, without the fields that later releases added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_known_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [as_known_then(*pair) for pair in zip(now, then, strict=True)]
    return now


def assert_whole(memory, expected):
    assert as_known_then(seen(memory), expected["seen"]) == expected["seen"]
    assert memory.check() == []
    for name, then in expected.get("spaces", {}).items():
        assert as_known_then(seen(memory.space(name)), then) == then and memory.space(name).check() == []
    thread = memory.thread("fleet")
    assert thread.add(user("A secret", key="erased")) == []
    thread.add(user("And now?"))
    assert "Answer in English." in str(wire.check(thread.context(1200), 1200))


@pytest.mark.own_schema
def test_its_store_opens_whole(release, store, clock):
    database = unpack(release, store)
    expected = expectation(release, database, clock)
    with Memory(store, clock=clock) as memory:
        assert_whole(memory, expected)
        client = TestClient(create_app(memory), base_url="http://localhost")
        assert client.get("/v1/spaces", headers={"Authorization": f"Bearer {expected['key']}"}).status_code == 200


def test_its_export_restores_whole(release, memory, clock):
    expected = expectation(release, "sqlite", clock)
    memory.import_(release / "export.jsonl")
    for name in expected.get("spaces", ()):
        memory.space(name).import_(release / f"export-{name}.jsonl")
    assert_whole(memory, expected)


@pytest.mark.own_schema
def test_the_index_of_the_first_release_gains_labels_and_still_loses_what_is_erased(store, clock):
    database = unpack(RELEASES / "0.1.0", store)
    expectation(RELEASES / "0.1.0", database, clock)
    with closing((psycopg if database == "postgres" else sqlite3).connect(store)) as connection:
        connection.execute("""UPDATE entries SET metadata = '{"desk":3.0}' WHERE kind = 'message' AND role = 'user'""")
        connection.commit()
    with Memory(store, clock=clock) as memory:
        hits = memory.recall("the queue", metadata={"desk": 3})
        assert hits and {hit.role for hit in hits} == {"user"}
        memory.erase(entries=hits[0].entry_id)
        assert memory.check() == []
