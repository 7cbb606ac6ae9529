"""A year of faults, written in many shapes: when a server fails again, is its last fault in the prompt?

    python benchmarks/things/faults.py faults.jsonl.gz [SHAPE ...]

The file is one line of JSON. Each of its `steps` has `at`, an `observation` whose `down` maps each failed server to its
cause, and `needs`: the `thing` and the earlier `cause` that this step's prompt should hold. Each of its `questions` has
`text`, `thing` and `cause`.
"""

import gzip
import hashlib
import json
import re
import sys
import tempfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from statistics import fmean

from hitherto import Memory

BUDGET = 6000
NEAR = 400
"""How many characters after a server's name its cause may come."""
ADJECTIVES = ("amber", "brisk", "calm", "dusty", "eager", "faint", "grand", "hazy", "ivory", "jolly", "keen", "lunar")
SYLLABLES = ("ba", "ke", "lo", "mi", "nu", "ra", "so", "ti", "vu", "za", "fe", "go", "hi", "ju", "pa", "de", "wo", "xi")


def word(n):
    return f"{SYLLABLES[n % 18]}{SYLLABLES[n // 18]}dor"


def digest(text):
    return hashlib.sha256(str(text).encode()).hexdigest()


@dataclass
class Fleet:
    now: datetime
    down: dict = field(default_factory=dict)
    since: dict = field(default_factory=dict)
    log: list = field(default_factory=list)
    """When, which server, and its cause or None."""
    news: int = 0

    def move_to(self, now, down):
        events = [(now, host, None) for host in self.down if host not in down]
        events += [(now, host, why) for host, why in down.items() if self.down.get(host) != why]
        self.since |= {host: now for _, host, _ in events}
        self.now, self.down, self.log, self.news = now, down, self.log + events, len(events)


def mapping(fleet):
    return {"ready": 400 - len(fleet.down), "down": fleet.down}


def records(fleet):
    rows = [
        {"asset": host, "finding": why, "minutes": (fleet.now - fleet.since[host]) // timedelta(minutes=1), "dc": "f1"}
        for host, why in fleet.down.items()
    ]
    Random(len(fleet.log)).shuffle(rows)
    return {"request_id": digest(fleet.now)[:32], "data": {"results": [{"seq": n} | row for n, row in enumerate(rows)]}}


def nodes(fleet):
    def node(host, why):
        ready = {"type": "Ready", "status": "False", "message": why, "since": fleet.since[host].isoformat()}
        conditions = [{"type": "MemoryPressure", "status": "False"}, ready]
        return {"metadata": {"name": host, "uid": digest(host)[:32]}, "status": {"conditions": conditions}}

    return {"kind": "NodeList", "items": [node(*each) for each in fleet.down.items()]}


def alerts(fleet):
    return [
        {
            "labels": {"alertname": "NodeCheck", "instance": f"{host}:9100", "severity": "page"},
            "annotations": {"summary": why},
            "startsAt": fleet.since[host].isoformat(),
            "status": {"state": "active"},
        }
        for host, why in fleet.down.items()
    ]


def groups(fleet):
    causes = {why: [host for host in fleet.down if fleet.down[host] == why] for why in fleet.down.values()}
    return {"groups": [{"cause": why, "count": len(hosts), "hosts": hosts} for why, hosts in causes.items()]}


def table(fleet):
    rows = [(why, "slurm", f"{fleet.since[host]:%Y-%m-%dT%H:%M:%S}", host) for host, why in fleet.down.items()]
    return "\n".join(
        "{:<45} {:<9} {:<19} {}".format(*row) for row in [("REASON", "USER", "TIMESTAMP", "NODELIST"), *rows]
    )


def syslog(fleet):
    return "\n".join(
        f"{at:%b %d %H:%M:%S} mgmt01 healthd[2211]: "
        + (f"marking {host} unhealthy, reason: {why}" if why else f"{host} returned to service")
        for at, host, why in fleet.log[-max(fleet.news, 8) :]
    )


# Each shape with the way that its servers are named.
SHAPES = {
    "mapping": (mapping, lambda n: f"gpu-{digest(n)[:6]}"),
    "records": (records, lambda n: f"{ADJECTIVES[n % 12]}_{word(n)}"),
    "nodes": (nodes, lambda n: f"ip-10-2-{n // 20}-{n % 20 + 1}.ec2.internal"),
    "alerts": (alerts, lambda n: f"10.4.{n // 100}.{n % 100 + 1}"),
    "groups": (groups, lambda n: word(n).title()),
    "table": (table, lambda n: f"n{n + 1}"),
    "syslog": (syslog, lambda n: f"x{1000 + n // 32}c{n // 4 % 8}s{n % 4}b0n0"),
}


def holds(context, names, host, cause):
    """Whether the cause follows the server's name, with no other server's between them."""
    pieces = names.split("\n".join(message["content"] or "" for message in context.to_openai()))
    return any(name == host and cause in after[:NEAR] for name, after in zip(pieces[1::2], pieces[2::2], strict=True))


def replay(trace, shape, naming):
    steps, questions = trace["steps"], trace["questions"]
    servers = {host for step in steps for host in step["observation"]["down"]} | {each["thing"] for each in questions}
    named = {host: naming(n) for n, host in enumerate(sorted(servers))}
    names = re.compile(rf"\b({'|'.join(map(re.escape, named.values()))})\b")
    fleet = Fleet(consolidated := datetime.fromisoformat(steps[0]["at"]))
    unasked, asked, tokens = [], [], []
    with tempfile.TemporaryDirectory() as folder, Memory(f"{folder}/store.db", clock=lambda: fleet.now) as memory:
        for step in steps:
            down = {named[host]: why for host, why in step["observation"]["down"].items()}
            fleet.move_to(datetime.fromisoformat(step["at"]), down)
            with memory.thread("watch").run() as run:
                run.observe(shape(fleet))
                context = step["needs"] and run.context(budget=BUDGET)
                unasked += [holds(context, names, named[need["thing"]], need["cause"]) for need in step["needs"]]
            if fleet.now - consolidated > timedelta(days=30):
                memory.consolidate()
                consolidated = fleet.now
        for n, question in enumerate(questions):
            host, thread = named[question["thing"]], memory.thread(f"question-{n}")
            thread.add({"role": "user", "content": question["text"].replace(question["thing"], host), "recall": False})
            context = thread.context(budget=BUDGET, preview=True)
            asked.append(holds(context, names, host, question["cause"]))
            tokens.append(context.tokens)
    return f"{sum(unasked)} of {len(unasked)} | {sum(asked)} of {len(asked)} | {fmean(tokens):.0f}"


if __name__ == "__main__":
    with gzip.open(sys.argv[1]) as file:
        loaded = json.load(file)
    for chosen in sys.argv[2:] or SHAPES:
        print(f"| {chosen} | `{SHAPES[chosen][1](17)}` | {replay(loaded, *SHAPES[chosen])} |", flush=True)
