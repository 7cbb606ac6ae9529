import asyncio
import json
import subprocess

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    Runner,
    Session,
    SQLiteSession,
    function_tool,
    handoff,
    output_guardrail,
    set_tracing_disabled,
)
from agents.models.chatcmpl_converter import Converter
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import create_model

from hitherto import AsyncMemory, BudgetTooSmall, InvalidInput, ThreadBusy
from hitherto.integrations.openai_agents import HithertoSession
from tests.support import wire
from tests.support.marks import both_databases
from tests.support.processes import python
from tests.support.scripted import assistant, chatter, user

set_tracing_disabled(True)

ALLERGY = "I am allergic to peanuts, so never order anything with them."
QUESTION = "Am I allergic to anything?"


@function_tool
def track(parcel: str) -> str:
    """Where a parcel is."""
    return f"{parcel} is in Lyon"


def scripted(*steps, **options):
    model = ScriptedModel([[assistant_message(step)] if isinstance(step, str) else step for step in steps])
    return Agent(name="helper", instructions="Be brief.", model=model, **options), model


def tracking():
    return [function_call("track", {"parcel": "P7"}, call_id="c1")]


def sent(call):
    return [{"role": "system", "content": call.system_instructions}, *call.input]


def run_async(agent, text, **options):
    return asyncio.run(Runner.run(agent, text, **options))


def run_streamed(agent, text, **options):
    async def stream():
        result = Runner.run_streamed(agent, text, **options)
        async for _ in result.stream_events():
            pass
        return result

    return asyncio.run(stream())


@pytest.fixture(params=[Runner.run_sync, run_async, run_streamed])
def ask(request):
    return lambda agent, text, session: request.param(agent, text, session=session, run_config=session.run_config())


@pytest.fixture
def session(memory):
    return HithertoSession(memory, "main")


def live(thread):
    return [entry.text for entry in thread.entries() if not entry.withdrawn]


def test_a_tool_call_is_logged_once_and_recall_is_never_logged(memory, thread, session, ask):
    memory.thread("earlier").add(user(ALLERGY))
    memory.core.write("Shop", "We sell lunch boxes.")
    agent, model = scripted(tracking(), "Peanuts.", "Yes.", tools=[track])

    assert ask(agent, QUESTION, session).final_output == "Peanuts."
    ask(agent, QUESTION, session)

    first, second, third = map(sent, model.calls)
    assert "Be brief." in first[0]["content"] and "lunch boxes" in first[0]["content"]
    assert ALLERGY in first[-1]["content"]
    assert wire.extends(second, first) and wire.extends(third, second)
    wire.check_responses(third)
    assert live(thread) == [QUESTION, 'track({"parcel":"P7"})', "P7 is in Lyon", "Peanuts.", QUESTION, "Yes."]


def test_a_long_thread_is_compacted_and_so_is_a_long_run(memory, thread, ask):
    @function_tool
    def dump() -> str:
        """A long report."""
        return "All quiet on the line. " * 2000

    memory.rules.add("Never promise a refund.")
    thread.add([user(ALLERGY), assistant("Noted."), *chatter(60)])
    rounds = [[function_call("dump", {}, call_id=f"c{n}")] for n in range(4)]
    agent, model = scripted(*rounds, "Peanuts.", tools=[dump])

    ask(agent, QUESTION, HithertoSession(memory, "main", budget=1500))

    for request in map(sent, model.calls):
        wire.check_responses(request)
        assert wire.tokens(request) <= 1500
        assert "Never promise a refund." in request[0]["content"]
        assert "<mem:summary>" in json.dumps(request) and QUESTION in json.dumps(request)
    assert ALLERGY in json.dumps(model.calls[0].input)


def test_another_process_carries_on_the_conversation(store, session):
    program = f"""
import agents, agents.testing as testing, hitherto
from hitherto.integrations.openai_agents import HithertoSession
agents.set_tracing_disabled(True)
agent = agents.Agent(name="helper", model=testing.ScriptedModel([[testing.assistant_message("Hello, Ada.")]]))
session = HithertoSession(hitherto.Memory({store!r}), "main")
agents.Runner.run_sync(agent, "I am Ada.", session=session, run_config=session.run_config())
"""
    subprocess.run(python(program), check=True)
    agent, model = scripted("Ada.")

    run_async(agent, "Who am I?", session=session, run_config=session.run_config())

    assert model.calls[0].input == [user("I am Ada."), assistant("Hello, Ada."), user("Who am I?")]


def test_the_session_alone_keeps_the_history_within_the_budget(memory, thread):
    memory.core.write("Shop", "We sell lunch boxes.")
    thread.add(chatter(60))
    agent, model = scripted(tracking(), "In Lyon.", "Goodbye.", tools=[track])
    session = HithertoSession(memory, "main", budget=1500)

    run_async(agent, "Where is P7?", session=session)
    run_async(agent, "Thanks", session=session)

    first, _, last = (call.input for call in model.calls)
    wire.check_responses(last)
    assert wire.tokens(last[:-1]) <= 1500 and wire.extends(last, first)
    assert "lunch boxes" in last[0]["content"] and "<mem:summary>" in last[1]["content"]
    assert last[-2:] == [assistant("In Lyon."), user("Thanks")]
    assert not any("<mem:" in text for text in live(thread))


@both_databases
def test_it_answers_like_the_sdks_own_session(session):
    call = {"type": "function_call", "call_id": "c1", "name": "track", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c1", "output": "Zürich 東京"}
    reply = assistant_message("Found.").model_dump(exclude_none=True)

    async def exercise(session):
        seen = [await session.get_items(), await session.pop_item(), await session.add_items([])]
        await session.add_items([{"role": "developer", "content": "Be kind."}, user("One"), user("Two")])
        await session.add_items([call, output, reply])
        seen += [await session.get_items(limit) for limit in (None, 0, 1, 3, 100)]
        seen += [await session.pop_item(), await session.pop_item(), await session.get_items(100)]
        await session.clear_session()
        seen += [await session.get_items(), await session.pop_item()]
        await session.add_items([user("One"), user("Two")])
        return [*seen, await session.get_items()]

    assert isinstance(session, Session) and session.session_id == "main"
    assert asyncio.run(exercise(session)) == asyncio.run(exercise(SQLiteSession("main")))


@both_databases
def test_popping_withdraws_from_recall_and_spares_later_feedback(memory, thread, session):
    asyncio.run(session.add_items([user(ALLERGY)]))
    thread.feedback("Answer in French.")
    assert memory.recall("peanuts")[0].text == ALLERGY

    assert asyncio.run(session.pop_item()) == user(ALLERGY)

    assert ALLERGY not in [hit.text for hit in memory.recall("peanuts")]
    assert "Answer in French." in json.dumps(asyncio.run(session.get_items()))


def test_copying_a_sessions_items_does_not_store_what_memory_added(memory, thread):
    memory.core.write("Shop", "We sell lunch boxes.")
    thread.add(chatter(60))
    items = asyncio.run(HithertoSession(memory, "main", budget=1500).get_items())
    assert "<mem:core>" in json.dumps(items) and "<mem:summary>" in json.dumps(items)

    asyncio.run(HithertoSession(memory, "copy").add_items(items))

    copied = live(memory.thread("copy"))
    assert copied and copied == live(thread)[-len(copied) :]


def test_the_memory_tools_answer_and_their_results_stay_out_of_recall(memory, thread, session):
    memory.thread("earlier").add(user(ALLERGY))
    search = [function_call("memory_search", {"query": "peanuts"}, call_id="c1")]
    agent, model = scripted(search, "Done.", tools=session.tools())

    run_async(agent, "Look it up.", session=session, run_config=session.run_config())

    assert ALLERGY in model.calls[1].input[-1]["output"]
    [result] = [entry for entry in thread.entries() if entry.role == "tool"]
    assert not result.recall


@pytest.mark.parametrize("guarded", [False, True])
def test_a_run_resumes_after_an_approval(memory, thread, session, ask, guarded):
    @function_tool(needs_approval=True)
    def refund() -> str:
        """Pay the customer back."""
        return "Refunded."

    @output_guardrail
    def allow(context, agent, output):
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    memory.core.write("Shop", "We sell lunch boxes.")
    steps = [function_call("refund", {}, call_id="c1")], "It is paid."
    agent, model = scripted(*steps, tools=[refund], output_guardrails=[allow] * guarded)
    paused = ask(agent, "Refund me.", session)
    state = paused.to_state()
    state.approve(paused.interruptions[0])

    ask(agent, state, HithertoSession(memory, "main"))

    assert model.calls[1].input[-1]["output"] == "Refunded." and "lunch boxes" in model.calls[1].system_instructions
    assert live(thread) == ["Refund me.", "refund({})", "Refunded.", "It is paid."]


def test_a_handoff_changes_the_instructions_and_keeps_the_conversation(session, ask):
    model = ScriptedModel([[assistant_message("Billing here.")]])
    billing = Agent(name="billing", instructions="Handle invoices.", model=model)
    agent, _ = scripted([function_call("transfer_to_billing", {}, call_id="c1")], handoffs=[billing])

    ask(agent, [{"role": "developer", "content": "The customer is a VIP."}, user("My invoice?")], session)

    assert model.calls[0].system_instructions == "Handle invoices.\n\nThe customer is a VIP."
    assert model.calls[0].input[0] == user("My invoice?")


def test_a_handoffs_filter_is_obeyed_for_the_rest_of_the_run(thread, session, ask):
    thread.add([user("My card is 4111."), assistant("Noted.")])
    model = ScriptedModel([tracking(), [assistant_message("In Lyon.")]])
    courier = Agent(name="courier", model=model, tools=[track])
    only_the_request = handoff(courier, input_filter=lambda data: data.clone(input_history=data.input_history[-1:]))
    agent, _ = scripted([function_call("transfer_to_courier", {}, call_id="c0")], handoffs=[only_the_request])

    ask(agent, "Where is P7?", session)

    assert all(call.input[0] == user("Where is P7?") and "4111" not in str(call.input) for call in model.calls)


def test_an_agent_that_runs_as_a_tool_gets_its_own_input(memory, thread, session, ask):
    thread.add([user("Hi"), assistant("Hello.")])
    memory.core.write("Shop", "We sell lunch boxes.")
    inner = ScriptedModel([tracking(), [assistant_message("In Lyon.")]])
    courier = Agent(name="courier", model=inner, tools=[track]).as_tool("courier", "Finds parcels.")
    delegating = [function_call("courier", {"input": "Where is P7?"}, call_id="c0")]
    agent, outer = scripted(delegating, "It is in Lyon.", tools=[courier])

    ask(agent, "Where is P7?", session)

    assert inner.calls[0].input == [user("Where is P7?")] and inner.calls[1].input[-1]["output"] == "P7 is in Lyon"
    assert "lunch boxes" in outer.calls[1].system_instructions and outer.calls[1].input[-1]["output"] == "In Lyon."


def test_in_a_run_it_holds_the_thread(store):
    async def main():
        async with AsyncMemory(store) as memory, memory.thread("main").run() as run:
            session = HithertoSession(memory, run)
            await Runner.run(scripted("Hello.")[0], "Hi", session=session, run_config=session.run_config())
            with pytest.raises(ThreadBusy):
                await HithertoSession(memory, "main").add_items([user("Me too")])
            return [entry.text for entry in await run.entries()], len(await run.prompts())

    assert asyncio.run(main()) == (["Hi", "Hello."], 1)


def test_mistakes_are_named(memory, thread, session):
    with pytest.raises(InvalidInput, match="expected a Memory"):
        HithertoSession("main", memory)
    with pytest.raises(InvalidInput, match="belongs to the space"), thread.run() as run:
        HithertoSession(memory.space("other"), run)
    with pytest.raises(InvalidInput, match="call_model_input_filter"):
        session.run_config(call_model_input_filter=print)
    with pytest.raises(InvalidInput, match="no memory tool 'search'"):
        session.tools(["search"])


def test_an_opened_image_reaches_the_model(memory, session):
    url = "https://example.com/chart.png"
    [entry] = memory.thread("earlier").add(user([{"type": "input_image", "image_url": url}]))
    opening = [function_call("memory_open", {"id": entry.id}, call_id="c1")]
    agent, model = scripted(opening, "A chart.", tools=session.tools())
    Runner.run_sync(agent, "What was it?", session=session, run_config=session.run_config())
    assert model.last_call.input[-1]["output"][1]["image_url"] == url


def test_an_output_type_counts_against_the_budget(memory):
    session = HithertoSession(memory, "main", budget=2000)
    agent, _ = scripted(output_type=create_model("Answer", __doc__="word " * 3000, n=int))
    with pytest.raises(BudgetTooSmall):
        Runner.run_sync(agent, "Hi", session=session, run_config=session.run_config())


def test_another_providers_signatures_reach_it_again(session, ask):
    theirs = {"id": "__fake_id__", "provider_data": {"model": "gemini-3", "thought_signature": "c2ln"}}
    [call] = tracking()
    agent, model = scripted([type(call)(**call.model_dump(exclude_none=True) | theirs)], "In Lyon.", tools=[track])
    ask(agent, "Where is P7?", session)
    _, sent, _ = Converter.items_to_messages(model.calls[1].input, model="gemini-3")
    assert sent["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "c2ln"}}
