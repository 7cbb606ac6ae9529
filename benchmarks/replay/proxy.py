"""Replays recorded agent runs through the proxy, as a client that sends its whole history and names no thread.

    python -m benchmarks.replay.proxy RUNS.jsonl.gz [--runs N] [--no-timing]

docs/benchmarks/proxy.md has the method.
"""

import argparse
import gzip
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager

import httpx2

from hitherto import Memory
from hitherto.proxy import DEFAULT_BUDGET
from hitherto.server import Keys
from tests.support.provider import Provider, Says
from tests.support.serving import serving


def as_said(message):
    calls = [(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in message.get("tool_calls") or ()]
    return Says(message.get("content") or "", calls)


def content_of(message):
    return message["role"], as_said(message), message.get("tool_call_id")


def first_byte(client, url, messages):
    """Seconds until the stream begins, and the thread that the response names."""
    start = time.perf_counter()
    with client.stream("POST", url, json={"model": "m", "messages": messages, "stream": True}) as response:
        chunks = response.raise_for_status().iter_bytes()
        next(chunks)
        seconds = time.perf_counter() - start
        list(chunks)
    return seconds, response.headers.get("Hitherto-Thread")


class Direct:
    """The same work by hand, in a store of its own: `add` what is new, then `context`."""

    def __init__(self, memory):
        self.memory, self.added = memory, defaultdict(int)

    def seconds(self, name, history, reply):
        thread, start = self.memory.thread(name), time.perf_counter()
        thread.add(history[1:][self.added[name] :], mode="append")
        prompt = thread.context(DEFAULT_BUDGET, instructions=history[0]["content"]).to_openai()
        seconds = time.perf_counter() - start
        thread.add(reply)
        self.added[name] = len(history)
        return seconds, prompt


@contextmanager
def proxy(store, upstream):
    """The real command. In this process, it would share its caches with the calls that it is compared to."""
    command = ["-m", "hitherto", "serve", "--store", store, "--port", "0", "--rate", "0", "--upstream", upstream]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def replay(runs, store, key, direct):
    provider, seconds, threads = Provider(), defaultdict(list), []
    headers = {"Authorization": f"Bearer {key}"}
    with (
        serving(provider.app) as upstream,
        proxy(store, upstream) as server,
        httpx2.Client(headers=headers, timeout=600) as client,
    ):
        for number, run in enumerate(runs):
            for end in (n for n, message in enumerate(run) if message["role"] == "assistant"):
                provider.script, provider.seen = [as_said(run[end])] * 2, []
                proxied, thread = first_byte(client, f"{server}/v1/spaces/default/proxy/chat/completions", run[:end])
                seconds["proxy"].append(proxied)
                if direct:
                    by_hand, prompt = direct.seconds(str(number), run[:end], run[end])
                    seconds["add_and_context"].append(by_hand)
                    seconds["provider"].append(first_byte(client, f"{upstream}/v1/chat/completions", prompt)[0])
            threads.append(thread)
    return threads, provider.invalid, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--runs", type=int, help="only the first so many")
    parser.add_argument("--timing", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    with gzip.open(options.data, "rt", encoding="utf-8") as lines:
        runs = [json.loads(line)["messages"] for line in itertools.islice(lines, options.runs)]
    for run in runs:
        while run[-1]["role"] != "assistant":  # No request carries what follows the last reply.
            run.pop()

    with tempfile.TemporaryDirectory() as folder, Memory(f"{folder}/a.db") as memory, Memory(f"{folder}/b.db") as other:
        _, key = Keys(memory).create("app", "agent", spaces=["default"])
        threads, invalid, seconds = replay(runs, f"{folder}/a.db", key, Direct(other) if options.timing else None)
        stored = {name: memory.thread(name).entries() for name in memory.threads()}
    exact = sum(
        [content_of(entry.message) for entry in stored[name]] == list(map(content_of, run[1:]))
        for name, run in zip(threads, runs, strict=True)
    )
    counts = {"runs": len(runs), "threads": len(stored), "threads_equal_to_their_run": exact}
    counts |= {"messages": sum(len(run) - 1 for run in runs), "entries": sum(map(len, stored.values()))}
    counts |= {"withdrawn": sum(entry.withdrawn for each in stored.values() for entry in each)}
    print(json.dumps(counts | {"requests": len(seconds["proxy"]), "invalid": len(invalid)}))
    for name, average in (("median", statistics.median), ("mean", statistics.fmean)) if options.timing else ():
        ms = {what: average(each) * 1e3 for what, each in seconds.items()}
        ratio = (ms["proxy"] - ms["provider"]) / ms["add_and_context"]
        print(
            name, json.dumps({f"{what}_ms": round(each, 1) for what, each in ms.items()} | {"ratio": round(ratio, 2)})
        )


if __name__ == "__main__":
    main()
