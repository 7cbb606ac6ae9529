"""How many true and how many false proposals the checks on facts let through.

    python -m benchmarks.learning.checks

A line of proposals.txt is `sentence|attribute|value`, after a `!` if it is false. They are model-labelled, and were
written without sight of the checks: whoever changes a check to suit one of them needs a new set.
"""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from hitherto import Entry
from hitherto.consolidation.extraction import ProposedFact, Refused, vet

NOW = datetime(2026, 7, 1, tzinfo=UTC)


def fate(sentence, attribute, value):
    said = [Entry(id=1, kind="message", role="user", origin="user", text=sentence, at=NOW)]
    try:
        vet(ProposedFact(sentence, "user", attribute, value, "lasting"), said, in_group=False, now=NOW)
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
