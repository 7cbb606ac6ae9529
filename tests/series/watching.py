"""Gives a thread a long history of readings quickly."""

from datetime import timedelta

import numpy as np

from hitherto.log import observations, threads
from hitherto.log.entries import changed

STEP = timedelta(minutes=5)


def watched(memory, clock, seen, *, thread="main", step=STEP):
    """Logs the observations in one transaction, the first now, and leaves the clock a step after the last."""
    drafts = []
    for each in seen:
        drafts.append(observations.draft(each, clock.now, ignore=(), identify=(), observer=None))
        clock.now += step
    with memory._view.space.write() as tx:
        logged = {"thread_id": threads.find_or_create(tx, thread), "recall": False}
        quiet = {"changed": True, "only_numbers": True}
        return memory._view.append(tx, [changed(each, data=quiet, **logged) for each in drafts])


def unusual(memory, clock, seen, *, thread="main", step=STEP, **options):
    with memory.thread(thread).run() as run:
        run.observe(seen, **options)
        found = run.unusual()
    clock.now += step
    return found


def noise(count, around=20, by=3, seed=0):
    return np.random.default_rng(seed).integers(around - by, around + by + 1, count).tolist()


def queues(count, **options):
    return [{"queue": value} for value in noise(count, **options)]
