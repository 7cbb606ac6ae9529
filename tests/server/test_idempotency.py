from concurrent.futures import ThreadPoolExecutor

import pytest

from hitherto import StoreError
from hitherto.recall import Index
from hitherto.server import create_app
from hitherto.tools import MemoryTools
from tests.server.calls import furnish, operations, rows, send
from tests.support.marks import sqlite_only
from tests.support.scripted import user

KEY = {"Idempotency-Key": "once"}
REPEATABLE = {"thread_compact", "run_renew", "run_end", "consolidate", "erase", "import"}


def test_every_write_can_be_retried_for_the_same_answer(app, memory, api):
    routes = operations(app)
    for name, call in furnish(memory).items():
        method, _, operation = routes[name]
        if method == "POST" and call.role != "reader" and operation.get("x-retry", True):
            headers = {"Idempotency-Key": name}
            first, stored = send(api, routes[name], call, headers=headers), rows(memory)
            again = send(api, routes[name], call, headers=headers)
            assert first.is_success and again.is_success, (name, first.text, again.text)
            if name not in REPEATABLE:
                assert (again.text, again.headers["Idempotent-Replayed"]) == (first.text, "true"), name
                assert rows(memory) == stored, name


def test_racing_retries_on_two_servers_store_once(open_memory, memory, api, connect):
    other = connect(app=create_app(open_memory()))
    other.headers = api.headers

    def add(client):
        return client.post("/threads/main/add", json={"messages": user("Hello")}, headers=KEY).json()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(add, [api, other] * 4))
    assert all(answer == answers[0] for answer in answers)
    assert len(memory.thread("main").entries()) == 1


def test_a_failure_after_the_commit_is_safe_to_retry(memory, api):
    def lose_the_database(*_):
        raise StoreError("connection lost")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Index, "catch_up", lose_the_database)
        assert api.post("/remember", json={"text": "The cellar is damp"}, headers=KEY).status_code == 503
    retried = api.post("/remember", json={"text": "The cellar is damp"}, headers=KEY).json()
    assert [hit.entry_id for hit in memory.recall("cellar")] == [retried["id"]]


def test_a_key_belongs_to_one_request_of_one_caller_for_a_day(api, connect, clock):
    def remember(client, text):
        return client.post("/remember", json={"text": text}, headers=KEY).status_code

    assert [remember(api, " "), remember(api, "One"), remember(api, "Two")] == [422, 200, 409]
    assert remember(connect(), "Two") == 200
    clock.advance(hours=25)
    assert remember(api, "Two") == 200


def test_a_retry_neither_shows_nor_restores_what_was_erased(memory, api):
    note = {"text": "My PIN is marzipan"}
    api.post("/remember", json=note, headers={"Idempotency-Key": "marzipan"})
    memory.erase(matching="marzipan")
    retried = api.post("/remember", json=note, headers={"Idempotency-Key": "marzipan"})
    assert retried.status_code == 409 and "marzipan" not in str(rows(memory)) + retried.text


@sqlite_only
def test_a_call_made_of_two_writes_is_replayed_too(memory, api):
    memory.remember("My PIN is marzipan")
    MemoryTools(memory).call("memory_forget", {"text": "marzipan"})
    yes = {"id": memory.approvals()[0].id}
    first, again = (api.post("/approve", json=yes, headers=KEY) for _ in range(2))
    assert first.is_success and again.text == first.text
