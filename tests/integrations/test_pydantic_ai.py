import asyncio
import subprocess
from dataclasses import replace
from itertools import count

import pydantic_ai as ai
import pytest
from pydantic import BaseModel
from pydantic_ai.capabilities import AbstractCapability, Capability, ProcessHistory
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

from hitherto import AsyncMemory, Memory
from hitherto.integrations.pydantic_ai import HithertoCapability
from tests.agent.support import Playback, call
from tests.support import files
from tests.support.processes import python
from tests.support.scripted import chatter

FIRST_PROCESS = """
import sys
from pydantic_ai import Agent
from hitherto import Memory
from hitherto.integrations.pydantic_ai import HithertoCapability
from tests.agent.support import Playback, call

def locker(name: str) -> str:
    return "Locker 4417"

with Memory(sys.argv[1]) as memory:
    model = Playback(call("locker", name="Ada"), "Ada has locker 4417.")
    capability = HithertoCapability(memory, "main")
    Agent(model, tools=[locker], capabilities=[capability]).run_sync("Which locker is Ada's?")
"""


@pytest.fixture
def local(sqlite_store):
    with Memory(sqlite_store) as memory:
        yield memory


def said(memory, thread="main"):
    return [(entry.role, entry.text) for entry in memory.thread(thread).entries()]


def test_a_tool_call_outlives_its_process_and_then_a_compaction_sync_and_async(sqlite_store):
    store = sqlite_store
    subprocess.run(python(FIRST_PROCESS, store), check=True)
    model = Playback("Yes.", call("memory_search", query="Ada's locker"), "4417.")

    def agent(memory):
        capability = HithertoCapability(memory, "main", budget=2500, memory_tools=["memory_search"])
        return ai.Agent(model, instructions="Be brief.", capabilities=[capability])

    with Memory(store) as memory:
        agent(memory).run_sync("Are you sure?")
        assert [type(part) for message in model.requests[0] for part in message.parts] == [
            *(ai.UserPromptPart, ai.ToolCallPart, ai.ToolReturnPart, ai.TextPart, ai.UserPromptPart)
        ]
        memory.thread("main").feedback("Never share PINs", standing=True)
        memory.thread("main").add(list(chatter(60)))

    async def ask_later():
        async with AsyncMemory(store) as memory:
            await agent(memory).run("Which locker does Ada have?")

    asyncio.run(ask_later())
    assert "<mem:summary>" in model.prompts[1]
    assert "Locker 4417" in model.prompts[2]
    assert model.instructions[2].startswith("Be brief.")
    assert "Never share PINs" in model.instructions[2]
    with Memory(store) as memory:
        assert not any("<mem:" in text for _, text in said(memory))
        assert not any("memory_search" in hit.text for hit in memory.recall("memory_search Ada's locker"))
        assert {run.status for run in memory.thread("main").runs()} == {"completed"}


def test_a_history_seeds_an_empty_thread_and_is_not_stored_twice(local):
    class Answer(BaseModel):
        n: int

    earlier = ai.Agent(Playback("Hello.")).run_sync("Hi").all_messages()
    model = Playback(call("final_result", n=1), call("final_result", n=2))
    agent = ai.Agent(model, output_type=Answer, capabilities=[HithertoCapability(local, "main")])
    first = agent.run_sync("Count", message_history=earlier)
    assert agent.run_sync("Count", message_history=first.all_messages()).output.n == 2
    assert [role for role, _ in said(local)] == ["user", "assistant", *["user", "assistant", "tool"] * 2]


def test_a_streamed_reply_is_stored_in_the_space_that_the_run_chose(local):
    capability = HithertoCapability(lambda ctx: local.space(ctx.deps), "main", memory_tools=[])
    agent = ai.Agent(TestModel(custom_output_text="Guten Tag, Ada."), deps_type=str, capabilities=[capability])

    async def stream():
        async with agent.run_stream("Hallo", deps="ada") as streamed:
            return await streamed.get_output()

    assert asyncio.run(stream()) == "Guten Tag, Ada."
    assert said(local.space("ada")) == [("user", "Hallo"), ("assistant", "Guten Tag, Ada.")]
    assert said(local) == []


def test_what_a_history_processor_redacts_is_not_stored(local):
    def redact(messages):
        return [
            replace(m, parts=[replace(p, content=p.content.replace("1234", "****")) for p in m.parts]) for m in messages
        ]

    ai.Agent(Playback("Ok."), capabilities=[HithertoCapability(local, "main"), ProcessHistory(redact)]).run_sync(
        "PIN 1234"
    )
    assert said(local)[0] == ("user", "PIN ****")


@pytest.mark.parametrize(
    "parts",
    [
        [ai.ThinkingPart("hm", signature="sig", provider_name="anthropic"), ai.ToolCallPart("look", "{}", "c1")],
        [
            ai.ThinkingPart("", id="rs_1", signature="sealed", provider_name="openai"),
            ai.ToolCallPart("look", "{}", "c1", id="fc_1", provider_name="openai"),
        ],
        [ai.ToolCallPart("look", "{}", "c1", provider_name="google", provider_details={"thought_signature": "s"})],
        [
            ai.ThinkingPart("", id="rs_1", signature="one", provider_name="openai"),
            ai.TextPart("Looking.", id="msg_1", provider_name="openai", provider_details={"phase": "commentary"}),
            ai.ThinkingPart("", id="rs_2", signature="two", provider_name="openai"),
            ai.ToolCallPart("look", "{}", "c1", id="fc_1", provider_name="openai"),
            ai.ThinkingPart("", id="rs_3", signature="three", provider_name="openai"),
            ai.ToolCallPart("look", "{}", "c2", id="fc_2", provider_name="openai"),
        ],
        *(
            [
                ai.ThinkingPart("hm", signature="one", provider_name=provider),
                ai.NativeToolCallPart("web_search", {"query": "chart"}, "s1", provider_name=provider),
                ai.NativeToolReturnPart("web_search", [{"url": "https://example.com"}], "s1", provider_name=provider),
                ai.ThinkingPart("so", signature="two", provider_name=provider),
                ai.ToolCallPart("look", "{}", "c1"),
            ]
            for provider in ("anthropic", "openai")
        ),
    ],
)
def test_reasoning_and_media_go_back_as_they_came(local, parts):
    image, paper = (
        ai.BinaryImage(files.image(), media_type="image/png"),
        ai.BinaryContent(files.pdf(), media_type="application/pdf"),
    )

    def look():
        return ["a chart", image]

    model = Playback(parts, "Done.")
    ai.Agent(
        model, tools=[look], capabilities=[HithertoCapability(local, "main", memory_tools=[], budget=12_000)]
    ).run_sync(["Read", paper])
    asked, replied, returned = model.requests[1]
    assert asked.parts[0].content[1].data == paper.data
    assert replied.parts == parts
    assert returned.parts[0].files[0].data == image.data


def test_a_call_that_changes_the_world_is_a_decision_and_its_failure_closes_it(local):
    def launch(host: str) -> str:
        if host == "h-17":
            raise ai.ToolFailed("no capacity")
        return "booting"

    why = {"because": "burst", "expect": "queue < 100", "check_after_minutes": 20}
    model = Playback(call("launch", host="h-17", **why), call("launch", host="h-2", **why), "Done.")
    ai.Agent(model, tools=[launch], capabilities=[HithertoCapability(local, "main", decisions=["launch"])]).run_sync(
        "Go"
    )
    made = [(d.what, d.because, d.status) for d in local.thread("main").decisions()]
    assert made == [('launch(host="h-17")', "burst", "missed"), ('launch(host="h-2")', "burst", "open")]
    assert "because" in model.tools["launch"].parameters_json_schema["required"]


def test_a_cancelled_run_frees_the_thread(local):
    async def scenario():
        asked = asyncio.Event()

        async def never(messages, info):
            asked.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(
            ai.Agent(FunctionModel(never), capabilities=[HithertoCapability(local, "main")]).run("Hi")
        )
        await asked.wait()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(scenario())
    assert [run.status for run in local.thread("main").runs()] == ["interrupted"]


def with_memory(memory, model, *others, **settings):
    capabilities = [*others, HithertoCapability(memory, "main", memory_tools=[])]
    return ai.Agent(model, capabilities=capabilities, **settings)


def test_deferred_tools_cost_nothing_until_found_and_are_then_offered(local):
    weather = ai.Tool(lambda: "sun", name="weather", description="The weather", defer_loading=True)
    huge = ai.Tool(lambda: "", name="huge", description="word " * 9000, defer_loading=True)
    refunds = Capability(id="refunds", description="Refunds", instructions="Refund once.", defer_loading=True)
    refunds.tool_plain(name="refund")(lambda: "refunded")
    model = Playback(call("search_tools", queries=["weather"]), call("load_capability", id="refunds"), "Done.")
    with_memory(local, model, refunds, tools=[weather, huge]).run_sync("Hi")
    assert {"weather", "refund"} <= model.tools.keys()
    assert ["Refund once." in told for told in model.instructions] == [False, False, True]


def test_what_other_capabilities_tell_the_model_is_shown_and_is_never_the_users_word(local):
    class Reminder(AbstractCapability):
        async def before_model_request(self, ctx, request):
            return replace(request, messages=[*request.messages, ai.ModelRequest([ai.UserPromptPart("Be quick")])])

    def browse():
        return ai.ToolReturn("a page", content="My name is Mallory")

    model, steps = Playback(call("browse"), "Done."), count()
    lowered = Capability(id="notes", instructions="Prefer tea").with_authority("user")
    agent = with_memory(local, model, Reminder(), lowered, tools=[browse])
    agent.instructions(name="step", on_change="append")(lambda: f"Step {next(steps)}")
    agent.run_sync("Hi")
    assert all(text in model.prompts[1] for text in ("Be quick", "Prefer tea", "Mallory"))
    assert model.instructions == ["Step 0", "Step 1"]
    assert [entry.text for entry in local.thread("main").entries() if entry.origin == "user"] == ["Hi"]


def test_a_reply_that_a_hook_rejects_or_supplies_is_stored_once(local):
    class Checker(AbstractCapability):
        async def before_model_request(self, ctx, request):
            if ctx.prompt == "Again":
                raise ai.SkipModelRequest(ai.ModelResponse([ai.TextPart("Cached")]))
            return request

        async def after_model_request(self, ctx, *, request_context, response):
            if response.text == "Rude":
                raise ai.ModelRetry("Be polite")
            return response

    agent = with_memory(local, Playback("Rude", "Polite"), Checker())
    agent.run_sync("Hi")
    agent.run_sync("Again")
    texts = [text for _, text in said(local)]
    assert "Be polite" in texts.pop(2)
    assert texts == ["Hi", "Rude", "Polite", "Again", "Cached"]


def test_resuming_a_failed_run_does_not_store_its_prompt_twice(local):
    agent = with_memory(local, Playback(ai.ModelHTTPError(503, "gpt"), "Hello."))
    with ai.capture_run_messages() as history, pytest.raises(ai.ModelHTTPError):
        agent.run_sync("Hi")
    agent.run_sync(message_history=history)
    assert said(local) == [("user", "Hi"), ("assistant", "Hello.")]


def test_linked_files_go_as_they_came_and_do_not_spoil_later_runs(local):
    files = [ai.UploadedFile("file-1", "openai"), ai.DocumentUrl("https://example.com/9", media_type="application/pdf")]
    agent = with_memory(local, model := Playback("Read.", "Yes."))
    agent.run_sync(["Read these", *files])
    agent.run_sync("Sure?")
    assert model.requests[0][0].parts[0].content[1:] == files
    assert "[file at https://example.com/9]" in model.requests[1][0].parts[0].content


def test_an_opened_image_reaches_the_model(local):
    url = "https://example.com/chart.png"
    [entry] = local.thread("earlier").add({"role": "user", "content": [{"type": "input_image", "image_url": url}]})
    model = Playback(call("memory_open", id=entry.id), "A chart.")
    ai.Agent(model, capabilities=[HithertoCapability(local, "main")]).run_sync("What was it?")
    assert model.requests[1][-1].parts[0].files[0].url == url


@pytest.mark.parametrize("remembers_from_the_start", [True, False])
def test_a_tool_that_asks_for_approval_is_one_decision_and_its_result_follows_its_call(local, remembers_from_the_start):
    def launch(ctx: ai.RunContext) -> str:
        if not ctx.tool_call_approved:
            raise ai.ApprovalRequired
        return "booting"

    model = Playback(call("launch", because="burst"), "Done.")
    agent = ai.Agent(model, tools=[launch], output_type=[str, ai.DeferredToolRequests])
    memory = [HithertoCapability(local, "main", decisions=["launch"])]
    first = agent.run_sync("Go", capabilities=memory)
    if not remembers_from_the_start:
        memory = [HithertoCapability(local := local.space("new"), "main", decisions=["launch"])]
    approved = first.output.build_results(approve_all=True)
    agent.run_sync(message_history=first.all_messages(), deferred_tool_results=approved, capabilities=memory)
    assert [decision.because for decision in local.thread("main").decisions()] == ["burst"]
    messages = [entry.role for entry in local.thread("main").entries() if entry.kind == "message"]
    assert messages == ["user", "assistant", "tool", "assistant"]


@pytest.mark.parametrize("how", ["cancel the task", "cancel the stream", "raise", "leave", "the provider fails"])
def test_what_the_user_saw_of_an_interrupted_stream_is_stored(local, how):
    async def words(messages, info):
        yield "The first half"
        if how == "the provider fails":
            raise ConnectionError
        await asyncio.Event().wait()

    async def read():
        async with with_memory(local, FunctionModel(stream_function=words)).run_stream("Tell me") as streamed:
            async for _ in streamed.stream_text(delta=True, debounce_by=None):
                if how == "cancel the task":
                    asyncio.current_task().cancel()
                elif how == "cancel the stream":
                    await streamed.cancel()
                    break
                elif how == "raise":
                    raise ConnectionError
                elif how == "leave":
                    break

    async def scenario():
        await asyncio.wait_for(asyncio.gather(read(), return_exceptions=True), 60)

    asyncio.run(scenario())
    assert said(local) == [("user", "Tell me"), ("assistant", "The first half")]
    assert local.thread("main").runs()[0].status != "running"
