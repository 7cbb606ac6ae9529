"""A client edits, regenerates, cuts and re-sends its history at random, through `add` and through each adapter."""

import asyncio
import os
import random
from itertools import count

import pydantic_ai as ai
import pytest
from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message
from langchain.agents import create_agent
from langchain_core.messages import convert_to_messages

from hitherto.integrations.langchain import HithertoMiddleware
from hitherto.integrations.openai_agents import HithertoSession
from hitherto.integrations.pydantic_ai import HithertoCapability
from tests.agent.support import Playback
from tests.integrations.test_langchain import Script
from tests.support.marks import postgres_only
from tests.support.scripted import assistant, user

SEEDS = range(int(os.environ.get("HITHERTO_TEST_SEEDS", "2")))


# Each sends a history that ends with a question, has the model give `reply`, and returns what the model was sent.
def add_before(memory, history, reply, mode="auto"):
    thread = memory.thread("main")
    thread.add(history, mode=mode)
    sent = thread.context().to_openai()
    thread.add(assistant(reply))
    return [message["content"] for message in sent]


def sync(memory, history, reply):
    return add_before(memory, history, reply, "sync")


def add_after(memory, history, reply):
    memory.thread("main").add([*history, assistant(reply)])
    return [message["content"] for message in memory.thread("main").context(preview=True).to_openai()[:-2]]


def langchain(memory, history, reply):
    model = Script(replies=[reply], prompts=[])
    create_agent(model, middleware=[HithertoMiddleware(memory, "main", memory_tools=[])]).invoke({"messages": history})
    return [message.text for message in model.prompts[0]]


def langchain_with_ids(memory, history, reply):
    # As with a checkpointer, a message keeps its id while everything up to it stays the same.
    ids = [str(hash(str(history[: n + 1]))) for n in range(len(history) + 1)]
    [answer] = convert_to_messages([assistant(reply, id=str(hash(str([*history, assistant(reply)]))))])
    return langchain(memory, [message | {"id": id_} for message, id_ in zip(history, ids, strict=False)], answer)


def openai_agents(memory, history, reply):
    set_tracing_disabled(True)
    model, session = ScriptedModel([[assistant_message(reply)]]), HithertoSession(memory, "main")
    asyncio.run(Runner.run(Agent(name="a", model=model), history, session=session, run_config=session.run_config()))
    return [item["content"] for item in model.calls[0].input]


def pydantic_ai(memory, history, reply):
    earlier = [
        ai.ModelRequest([ai.UserPromptPart(m["content"])])
        if m["role"] == "user"
        else ai.ModelResponse([ai.TextPart(m["content"])])
        for m in history[:-1]
    ]
    agent = ai.Agent(model := Playback(reply), capabilities=[HithertoCapability(memory, "main", memory_tools=[])])
    agent.run_sync(history[-1]["content"], message_history=earlier)
    return [part.content for message in model.requests[0] for part in message.parts]


def change(rng, history, new, first):
    """The client's next request. Only with `sync` can a change to the first turn be told from a new message."""
    question = rng.randrange(first, len(history), 2) if len(history) > first else None
    match rng.choice(["ask", "ask", "ask", "edit", "regenerate", "rewrite"]) if question is not None else "ask":
        case "edit":
            return [*history[:question], user(new())]
        case "regenerate":
            return history[: question + 1]
        case "rewrite":
            position = question + rng.randrange(2)
            edited = history[position] | {"content": new()}
            return [*history[:position], edited, *history[position + 1 :], user(new())]
    return [*history, user(new())]


def converse(memory, send, rng):
    numbers, history = count(), []

    def new():
        return f"Item {next(numbers)}"

    for _ in range(14):
        before, stored = history, len(memory.thread("main").entries())
        asked, reply = change(rng, history, new, 0 if send is sync else 2), new()
        sent = send(memory, asked, reply)
        history = [*asked, assistant(reply)]
        entries = memory.thread("main").entries()
        assert [entry.text for entry in entries if not entry.withdrawn] == [m["content"] for m in history]
        shared = next((i for i, (a, b) in enumerate(zip(before, history, strict=False)) if a != b), len(before))
        assert len(entries) - stored == len(history) - shared
        assert [text.rpartition("\n")[2] for text in sent] == [message["content"] for message in asked]
    assert memory.check() == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "send", [add_before, add_after, sync, langchain, langchain_with_ids, openai_agents, pydantic_ai]
)
def test_each_message_is_stored_once_and_the_prompt_follows_the_branch(memory, send, seed):
    converse(memory, send, random.Random(f"{send.__name__}{seed}"))


@postgres_only
@pytest.mark.parametrize("send", [add_before, langchain_with_ids])
def test_the_same_holds_on_postgres(memory, send):
    converse(memory, send, random.Random(0))


@pytest.mark.parametrize("send", [langchain, langchain_with_ids, openai_agents, pydantic_ai])
def test_an_erased_message_that_the_client_holds_is_neither_stored_nor_sent(memory, send):
    history = []
    for n, question in enumerate(["Hello", "My PIN is 4417", "Thanks", "Bye"]):
        sent = send(memory, [*history, user(question)], f"Reply {n}")
        history += [user(question), assistant(f"Reply {n}")]
        if n == 1:
            memory.erase(matching="4417")
    assert "4417" not in str(sent)
    assert [e.text for e in memory.thread("main").entries()] == [m["content"] for m in history if "4417" not in str(m)]
