"""What any release stored opens whole. The files under releases/ are never rewritten."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import psycopg
import pytest
from fastapi.testclient import TestClient

from hitherto import Memory
from hitherto.server import create_app
from tests.contract.keepsake import RELEASES, seen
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
    said = [entry for name in memory.threads() for entry in memory.thread(name).entries()]
    labelled = next(entry for entry in said if entry.metadata and entry.recall and not entry.withdrawn)
    assert labelled.id in [hit.entry_id for hit in memory.recall(labelled.text, metadata=labelled.metadata)]
    thread = memory.thread("fleet")
    assert thread.add(user("A secret", key="erased")) == []
    thread.add(user("And now?"))
    assert "Answer in English." in str(wire.check(thread.context(1200), 1200))
    memory.erase(entries=labelled.id)
    assert memory.check() == []


@pytest.mark.own_schema
def test_its_store_opens_whole(release, store, clock):
    database = "postgres" if "://" in store else "sqlite"
    if database == "postgres":
        with psycopg.connect(store) as connection:
            connection.execute(gzip.decompress((release / "postgres.sql.gz").read_bytes()))
    else:
        Path(store).write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
    expected = expectation(release, database, clock)
    with Memory(store, clock=clock) as memory:
        assert_whole(memory, expected)
        client = TestClient(create_app(memory), base_url="http://localhost")
        assert client.get("/v1/spaces", headers={"Authorization": f"Bearer {expected['key']}"}).status_code == 200


def test_its_export_restores_whole(release, memory, clock):
    expected = expectation(release, "sqlite", clock)
    memory.import_(release / "export.jsonl")
    assert_whole(memory, expected)
