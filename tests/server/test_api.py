import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from hitherto.log import runs
from hitherto.server import create_app
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, user

ROOT = "http://127.0.0.1"


def error(response):
    return response.status_code, response.json()["error"]["type"]


def test_a_run_carries_on_across_servers(open_memory, memory, connect):
    one, two = connect("agent"), connect("agent", app=create_app(open_memory()))
    run = one.post("/threads/fleet/run").json()
    path = f"/runs/{run['id']}"
    assert error(two.post("/threads/fleet/run")) == (409, "ThreadBusy")
    assert error(two.post("/threads/fleet/add", json={"messages": user("Hi")})) == (409, "ThreadBusy")
    assert two.post(f"{path}/observe", json={"seen": {"queue": 412}}).json() == {"changed": True}
    prompt = one.post(f"{path}/context", json={"budget": 2000, "instructions": "Mind the fleet."}).json()
    two.post(f"{path}/add", json={"messages": assistant("Launching two.")})
    assert one.post(f"{path}/end").json()["status"] == "completed"
    assert error(two.post(f"{path}/add", json={"messages": assistant("Late")})) == (409, "LeaseLost")
    [given] = memory.run(run["id"]).prompts()
    assert (prompt["request"], prompt["tokens"]) == ({"messages": given.to_openai()}, given.tokens)
    assert [entry.kind for entry in memory.thread("fleet").entries()] == ["observation", "message"]


def test_a_lease_that_is_not_renewed_passes_to_the_next_run(api, monkeypatch):
    monkeypatch.setattr(runs, "LEASE_SECONDS", 0.3)
    stale = api.post("/threads/main/run").json()["id"]
    assert api.post("/threads/main/run", json={"wait": 20}).is_success
    assert error(api.post(f"/runs/{stale}/renew")) == (409, "LeaseLost")
    assert api.get(f"/runs/{stale}").json()["status"] == "interrupted"


@sqlite_only
def test_more_waiters_than_worker_threads_all_get_their_turn(api):
    def take_a_turn(_):
        run = api.post("/threads/main/run", json={"wait": 60}).json()
        return api.post(f"/runs/{run['id']}/end").json()["status"]

    with ThreadPoolExecutor(45) as pool:
        assert set(pool.map(take_a_turn, range(45))) == {"completed"}


@sqlite_only
def test_a_prompt_comes_in_each_providers_shape(thread, api):
    thread.add(user("Hello"))
    context = thread.context(instructions="Be kind.", preview=True)
    shapes = {"responses": {"input": context.to_responses()}, "anthropic": context.to_anthropic()}
    for format, expected in shapes.items():
        asked = {"instructions": "Be kind.", "preview": True, "format": format, "explain": True}
        prompt = api.post("/threads/main/context", json=asked).json()
        assert prompt["request"] == expected
        assert sum(prompt["explanation"]["tiers"].values()) == prompt["tokens"]


@sqlite_only
def test_a_small_budget_says_what_would_do(api):
    asked = {"instructions": "Mind the fleet. " * 50, "preview": True}
    refused = api.post("/threads/main/context", json=asked | {"budget": 20})
    assert error(refused) == (422, "BudgetTooSmall")
    assert api.post("/threads/main/context", json=asked | {"budget": refused.json()["error"]["needed"]}).is_success


@pytest.mark.parametrize("name", ["acme/api", "a%2Fb", "100%", "Zoë & 東京?#", "x/add"])
@sqlite_only
def test_any_name_survives_a_path(memory, connect, name):
    client, encoded = connect(spaces=None), quote(name, safe="")
    path = f"{ROOT}/v1/spaces/{encoded}/threads/{encoded}"
    client.post(f"{path}/add", json={"messages": [user("One"), user("Two")]}).raise_for_status()
    assert (memory.spaces(), memory.space(name).threads()) == ([name], [name])
    following = client.get(f"{path}/entries?limit=1").json()["next"]
    assert client.get(ROOT + following).json()["items"][0]["text"] == "Two"


def test_pages_hold_each_row_once_in_either_direction(memory, api):
    ids = [entry.id for entry in memory.thread("main").add([user(f"Line {n}", recall=False) for n in range(6)])]
    for name in "cab":
        memory.thread(name).run().end()

    def pages(query):
        page = api.get(query).json()
        rest = pages(ROOT + page["next"]) if page["next"] else []
        return [[item if isinstance(item, str) else item["id"] for item in page["items"]], *rest]

    assert pages("/threads/main/entries?limit=3") == [ids[:3], ids[3:]]
    assert pages("/threads/main/entries?limit=4&before=999") == [ids[2:], ids[:2]]
    assert pages(f"/threads/main/entries?limit=2&after={ids[0]}&before={ids[4]}") == [ids[1:3], ids[3:4]]
    assert pages(f"/threads/main/entries?limit=3&latest=true&after={ids[0]}") == [ids[3:], ids[1:3]]
    proposed = [memory.core.propose(section, "Text").id for section in "abc"]
    memory.changesets.reject(memory.core.propose("d", "Text").id)
    assert pages("/changesets?limit=2&status=pending") == [proposed[:0:-1], proposed[:1]]
    with memory.thread("a").run() as run:
        decided = [run.decide(what, "it is time").id for what in "xyz"]
    assert pages("/threads/a/decisions?limit=2") == [decided[:2], decided[2:]]
    assert pages("/threads/a/decisions?limit=2&latest=true&status=recorded") == [decided[1:], decided[:1]]
    assert pages("/threads?limit=3") == [["a", "b", "c"], ["main"]]


@sqlite_only
def test_a_runs_prompts_come_in_pages(thread, api):
    with thread.run() as run:
        for text in ("One", "Two", "Three"):
            run.add(user(text, recall=False))
            run.context()
    first = api.get(f"/runs/{run.id}/prompts?limit=2").json()
    last = api.get(ROOT + first["next"]).json()
    shown = [each["request"]["messages"] for each in first["items"] + last["items"]]
    assert (shown, len(last["items"]), last["next"]) == ([each.to_openai() for each in run.prompts()], 1, None)


@sqlite_only
def test_feedback_is_news_though_nothing_changed(api):
    def wake():
        path = f"/runs/{api.post('/threads/fleet/run').json()['id']}"
        api.post(f"{path}/observe", json={"seen": "All is well"})
        if has_news := api.get(f"{path}/has_news").json()["has_news"]:
            api.post(f"{path}/context", json={})
            api.post(f"{path}/add", json={"messages": assistant("Waiting.")})
        assert api.post(f"{path}/end").json()["thread"] == "fleet"
        return has_news

    assert [wake(), wake()] == [True, False]
    api.post("/threads/fleet/feedback", json={"text": "Launch one"})
    assert wake()


@sqlite_only
def test_bad_input_is_named_in_one_format(api, memory):
    for body, cause in [
        ('{"txet": "Hi"}', "text is missing; txet is not an argument"),
        ('{"text": 3}', "text should be a valid string"),
        ('{"text": "Hi", "at": "soon"}', "ISO 8601"),
        ('{"text": "Hi",', "not JSON"),
        ('{"text": "Zoë"}'.encode("latin-1"), "not UTF-8"),
        ("[" * 200_000, "nested more than 64"),
    ]:
        response = api.post("/remember", content=body, headers={"Content-Type": "application/json"})
        assert error(response) == (422, "InvalidInput") and cause in response.json()["error"]["message"]
    deep = json.loads("[" * 70 + "]" * 70)
    assert "nested more than 64" in api.post("/threads/t/add", json={"messages": user("Hi", metadata={"a": deep})}).text
    assert "Content-Type" in api.post("/remember", data={"text": "Hi"}).json()["error"]["message"]
    for response, cause in [
        (api.get("/facts?subjct=user"), "subjct is not a query parameter of this route, which takes subject, as_of"),
        (api.post("/erase?dry_run=true", json={"everything": True}), "dry_run is not a query parameter"),
        (
            api.post("/outcome", json={"run_ids": ["1"], "score": 2}),
            "run_ids[0] should be a valid integer; score should",
        ),
    ]:
        assert error(response) == (422, "InvalidInput") and response.json()["error"]["message"].startswith(cause)
    assert error(api.get("/nowhere")) == (404, "NotFound")
    assert error(api.get("/remember")) == (405, "MethodNotAllowed")
    assert memory.spaces() == []


def test_text_that_a_database_cannot_hold_is_stored_as_python_stores_it(api):
    body = r'{"messages": {"role": "user", "content": "a\u0000b\ud800", "metadata": {"n": NaN}}}'
    [entry] = api.post("/threads/main/add", content=body, headers={"Content-Type": "application/json"}).json()
    assert (entry["text"], entry["metadata"]) == ("a\ufffdb\ufffd", {"n": "nan"})


@sqlite_only
def test_without_its_store_a_server_is_healthy_but_not_ready(memory, store, api, visitor):
    assert visitor.get("/readyz").is_success
    memory.close()
    assert visitor.get("/healthz").is_success
    for response in (visitor.get("/readyz"), api.get("/threads")):
        assert error(response) == (503, "StoreError") and store not in response.text


@sqlite_only
def test_metrics_count_routes_and_name_no_space(api):
    api.get("/threads/private/entries")
    metrics = api.get(f"{ROOT}/metrics").text
    route = "/v1/spaces/{space}/threads/{thread}/entries"
    assert f'hitherto_requests_total{{method="GET",route="{route}",status="200"}} 1.0' in metrics
    assert "private" not in metrics and "default" not in metrics


def test_every_setting_can_be_configured(api, memory):
    changed = {name: True if value is False else value for name, value in api.get("/settings").json().items()}
    assert api.post("/configure", json=changed).json() == changed
    assert memory.settings().rewrite_queries and memory.settings().judge_salience
