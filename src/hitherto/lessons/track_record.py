"""What a track record shows, with uncertainty counted: whether to promote, retire or evict."""

import math
from collections.abc import Iterable

from hitherto.lessons.storage import Row

_Z = 1.645
"""One-sided, 95% sure."""


def bounds(wins: float, losses: float, z: float = _Z) -> tuple[float, float]:
    """The Wilson interval of a rate of success."""
    total = wins + losses
    if not total:
        return 0.0, 1.0
    centre = wins + z**2 / 2
    spread = z * math.sqrt(wins * losses / total + z**2 / 4)
    return (centre - spread) / (total + z**2), (centre + spread) / (total + z**2)


def is_proven(wins: float, losses: float, usual: float) -> bool:
    """With 95% confidence it wins over half the time, and it is not clearly worse than the `usual` rate."""
    return bounds(wins, losses)[0] > 0.5 and wins >= 4 and bounds(wins, losses)[1] >= usual


def is_harmful(wins: float, losses: float, usual: float) -> bool:
    """With 95% confidence it loses over half the time. Where most runs fail anyway, it must also do worse."""
    return bounds(wins, losses)[1] < min(0.5, max(usual, 0.25))


def least_useful(rows: Iterable[tuple[Row, bool]], count: int) -> list[Row]:
    """Of situations, each with whether it is retired: the ones to give up first.

    Trials are dropped first, then retired situations, then those in use. A retired one is kept while there is room,
    because it stops the lesson from being learned again.
    """

    def worth(pair: tuple[Row, bool]) -> tuple[object, ...]:
        row, retired = pair
        rank = 0 if row.trial is not None else 1 if retired else 2
        return rank, round((row.wins + 1) / (row.wins + row.losses + 2), 1), row.stamp

    return [row for row, _ in sorted(rows, key=worth)[:count]]
