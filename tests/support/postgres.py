"""A PostgreSQL server with pgvector for the tests: the one named in the environment, or a throwaway one."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

VARIABLE = "HITHERTO_TEST_POSTGRES"

# PostgreSQL refuses to run as root, so root runs it as nobody, from a folder that nobody can read.
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
INSTALL = Path(tempfile.gettempdir() if IS_ROOT else Path.home() / ".cache") / "hitherto-postgres"


def binaries():
    """The folder of conda-forge's PostgreSQL, installed on first use. None without micromamba."""
    if not (INSTALL / "bin" / "initdb").exists():
        if not shutil.which("micromamba"):
            return None
        packages = ["postgresql", "pgvector"]
        subprocess.run(["micromamba", "create", "-qy", "-p", INSTALL, "-c", "conda-forge", *packages], check=True)
    return INSTALL / "bin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder, durable):
        self.folder, self.port = folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.options = f"-p {self.port} -k '' -c max_connections=200" + ("" if durable else " -c fsync=off")
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")

    def _run(self, program, *arguments):
        command = [binaries() / program, "-D", self.folder, *arguments]
        user = "nobody" if IS_ROOT else None
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=user, cwd=self.folder)

    def start(self):
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", self.options, "start")

    def stop(self):
        """Without a checkpoint, as a crash would."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")


@contextmanager
def throwaway(durable=False):
    with tempfile.TemporaryDirectory(prefix="hitherto-pg-") as folder:
        server = Server(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def clear(url, *, drop):
    """Empty a store's tables, or drop them."""
    with psycopg.connect(url, autocommit=True) as connection:
        tables = [name for (name,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        if tables and drop:
            connection.execute(f"DROP TABLE {', '.join(tables)} CASCADE")
        elif tables:
            connection.execute("; ".join(f"DELETE FROM {name}" for name in tables if name != "hitherto_version"))
