"""Waking the model only when it matters."""

from datetime import timedelta

import pytest

from hitherto import InvalidInput, Memory
from tests.series.watching import noise, queues, watched
from tests.support.scripted import assistant


class Watcher:
    """An agent that has watched a queue for a while, and has answered all of it."""

    def __init__(self, memory, clock):
        self.memory, self.clock, self.thread = memory, clock, memory.thread("main")
        watched(memory, clock, [each | {"state": "ok"} for each in queues(60)])
        self.thread.add(assistant("All is well."))

    def wake(self, queue, state="ok", *, answers=True, ignore=(), **options):
        with self.thread.run() as run:
            run.observe({"queue": queue, "state": state}, ignore)
            if (reason := run.reason_to_wake(**options)) and answers:
                self.prompt = str(run.context(4000).to_openai())
                run.add(assistant("Seen."))
        self.clock.advance(minutes=5)
        return reason


@pytest.fixture
def watcher(sqlite_store, clock):
    with Memory(sqlite_store, clock=clock) as memory:
        yield Watcher(memory, clock)


def test_wobble_sleeps_and_everything_else_wakes(memory, clock):
    watcher = Watcher(memory, clock)
    assert [watcher.wake(value) for value in (18, 22, 19)] == [None] * 3
    assert watcher.wake(21, "paused") == "the observation has changed"
    assert watcher.wake(20, "paused") is None
    watcher.thread.feedback("Look at the queue.")
    assert watcher.wake(22, "paused") == "there is feedback"
    watcher.thread.feedback("Never pause at night.", standing=True)
    with watcher.thread.run() as run:
        run.decide("Wait", "it is paused", "it resumes", timedelta(0))
    assert watcher.wake(21, "paused") == "the rules have changed and a decision is due"
    assert [watcher.wake(value, "paused") for value in (167, 170, 900)] == [
        "a number has jumped",
        None,
        "a number has jumped",
    ]


def test_a_spike_that_a_failed_run_saw_still_wakes_the_next(watcher):
    assert watcher.wake(167, answers=False) and watcher.wake(20) and not watcher.wake(21)


def test_an_ignored_number_has_a_history_and_wakes_nobody(watcher):
    assert watcher.wake(167, ignore=["queue"]) is None
    assert watcher.memory.series("queue")[-1].value == 167


def test_a_condition_wakes_each_time_that_it_becomes_true(watcher, caplog):
    woke = [bool(watcher.wake(value, when=["queue > 21"])) for value in (18, 22, 23, 19, 22)]
    assert woke == [False, True, False, False, True]
    assert watcher.wake(20, when="qeueu > 21") is None and "`qeueu > 21`" in caplog.text
    with pytest.raises(InvalidInput, match="is not a condition"):
        watcher.wake(20, when=["queue is long"])


def test_a_due_decision_wakes(watcher):
    with watcher.thread.run() as run:
        run.decide("Wait", "It is quiet", "It stays so", timedelta(minutes=8))
        run.add(assistant("Waiting."))
    assert [bool(watcher.wake(value)) for value in (19, 20, 21)] == [False, False, True]


def test_the_longest_sleep_ends_with_a_summary_of_it(watcher):
    woke = [n for n, value in enumerate(noise(13, seed=1)) if watcher.wake(value, longest_sleep=timedelta(hours=1))]
    assert woke == [12] and "checks since" in watcher.prompt


def test_slow_drift_wakes_though_no_reading_is_unusual(watcher):
    reasons = []
    for hour in range(30):
        seen = queues(11, around=20 + hour // 2, seed=hour)
        watched(watcher.memory, watcher.clock, [each | {"state": "ok"} for each in seen])
        if reason := watcher.wake(20 + hour // 2, longest_sleep=timedelta(days=9)):
            reasons.append(reason)
    assert set(reasons) == {"a number has drifted"} and len(reasons) <= 4
    assert "queue has risen from" in watcher.prompt
