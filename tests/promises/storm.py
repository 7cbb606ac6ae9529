"""Kills processes at random moments while they work on one store, then checks that nothing is lost.

    python -m tests.promises.storm STORE KILLS [SEED]

Workers are forked from this process, so that they spend their short lives working and not starting up.
Each notes a write in a file once the call has returned: those are the acknowledged writes.
"""

import itertools
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from hitherto import Conflict, Memory
from hitherto.things import recorder
from hitherto.upkeep import upgrade
from tests.contract import history
from tests.contract.history import said, tool
from tests.contract.unpacking import unpack
from tests.support import postgres

AT_ONCE = 4
TRANSCRIPT = 3000


def write(memory, name, acknowledge):
    for n in itertools.count():
        pair = [{"role": role, "content": f"{name} {n} {role} on the late parcel"} for role in ("user", "assistant")]
        memory.thread("shared").add(pair)
        acknowledge(f"{name} {n}")


def compact(memory, name, acknowledge):
    for n in itertools.count():
        with memory.thread("agent").run(wait=60) as run:
            filler = {"role": "assistant", "content": "Nothing new on that parcel. " * 40, "recall": False}
            run.add([{"role": "user", "content": f"{name} {n} user asks"}, filler])
            acknowledge(f"{name} {n}")
            run.context(700)
        run.outcome(1.0)


def watch(memory, name, acknowledge):
    for n in itertools.count():
        hosts = {f"gpu-{host}": "down" if (n + host) % 3 else "ready" for host in range(3)}
        with memory.thread("fleet").run(wait=60) as run:
            run.observe({"note": f"{name} {n} user watches", "queue": n, "hosts": hosts})
            acknowledge(f"{name} {n}")
            run.context(700)


def learn(memory, name, acknowledge):
    for n in itertools.count():
        thread, command = memory.thread(f"repair {name}"), {"command": f"make {name}-{n}"}
        failed = tool(f"a{n}", "bash", command, f"Error: the lock on {name}-{n} is held")
        fixed = [*tool(f"b{n}", "bash", {"command": "unlock"}, "done"), *tool(f"c{n}", "bash", command, "done")]
        objection = said("user", f"No! Never unlock {name}-{n} yourself. I am allergic to surprises.")
        thread.add([said("user", f"{name} {n} user wants a build"), *failed, *fixed, objection])
        acknowledge(f"{name} {n}")
        thread.context(700)


def put(memory, name, acknowledge):
    for n in itertools.count():
        memory.documents.put(f"{name} {n} user manual", "# Parcels\n\nThey take a week.")
        acknowledge(f"{name} {n}")
        memory.documents.put("rota", f"# Rota\n\nThe rota is kept by {name}, as of day {n}.")


def consolidate(memory, name, acknowledge):
    while True:
        try:
            memory.consolidate()
        except Conflict:
            time.sleep(0.02)  # Another pass holds the space.


def import_(memory, name, acknowledge):
    while True:
        memory.space("imported").import_(Path(os.environ["STORM"], "transcript.jsonl"))


def work(job, store, name, folder):
    os.environ["STORM"] = str(folder)
    try:
        with Memory(store) as memory, (folder / "acknowledged").open("a", buffering=1) as file:
            job(memory, name, lambda line: file.write(line + "\n"))
    except BaseException:  # noqa: BLE001 - a forked worker must never return into its parent's code
        traceback.print_exc()
    os._exit(1)


def spawn(function, *arguments):
    return os.fork() or function(*arguments)


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL, "a worker failed by itself"


def reset(store):
    if "://" in store:
        postgres.clear(store, drop=True)
    for ending in () if "://" in store else ("", "-wal", "-shm"):
        Path(store + ending).unlink(missing_ok=True)


@patch.object(upgrade, "_PAGE", 4)  # So that kills fall between pages, as they would in a large store.
@patch.object(recorder, "_PAGE", 10)
def upgrades(store, kills, rng):
    """Kills the process that opens the first release's store, or restores its export. The end must be the same."""

    def finish(what):
        with Memory(store, clock=lambda: history.END) as memory:
            if what == "restore":
                memory.import_(history.KEPT / "export.jsonl")
            memory.reindex()

    def start(what):
        reset(store)
        if what == "upgrade":
            unpack(history.KEPT, store)

    def until_killed(what):
        try:
            finish(what)
            signal.pause()
        except BaseException:  # noqa: BLE001 - as in `work`
            traceback.print_exc()
        os._exit(1)

    def gained():
        with Memory(store, clock=lambda: history.END) as memory:
            assert memory.check() == []
            lessons = [(each.text, each.status, len(each.situations)) for each in memory.lessons.list()]
            logged = [memory.thread(name).entries() for name in memory.threads()]
            return logged, lessons, memory.things.list(), memory.series("queue"), memory.profile(), memory.stats().sizes

    expected, takes, tally = {}, {}, Counter()
    for what in itertools.islice(itertools.cycle(["upgrade", "upgrade", "upgrade", "restore"]), kills):
        if what not in expected:
            start(what)
            began = time.monotonic()
            finish(what)
            takes[what], expected[what] = time.monotonic() - began, gained()
        start(what)
        pid = spawn(until_killed, what)
        time.sleep(rng.uniform(0, takes[what]))
        kill(pid)
        finish(what)
        assert gained() == expected[what]
        tally[what] += 1
    reset(store)
    return tally


def assert_derived(memory, logged):
    """Each kind holds exactly what the log and the documents give."""
    queue = [entry.value["queue"] for entry in logged if entry.kind == "observation"]
    assert [point.value for point in memory.series("queue")] == queue
    objections = [entry.text for entry in logged if entry.kind == "message" and entry.text.startswith("No!")]
    lessons = Counter(lesson.kind for lesson in memory.lessons.list() if lesson.sources)
    assert lessons["correction"] == lessons["fix"] == len(objections)
    if rota := memory.documents.get("rota"):
        [hit] = memory.documents.search("who keeps the rota", prefix="rota")
        assert rota.text.splitlines()[-1] in hit.text
    before = memory.things.list(), memory.profile()
    for kind in memory._view.kinds:
        if kind.name in ("things", "remarks"):
            kind.rebuild(memory._view.space)
    assert (memory.things.list(), memory.profile()) == before


def wait_for_a_write(folder):
    """On a busy machine, workers would otherwise be killed before they had done anything."""
    size = (file := folder / "acknowledged").stat().st_size
    give_up = time.monotonic() + (5 if size else 120)
    while file.stat().st_size == size and time.monotonic() < give_up:
        time.sleep(0.02)


def storm(store, kills, rng, folder):
    lines = [{"role": "user", "content": f"Imported line {n}", "recall": n % 50 == 0} for n in range(TRANSCRIPT)]
    (folder / "transcript.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (folder / "acknowledged").touch()
    with Memory(":memory:") as memory:  # Loads the models and the lazy imports once, for every worker.
        memory.thread("warm").add({"role": "user", "content": "Warm up the embedder."})
        memory.thread("warm").context()
        memory.consolidate()
    tally = upgrades(store, kills // 5, rng)

    jobs = itertools.cycle([write, watch, compact, learn, import_, put, consolidate])
    living = []
    for number in range(kills - kills // 5):
        while len(living) < AT_ONCE:
            job = next(jobs)
            living.append((spawn(work, job, store, f"worker{number}-{len(living)}", folder), job))
        wait_for_a_write(folder)
        time.sleep(rng.uniform(0, 0.3))
        pid, job = living.pop(rng.randrange(AT_ONCE))
        kill(pid)
        tally[job.__name__] += 1
    for pid, _ in living:
        kill(pid)

    acknowledged = (folder / "acknowledged").read_text().splitlines()
    with Memory(store) as memory:
        shared = [entry.text for entry in memory.thread("shared").entries()]
        logged = [entry for name in memory.threads() for entry in memory.thread(name).entries()]
        asked = [entry.value["note"] if entry.kind == "observation" else entry.text for entry in logged]
        asked += [document.name for document in memory.documents.list()]
        stored = Counter(text.partition(" user ")[0] for text in asked if " user " in text)
        assert acknowledged, "no write was ever acknowledged"
        assert [line for line in acknowledged if stored[line] != 1] == []
        assert shared[1::2] == [text.replace(" user ", " assistant ") for text in shared[::2]], "a torn write"
        assert_derived(memory, logged)
        imported = memory.space("imported")
        imported.import_(folder / "transcript.jsonl")
        texts = [entry.text for name in imported.threads() for entry in imported.thread(name).entries()]
        assert texts == [line["content"] for line in lines]
        with memory.thread("agent").run() as run:
            run.context(700)
        assert memory.check() + imported.check() == []
    print(json.dumps({"kills": tally, "acknowledged": len(acknowledged), "lost": 0}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        storm(sys.argv[1], int(sys.argv[2]), random.Random(" ".join(sys.argv[3:])), Path(scratch))
