import gc
import os
import shutil
import threading
import uuid
from contextlib import ExitStack

import cachetools
import psycopg
import pytest
from pydantic_ai import models
from sqlalchemy import make_url

import hitherto.api.kinds  # noqa: F401 - some tests list the tables before any store is opened
from hitherto import Memory
from hitherto.models.embedder import embedder_for
from hitherto.store.dialects import Sqlite
from tests.support import postgres
from tests.support.scripted import Clock

models.ALLOW_MODEL_REQUESTS = False


def pytest_configure(config):
    """Starts PostgreSQL once, before any worker process, unless the environment names a server."""
    embedder_for(None).id  # noqa: B018 - downloads the model now, or its progress bar would land in a test's output
    if not os.environ.get(postgres.VARIABLE) and postgres.binaries():
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ[postgres.VARIABLE] = stack.enter_context(postgres.throwaway()).url


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The SDKs' modules are a million objects, and looking for garbage among them would take a tenth of the time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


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


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """As on the throwaway PostgreSQL. Only a power cut could tell, and the processes that tests start still wait."""
    configure = Sqlite._configure

    def without_fsync(connection, record):
        configure(connection, record)
        connection.execute("PRAGMA synchronous=OFF")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sqlite, "_configure", staticmethod(without_fsync))
        yield


@pytest.fixture(scope="session", autouse=True)
def _each_text_embedded_once():
    """The default model gives one text the same output each time, and many tests say the same things."""
    model, outputs = embedder_for(None)._model, cachetools.LRUCache(200_000_000, lambda output: output[1].nbytes)
    run = cachetools.cached(outputs, lock=threading.Lock())(model.run)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model, "run", lambda text: tuple(part.copy() for part in run(text)))
        yield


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
def postgres_store(postgres_database, request):
    """The URL of an empty PostgreSQL store. Tests in a process take turns with one database.

    Making the tables takes longer than most tests, so they are only emptied, unless the test is marked `own_schema`.
    """
    own_schema = request.node.get_closest_marker("own_schema")
    postgres.clear(postgres_database, drop=own_schema)
    yield postgres_database
    if own_schema:
        postgres.clear(postgres_database, drop=True)


@pytest.fixture(scope="session")
def _empty_sqlite_file(tmp_path_factory):
    Memory(path := tmp_path_factory.mktemp("empty") / "store.db").close()
    return path


@pytest.fixture
def sqlite_store(tmp_path, request):
    """The path of an empty SQLite store. If the test is marked `own_schema`, there is no file yet."""
    path = str(tmp_path / "store.db")
    if not request.node.get_closest_marker("own_schema"):
        shutil.copy(request.getfixturevalue("_empty_sqlite_file"), path)
    return path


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
