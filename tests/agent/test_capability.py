import asyncio
import subprocess
import sys
from dataclasses import replace

import pydantic_ai as ai
import pytest
from pydantic import BaseModel
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel

from hitherto import AsyncMemory, Memory
from hitherto.integrations.pydantic_ai import HithertoCapability
from tests.agent.support import Playback, call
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


def test_a_tool_call_outlives_its_process_and_then_a_compaction_sync_and_async(store):
    subprocess.run([sys.executable, "-c", FIRST_PROCESS, store], check=True)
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
    ],
)
def test_reasoning_and_media_go_back_as_they_came(local, parts):
    image, paper = (
        ai.BinaryImage(b"png", media_type="image/png"),
        ai.BinaryContent(b"pdf", media_type="application/pdf"),
    )

    def look():
        return ["a chart", image]

    model = Playback(parts, "Done.")
    ai.Agent(model, tools=[look], capabilities=[HithertoCapability(local, "main", memory_tools=[])]).run_sync(
        ["Read", paper]
    )
    asked, replied, returned = model.requests[1]
    assert asked.parts[0].content[1].data == b"pdf"
    assert replied.parts == parts
    assert returned.parts[0].files[0].data == b"png"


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
