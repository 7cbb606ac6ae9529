"""How often one credential may call: a token bucket each, in this process."""

from hitherto.lru import Lru

BURST_SECONDS = 10
MOST_BUCKETS = 10_000


class RateLimit:
    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._burst = max(1.0, per_second * BURST_SECONDS)
        self._buckets: Lru[tuple[float, float]] = Lru(MOST_BUCKETS)

    def wait(self, caller: str, now: float) -> float:
        """Count a request and return 0, or else return the seconds until one would be let in."""
        left, then = self._buckets.get(caller) or (self._burst, now)
        left = min(self._burst, left + (now - then) * self.per_second)
        self._buckets.put(caller, (left - 1 if left >= 1 else left, now))
        return max(0.0, (1 - left) / self.per_second)
