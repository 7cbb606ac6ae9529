"""Loads two servers and two workers on one PostgreSQL behind PgBouncer, then kills parts of them under load.

    python -m benchmarks.load [--spaces 1000] [--clients 32] [--rounds 3] [--seconds 8]

It needs Linux and PgBouncer, and exits with 1 if a write is lost or stored twice. docs/operations.md has the method.
"""

import argparse
import json
import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psycopg

from benchmarks.load.clients import InProcess, OverHttp, Tally, crowd, question, sentence
from benchmarks.load.cluster import cluster

SEEDED_MESSAGES = 3
PAUSE_SECONDS = 4


def over_http(deployed, count):
    ports = [server.port for server in deployed.servers]
    return [OverHttp(ports[:: 1 if number % 2 else -1], deployed.secret) for number in range(count)]


def database_bytes(deployed):
    with psycopg.connect(deployed.database.url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def seed(deployed, spaces):
    """Writes to and searches each space through one server, and notes that server's size as it meets more."""
    server, empty, megabytes = deployed.servers[0], database_bytes(deployed), {}
    server.wait_until_ready()

    def fill(some):
        client, chance = OverHttp([server.port], deployed.secret), random.Random(str(some))
        for space in some:
            client.add(space, [{"role": "user", "content": sentence(chance)} for _ in range(SEEDED_MESSAGES)])
            client.recall(space, question(chance))

    with ThreadPoolExecutor(4) as pool:
        for start, end in pairwise([0, len(spaces) // 10, len(spaces) // 2, len(spaces)]):
            list(pool.map(fill, [spaces[start + offset : end : 4] for offset in range(4)]))
            megabytes[end] = server.megabytes()
    per_entry = (database_bytes(deployed) - empty) // (len(spaces) * SEEDED_MESSAGES)
    return {"server_megabytes_by_spaces": megabytes, "database_bytes_per_entry": per_entry}


def compare(deployed, spaces, options):
    """The sides take turns, so that noise on the machine falls on all of them."""
    sides = {}
    deployed.servers[1].wait_until_ready()
    InProcess(deployed.memory).context(spaces[0])  # Loads the models.
    for count in (1, options.clients):
        sides[f"in-process, {count}"] = [InProcess(deployed.memory)] * count, time.process_time, Tally()
        served = over_http(deployed, count)
        sides[f"HTTP, {count}"] = served, lambda: sum(server.cpu_seconds() for server in deployed.servers), Tally()
    for _ in range(options.rounds):
        for clients, cpu_seconds, tally in sides.values():
            ends, cpu_before = time.monotonic() + options.seconds, cpu_seconds()
            crowd(clients, spaces, tally, lambda ends=ends: time.monotonic() > ends)
            tally.cpu_seconds += cpu_seconds() - cpu_before
    return {side: tally for side, (_, _, tally) in sides.items()}


def break_things(deployed):
    """SIGKILL for a server and a worker, then a crash of PostgreSQL, then SIGKILL for the other server."""
    first, second = deployed.servers
    time.sleep(PAUSE_SECONDS)
    first.kill()
    deployed.workers[0].kill()
    time.sleep(PAUSE_SECONDS)
    deployed.database.stop()
    time.sleep(1)
    deployed.database.start()
    # Only now, since a process that starts while its store is down exits.
    first.start()
    deployed.workers[0].start()
    first.wait_until_ready()
    time.sleep(PAUSE_SECONDS)
    second.kill()
    second.start()
    second.wait_until_ready()
    time.sleep(PAUSE_SECONDS)


def survive(deployed, spaces, options):
    clients, tally = over_http(deployed, options.clients), Tally()
    with ThreadPoolExecutor(1) as pool:
        breaking = pool.submit(break_things, deployed)
        crowd(clients, spaces, tally, breaking.done)
        breaking.result()
    return tally, sum((client.retries for client in clients), Counter())


def audit(deployed, acknowledged):
    stored, problems = [], []
    for space in {space for space, _, _ in acknowledged}:
        memory = deployed.memory.space(space)
        stored += [(space, e.id, e.metadata["mark"]) for e in memory.thread("main").entries() if e.metadata]
        problems += memory.check()
    return {
        "lost": len(set(acknowledged) - set(stored)),
        "duplicated": len(stored) - len({mark for _, _, mark in stored}),
        "problems": problems,
        "dead_processes": sum(not process.is_alive() for process in (*deployed.servers, *deployed.workers)),
    }


def report(name, figures):
    print(json.dumps({name: figures, "load_average": round(os.getloadavg()[0], 1)}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"spaces": 1000, "clients": 32, "rounds": 3, "seconds": 8}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    spaces = [f"user-{number}" for number in range(options.spaces)]
    with cluster() as deployed:
        report("seeded", seed(deployed, spaces))
        for worker in deployed.workers:
            worker.start()
        tallies = compare(deployed, spaces, options)
        for side, tally in tallies.items():
            report(side, tally.figures())
        report("megabytes", {kind: [p.megabytes() for p in getattr(deployed, kind)] for kind in ("servers", "workers")})
        broken, retries = survive(deployed, spaces, options)
        report("under_failures", {"acknowledged_writes": len(broken.acknowledged), "retries": retries})
        acknowledged = [write for tally in (*tallies.values(), broken) for write in tally.acknowledged]
        faults = audit(deployed, acknowledged)
        report("audit", {"acknowledged_writes": len(acknowledged), **faults})
    return any(faults.values())


if __name__ == "__main__":
    sys.exit(main())
