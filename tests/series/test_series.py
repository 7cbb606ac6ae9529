"""Series through the public API."""

import asyncio
import gzip
from datetime import timedelta

import pytest

from hitherto import AsyncMemory, InvalidInput, Memory
from hitherto.series import recording, replaying
from hitherto.series.tables import blocks
from hitherto.tools import MemoryTools
from tests.contract.keepsake import RELEASES
from tests.series.watching import noise, queues, unusual, watched
from tests.support.scripted import assistant, user

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def lite(sqlite_store, clock):
    """For what does not depend on the database."""
    with Memory(sqlite_store, clock=clock) as memory:
        yield memory


def values(memory, path="queue", **options):
    return [point.value for point in memory.series(path, **options)]


def numbers_in(context):
    text = "\n".join(message["content"] for message in context.to_openai())
    return [line for block in text.split("<mem:numbers>")[1:] for line in block.split("</mem:")[0].splitlines()[2:]]


def stored(memory):
    with memory._view.space.read() as tx:
        return tx.execute(tx.select(blocks).order_by(*blocks.primary_key)).all()


def test_readings_come_back_singly_or_by_period(memory, clock):
    start, seen = clock.now, noise(60)
    watched(memory, clock, [{"queue": value, "gpu": {"free": 0.5}} for value in seen])
    assert values(memory) == seen and values(memory, "gpu.free") == [0.5] * 60
    assert values(memory, since=start + HOUR, until="2026-03-02T10:15") == seen[12:15]
    second = memory.series("queue", every="1h")[1]
    hour = seen[12:24]
    assert (second.at, second.count, second.total, second.increase) == (start + HOUR, 12, sum(hour), None)
    assert (second.low, second.high, second.last, second.value) == (min(hour), max(hour), hour[-1], sum(hour) / 12)
    assert [f"{memory.series('queue', every=e)[0].at:%d %H}" for e in ("week", "month", "all")] == [
        "02 00",
        "01 00",
        "02 09",
    ]
    assert memory.series("unknown") == memory.space("other").series("queue") == []
    assert memory.check() == []


def test_old_readings_are_rolled_up_and_still_add_up(lite, clock):
    start, seen = clock.now, noise(48)
    watched(lite, clock, [{"queue": value, "spent": n * 2.5 % 100} for n, value in enumerate(seen)])
    for days, points in ((20, 4), (100, 1)):
        clock.now = start + days * DAY
        watched(lite, clock, [{"other": 1}] * 2, step=HOUR)
        assert len(lite.series("queue")) == points
        [whole], [spent] = lite.series("queue", every="all"), lite.series("spent", every="day")
        assert (whole.count, whole.total, whole.low, whole.high) == (48, sum(seen), min(seen), max(seen))
        assert spent.increase == 46 * 2.5


def test_a_counters_periods_add_up_to_its_whole_rise(lite, clock):
    start = clock.now
    watched(lite, clock, [{"spent": 1000 + n} for n in range(72)], step=HOUR)
    assert [point.increase for point in lite.series("spent", since=start + DAY, every="day")] == [24, 24]


def test_a_number_that_goes_up_and_comes_back_is_no_counter(lite, clock):
    watched(lite, clock, [{"down": int(n in (10, 11, 30))} for n in range(48)], step=HOUR)
    assert [(point.high, point.increase) for point in lite.series("down", every="all")] == [(1, None)]


def test_nothing_is_unusual_until_there_is_history_and_another_process_knows_it(open_memory, clock):
    memory = open_memory()
    watched(memory, clock, queues(8))
    assert unusual(memory, clock, {"queue": 30}) == []
    watched(memory, clock, queues(60))
    assert unusual(memory, clock, {"queue": 21}) == []
    [reading] = unusual(open_memory(), clock, {"queue": 167})
    assert (reading.path, reading.value, *reading.usual, reading.rate) == ("queue", 167, 17, 30, None)
    assert unusual(memory, clock, {"queue": 167}, thread="another") == []


def test_a_records_numbers_follow_its_name_and_their_paths_are_conditions(lite, clock):
    def status(temps):
        return {"hosts": [{"name": name, "temp": temp} for name, temp in temps]}

    watched(lite, clock, [status([("h-1", n), ("h-17", n + 50)][:: 1 if n % 2 else -1]) for n in noise(40)])
    [reading] = unusual(lite, clock, status([("h-17", 70), ("h-1", 70)]))
    assert reading.path == 'hosts["h-1"].temp' and values(lite, "hosts.h-1.temp") == [*noise(40), 70]
    with lite.thread("main").run() as run:
        run.observe(status([("h-1", 95), ("h-17", 70)]))
        assert run.reason_to_wake(when=[f"{reading.path} > 90"]).startswith('`hosts["h-1"].temp > 90` is now true')


def test_observers_and_threads_keep_their_own_series(memory, clock):
    for n in range(3):
        with memory.thread("main").run() as run:
            run.observe({"cpu": n}, observer="east")
            run.observe({"cpu": 10 + n}, observer="west")
        unusual(memory, clock, {"queue": n}, thread=f"run-{n}")
    assert values(memory, "cpu", observer="west") == [10, 11, 12] and values(memory) == [0, 1, 2]
    with pytest.raises(InvalidInput, match=r"observer west.*name the thread"):
        memory.series("cpu")


def test_odd_numbers_and_a_clock_that_goes_back_lose_nothing_else(lite, clock):
    start = clock.now
    watched(lite, clock, [{"queue": 1, "big": 10**99, "huge": 1e308, "on": True, "nan": float("nan")}] * 30)
    watched(lite, clock, ["the status page is down"] * 40)
    clock.now = start - 3 * DAY
    watched(lite, clock, [{"queue": 2}] * 30, step=timedelta(0))
    assert values(lite) == [2] * 30 + [1] * 30 and values(lite, "big") == [1e99] * 30
    assert lite.series("on") == lite.series("nan") == lite.series("huge") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "fortnight"}, "every must be a period"),
        ({"every": "5ms"}, "every must be a period"),
        ({"every": timedelta(0)}, "every must be a period"),
        ({"since": "Tuesday"}, "since must be an ISO 8601 time"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "is after until"),
    ],
)
def test_a_bad_question_says_what_is_wrong(lite, options, message):
    with pytest.raises(InvalidInput, match=message):
        lite.series("queue", **options)


def test_ids_that_never_recur_take_a_bounded_room_each_day(lite, clock):
    seen = [{"queue": 5, "took": {f"req-{n}-{k}": k for k in range(20)}} for n in range(144)]
    watched(lite, clock, seen)
    day = next(row for row in stored(lite) if row.kind == "hours")
    assert len(recording.Encoded(day.data).paths) == 200 and values(lite) == [5] * 144


def test_the_prompt_says_what_is_usual_and_when_it_was_last_like_this_once(lite, clock):
    seen = queues(4 * 96)
    seen[100] = {"queue": 180}
    watched(lite, clock, seen, step=HOUR / 4)
    thread = lite.thread("main")
    unusual(lite, clock, {"queue": 167})
    line = (
        "- Unusual on Fri 2026-03-06 09:00Z: queue is 167. It is usually 17 to 23. "
        "Last about this high in the hour from Tue 2026-03-03 10:00Z (180)."
    )
    assert line in numbers_in(first := thread.context(4000))
    assert 'only_numbers_moved="385 checks in a row"' in str(first.to_openai())
    thread.add(assistant("Seen."))
    unusual(lite, clock, {"queue": 168})
    assert numbers_in(thread.context(4000)) == numbers_in(first)


def test_a_question_in_another_thread_gets_its_period(lite, clock):
    clock.now = clock.now.replace(hour=0)
    watched(lite, clock, [{"queue": 90 if 42 <= n < 48 else 20, "runner_cost": 2 * n} for n in range(216)], step=HOUR)

    def answer(question):
        thread = lite.thread(question)
        thread.add(user(question))
        return numbers_in(thread.context(4000))

    assert "Sat 18:00: 20" in answer("What was the queue last Saturday night?")[0]
    assert "Tue 12:00: 20; Tue 18:00: 90; Wed 00:00: 20" in answer("What was the queue on 3 March?")[0]
    assert "rose by 334, ending at 334" in answer("What did the runners cost last week?")[0]
    assert "queue (thread main) was 20 on Tue 2026-03-10 23:00Z" in answer("Is the queue long?")[0]
    assert answer("Any good pizza nearby?") == []


def test_erasing_an_observation_takes_its_readings_out_of_series_prompts_and_tool_results(memory, clock):
    seen = queues(60)
    seen[5] = {"queue": 777, "secret_count": 1}
    logged = watched(memory, clock, seen)
    with memory.thread("chat").run() as run:
        run.add(user("How has the queue been?"))
        assert "777" in str(run.context(4000).to_openai())
        result = MemoryTools(memory).call("memory_series", {"path": "queue"}, run=run)
        run.add(result.message("call-1"))
    assert "777" in result.text
    memory.erase(matching="secret_count")
    assert values(memory) == [each["queue"] for n, each in enumerate(seen) if n != 5]
    assert "777" not in repr([run.entries(), [prompt.to_openai() for prompt in run.prompts()]])
    assert not any("secret_count" in recording.Encoded(row.data).paths for row in stored(memory))
    memory.erase(entries=[each.id for n, each in enumerate(logged) if n != 5])
    assert stored(memory) == [] and memory.check() == []


def test_erasure_reaches_a_day_that_is_rolled_up_whole(lite, clock):
    logged = watched(lite, clock, [{"queue": n} for n in (1, 2, 900, 4)], step=HOUR)
    clock.now += 100 * DAY
    watched(lite, clock, [{"other": 1}] * 30)
    lite.erase(entries=[logged[2].id])
    [whole] = lite.series("queue", every="all")
    assert (whole.count, whole.high) == (3, 4)


def test_after_a_rewind_the_series_go_on_from_there(memory, clock):
    logged = watched(memory, clock, [*queues(50), *[{"queue": 500}] * 30])
    memory.thread("main").rewind(logged[50].id)
    assert values(memory) == noise(50)
    assert [each.path for each in unusual(memory, clock, {"queue": 500})] == ["queue"]
    assert values(memory) == [*noise(50), 500]


def test_retention_deletes_old_readings(memory, clock):
    watched(memory, clock, [{"queue": n} for n in range(20)], step=6 * HOUR)
    memory.configure(retention_days=2)
    memory.consolidate()
    assert values(memory) == list(range(12, 20))


def test_a_restored_export_has_the_same_series(memory, clock, tmp_path):
    watched(memory, clock, [*queues(130), {"queue": 167}])
    memory.export(tmp_path / "export.jsonl")
    copy = memory.space("copy")
    copy.import_(tmp_path / "export.jsonl")
    assert copy.series("queue") == memory.series("queue") and copy.numbers() == memory.numbers()
    assert copy.numbers()[0].outside


def test_an_old_log_is_read_in_steps_that_survive_a_stop(open_memory, clock):
    memory = open_memory()
    watched(memory, clock, queues(400))
    with memory._view.space.write() as tx:
        replaying.start_over(tx)
        replaying.advance(tx)
    watched(memory, clock, [{"queue": 167}])
    assert 0 < len([row for row in stored(memory) if row.kind == "readings"]) < 20
    assert values(open_memory()) == [*noise(400), 167]
    assert memory.numbers()[0].outside


def test_a_store_of_the_first_release_gets_its_series(tmp_path):
    (store := tmp_path / "old.db").write_bytes(gzip.decompress((RELEASES / "0.1.0" / "sqlite.db.gz").read_bytes()))
    with Memory(store) as memory:
        assert values(memory) == [412] and memory.check() == []


def test_the_tool_lists_summarises_and_suggests(lite, clock):
    watched(lite, clock, queues(100))
    tools = MemoryTools(lite)
    assert "it is usually 17 to 23" in tools.call("memory_series", {}).text
    lines = tools.call("memory_series", {"path": "queue"}).text.splitlines()
    assert f"(100 readings, adding up to {sum(noise(100)):,})" in lines[2] and lines[3] == "By hour:"
    assert "did you mean queue?" in tools.call("memory_series", {"path": "queu"}).text


def test_the_async_mirror(sqlite_store, clock):
    async def watch():
        async with AsyncMemory(sqlite_store, clock=clock) as memory:
            watched(memory.sync, clock, queues(40))
            async with memory.thread("main").run() as run:
                await run.observe({"queue": 167})
                return await run.unusual(), await memory.series("queue")

    [reading], points = asyncio.run(watch())
    assert reading.value == points[-1].value == 167


@pytest.mark.parametrize(
    "printed",
    [
        "Filesystem      Size  Used Avail Use% Mounted on\n/dev/vda        252G   33G   69G  {}% /\n",
        "Filesystem     1024-blocks     Used Available Capacity Mounted on\n/dev/vda  2642120 346030 723517 {}% /\n",
    ],
)
def test_the_starters_disk_has_series(lite, clock, printed):
    for share in (33, 34):
        unusual(lite, clock, printed.format(share))
    assert [33, 34] in [values(lite, each.path) for each in lite.numbers()]
    assert lite.thread("main").entries()[-1].data["only_numbers"]


def test_a_question_means_the_day_on_the_askers_own_clock(lite, clock):
    clock.now = clock.now.replace(hour=0)
    watched(lite, clock, [{"queue": 90 if 50 <= n < 56 else 20} for n in range(73)], step=HOUR)
    thread = lite.thread("evening")
    thread.add(user("What was the queue yesterday?", at="2026-03-04T17:00-08:00"))
    [line] = numbers_in(thread.context(4000))
    assert "Tue 2026-03-03 00:00-08:00 to Wed 2026-03-04 00:00-08:00" in line and "Tue 18:00: 90" in line
