"""How often an ordinary turn is taken for a correction. Prints each turn that is, to be judged by the reader.

python -m benchmarks.learning.objections AIRLINE.jsonl.gz LONGMEMEVAL.jsonl.gz
"""

import argparse
import gzip
import json
from datetime import UTC, datetime
from itertools import groupby

from hitherto.lessons.experience import corrections
from hitherto.log import intake


def conversations(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            for _, messages in groupby(row["messages"], lambda message: message.get("session")):
                yield [{"role": each["role"], "content": each["text"]} if "text" in each else each for each in messages]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    for path in parser.parse_args().files:
        turns, taken = set(), {}
        for messages in conversations(path):
            log = intake.drafts(messages, now=datetime.now(UTC), authority="operator")
            for place, entry in enumerate(log):
                if entry.role == "user" and (acts := corrections.acts_in(log[:place], whole_thread=False)):
                    turns.add(entry.text)
                    if found := corrections.objection(entry.text, acts, is_feedback=False):
                        taken[entry.text] = found
        print(*(f"- {found.words:.240}" for found in taken.values()), sep="\n")
        print(f"{path}: {len(taken)} of {len(turns):,} different turns that follow a reply\n")


if __name__ == "__main__":
    main()
