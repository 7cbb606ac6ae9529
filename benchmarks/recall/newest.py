"""Whether the newest of several statements on one subject comes first.

python -m benchmarks.recall.newest WORK facts.jsonl.gz
"""

import json
import sys
from pathlib import Path
from statistics import fmean

from benchmarks.recall import yardstick
from benchmarks.recall.systems import hitherto


def newest_first(store, statements):
    if not store.memory.recall("anything"):
        for statement in statements["messages"]:
            store.memory.remember(statement["text"], at=statement["at"])
    return fmean(
        any(answer in store.memory.recall(store.ask(question), limit=1)[0].text for answer in question["answers"])
        for question in statements["questions"]
    )


def main(work, facts):
    (folder := work / "newest").mkdir(parents=True, exist_ok=True)
    share = newest_first(hitherto.start(folder)("facts"), yardstick.load(facts)[0])
    print(json.dumps({"newest_first": round(share, 3)}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
