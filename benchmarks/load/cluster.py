"""The deployment under test, all on loopback: PostgreSQL, PgBouncer, two servers and two workers."""

import http.client
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hitherto import Memory
from hitherto.server.keys import Keys
from tests.support import pgbouncer, postgres

POOL_SIZE = 10


class Process:
    """A `hitherto` command that can be killed and started again."""

    def __init__(self, *arguments):
        self._command = [sys.executable, "-m", "hitherto", *map(str, arguments)]
        self._popen = None

    def start(self):
        self._popen = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def kill(self):
        if self._popen:
            self._popen.kill()
            self._popen.wait()

    def is_alive(self):
        return self._popen.poll() is None

    def cpu_seconds(self):
        user, system = Path(f"/proc/{self._popen.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        resident_pages = int(Path(f"/proc/{self._popen.pid}/statm").read_text().split()[1])
        return round(resident_pages * os.sysconf("SC_PAGE_SIZE") / 1e6)


class Server(Process):
    def __init__(self, store):
        self.port = postgres.free_port()
        super().__init__("serve", "--store", store, "--port", self.port, "--rate", 0)

    def wait_until_ready(self):
        while self.is_alive():
            with suppress(OSError):
                connection = http.client.HTTPConnection("127.0.0.1", self.port)
                connection.request("GET", "/readyz")
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.2)
        raise RuntimeError("a server did not start")


@dataclass
class Cluster:
    database: postgres.Server
    memory: Memory
    secret: str
    servers: list[Server]
    workers: list[Process]


@contextmanager
def cluster():
    """The workers are left for the caller to start."""
    with ExitStack() as stack:
        database = stack.enter_context(postgres.throwaway(durable=True))
        store = stack.enter_context(pgbouncer.pooled(database.url, POOL_SIZE))
        memory = stack.enter_context(Memory(store))
        servers = [Server(store) for _ in range(2)]
        workers = [Process("worker", "--store", store, "--every", 10) for _ in range(2)]
        for process in (*servers, *workers):
            stack.callback(process.kill)
        for server in servers:
            server.start()
        yield Cluster(database, memory, Keys(memory).create("load", "agent", spaces=None)[1], servers, workers)
