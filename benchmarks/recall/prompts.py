"""The prompt that a turn gets as the first of a new thread, from a store that is kept between runs."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from benchmarks.recall.systems import hitherto

BUDGET = 8000


def _open(folder, history):
    store = hitherto.start(folder)("default")
    store.ask(history["questions"][0])  # Sets the clock.
    return store


@contextmanager
def stored(folder, history):
    """A scratch copy of the history's store. The original is made once, since embedding takes most of the time."""
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)  # An earlier run may have been stopped halfway.
        folder.mkdir(parents=True)
        store = _open(folder, history)
        store.add(history["messages"])
        store.memory.consolidate()
        (folder / "done").touch()
    with tempfile.TemporaryDirectory() as scratch:
        original, copy = (sqlite3.connect(Path(each, "hitherto.db")) for each in (folder, scratch))
        with closing(original), closing(copy):
            original.backup(copy)
        memory = _open(Path(scratch), history).memory
        memory.consolidate()
        yield memory


def histories(work, corpus, rows):
    """Each row of a corpus, with its memory."""
    for number, history in enumerate(rows):
        with stored(work / f"{corpus.name.partition('.')[0]}{number}", history) as memory:
            yield history, memory


def opening(memory, text, instructions=""):
    thread = memory.thread(uuid4().hex)
    thread.add({"role": "user", "content": text, "recall": False})
    return thread.context(budget=BUDGET, instructions=instructions, preview=True)
