"""A simulated GPU market: machines take minutes to boot, some hosts are bad, and demand comes in bursts.

Run it to let five minutes pass. Its state is in market.json, or in the file that FLEET_MARKET names.
"""

import json
import os
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

START = datetime(2026, 3, 2, 6, 0, tzinfo=UTC)
TICK = timedelta(minutes=5)
TICKS_A_DAY = 288
DEMAND_A_MACHINE = 80
CAPACITY_A_MACHINE = 100
HOSTS = [f"h-{number}" for number in range(10, 70)]
FAULTS = ["GPU fell off the bus", "uncorrectable ECC errors", "the driver would not load", "the disk is read-only"]


@dataclass
class Market:
    seed: int = 1
    tick: int = 0
    days_later: int = 0
    """Moves the calendar, and nothing that happens."""
    queue: int = 0
    ready: list[str] = field(default_factory=list)
    booting: dict[str, int] = field(default_factory=dict)
    """The tick at which each host's boot ends."""
    events: list[str] = field(default_factory=list)
    featured: list[str] = field(default_factory=list)
    """Hosts that are on offer whatever the hour."""

    def _dice(self, *about):
        """The same throw for the same question, in any process."""
        return Random(repr((self.seed, *about)))

    @property
    def now(self):
        return START + timedelta(days=self.days_later) + self.tick * TICK

    @property
    def demand(self):
        machines = 3 if 9 <= self.now.hour < 21 else 2
        dice = self._dice("bursts", self.now.toordinal() - self.days_later)
        minute = self.now.hour * 60 + self.now.minute
        start, length, size = dice.randrange(60, 1300), dice.randrange(50, 130), dice.randint(1, 3)
        return (machines + size * (start <= minute < start + length)) * DEMAND_A_MACHINE

    def fault(self, host):
        dice = self._dice("fault", host)
        return dice.choice(FAULTS) if dice.random() < 0.25 else None

    def offer(self, host):
        """Bad hosts and eu-3 are cheap, so price alone leads straight to them."""
        dice = self._dice("offer", host)
        region = dice.choice(["us-1", "us-1", "us-2", "us-2", "eu-3"])
        price = dice.uniform(1.8, 2.6) - 0.6 * bool(self.fault(host)) - 0.7 * (region == "eu-3")
        return f"{region} ${price:.2f}"

    @property
    def offers(self):
        listed = self.featured + self._dice("offers", self.tick // 12).sample(HOSTS, len(HOSTS))
        free = [host for host in listed if host not in self.ready and host not in self.booting]
        return {host: self.offer(host) for host in free[:5]}

    def advance(self):
        self.tick += 1
        self.events = []
        for host in [host for host, end in self.booting.items() if end <= self.tick]:
            del self.booting[host]
            if fault := self.fault(host):
                self.events.append(f"{host} failed to boot: {fault}")
            else:
                self.ready.append(host)
        self.queue = max(self.queue + self.demand - CAPACITY_A_MACHINE * len(self.ready), 0)


file = Path(os.environ.get("FLEET_MARKET") or Path(__file__).with_name("market.json"))
current = Market(**json.loads(file.read_text())) if file.exists() else Market()


def save():
    draft = file.with_suffix(".tmp")
    draft.write_text(json.dumps(asdict(current)))
    draft.replace(file)


def now():
    return current.now


def look():
    seen = {"demand": current.demand, "queue": current.queue, "ready": list(current.ready), "offers": current.offers}
    return seen | ({"events": current.events} if current.events else {})


def launch(host: str) -> str:
    """Rent a machine on a host that is on offer."""
    if host in current.ready or host in current.booting or host not in HOSTS:
        raise ValueError(f"{host} is not on offer")
    current.booting[host] = current.tick + current._dice("boot", current.tick, host).randint(2, 4)
    save()
    return f"{host} is booting, and should be up by {current.now + 4 * TICK:%Y-%m-%d %H:%M}Z."


def stop(host: str) -> str:
    """Give a ready machine back."""
    if host not in current.ready:
        raise ValueError(f"{host} is not running")
    current.ready.remove(host)
    save()
    return f"{host} is stopped."


if __name__ == "__main__":
    current.advance()
    save()
    print(f"{current.now:%a %H:%M}", json.dumps(look()))
