"""How often one credential may call: a token bucket each, in this process."""

from collections import OrderedDict

BURST_SECONDS = 10
MOST_BUCKETS = 10_000


class RateLimit:
    """Only the event loop's thread uses it, so it needs no lock."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._burst = max(1.0, per_second * BURST_SECONDS)
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def wait(self, caller: str, now: float) -> float:
        """Count a request and return 0, or else return the seconds until one would be let in."""
        left, then = self._buckets.pop(caller, (self._burst, now))
        left = min(self._burst, left + (now - then) * self.per_second)
        self._buckets[caller] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > MOST_BUCKETS:
            self._buckets.popitem(last=False)
        return max(0.0, (1 - left) / self.per_second)
