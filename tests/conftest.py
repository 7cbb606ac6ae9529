import os
import uuid
from contextlib import ExitStack

import psycopg
import pytest
from pydantic_ai import models
from sqlalchemy import make_url

from hitherto import Memory
from tests.support import postgres
from tests.support.scripted import Clock

models.ALLOW_MODEL_REQUESTS = False


def pytest_configure(config):
    """Starts PostgreSQL once, before any worker process, unless the environment names a server."""
    if not os.environ.get(postgres.VARIABLE) and postgres.binaries():
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ[postgres.VARIABLE] = stack.enter_context(postgres.throwaway()).url


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in ("HITHERTO_STORE", "HITHERTO_SPACE", "HITHERTO_MODEL", "HITHERTO_EMBEDDER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres_database():
    """A database of this process's own, on the test server."""
    if not (server := os.environ.get(postgres.VARIABLE)):
        pytest.skip(f"PostgreSQL tests were skipped: install micromamba, or set {postgres.VARIABLE} to a server's URL")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        url = make_url(server).set(database=name).render_as_string(hide_password=False)
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE EXTENSION vector")
        yield url
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_store(postgres_database):
    """The URL of an empty PostgreSQL store. Tests in a process take turns with one database."""
    with psycopg.connect(postgres_database, autocommit=True) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        if tables:
            connection.execute(f"DROP TABLE {', '.join(name for (name,) in tables)} CASCADE")
    return postgres_database


@pytest.fixture
def sqlite_store(tmp_path):
    return str(tmp_path / "store.db")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    """Where an empty store goes, on each database in turn."""
    return request.getfixturevalue(f"{request.param}_store")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_memory(store, clock):
    """Opens the test's store, as another process would, and closes it afterwards."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Memory(store, **{"clock": clock, **options}))


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def thread(memory):
    return memory.thread("main")
