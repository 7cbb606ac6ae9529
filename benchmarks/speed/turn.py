"""What a turn costs in a warm process, beside the embedder's work on its two texts.

    python -m benchmarks.speed.turn locomo.jsonl.gz WORK [--store postgresql://...]

A turn is `add`, `context` and `add`. The space holds the corpus and some of every other kind of memory. WORK keeps it
between runs.
"""

import argparse
import itertools
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from sqlalchemy import event

from benchmarks.recall import yardstick
from hitherto import Memory, OnnxEmbedder

WARM_UP, TURNS = 20, 100


def fill(memory, messages):
    for session, group in itertools.groupby(messages, lambda message: message["session"]):
        memory.thread(session).add([{"role": m["role"], "content": m["text"], "at": m["at"]} for m in group])
    for n, message in enumerate(messages[:2000:40]):
        memory.facts.set("user", f"interest {n}", message["text"][:40])
        memory.lessons.add(f"Follow procedure {n}.", when=message["text"])
        memory.documents.put(f"notes/{n}.md", f"# Note {n}\n\n{messages[n + 1]['text']}")
        with memory.thread("watch").run() as run:
            run.observe({"queue": n, "hosts": {f"gpu-{h}": "down" if h == n % 9 else "up" for h in range(9)}})
    memory.core.write("Style", "Answer briefly.")
    memory.consolidate()


def exchanges(messages):
    """Texts that the store has not seen, since a copy is quicker to embed and to rank."""
    for asked, answered in zip(messages[::2], messages[1::2], strict=False):
        yield f"{asked['text']} Right?", f"Well. {answered['text']}"


def measure(memory, pairs):
    thread, embedder, statements = memory.thread("today"), OnnxEmbedder(), []
    engine = memory._view.space.database.dialect.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    rows = []
    for asked, answered in pairs:
        statements.clear()
        start = time.process_time()
        thread.add({"role": "user", "content": asked})
        thread.context(budget=8000, instructions="You are a helpful assistant.").to_openai()
        thread.add({"role": "assistant", "content": answered})
        middle = time.process_time()
        embedder.embed([asked]), embedder.embed([answered])
        rows.append((1000 * (middle - start), 1000 * (time.process_time() - middle), len(statements)))
    turn, embedding, count = (statistics.median(column) for column in zip(*rows[WARM_UP:], strict=True))
    return {"turn_ms": round(turn, 1), "embedder_ms": round(embedding, 1), "ratio": round(turn / embedding, 1)} | {
        "statements": count
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--store", help="an empty store to use instead of SQLite")
    given = parser.parse_args()
    histories = yardstick.load(given.corpus)
    messages = [m | {"session": f"{n} {m['session']}"} for n, each in enumerate(histories) for m in each["messages"]]
    pairs = list(itertools.islice(exchanges(messages[1000:]), WARM_UP + TURNS))
    kept = given.work / "turn.db"
    if not given.store and not kept.exists():
        given.work.mkdir(parents=True, exist_ok=True)
        with Memory(given.work / "new.db") as memory:
            fill(memory, messages)
        (given.work / "new.db").rename(kept)
    with tempfile.TemporaryDirectory() as folder, Memory(given.store or shutil.copy(kept, folder)) as memory:
        if given.store:
            fill(memory, messages)
        print(json.dumps(measure(memory, pairs)))


if __name__ == "__main__":
    main()
