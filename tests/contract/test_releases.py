"""What any release stored opens whole. The files under releases/ are never rewritten."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from hitherto import Memory
from hitherto.server.keys import Keys
from tests.contract.keepsake import RELEASES, seen
from tests.support import wire
from tests.support.scripted import user


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release, clock):
    found = json.loads((release / "expected.json").read_text("utf-8"))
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
    thread = memory.thread("fleet")
    assert thread.add(user("A secret", key="erased")) == []
    thread.add(user("And now?"))
    assert "Answer in English." in str(wire.check(thread.context(1200), 1200))


def test_its_store_opens_whole(release, expected, sqlite_store, clock):
    Path(sqlite_store).write_bytes(gzip.decompress((release / "store.db.gz").read_bytes()))
    with Memory(sqlite_store, clock=clock) as memory:
        assert_whole(memory, expected)
        assert Keys(memory).find(expected["key"]).role == "agent"


def test_its_export_restores_whole(release, expected, memory):
    memory.import_(release / "export.jsonl")
    assert_whole(memory, expected)
