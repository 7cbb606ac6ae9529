"""The same three calls made in-process and over HTTP, and a crowd of clients that makes them."""

import http.client
import itertools
import json
import random
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

MIX = {"add": 4, "recall": 4, "context": 2}
BUDGET = 4000
RETRY_FOR_SECONDS = 120

_THINGS = ["boiler", "invoice", "garden", "laptop", "passport", "bicycle", "lease", "piano", "printer", "roof"]
_PLACES = ["Lisbon", "Oslo", "Nairobi", "Kyoto", "Quito", "Tallinn", "Perth", "Accra", "Lyon", "Pune"]
_DEEDS = ["repaired", "ordered", "cancelled", "renewed", "insured", "sold", "photographed", "returned"]


def sentence(chance):
    thing, place, deed = (chance.choice(words) for words in (_THINGS, _PLACES, _DEEDS))
    return f"I {deed} the {thing} in {place} last week, and it came to {chance.randrange(10, 9000)} euros in all."


def question(chance):
    return f"What did the {chance.choice(_THINGS)} cost in {chance.choice(_PLACES)} on day {chance.randrange(365)}?"


class InProcess:
    def __init__(self, memory):
        self._memory, self.retries = memory, Counter()

    def add(self, space, message):
        return self._memory.space(space).thread("main").add(message)[0].id

    def recall(self, space, query):
        return self._memory.space(space).recall(query)

    def context(self, space):
        return self._memory.space(space).thread("main").context(BUDGET).to_openai()


class OverHttp:
    """Does what a careful client does: after a failure, it sends the same request to the other server."""

    def __init__(self, ports, secret):
        self._connections = [http.client.HTTPConnection("127.0.0.1", port, timeout=60) for port in ports]
        self._headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        self._turns, self.retries = itertools.cycle(self._connections), Counter()

    def add(self, space, message):
        return self._post(f"{space}/threads/main/add", {"messages": message}, uuid.uuid4().hex)[0]["id"]

    def recall(self, space, query):
        return self._post(f"{space}/recall", {"query": query})

    def context(self, space):
        return self._post(f"{space}/threads/main/context", {"budget": BUDGET})

    def _post(self, path, body, key=None):
        headers = self._headers | ({"Idempotency-Key": key} if key else {})
        give_up = time.monotonic() + RETRY_FOR_SECONDS
        while time.monotonic() < give_up:
            connection = next(self._turns)
            try:
                connection.request("POST", f"/v1/spaces/{path}", json.dumps(body).encode(), headers)
                response = connection.getresponse()
                answer = json.loads(response.read())
            except (OSError, http.client.HTTPException):
                connection.close()
                self.retries["no answer"] += 1
                continue
            if response.status == 200:
                self.retries["answered from a receipt"] += bool(response.getheader("Idempotent-Replayed"))
                return answer
            if response.status != 503:
                raise RuntimeError(f"{path}: {response.status} {answer}")
            self.retries["store unavailable"] += 1
            time.sleep(0.2)
        raise TimeoutError(f"no server answered {path} for {RETRY_FOR_SECONDS} s")


@dataclass
class Tally:
    seconds: float = 0
    cpu_seconds: float = 0
    latencies: dict = field(default_factory=lambda: defaultdict(list))
    acknowledged: list = field(default_factory=list)
    """Each write's space, entry id and mark."""

    def figures(self):
        calls = sum(map(len, self.latencies.values()))
        cuts = {name: 1000 * np.percentile(self.latencies[name], [50, 99]) for name in MIX if self.latencies[name]}
        return {
            "calls": calls,
            "calls_per_second": round(calls / self.seconds, 1),
            "cpu_ms_per_call": round(1000 * self.cpu_seconds / calls, 1),
            "p50_p99_ms": {name: cut.round(1).tolist() for name, cut in cuts.items()},
        }


def crowd(clients, spaces, tally, is_over):
    """Each client calls without a pause, on spaces picked at random, until `is_over()`."""

    def work(client):
        chance = random.Random()
        while not is_over():
            [name] = chance.choices(list(MIX), list(MIX.values()))
            space, started = chance.choice(spaces), time.perf_counter()
            if name == "add":
                # The mark is no `key`, so only the request's Idempotency-Key stands between a retry and a copy.
                mark = uuid.uuid4().hex
                message = {"role": "user", "content": sentence(chance), "metadata": {"mark": mark}}
                tally.acknowledged.append((space, client.add(space, message), mark))
            elif name == "recall":
                client.recall(space, question(chance))
            else:
                client.context(space)
            tally.latencies[name].append(time.perf_counter() - started)

    started = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(work, clients))
    tally.seconds += time.perf_counter() - started
