"""Runs one memory system in its own environment, answering a JSON line for each that it is sent.

Usage: python -m benchmarks.recall.worker SYSTEM FOLDER
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path


def main(system, folder):
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints stays out of the replies.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    open_store = importlib.import_module(f"benchmarks.recall.systems.{system}").start(Path(folder))
    stores = {}
    for line in sys.stdin:
        name, action, argument = json.loads(line)
        if name not in stores:
            stores[name] = open_store(name)
        began, worked = time.perf_counter(), time.process_time()
        result = getattr(stores[name], action)(argument)
        print(json.dumps([result, time.perf_counter() - began, time.process_time() - worked]), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
