"""One run at a time holds a thread."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hitherto import LeaseLost, ThreadBusy
from hitherto.log import runs
from tests.support.processes import child
from tests.support.scripted import user

HOLDER = """
    from hitherto import LeaseLost
    from hitherto.log import runs
    runs.LEASE_SECONDS = float(sys.argv[2])
    with Memory(sys.argv[1]).thread("main").run() as run:
        print(run.id)
        input()
        try:
            run.add({"role": "user", "content": "stale"})
        except LeaseLost:
            print("refused")
"""


def test_of_timers_that_fire_together_one_runs(open_memory):
    def take(memory):
        try:
            return memory.thread("main").run()
        except ThreadBusy:
            return None

    with ThreadPoolExecutor(4) as pool:
        [winner] = filter(None, pool.map(take, [open_memory() for _ in range(4)]))
        waiting = pool.submit(open_memory().thread("main").run, wait=30)
        winner.end()
        with waiting.result() as second:
            assert second.id > winner.id


def test_during_a_run_others_may_only_read_judge_and_give_feedback(memory, thread):
    [first] = thread.add(user("Hi"))
    with thread.run() as run:
        for write in (lambda: thread.add(user("Me too")), thread.context, lambda: thread.rewind(first.id), thread.run):
            with pytest.raises(ThreadBusy, match=f"run {run.id}"):
                write()
        thread.feedback("Careful")
        memory.outcome(run.id, 1)
        thread.context(preview=True)
    assert [entry.kind for entry in thread.entries()] == ["message", "feedback", "outcome"]
    with pytest.raises(LeaseLost):
        run.add(user("Too late"))


def test_an_exception_frees_the_thread_and_marks_the_run(thread):
    with pytest.raises(ZeroDivisionError), thread.run():
        _ = 1 / 0
    with thread.run():
        pass
    assert [run.status for run in thread.runs()] == ["interrupted", "completed"]


def test_a_killed_holder_needs_no_clean_up(store, thread):
    with child(HOLDER, store, 30) as holder:
        holder.stdout.readline()
        with pytest.raises(ThreadBusy):
            thread.run()
    with thread.run():
        assert [run.status for run in thread.runs()] == ["interrupted", "running"]


def test_a_paused_holder_is_refused_when_it_wakes(store, memory, thread):
    with child(HOLDER, store, 1) as holder:
        holder.stdout.readline()
        with memory._view.space.write():  # So that it is not paused while it holds the database's lock.
            holder.send_signal(signal.SIGSTOP)
        with thread.run(wait=20) as run:
            holder.send_signal(signal.SIGCONT)
            assert holder.communicate("\n")[0] == "refused\n"
            run.add(user("fresh"))
    assert [entry.text for entry in thread.entries()] == ["fresh"]


def test_a_slow_holder_keeps_its_lease_whatever_the_callers_clock_says(thread, clock, monkeypatch):
    monkeypatch.setattr(runs, "LEASE_SECONDS", 1.0)
    with thread.run() as run:
        clock.advance(days=400)
        time.sleep(1.5)
        with pytest.raises(ThreadBusy):
            thread.run()
        run.add(user("Still mine"))
