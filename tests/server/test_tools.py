import json

from hitherto.tools import MemoryTools
from tests.server.calls import SECRET, rows
from tests.support import wire
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, user


def calling(**calls):
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls.items()]
    return assistant(None, tool_calls=[{"id": f["name"], "type": "function", "function": f} for f in functions])


@sqlite_only
def test_the_definitions_are_the_librarys(memory, api):
    tools, listed = MemoryTools(memory), api.get("/tools").json()
    assert listed["openai"] == tools.to_openai() and listed["anthropic"] == tools.to_anthropic()
    assert listed["responses"] == tools.to_responses()
    chosen = api.get("/tools", params={"only": ["memory_note", "memory_search"]}).json()["definitions"]
    assert [(tool["name"], tool["read_only"]) for tool in chosen] == [("memory_note", False), ("memory_search", True)]
    assert "they are memory_search" in api.get("/tools?only=search").json()["error"]["message"]


def test_a_replys_calls_are_answered_and_the_results_are_erased_with_what_they_quote(memory, connect):
    agent, note = connect("agent"), memory.remember(SECRET)
    run = agent.post("/threads/main/run").json()["id"]
    reply = calling(memory_search={"query": "vault"}, unlock={}, memory_alert={"text": "Someone asks"})
    agent.post(f"/runs/{run}/add", json={"messages": [user("How do I get in?"), reply]})
    results = agent.post("/tools/answer", json={"reply": reply, "run_id": run}).json()
    assert [each["tool_call_id"] for each in results] == ["memory_search", "memory_alert"]
    agent.post(f"/runs/{run}/add", json={"messages": results})
    assert SECRET in str(wire.check(memory.run(run).context(), 8000))
    assert [alert.run_id for alert in memory.alerts("main")] == [run]
    memory.erase(entries=note.id)
    assert "marzipan" not in str(rows(memory))


@sqlite_only
def test_a_tool_has_only_the_agents_authority_and_its_mistakes_are_results(memory, api):
    def call(name, arguments):
        return api.post("/tools/call", json={"name": name, "arguments": arguments, "call_id": "c1"}).json()

    assert call("memory_note", '{"text": "The cellar is damp"}')["message"]["tool_call_id"] == "c1"
    assert memory.recall("cellar")[0].origin == "agent"
    for name, arguments, cause in [("memory_note", "{", "not valid JSON"), ("note", {}, "they are memory_search")]:
        result = call(name, arguments)
        assert result["is_error"] and cause in result["text"]
    unoffered = {"reply": calling(memory_note={"text": "No"}), "only": ["memory_search"]}
    assert api.post("/tools/answer", json=unoffered).json() == []


@sqlite_only
def test_a_reader_gets_only_the_tools_that_read(memory, connect):
    memory.remember(SECRET)
    reader, before = connect("reader"), rows(memory)
    offered = {tool["name"] for tool in reader.get("/tools").json()["definitions"]}
    for tool in MemoryTools(memory).definitions:
        assert (tool.name in offered) == tool.read_only
        assert reader.post("/tools/call", json={"name": tool.name}).status_code == (200 if tool.read_only else 403)
    assert rows(memory) == before
