"""Batch ingest, indexed and durable, as a share of the bare embedder's rate on the same messages.

    python -m benchmarks.recall.ingest locomo.jsonl.gz

The two sides take turns, a batch at a time.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.recall import yardstick
from benchmarks.recall.systems import as_text, chunks
from benchmarks.recall.systems.hitherto import as_message
from hitherto import Memory
from hitherto.models.embedder import embedder_for

BATCH = 200


def seconds(work, argument):
    began = time.perf_counter()
    work(argument)
    return time.perf_counter() - began


def main(path):
    messages = [message for conversation in yardstick.load(path) for message in conversation["messages"]]
    embedder = embedder_for(None)
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "ingest.db")) as memory:
        memory.remember("This loads the model.")
        timings = [
            (
                seconds(embedder.embed, list(map(as_text, batch))),
                seconds(memory.thread(f"batch {number}").add, list(map(as_message, batch))),
            )
            for number, batch in enumerate(chunks(messages[: 8 * BATCH], BATCH))
        ]
    share = median(bare / whole for bare, whole in timings)
    rate = BATCH / median(whole for _, whole in timings)
    print(json.dumps({"share_of_embedder": round(share, 2), "messages_per_second": round(rate)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
