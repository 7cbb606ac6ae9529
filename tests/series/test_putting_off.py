"""A process that has not loaded NumPy leaves unchanged observations in the log. Nothing comes out differently."""

import random
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from hitherto.series import kind, storage


@pytest.fixture
def without_numpy(monkeypatch):
    @contextmanager
    def cold():
        with monkeypatch.context() as patch:
            patch.setattr(kind, "sys", SimpleNamespace(modules={}))
            yield

    return cold


def observe(memory, queue):
    with memory.thread("t").run() as run:
        run.observe({"state": "up", "queue": queue}, ["queue"])
    return run


def waiting(memory):
    with memory._view.space.read() as tx:
        return len(storage.unread(tx, storage.latest_heads(tx, 1)[0], 1000))


@pytest.mark.parametrize(
    "ask",
    [
        lambda memory, run: run.unusual(),
        lambda memory, run: run.reason_to_wake(),
        lambda memory, run: memory.numbers(),
        lambda memory, run: memory.series("queue"),
        lambda memory, run: memory.brief("What is usual for the queue?"),
    ],
)
def test_whatever_reads_the_series_first_takes_them_in(open_memory, clock, without_numpy, ask):
    cold, warm = open_memory(space="cold"), open_memory(space="warm")
    noise = random.Random(1)
    for queue in [*(noise.randint(95, 105) for _ in range(26)), 900]:
        clock.advance(minutes=5)
        with without_numpy():
            late = observe(cold, queue)
        prompt = observe(warm, queue)
    assert (waiting(cold), waiting(warm)) == (26, 0)
    assert ask(cold, late) == ask(warm, prompt)
    assert waiting(cold) == 0
    assert [each.value for each in late.unusual()] == [900]


def test_only_so_many_wait(memory, without_numpy, monkeypatch):
    monkeypatch.setattr(storage, "MOST_PUT_OFF", 3)
    counts = []
    for queue in range(7):
        with without_numpy():
            observe(memory, queue)
        counts.append(waiting(memory))
    assert counts == [0, 1, 2, 0, 1, 2, 0]
