"""One engine serves threads and asyncio."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest

from hitherto import AsyncMemory, ThreadBusy
from hitherto.api import aio
from tests.support.processes import child
from tests.support.scripted import Scripted, assistant, chatter, user


def test_one_memory_serves_many_threads(memory):
    def converse(number):
        thread = memory.space(f"user {number % 2}").thread(f"chat {number}")
        for turn in range(4):
            with thread.run() as run:
                run.add(user(f"Chat {number} asks question {turn}"))
                run.context()
        return [entry.text for entry in thread.entries()]

    with ThreadPoolExecutor(6) as pool:
        for number, said in enumerate(pool.map(converse, range(6))):
            assert said == [f"Chat {number} asks question {turn}" for turn in range(4)]
    assert memory.space("user 0").check() == []


@pytest.mark.parametrize("mirror", aio.Mirror.__subclasses__(), ids=lambda mirror: mirror.__name__)
def test_the_async_classes_mirror_every_public_name(mirror):
    [original] = mirror.__orig_bases__[0].__args__
    public = {name for name, _ in inspect.getmembers(original) if not name.startswith("_")}
    assert public - set(dir(mirror)) == set()


def test_a_process_exits_with_its_model_still_open():
    code = """
        from tests.support.scripted import Scripted, chatter
        thread = Memory(":memory:", model=Scripted(lambda _: "Progress: parcels found.")).thread("main")
        thread.add(chatter(3))
        assert thread.compact().model_calls == 1
    """
    with child(code) as process:
        assert process.wait(timeout=120) == 0


def test_an_async_agent_lives_through_a_compaction(store):
    async def live():
        async with AsyncMemory(store, model=Scripted(lambda _: "Progress: parcels found.")) as memory:
            await memory.core.write("Tone", "Be warm.")
            async with memory.thread("main").run() as run:
                await run.add([*chatter(40), user("And now?")])
                context = await run.context(1500)
                await run.add(assistant("Now we wait."))
            await run.outcome(1.0)
            return str(context), (await memory.recall("wait"))[0].text

    prompt, found = asyncio.run(live())
    assert "parcels found" in prompt
    assert "Be warm." in prompt
    assert found == "Now we wait."


@pytest.mark.parametrize("steps_before_cancelling", [1, None])
def test_cancellation_frees_the_thread(store, steps_before_cancelling):
    async def cancel():
        async with AsyncMemory(store) as memory:
            thread, holding = memory.thread("main"), asyncio.Event()

            async def hold():
                async with thread.run():
                    holding.set()
                    await asyncio.sleep(3600)

            task = asyncio.create_task(hold())
            if steps_before_cancelling:
                await asyncio.sleep(0)
            else:
                await holding.wait()
                with pytest.raises(ThreadBusy):
                    await thread.add(user("Hi"))
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            async with thread.run():
                return [run.status for run in await thread.runs()]

    assert asyncio.run(cancel()) == ["interrupted", "running"]


def test_many_callers_on_one_thread_all_get_their_prompts(open_memory):
    memories = [open_memory(), open_memory()]

    def take_turns(number):
        thread = memories[number % 2].thread("main")
        for turn in range(2):
            thread.add(user(f"Question {number}.{turn}", recall=False))
            assert f"Question {number}.{turn}" in str(thread.context(live=f"Caller {number}"))

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(take_turns, range(24)))
