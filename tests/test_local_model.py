"""The official clients against a real model, across a compaction that the model writes.

Opt in with `pytest -m local_model`, and an endpoint that speaks all three protocols, such as Ollama:
HITHERTO_TEST_LLM_URL=http://127.0.0.1:11434/v1 HITHERTO_TEST_LLM=model-name
"""

import os

import anthropic
import openai
import pytest
from pydantic_ai import models
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from hitherto import Memory
from hitherto.server import Keys, create_app
from tests.support.scripted import chatter, user
from tests.support.serving import serving

pytestmark = pytest.mark.local_model

URL, MODEL = os.environ.get("HITHERTO_TEST_LLM_URL", ""), os.environ.get("HITHERTO_TEST_LLM", "")
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Get the current weather in a city."}
ANSWER = "It is 17 degrees and raining."
BUDGET, SMALL_BUDGET = 2000, 330


def chat(run, tools, budget=BUDGET):
    tools = [{"type": "function", "function": WEATHER | {"parameters": SCHEMA}}] * tools
    messages = run.context(budget, tools=tools).to_openai()
    client = openai.OpenAI(base_url=URL, api_key="unused")
    reply = client.chat.completions.create(
        model=MODEL, messages=messages, tools=tools or openai.omit, max_tokens=40, temperature=0
    )
    message = reply.choices[0].message
    run.add(message, usage=reply.usage)
    return [{"role": "tool", "tool_call_id": call.id, "content": ANSWER} for call in message.tool_calls or []]


def responses(run, tools, budget=BUDGET):
    tools = [{"type": "function", **WEATHER, "parameters": SCHEMA}] * tools
    items = run.context(budget, tools=tools).to_responses()
    client = openai.OpenAI(base_url=URL, api_key="unused")
    reply = client.responses.create(model=MODEL, input=items, tools=tools, max_output_tokens=40, temperature=0)
    run.add(reply.output, usage=reply.usage)
    made = [item for item in reply.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": ANSWER} for call in made]


def messages(run, tools, budget=BUDGET):
    tools = [WEATHER | {"input_schema": SCHEMA}] * tools
    request = run.context(budget, tools=tools).to_anthropic()
    client = anthropic.Anthropic(base_url=URL.removesuffix("/v1"), api_key="unused")
    reply = client.messages.create(model=MODEL, max_tokens=40, tools=tools, extra_body={"temperature": 0}, **request)
    run.add(reply, usage=reply.usage)
    made = [block for block in reply.content if block.type == "tool_use"]
    return [user([{"type": "tool_result", "tool_use_id": call.id, "content": ANSWER}]) for call in made]


def test_the_three_clients_share_a_thread_across_a_compaction(sqlite_store, monkeypatch):
    monkeypatch.setattr(models, "ALLOW_MODEL_REQUESTS", True)
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=URL, api_key="unused"), settings={"temperature": 0})
    with Memory(sqlite_store, model=model) as memory:
        thread = memory.thread("main")
        with thread.run() as run:
            for ask, city in [(chat, "Oslo"), (responses, "Bergen"), (messages, "Tromso")]:
                run.add(user(f"Call get_weather for {city}."))
                results = ask(run, tools=True)
                assert results, f"the model called no tool through {ask.__name__}"
                run.add(results)
            run.add(chatter(3))
            assert thread.compact().failure is None
            assert [summary.author for summary in thread.summaries()] == ["model"]
            print(thread.summaries()[0].text)

            for ask in (chat, responses, messages):
                run.add(user("Was it raining in Oslo?"))
                ask(run, tools=False, budget=SMALL_BUDGET)
                assert "<mem:summary>" in str(run.prompts()[-1])
                reply = thread.entries()[-1]
                assert reply.role == "assistant"
                assert reply.text.strip()
                print(ask.__name__, reply.text)


def test_a_streamed_conversation_through_the_proxy_is_recalled_in_the_next(sqlite_store):
    with Memory(sqlite_store) as memory, serving(create_app(memory, upstream=URL)) as url:
        place = {
            "base_url": f"{url}/v1/spaces/default/proxy",
            "api_key": Keys(memory).create("app", "agent", spaces=["default"])[1],
        }
        gpt, claude = openai.OpenAI(**place), anthropic.Anthropic(**place)
        tools = [{"type": "function", "function": WEATHER | {"parameters": SCHEMA}}]
        history = [user("Call get_weather for Oslo.")]

        def turn(**options):
            with gpt.chat.completions.stream(
                model=MODEL, messages=history, temperature=0, max_tokens=40, **options
            ) as stream:
                # A small model may run into `max_tokens`, for which `get_final_completion` raises.
                history.append(stream.until_done().current_completion_snapshot.choices[0].message)
            return history[-1]

        [call] = turn(tools=tools).tool_calls
        history.append({"role": "tool", "tool_call_id": call.id, "content": ANSWER})
        print(turn().content)
        assert [len(memory.thread(name).entries()) for name in memory.threads()] == [4]

        asked = [user("How many degrees was it in Oslo? Answer in one sentence.")]
        with claude.messages.stream(
            model=MODEL, messages=asked, max_tokens=40, extra_body={"temperature": 0}
        ) as stream:
            from_claude = stream.get_final_text()
        asked = [user("What temperature did Oslo have? Answer in one sentence.")]
        with gpt.responses.stream(model=MODEL, input=asked, temperature=0, max_output_tokens=40) as stream:
            from_gpt = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        print(from_claude, from_gpt, sep="\n")
        assert "17" in from_claude and "17" in from_gpt
        assert [len(memory.thread(name).entries()) for name in memory.threads()] == [4, 2, 2]
