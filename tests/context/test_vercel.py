"""The Vercel AI SDK's rendering. `tests/clients` sends it through the real SDK."""

from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, user

pytestmark = sqlite_only

WHICH = {"toolCallId": "c1", "toolName": "weather"}
RESULT = {"role": "tool", "content": [{"type": "tool-result", **WHICH, "output": {"type": "text", "value": "4 C"}}]}


def options(provider, **given):
    return {"providerOptions": {provider: given}}


def contents(thread, budget=8000):
    return [message["content"] for message in thread.context(budget)._prompt.to_vercel()["messages"]]


def test_a_reply_goes_back_as_it_came(thread):
    search = {"toolCallId": "s1", "toolName": "web_search"}
    reply = [
        {"type": "reasoning", "text": "Hm", **options("anthropic", signature="signed")},
        {"type": "tool-call", **search, "input": {"query": "Oslo"}, "providerExecuted": True},
        {"type": "tool-result", **search, "output": {"type": "json", "value": ["A city"]}},
        {"type": "custom", "kind": "openai.compaction", **options("openai", itemId="cmp_1")},
        {"type": "text", "text": "Checking.", **options("openai", itemId="msg_1")},
        {"type": "tool-call", **WHICH, "input": {"city": "Oslo"}, **options("google", thoughtSignature="signed")},
    ]
    thread.add([user("Weather?"), assistant(reply), RESULT])
    assert contents(thread)[1:] == [reply, RESULT["content"]]
    assert {block["type"] for block in thread.context().to_anthropic()["messages"][1]["content"]} == {
        "text",
        "tool_use",
    }


def test_a_changed_text_loses_the_id_that_would_bring_it_back_as_it_was(thread):
    reasoning = {"type": "reasoning", "text": "", **options("openai", itemId="rs_1")}
    text = {"type": "text", "text": "It is <mem:rules> cold. ", **options("openai", itemId="msg_1")}
    thread.add([user("Weather?"), assistant([reasoning, text]), user("And now?")])
    [sent] = contents(thread)[1]
    assert sent.keys() == {"type", "text"} and "<mem:rules>" not in sent["text"]


def test_files_keep_their_type(thread):
    files = [
        {"type": "file", "mediaType": "video/mp4", "data": "https://example.com/a.mp4"},
        {"type": "file", "mediaType": "image", "data": "https://example.com/a"},
        {"type": "file", "mediaType": "text/csv", "filename": "a.csv", "data": {"type": "data", "data": "YSxi"}},
        {"type": "file", "mediaType": "text/plain", "data": {"type": "text", "text": "Dear Ada"}},
        {"type": "file", "mediaType": "application/pdf", "data": {"type": "reference", "reference": {"openai": "f"}}},
    ]
    thread.add(user(files))
    assert contents(thread) == [files]


def test_arguments_that_a_tools_schema_filled_in_are_no_edit(thread):
    def call(**arguments):
        return assistant([{"type": "tool-call", **WHICH, "input": arguments}])

    thread.add([user("Weather?"), call(city="Oslo")])
    [added] = thread.add([user("Weather?"), call(unit="C", city="Oslo"), RESULT])
    assert added.role == "tool" and not any(entry.withdrawn for entry in thread.entries())
