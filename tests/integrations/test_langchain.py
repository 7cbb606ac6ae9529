import asyncio
import json
import subprocess

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware, wrap_model_call
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from hitherto import BudgetTooSmall, InvalidInput
from hitherto.integrations.langchain import HithertoMiddleware, memory_tools
from tests.support import wire
from tests.support.marks import both_databases
from tests.support.processes import python
from tests.support.scripted import assistant, chatter, user

ALLERGY = "I am allergic to peanuts, so never order anything with them."
QUESTION = "Am I allergic to anything?"
MAIN = {"configurable": {"thread_id": "main"}}


class Script(BaseChatModel):
    replies: list
    prompts: list

    @property
    def _llm_type(self):
        return "script"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.prompts.append(messages)
        reply = self.replies.pop(0)
        message = AIMessage(reply) if isinstance(reply, str) else reply.model_copy()
        return ChatResult(generations=[ChatGeneration(message=message)])

    @property
    def requests(self):
        return [convert_to_openai_messages(prompt) for prompt in self.prompts]


@tool
def track(parcel: str) -> str:
    """Where a parcel is."""
    return f"{parcel} is in Lyon"


def calling(*ids, name="track", content="", **arguments):
    return AIMessage(content, tool_calls=[{"id": id_, "name": name, "args": arguments} for id_ in ids])


def scripted(memory, *replies, thread=None, tools=(track,), budget=8000, before=(), **options):
    model = Script(replies=list(replies), prompts=[])
    middleware = [
        *before,
        HithertoMiddleware(memory, thread, budget=budget, memory_tools=["memory_search", "memory_open"]),
    ]
    return create_agent(model, tools, system_prompt="Be brief.", middleware=middleware, **options), model


@pytest.fixture(params=["sync", "async"])
def ask(request):
    def invoke(agent, text, **options):
        given = {"messages": [user(text)]} if isinstance(text, str) else text
        if request.param == "sync":
            return agent.invoke(given, MAIN, **options)
        return asyncio.run(agent.ainvoke(given, MAIN, **options))

    return invoke


def live(thread):
    return [entry.text for entry in thread.entries() if not entry.withdrawn]


@pytest.mark.parametrize("saver", [None, InMemorySaver])
def test_parallel_calls_are_logged_once_and_recall_is_never_logged(memory, thread, ask, saver):
    memory.thread("earlier").add(user(ALLERGY))
    memory.core.write("Shop", "We sell lunch boxes.")
    replies = calling("c1", "c2", parcel="P7"), "Peanuts.", "Yes."
    agent, model = scripted(memory, *replies, checkpointer=saver and saver())

    ask(agent, QUESTION)
    state = ask(agent, QUESTION)

    first, second, third = model.requests
    assert "Be brief." in first[0]["content"] and "lunch boxes" in first[0]["content"]
    assert ALLERGY in first[-1]["content"]
    assert wire.extends(second, first) and wire.extends(third, second)
    wire.check_openai([message | {"content": message["content"] or None} for message in third])
    call = 'track({"parcel": "P7"})'
    assert live(thread) == [QUESTION, f"{call}\n{call}", *["P7 is in Lyon"] * 2, "Peanuts.", QUESTION, "Yes."]
    assert "<mem:" not in str(state["messages"])


def test_a_long_thread_is_compacted_and_so_is_a_long_run(memory, thread, ask):
    @tool
    def dump() -> str:
        """A long report."""
        return "All quiet on the line. " * 2000

    memory.rules.add("Never promise a refund.")
    thread.add([user(ALLERGY), assistant("Noted."), *chatter(60)])
    rounds = [calling(f"c{n}", name="dump") for n in range(4)]
    agent, model = scripted(memory, *rounds, "Peanuts.", tools=[dump], budget=2000)

    ask(agent, QUESTION)

    for request in model.requests:
        assert wire.tokens(request) <= 2000
        assert "Never promise a refund." in request[0]["content"]
        assert "<mem:summary>" in json.dumps(request) and QUESTION in json.dumps(request)
    assert ALLERGY in json.dumps(model.requests[0])


def test_after_a_kill_the_next_process_knows_that_the_call_may_have_run(store, memory):
    program = f"""
import os, hitherto
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from hitherto.integrations.langchain import HithertoMiddleware

class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self

def pay():
    "Pay the bill."
    os._exit(9)

model = Model(messages=iter([AIMessage("", tool_calls=[dict(id="c1", name="pay", args={{}})])]))
middleware = HithertoMiddleware(hitherto.Memory({store!r}), "main")
create_agent(model, [pay], middleware=[middleware]).invoke(dict(messages="Pay my bill."))
"""
    assert subprocess.run(python(program), check=False).returncode == 9
    agent, model = scripted(memory, "Let me check.")

    agent.invoke({"messages": "Is it paid?"}, MAIN)

    _, request, call, result, _ = model.prompts[0]
    assert (request.text, call.tool_calls[0]["name"], result.status) == ("Pay my bill.", "pay", "error")
    assert "outcome of this call is unknown" in result.text


@both_databases
def test_a_caller_that_resends_its_history_logs_nothing_twice(memory, thread):
    agent, _ = scripted(memory, "Hello.", "Fine.", "Bye.")

    agent.invoke({"messages": [user("Hi")]}, MAIN)
    state = agent.invoke({"messages": [user("Hi"), assistant("Hello."), user("How are you?")]}, MAIN)
    agent.invoke({"messages": [*state["messages"], user("Bye")]}, MAIN)

    assert live(thread) == ["Hi", "Hello.", "How are you?", "Fine.", "Bye", "Bye."]


@both_databases
def test_a_fork_withdraws_the_old_branch_and_a_return_brings_it_back(memory, thread):
    replies = "Hello.", "Tea it is.", "Coffee it is.", "Sure.", "Done."
    agent, model = scripted(memory, *replies, checkpointer=InMemorySaver())
    agent.invoke({"messages": "Hi"}, MAIN)
    greeted = agent.get_state(MAIN).config
    agent.invoke({"messages": "I would like some tea"}, MAIN)
    tea = agent.get_state(MAIN).config

    agent.invoke({"messages": "I would like some coffee"}, greeted)
    assert "some tea" not in json.dumps(model.requests[-1])
    assert live(thread) == ["Hi", "Hello.", "I would like some coffee", "Coffee it is."]

    agent.invoke({"messages": "With milk"}, tea)
    agent.invoke({"messages": "And sugar"}, MAIN)
    assert live(thread)[2:] == ["I would like some tea", "Tea it is.", "With milk", "Sure.", "And sugar", "Done."]


def test_what_the_operator_rewound_does_not_return_from_the_checkpoint(memory, thread):
    agent, model = scripted(memory, "Hello.", "Noted.", "Bye.", checkpointer=InMemorySaver())
    agent.invoke({"messages": "Hi"}, MAIN)
    agent.invoke({"messages": ALLERGY}, MAIN)
    thread.rewind(thread.entries()[2].id)

    agent.invoke({"messages": "Bye"}, MAIN)

    assert "peanuts" not in json.dumps(model.requests[-1])
    assert live(thread) == ["Hi", "Hello.", "Bye", "Bye."]


@pytest.mark.parametrize("what", [{"matching": "peanuts"}, {"thread": "main"}])
def test_what_was_erased_does_not_return_from_the_checkpoint(memory, thread, what):
    agent, model = scripted(memory, "No peanuts, then.", "Bye.", checkpointer=InMemorySaver())
    agent.invoke({"messages": ALLERGY}, MAIN)
    memory.erase(**what)

    agent.invoke({"messages": "Bye"}, MAIN)

    assert "peanuts" not in json.dumps(model.requests[-1]) and live(thread) == ["Bye", "Bye."]


def test_a_streamed_reply_is_logged_once(memory, thread):
    agent, _ = scripted(memory, calling("c1", parcel="P7"), "In Lyon.")

    streamed = [message.text for message, _ in agent.stream({"messages": "P7?"}, MAIN, stream_mode="messages")]

    assert streamed == ["", "P7 is in Lyon", "In Lyon."] and live(thread)[2:] == streamed[1:]


def test_the_log_holds_messages_as_other_middleware_left_them(memory, thread, ask):
    others = [PIIMiddleware("email"), HumanInTheLoopMiddleware({"track": True})]
    agent, _ = scripted(memory, calling("c1", parcel="P7"), "In Lyon.", before=others, checkpointer=InMemorySaver())
    edit = {"type": "edit", "edited_action": {"name": "track", "args": {"parcel": "P8"}}}

    ask(agent, "I am ada@example.com")
    ask(agent, Command(resume={"decisions": [edit]}))

    request, _, result, _ = (entry.text for entry in thread.entries())
    assert request == "I am [REDACTED_EMAIL]" and "P8 is in Lyon" in result


def test_what_middleware_adds_for_one_call_is_shown_and_not_logged(memory, thread):
    @wrap_model_call
    def clock(request, handler):
        return handler(request.override(messages=[*request.messages, HumanMessage("It is 09:00.")]))

    agent, model = scripted(memory, "Morning.", before=[clock])
    agent.invoke({"messages": "Hello"}, MAIN)

    assert "It is 09:00." in model.requests[0][-1]["content"] and live(thread) == ["Hello", "Morning."]


def test_each_users_tools_and_prompts_see_only_their_space(memory, ask):
    memory.space("ada").remember(ALLERGY)
    search = [calling("c1", name="memory_search", query="peanuts"), "Done."]
    agent, model = scripted(lambda runtime: memory.space(runtime.context), *search, *search)
    for name, found in (("ada", True), ("bob", False)):
        ask(agent, "Look it up.", context=name)

        assert (ALLERGY in json.dumps(model.requests[-1])) == found
        [result] = [entry for entry in memory.space(name).thread("main").entries() if entry.role == "tool"]
        assert not result.recall


def test_an_invocation_can_be_a_run(memory, thread):
    agent, _ = scripted(memory, "Hello.", thread=lambda runtime: runtime.context)

    with thread.run() as run:
        agent.invoke({"messages": "Hi"}, context=run)

    assert [entry.text for entry in run.entries()] == ["Hi", "Hello."] and len(run.prompts()) == 1


def test_the_tools_work_outside_an_agent_and_report_the_models_mistakes(memory):
    memory.remember(ALLERGY)
    search, open_ = memory_tools(memory, "main", only=["memory_search", "memory_open"])

    assert ALLERGY in search.invoke({"query": "peanuts"})
    assert open_.invoke({"type": "tool_call", "id": "c1", "name": open_.name, "args": {"id": 999}}).status == "error"


def test_signed_reasoning_reaches_each_provider_again(memory):
    thinking = {"type": "thinking", "thinking": "I should track it.", "signature": "c2ln"}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}
    anthropic = ChatAnthropic(model="claude-sonnet-4-5", api_key="unused")
    openai = ChatOpenAI(model="gpt-5", api_key="unused", use_responses_api=True)
    for provider, block in ((anthropic, thinking), (openai, reasoning)):
        agent, model = scripted(memory, calling("c1", content=[block], parcel="P7"), "In Lyon.", thread=block["type"])

        agent.invoke({"messages": "Where is P7?"})

        payload = provider._get_request_payload(model.prompts[1])
        assert block in (payload["messages"][1]["content"] if provider is anthropic else payload["input"])


def test_a_thread_must_be_named(memory):
    with pytest.raises(InvalidInput, match="thread_id"):
        scripted(memory, "Hello.")[0].invoke({"messages": "Hi"})


def test_every_kind_of_file_goes_as_it_came(memory, thread):
    files = [
        {"type": "image", "file_id": "file-1"},
        {"type": "file", "url": "https://example.com/menu.pdf"},
        {"type": "video", "base64": "bXA0", "mime_type": "video/mp4"},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Soup"}},
    ]
    agent, model = scripted(memory, "Seen.")
    notes = {"type": "text-plain", "text": "No peanuts", "mime_type": "text/plain"}
    agent.invoke({"messages": [HumanMessage([notes, *files])]}, MAIN)
    assert model.prompts[0][-1].content == [{"type": "text", "text": "No peanuts"}, *files]
    assert live(thread) == ["No peanuts", "Seen."]


def test_an_opened_image_reaches_the_model(memory):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/chart.png"}}
    [entry] = memory.thread("earlier").add(user([image]))
    agent, model = scripted(memory, calling("c1", name="memory_open", id=entry.id), "A chart.")
    agent.invoke({"messages": "What was it?"}, MAIN)
    assert image in model.prompts[-1][-1].content


@pytest.mark.parametrize("strategy", [lambda schema: schema, ToolStrategy, ProviderStrategy])
def test_a_response_format_counts_against_the_budget(memory, strategy):
    schema = {"title": "Answer", "type": "object", "description": "word " * 3000, "properties": {}}
    agent, _ = scripted(memory, budget=2000, response_format=strategy(schema))
    with pytest.raises(BudgetTooSmall):
        agent.invoke({"messages": "Hi"}, MAIN)


def test_parallel_calls_that_write_to_the_thread_all_succeed(memory, thread):
    reply = calling(*(f"c{n}" for n in range(6)), name="memory_decide", what="Wait", because="it is dear")
    model = Script(replies=[reply, "Done."], prompts=[])
    create_agent(model, middleware=[HithertoMiddleware(memory)]).invoke({"messages": "Go"}, MAIN)
    assert len(thread.decisions()) == 6


def test_a_clipped_call_keeps_its_signature_and_its_empty_reasoning(memory):
    theirs = {"__gemini_function_call_thought_signatures__": {"c1": "c2ln"}, "reasoning_content": ""}
    reply = calling("c1", parcel="word " * 5000).model_copy(update={"additional_kwargs": theirs})
    agent, model = scripted(memory, reply, "Done.", budget=2500)
    agent.invoke({"messages": "Where is it?"}, MAIN)
    [sent] = [message for message in model.prompts[1] if isinstance(message, AIMessage)]
    assert "clipped" in sent.tool_calls[0]["args"] and sent.additional_kwargs == theirs
