"""A history from which every kind of memory can be learned, written with the calls of release 0.1.0 alone.

The files in `KEPT` are what that release made of it, with its source on the path:

    python tests/contract/history.py STORE EXPORT
"""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hitherto import Memory

KEPT = Path(__file__).with_name("history-0.1.0")
START = datetime(2026, 3, 2, 9, tzinfo=UTC)
END = START + timedelta(days=10)


def said(role, text):
    return {"role": role, "content": text}


def tool(call_id, name, arguments, result):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def watch(memory, check):
    hosts = [{"name": f"gpu-{n}", "status": "GPU Lost" if (n, check) == (17, 5) else "ready"} for n in (1, 17)]
    with memory.thread("fleet").run() as run:
        run.observe({"queue": 20 + check * 7 % 9, "hosts": hosts})
        if check == 5:
            run.context()
            run.decide("Reseat the GPU of gpu-17", because="it fell off the bus", condition="queue < 100")
            run.add(said("assistant", "I have asked for the GPU to be reseated."))


def restart(memory, n):
    with memory.thread("ci").run() as run:
        run.add(said("user", "The builds are stuck in the queue."))
        run.add([*tool(f"r{n}", "restart_runners", {}, "restarted"), said("assistant", "I restarted the runners.")])
    run.outcome(-1)


def code(memory):
    with memory.thread("billing").run() as run:
        run.add(said("user", "Write a function that applies a 10% discount to the invoice total."))
        run.context()
        run.add(tool("w", "write_file", {"path": "billing.py", "text": "sum(x) * 0.9"}, "written"))
        run.add(said("assistant", "Done: the total is now sum(x) * 0.9."))
    run.outcome(1)
    memory.consolidate()
    memory.thread("billing").add(said("user", "No! Never use floats for money in this repo, always Decimal."))
    with memory.thread("database").run() as run:
        run.add(said("user", "Run the migrations."))
        run.add(tool("a", "bash", {"command": "make migrate"}, "Error: connection refused on port 5433"))
        run.add(tool("b", "bash", {"command": "docker compose up -d db"}, "started"))
        run.add(tool("c", "bash", {"command": "make migrate"}, "3 migrations applied"))


def talk(memory):
    for text, reply in [
        ("I am vegan, and I have been for six years.", "Noted."),
        ("Hey, I will be out all day today", "See you tomorrow."),
        ("Help me plan the move to Lisbon in June.", "Start with the lease, then book the movers for 12 June."),
    ]:
        memory.thread("chat").add([said("user", text), said("assistant", reply)])


def write(store, export):
    now = START
    with Memory(store, clock=lambda: now) as memory:
        for check in range(30):
            watch(memory, check)
            now += timedelta(days=9) / 30
        for n in range(3):
            restart(memory, n)
        code(memory)
        now += timedelta(hours=2)
        talk(memory)
        memory.consolidate()
        memory.export(export)


if __name__ == "__main__":
    write(*sys.argv[1:])
