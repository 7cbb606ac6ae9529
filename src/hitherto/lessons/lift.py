"""Measures what a lesson adds, by withholding it from a random share of the runs that it suits."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import func

from hitherto.lessons import track_record
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.storage import Lift
from hitherto.lessons.tables import comparisons
from hitherto.store import Tx

REPORTED = 1.96
"""Standard errors for a 95% interval."""
DECISIVE = 2.8
"""Standard errors to promote or retire. Every consolidation repeats the test, so 95% would retire good lessons."""


class Arm(NamedTuple):
    """The runs that were shown a lesson, or those that it was withheld from. A score of 0 is half a success."""

    runs: int = 0
    successes: float = 0.0


def is_withheld(share: float, *draw: object) -> bool:
    """A hash decides, so the same run and lesson get the same answer at every step and in every process."""
    return int.from_bytes(hashlib.blake2b(repr(draw).encode(), digest_size=8).digest()) < share * 2**64


def estimate(shown: Arm, withheld: Arm, z: float = REPORTED) -> Lift | None:
    """Newcombe's interval for a difference of two rates, which holds up with few runs. None without both arms."""
    if not shown.runs or not withheld.runs:
        return None
    rate, base = shown.successes / shown.runs, withheld.successes / withheld.runs
    low, high = track_record.bounds(shown.successes, shown.runs - shown.successes, z)
    base_low, base_high = track_record.bounds(withheld.successes, withheld.runs - withheld.successes, z)
    below, above = math.hypot(rate - low, base_high - base), math.hypot(high - rate, base - base_low)
    return Lift(rate - base, rate - base - below, rate - base + above, shown.runs, withheld.runs)


def note(tx: Tx, judged_id: int, withheld: Mapping[int, bool], score: float | None) -> None:
    """Store a run's score for each lesson that was drawn for it, in place of any earlier score."""
    tx.delete(comparisons, comparisons.c.judged_id == judged_id)
    if score is not None:
        row = {"judged_id": judged_id, "score": score}
        tx.insert(comparisons, [row | {"lesson_id": id_, "withheld": arm} for id_, arm in withheld.items()])


def lifts(tx: Tx, catalogue: Catalogue, z: float = REPORTED) -> dict[int, Lift]:
    """By lesson id. Lessons that were merged are counted together."""
    by = comparisons.c["lesson_id", "withheld"]
    query = tx.select(comparisons, *by, func.count(), func.sum(comparisons.c.score)).group_by(*by)
    arms: dict[int, list[Arm]] = defaultdict(lambda: [Arm(), Arm()])
    for lesson_id, withheld, runs, total in map(tuple, tx.execute(query)):
        both = arms[catalogue.root(lesson_id)]
        both[withheld] = Arm(both[withheld].runs + runs, both[withheld].successes + (total + runs) / 2)
    return {id_: found for id_, (shown, withheld) in arms.items() if (found := estimate(shown, withheld, z))}
