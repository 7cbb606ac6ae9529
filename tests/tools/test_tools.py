import asyncio
import json
import re
from datetime import timedelta

import pytest

from hitherto import AsyncMemory, InvalidInput, Memory
from hitherto.tools import AsyncMemoryTools, MemoryTools, async_record_reason, record_reason, with_reason
from tests.support.scripted import calls, chatter, result, text_of, user


@pytest.fixture
def tools(memory):
    return MemoryTools(memory, max_tokens=300)


@pytest.mark.parametrize(
    "reply",
    [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "c1", "function": {"name": "memory_search", "arguments": '{"query": "h-17", "since": null}'}},
                {"id": "c2", "function": {"name": "launch", "arguments": "{}"}},
            ],
        },
        [{"type": "function_call", "call_id": "c1", "name": "memory_search", "arguments": '{"query": "h-17"}'}],
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c1", "name": "memory_search", "input": {"query": "h-17"}}],
        },
    ],
)
def test_a_search_in_any_protocol_is_answered_and_never_indexed_again(memory, thread, tools, reply):
    note = memory.remember("Host h-17 lost its GPU")
    with thread.run() as run:
        run.add(reply)
        [answer] = run.add(tools.answer(reply, run))
    assert f"[{note.id}]" in answer.text
    assert answer.metadata["hitherto"]["quotes"][0] == note.id
    assert answer.id not in [hit.entry_id for hit in memory.recall("h-17 lost its GPU")]


def test_a_long_entry_is_read_whole_in_bounded_pages(memory, thread, tools):
    text = "".join(f"行{n} " for n in range(600))
    [entry] = thread.add(result("x", text, recall=False))
    read, offset = "", 0
    while offset is not None:
        page = tools.call("memory_open", {"id": entry.id, "offset": offset}).text
        assert memory._view.costs.text(page) <= 300
        more = re.search(r"\n\[\d+ more characters: call again with offset=(\d+)\]$", page)
        read += page[: more and more.start()].split("\n", 1)[1]
        offset = more and int(more[1])
    assert read.endswith(text)


def test_a_summary_opens_into_its_entries_and_a_rewound_entry_does_not_open(thread, tools):
    thread.add(list(chatter(30)))
    thread.compact()
    assert "T0" in tools.call("memory_open", {"id": thread.summaries()[0].id}).text
    [entry] = thread.add(user("Scratch that"))
    thread.rewind(entry.id)
    assert tools.call("memory_open", {"id": entry.id}).is_error


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("memory_search", "{not json", "not valid JSON"),
        ("memory_search", [1], "JSON object"),
        ("memory_search", {"q": "x"}, "query: Field required"),
        ("memory_search", {"query": "x", "since": "soon"}, "since"),
        ("memory_note", {"text": "x", "origin": "operator"}, "origin"),
        ("memory_open", {"id": 10**30}, "whole number"),
        ("memory_resolve", {"id": 404, "met": True}, "no decision"),
        ("memory_decide", {"what": "x", "because": "y", "check_after_minutes": 1e99}, "check_after_minutes"),
        ("rm", {}, "no tool"),
    ],
)
def test_a_models_mistake_is_a_result_that_names_the_cause(sqlite_store, name, arguments, cause):
    with Memory(sqlite_store) as memory:
        answer = MemoryTools(memory).call(name, arguments)
    assert answer.is_error
    assert cause in answer.text


def test_a_decision_is_made_and_closed_once_as_the_agent(memory, tools):
    tools.call("memory_decide", {"what": "Wait", "because": "prices are high", "expect": "they fall"})
    [decision] = memory.thread("agent").decisions("due")
    assert not tools.call("memory_resolve", {"id": decision.id, "met": False, "evidence": "still 4.10"}).is_error
    assert tools.call("memory_resolve", {"id": decision.id, "met": True}).is_error
    assert {entry.origin for entry in memory.thread("agent").entries()} == {"agent"}


def test_a_tool_offered_with_a_reason_records_it(thread):
    schema = with_reason({"type": "object", "properties": {"host": {"type": "string"}}, "required": ["host"]})
    assert schema["required"] == ["host", "because"]
    with thread.run() as run:
        given = {"host": "h-2", "because": "queue at 412", "expect": "queue < 100", "check_after_minutes": 20}
        assert record_reason(run, "launch", json.dumps(given)) == {"host": "h-2"}
        record_reason(run, "launch", {"host": "h-3"})
    first, second = thread.decisions()
    assert (first.what, first.condition, first.status) == ('launch(host="h-2")', "queue < 100", "open")
    assert (second.because, second.status) == ("no reason was given", "recorded")
    assert "queue at 412" in text_of(thread.context())
    with pytest.raises(InvalidInput, match="because"):
        with_reason({"properties": {"because": {}}})


def test_the_agent_sets_its_own_facts_but_not_the_users_or_the_operators(memory, tools):
    memory.facts.set("budget", "cap", "100")
    for subject, attribute, refused in (("h-17", "gpu", False), ("budget", "cap", True), ("user", "diet", True)):
        answer = tools.call("memory_set_fact", {"subject": subject, "attribute": attribute, "value": 999})
        assert answer.is_error is refused
    listed = tools.call("memory_list").text
    assert "h-17, gpu: 999" in listed
    assert "budget, cap: 100" in listed


def test_a_proposed_core_edit_waits_for_the_operator(memory, tools):
    tools.call("memory_propose_core", {"section": "Hosts", "text": "Avoid h-17", "because": "it failed twice"})
    assert tools.call("memory_list", {"what": "core"}).text == "No core."
    memory.changesets.approve(memory.changesets.list()[0].id)
    assert "Hosts: Avoid h-17" in tools.call("memory_list", {"what": "core"}).text


@pytest.mark.parametrize("approved", [True, False])
def test_forgetting_waits_for_a_yes_and_takes_the_request_with_it(memory, thread, tools, approved):
    thread.add([user("I live on Münsterhof 12"), user("I like tea")])
    with thread.run() as run:
        reply = calls("c1", name="memory_forget", text="Münsterhof")
        run.add([user("Forget Münsterhof, please"), reply])
        run.add(tools.answer(reply, run))
    [asked] = memory.approvals()
    assert memory.recall("Münsterhof")
    memory.approve(asked.id, approved)
    assert memory.approvals() == []
    assert ("nsterhof" not in text_of(thread.context())) is approved
    if approved:
        assert [entry.kind for entry in thread.entries()] == ["message", "answer"]


def test_the_tools_work_from_asyncio_and_a_mix_up_says_what_to_use(sqlite_store):
    async def scenario(memory):
        tools = AsyncMemoryTools(memory, only=iter(["memory_note", "memory_search"]))
        assert [tool["name"] for tool in tools.to_anthropic()] == ["memory_note", "memory_search"]
        await tools.call("memory_note", {"text": "Ada likes tea"})
        async with memory.thread("chat").run() as run:
            [answer] = await tools.answer(calls("c1", name="memory_search", query="tea"), run)
            assert "Ada likes tea" in answer["content"]
            assert await async_record_reason(run, "brew", {"cups": 1, "because": "she asked"}) == {"cups": 1}
            assert [decision.because for decision in await run.decisions()] == ["she asked"]
            with pytest.raises(InvalidInput, match="use async_record_reason"):
                record_reason(run, "brew", {})
        with pytest.raises(InvalidInput, match="use AsyncMemoryTools"):
            MemoryTools(memory)
        await memory.close()

    asyncio.run(scenario(AsyncMemory(sqlite_store).space("ada")))


def test_a_run_of_another_space_is_refused(memory, tools):
    with memory.space("ada").thread("chat").run() as run, pytest.raises(InvalidInput, match="space 'ada'"):
        tools.call("memory_search", {"query": "tea"}, run=run)


def test_an_opened_entry_shows_its_images_again(thread, tools):
    url = "https://example.com/chart.png"
    [entry] = thread.add(user([{"type": "image_url", "image_url": {"url": url}}]))
    with thread.run() as run:
        run.add(reply := calls("c1", name="memory_open", id=entry.id))
        run.add(tools.answer(reply, run))
    [opened] = thread.context().to_anthropic()["messages"][-1]["content"]
    assert opened["content"][1]["source"]["url"] == url


def test_a_result_is_erased_with_the_question_that_it_quotes(memory, thread, tools):
    [asked, _] = thread.add([{"role": "assistant", "content": "Is the safe's code 4417?"}, user("Yes")])
    found = tools.call("memory_search", {"query": "the safe's code"}).message("c1")
    assert "answering" in found["content"]
    assert found["metadata"]["hitherto"]["quotes"].count(asked.id) == 1


def test_a_search_until_a_day_includes_that_day(memory, tools):
    for day in (13, 14, 15):
        memory.remember(f"Backup {day} ran.", at=f"2026-05-{day}T18:00Z")
    for since, days in (("2026-05-14", ["14"]), ("2026-05-13", ["13", "14"])):
        found = tools.call("memory_search", {"query": "backup", "since": since, "until": "2026-05-14"}).text
        assert sorted(re.findall(r"Backup (\d+)", found)) == days


def test_settled_decisions_are_listed_after_those_still_to_check(memory):
    with memory.thread("fleet").run() as run:
        run.decide("Wait for m0", "It is booting", "It is up", timedelta(hours=1))
        for number in range(1, 27):
            memory.resolve(run.decide(f"Launch m{number}", "Demand", "Less queue", timedelta(0)).id, met=True)
    listed = MemoryTools(memory).call("memory_list", {"what": "decisions"}).text
    assert "Decisions still to check, then the latest others" in listed
    assert re.findall(r"in fleet, (\w+): \w+ \w* ?m(\d+)", listed)[:3] == [("open", "0"), ("met", "26"), ("met", "25")]
    assert listed.count("met: Launch") == 26


def test_no_part_of_a_credential_shows_where_a_neighbouring_message_is_cut(thread, tools):
    [opened, _] = thread.add([user("Which token?"), user("x " * 175 + "ghp_" + "a1" * 18)])
    text = tools.call("memory_open", {"id": opened.id}).text
    assert "x x" in text and "ghp_" not in text
