"""Query time and peak memory in a large space, against one LoCoMo conversation by itself.

    python -m benchmarks.recall.scale locomo.jsonl.gz longmemeval.jsonl.gz WORK 100000

The space holds that conversation, then LongMemEval's text as messages, over and over until there are enough.
With --synthetic, 25,000 single sentences with random vectors are stored, and their rows in the index are then
copied in SQL, under new threads and sketches, until there are enough.
"""

import argparse
import json
import re
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.recall import yardstick
from benchmarks.recall.compare import Worker, medians
from benchmarks.recall.systems import hitherto
from hitherto import Memory
from hitherto.models.embedder import Embedding, embedder_for
from hitherto.recall.index.cards import CARD
from hitherto.recall.index.passages import split

THREAD = 5000
SYNTHETIC_BASE = 25_000
START = datetime(2022, 1, 1, tzinfo=UTC)


class Synthetic:
    """Random vectors, one for each word, passed off as the default model's."""

    def __init__(self):
        self.id = embedder_for(None).id
        self.random = np.random.default_rng(0)
        self.tokens = self.random.standard_normal((1000, 384), np.float32)

    def embed(self, texts, *, query=False):
        vectors = self.random.standard_normal((len(texts), 384), np.float32)
        return [
            Embedding(v, self.tokens[n % 500 :], text.split())
            for n, (v, text) in enumerate(zip(vectors, texts, strict=True))
        ]


def filler(histories, synthetic):
    for history in histories:
        for message in history["messages"]:
            texts = re.split(r"(?<=[.!?])\s+|\n+", message["text"]) if synthetic else split(message["text"])
            yield from ((message["role"], text) for text in texts if not synthetic or 25 <= len(text) <= 120)


def fill(folder, conversation, histories, size, synthetic, embedder=None):
    folder.mkdir(parents=True, exist_ok=True)
    store = hitherto.start(folder)("locomo0")
    if not store.memory.threads():
        store.add(conversation["messages"])
    texts = islice(cycle(filler(histories, synthetic)), size - len(conversation["messages"]))
    with Memory(folder / "hitherto.db", space="locomo0", embedder=Synthetic() if synthetic else embedder) as memory:
        for first in range(0, size, THREAD):
            messages = [
                {"role": role, "content": text, "at": START + timedelta(minutes=first + place)}
                for place, (role, text) in enumerate(islice(texts, THREAD))
            ]
            if messages and f"filler {first}" not in memory.threads():
                memory.thread(f"filler {first}").add(messages)
        memory.reindex()


def multiply(path, size):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("PRAGMA synchronous=OFF; DROP TRIGGER passage_added")
        ((first, last),) = db.execute("SELECT min(id), max(id) FROM passages WHERE speaker IS NULL")
        span = last - first + 1
        db.execute("CREATE TEMP TABLE shifts (by INTEGER PRIMARY KEY)")
        shifts = range(span, size - first + 1, span)
        db.executemany("INSERT INTO shifts VALUES (?)", [(by,) for by in shifts])
        for table, columns in {
            "passages": "id + by, entry_id + by, thread_id, run_id, kind, role, origin, speaker, at, 1, text, terms",
            "passage_sketches": "id + by, randomblob(48)",
            "passage_vectors": "id + by, vectors",
        }.items():
            rows = f"shifts CROSS JOIN {table} WHERE space_id = 1 AND id BETWEEN {first} AND {last}"
            db.execute(f"INSERT INTO {table} SELECT space_id, {columns} FROM {rows}")
        rows = f"passage_postings CROSS JOIN shifts WHERE id BETWEEN {first} AND {last}"
        db.execute(f"INSERT INTO passage_postings SELECT space_id, term, id + by, held_by FROM {rows} ORDER BY 2, 3")
        base = b"".join(card for (card,) in db.execute(f"SELECT card FROM passage_cards WHERE id >= {first}"))
        for by in shifts:
            cards = np.frombuffer(base, CARD).copy()
            for column in ("id", "entry", "thread", "shape"):
                cards[column] += by
            values = zip(cards["id"].tolist(), cards.view(f"V{CARD.itemsize}").tolist(), strict=True)
            db.executemany("INSERT INTO passage_cards VALUES (1, ?, ?, 0, 0)", values)
        db.execute("UPDATE recall_state SET last = ?1, embedded = ?1", [last + shifts[-1]])


def peak_megabytes(worker):
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def measure(work, large, conversation):
    """Each question is asked once, so most of what it needs is not yet in the process's caches."""
    with ExitStack() as stack:
        workers = {
            "alone": stack.enter_context(Worker("hitherto", work)),
            "large": stack.enter_context(Worker("hitherto", large)),
        }
        workers["alone"].fill("locomo0", conversation["messages"])
        answers = [
            {name: worker.call("locomo0", "search", question) for name, worker in workers.items()}
            for question in conversation["questions"]
        ]
        return {
            name: {
                **medians(each[name][1:] for each in answers),
                "first_cpu_ms": round(answers[0][name][2] * 1000),
                "peak_mb": peak_megabytes(worker),
                "recall": yardstick.summary(
                    [
                        yardstick.score(conversation, q, each[name][0])
                        for q, each in zip(conversation["questions"], answers, strict=True)
                    ]
                )["recall"],
            }
            for name, worker in workers.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("locomo", "longmemeval", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("messages", type=int)
    parser.add_argument("--synthetic", action="store_true")
    options = parser.parse_args()
    conversation = yardstick.load(options.locomo)[0]
    large = options.work / f"scale{options.messages}"
    if not (done := large / "filled").exists():
        histories = yardstick.load(options.longmemeval)
        size = SYNTHETIC_BASE if options.synthetic else options.messages
        fill(large / "hitherto", conversation, histories, size, options.synthetic)
        if options.synthetic:
            multiply(large / "hitherto" / "hitherto.db", options.messages)
        done.touch()
    print(json.dumps(measure(options.work, large, conversation)))


if __name__ == "__main__":
    main()
