"""The official SDKs, through the server's proxy and through `wrap`."""

import asyncio
import base64
import io
import time

import anthropic
import openai
import pytest
from PIL import Image
from starlette.responses import JSONResponse

from hitherto.models.usage import spent_today
from tests.support.provider import Says
from tests.support.scripted import user

SYSTEM = "You plan trips."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
CALLS = [("call_a", "weather", '{"city": "Oslo"}'), ("call_b", "weather", '{"city": "Bergen"}')]


def chat(client, history):
    tools = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    while True:
        messages = [{"role": "system", "content": SYSTEM}, *history]
        with client.chat.completions.stream(model="m", messages=messages, tools=tools) as stream:
            reply = stream.get_final_completion().choices[0].message
        history.append(reply)
        if not reply.tool_calls:
            return reply.content
        history += [{"role": "tool", "tool_call_id": call.id, "content": "Rain"} for call in reply.tool_calls]


def responses(client, history):
    tools = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    while True:
        with client.responses.stream(model="m", instructions=SYSTEM, input=history, tools=tools) as stream:
            reply = stream.get_final_response()
        history += reply.output
        if not (calls := [item for item in reply.output if item.type == "function_call"]):
            return reply.output_text
        history += [{"type": "function_call_output", "call_id": call.call_id, "output": "Rain"} for call in calls]


def messages(client, history):
    request = {"model": "m", "max_tokens": 99, "system": SYSTEM, "tools": [{"name": "weather", "input_schema": SCHEMA}]}
    while True:
        with client.messages.stream(messages=history, **request) as stream:
            reply = stream.get_final_message()
        history.append({"role": "assistant", "content": reply.content})
        if not (calls := [block for block in reply.content if block.type == "tool_use"]):
            return reply.content[0].text
        history.append(user([{"type": "tool_result", "tool_use_id": call.id, "content": "Rain"} for call in calls]))


def logged(memory):
    return [[entry.text for entry in memory.thread(name).entries()] for name in memory.threads()]


def soon(condition):
    give_up = time.monotonic() + 30
    while not condition() and time.monotonic() < give_up:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize(
    ("sdk", "turn", "entries"),
    [(openai.OpenAI, chat, 7), (openai.OpenAI, responses, 9), (anthropic.Anthropic, messages, 7)],
)
def test_a_streamed_conversation_with_tools_is_recalled_in_the_next(connect, provider, memory, sdk, turn, entries):
    client = connect(sdk)
    provider.script = [Says("Let me look.", CALLS), "It rains in both.", "Noted, no shellfish.", "Try the cod."]
    history = [user("What is the weather in Oslo and Bergen?")]
    assert turn(client, history) == "It rains in both."
    history.append(user("By the way, I am allergic to shellfish."))
    assert turn(client, history) == "Noted, no shellfish."
    [first] = logged(memory)
    assert len(first) == entries
    assert first[-3:] == ["It rains in both.", "By the way, I am allergic to shellfish.", "Noted, no shellfish."]
    assert provider.seen[-1].text.count("Bergen") == 2
    assert ("signed_" in provider.seen[1].text) == (sdk is anthropic.Anthropic)

    assert turn(client, [user("Which seafood can I eat, given my allergy?")]) == "Try the cod."
    assert "allergic to shellfish" in provider.seen[-1].text
    assert all(seen.text.count(SYSTEM) == 1 and seen.body["tools"] for seen in provider.seen)
    assert logged(memory) == [first, ["Which seafood can I eat, given my allergy?", "Try the cod."]]
    assert memory.check() == []


def test_async_clients_and_whole_replies(connect, provider, memory):
    async def talk():
        async with connect(openai.AsyncOpenAI) as gpt, connect(anthropic.AsyncAnthropic) as claude:
            history = [user("One")]
            history.append((await gpt.chat.completions.create(model="m", messages=history)).choices[0].message)
            history.append(user("Two"))
            stream = await gpt.chat.completions.create(model="m", messages=history, stream=True)
            said = "".join([chunk.choices[0].delta.content or "" async for chunk in stream if chunk.choices])
            history += [{"role": "assistant", "content": said}, user("Three")]
            await claude.messages.create(model="m", max_tokens=9, messages=history)

    provider.script = ["Uno.", "Dos, two.", "Tres."]
    asyncio.run(talk())
    assert logged(memory) == [["One", "Uno.", "Two", "Dos, two.", "Three", "Tres."]]
    with memory._view.space.read() as tx:
        assert spent_today(tx, by_agent=True) == 330


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
def test_a_stream_passes_as_it_arrives_and_what_was_shown_is_kept(connect, provider, memory, protocol):
    provider.script = [Says("Once upon a time there was", pause_after="time")]
    asked = [user("Tell me a story")]
    if protocol == "chat":
        stream = connect(openai.OpenAI).chat.completions.create(model="m", messages=asked, stream=True)
    elif protocol == "responses":
        stream = connect(openai.OpenAI).responses.create(model="m", input=asked, stream=True)
    else:
        stream = connect(anthropic.Anthropic).messages.create(model="m", max_tokens=9, messages=asked, stream=True)
    with stream:
        next(event for event in stream if "time" in event.to_json())
    assert provider.hung_up.wait(30)
    assert soon(lambda: logged(memory) == [["Tell me a story", "Once upon a time "]])
    assert memory.thread(memory.threads()[0]).entries()[-1].metadata == {"incomplete": True}


def test_a_stream_that_breaks_raises_and_keeps_its_words(connect, provider, memory):
    provider.script = [Says("Once upon a time", CALLS, breaks_after="call_a")]
    stream = connect(openai.OpenAI).chat.completions.create(model="m", messages=[user("A story")], stream=True)
    with pytest.raises(openai.APIError):
        list(stream)
    assert soon(lambda: logged(memory) == [["A story", "Once upon a time"]])


def test_the_providers_error_passes_through_and_a_retry_logs_nothing_twice(connect, provider, memory):
    refusal = {"error": {"message": "Slow down", "code": "rate_limit_exceeded"}}
    provider.script = [JSONResponse(refusal, 429, {"retry-after-ms": "1"}) for _ in range(2)] + ["Hello."]
    with pytest.raises(openai.RateLimitError) as raised:
        connect(openai.OpenAI).chat.completions.create(model="m", messages=[user("Hi")])
    assert (raised.value.code, raised.value.response.headers["retry-after-ms"]) == ("rate_limit_exceeded", "1")
    connect(openai.OpenAI, max_retries=1).chat.completions.create(model="m", messages=[user("Hi")])
    assert logged(memory) == [["Hi", "Hello."]]


def test_other_fields_and_paths_pass_and_the_headers_are_taken(connect, provider, memory):
    client = connect(openai.OpenAI, default_headers={"Hitherto-Thread": "caf%C3%A9/1", "Hitherto-Budget": "600"})
    extra = {"top_k": 3, "vendor": {"deep": [1, None]}}
    long = [user("word " * 5000)]
    raw = client.chat.completions.with_raw_response.create(model="m", messages=long, seed=4, extra_body=extra)
    [seen] = provider.seen
    assert seen.body | {"messages": []} == {"model": "m", "seed": 4, "messages": []} | extra
    assert seen.text.count("word") < 600
    assert not [name for name in seen.headers if "hitherto" in name]
    assert (memory.threads(), raw.headers["Hitherto-Thread"]) == (["café/1"], "caf%C3%A9%2F1")
    assert raw.parse().usage.total_tokens == 110
    assert [model.id for model in client.models.list()] == ["m"]


def test_what_memory_refuses_is_the_sdks_own_error_with_the_cause(connect, provider, memory):
    client = connect(openai.OpenAI)
    with pytest.raises(openai.APIStatusError, match="message 1: a message's role"):
        client.chat.completions.create(model="m", messages=[{"role": "nobody", "content": "Hi"}])
    with pytest.raises(openai.APIStatusError, match="a budget is a whole number"):
        client.chat.completions.create(model="m", messages=[user("Hi")], extra_headers={"Hitherto-Budget": "lots"})
    with pytest.raises(openai.APIStatusError, match="holds no response 'resp_0'"):
        client.responses.create(model="m", input="Hi", previous_response_id="resp_0")
    assert not provider.seen and not memory.threads()


def test_cache_marks_stay_within_anthropics_limit(connect, provider):
    mark = {"cache_control": {"type": "ephemeral"}}
    client, history = connect(anthropic.Anthropic), []
    request = {"system": [{"type": "text", "text": SYSTEM} | mark], "tools": [{"name": "t", "input_schema": {}} | mark]}
    for text in ("One", "Two", "Three"):
        asked = user([{"type": "text", "text": text} | mark])
        reply = client.messages.create(model="m", max_tokens=9, messages=[*history, asked], **request)
        history += [user(text), {"role": "assistant", "content": reply.content}]
    assert provider.seen[-1].text.count("cache_control") == 3


def test_the_clients_cache_lifetime_is_kept(connect, provider):
    system = [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral", "ttl": "1h"}}]
    connect(anthropic.Anthropic).messages.create(model="m", max_tokens=9, system=system, messages=[user("Hi")])
    assert provider.seen[0].text.count("cache_control") == provider.seen[0].text.count('"ttl": "1h"') == 2


def test_memory_can_be_left_out_of_a_request(connect, provider, memory):
    client, asked = connect(openai.OpenAI), [user([{"type": "text", "text": "Hi"}])]
    off = {"Hitherto-Memory": "off"}
    provider.script = ["Hello there."]
    with client.chat.completions.stream(model="m", messages=asked, extra_headers=off) as stream:
        assert stream.get_final_completion().choices[0].message.content == "Hello there."
    assert provider.seen[0].body["messages"] == asked and "hitherto-memory" not in provider.seen[0].headers
    with pytest.raises(openai.APIStatusError, match=r"Hitherto-Memory header is .*'no'"):
        client.chat.completions.create(model="m", messages=asked, extra_headers={"Hitherto-Memory": "no"})
    assert not memory.threads()


def test_images_and_files_reach_the_model_as_they_were_sent(connect, provider, memory):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "png")
    url = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    parts = [
        {"type": "text", "text": "What are these?"},
        {"type": "image_url", "image_url": {"url": url, "detail": "low"}},
    ]
    history = [user([*parts, {"type": "file", "file": {"file_id": "file-1"}}])]
    client = connect(openai.OpenAI)
    provider.script = [Says("", CALLS[:1]), "A square and a file.", "Black."]
    chat(client, history)
    history.append(user("Which colour?"))
    chat(client, history)
    sent = provider.seen[-1].body["messages"]
    assert sent[1] == history[0]
    call = {"id": "call_a", "type": "function", "function": {"name": "weather", "arguments": CALLS[0][2]}}
    assert sent[2]["tool_calls"] == [call]
    assert [len(thread) for thread in logged(memory)] == [6]


def test_of_several_choices_the_one_that_the_client_goes_on_with_is_kept(connect, provider, memory):
    choices = [
        {"index": n, "message": {"role": "assistant", "content": text}} for n, text in enumerate(["Rex", "Fido"])
    ]
    provider.script = [JSONResponse({"choices": choices}), "Good choice."]
    client, asked = connect(openai.OpenAI), user("Name my dog")
    second = client.chat.completions.create(model="m", messages=[asked], n=2).choices[1].message
    client.chat.completions.create(model="m", messages=[asked, second, user("That one")])
    [name] = memory.threads()
    kept = [entry.text for entry in memory.thread(name).entries() if not entry.withdrawn]
    assert kept == ["Name my dog", "Fido", "That one", "Good choice."]
