"""How many true and how many false proposals the checks on facts let through.

    python -m benchmarks.learning.checks

A line of proposals.txt is `sentence|attribute|value`, after a `!` if it is false. They are model-labelled, and were
written without sight of the checks: whoever changes a check to suit one of them needs a new set.
"""

from collections import Counter
from pathlib import Path

from hitherto.consolidation.learner import Refused
from tests.learning.helpers import vetted


def fate(sentence, attribute, value):
    try:
        vetted(sentence, attribute, value)
    except Refused:
        return "refused"
    return "accepted"


def main():
    lines = Path(__file__).with_name("proposals.txt").read_text(encoding="utf-8").splitlines()
    tally = Counter(("false" if line[0] == "!" else "true", fate(*line.lstrip("!").split("|"))) for line in lines)
    for (truth, outcome), count in sorted(tally.items()):
        print(f"{truth}, {outcome}: {count}")


if __name__ == "__main__":
    main()
