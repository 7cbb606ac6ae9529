"""The official clients against a real model, across a compaction that the model writes.

Opt in with `pytest -m local_model`, and an endpoint that speaks all three protocols, such as Ollama:
HITHERTO_TEST_LLM_URL=http://127.0.0.1:11434/v1 HITHERTO_TEST_LLM=model-name
"""

import json
import os

import anthropic
import openai
import pytest
from pydantic_ai import models
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from hitherto import Memory
from tests.support.scripted import chatter, user

pytestmark = pytest.mark.local_model

URL, MODEL = os.environ.get("HITHERTO_TEST_LLM_URL", ""), os.environ.get("HITHERTO_TEST_LLM", "")
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Get the current weather in a city."}
ANSWER = "It is 17 degrees and raining."
BUDGET = 1100


def chat(run, tools):
    tools = [{"type": "function", "function": WEATHER | {"parameters": SCHEMA}}] * tools
    messages = run.context(BUDGET, tools=tools).to_openai()
    client = openai.OpenAI(base_url=URL, api_key="unused")
    reply = client.chat.completions.create(
        model=MODEL, messages=messages, tools=tools or openai.omit, max_tokens=80, temperature=0
    )
    message = reply.choices[0].message
    run.add(message, usage=reply.usage)
    return [{"role": "tool", "tool_call_id": call.id, "content": ANSWER} for call in message.tool_calls or []]


def responses(run, tools):
    tools = [{"type": "function", **WEATHER, "parameters": SCHEMA}] * tools
    items = run.context(BUDGET, tools=tools).to_responses()
    client = openai.OpenAI(base_url=URL, api_key="unused")
    reply = client.responses.create(model=MODEL, input=items, tools=tools, max_output_tokens=80, temperature=0)
    run.add(reply.output, usage=reply.usage)
    made = [item for item in reply.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": ANSWER} for call in made]


def messages(run, tools):
    tools = [WEATHER | {"input_schema": SCHEMA}] * tools
    request = run.context(BUDGET, tools=tools).to_anthropic()
    client = anthropic.Anthropic(base_url=URL.removesuffix("/v1"), api_key="unused")
    reply = client.messages.create(model=MODEL, max_tokens=80, tools=tools, extra_body={"temperature": 0}, **request)
    run.add(reply, usage=reply.usage)
    made = [block for block in reply.content if block.type == "tool_use"]
    return [user([{"type": "tool_result", "tool_use_id": call.id, "content": ANSWER}]) for call in made]


@pytest.mark.parametrize("ask", [chat, responses, messages])
def test_a_tool_using_exchange_crosses_a_compaction(sqlite_store, monkeypatch, ask):
    monkeypatch.setattr(models, "ALLOW_MODEL_REQUESTS", True)
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=URL, api_key="unused"), settings={"temperature": 0})
    with Memory(sqlite_store, model=model) as memory:
        thread = memory.thread("main")
        with thread.run() as run:
            run.add(user("Call get_weather for Oslo."))
            results = ask(run, tools=True)
            assert results, "the model called no tool"
            run.add(results)
            ask(run, tools=False)
            assert "17" in thread.entries()[-1].text

            run.add([*chatter(22), user("Call get_weather for Bergen.")])
            assert thread.compact().failure is None
            run.add(ask(run, tools=True))
            ask(run, tools=False)
        assert [summary.author for summary in thread.summaries()] == ["model"]
        assert "<mem:summary>" in json.dumps(run.prompts()[-1].to_openai())
        assert thread.entries()[-1].text.strip()
