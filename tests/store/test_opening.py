"""Opening, refusing and migrating stores."""

import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import inspect, make_url
from sqlalchemy.sql.compiler import SQLCompiler

from hitherto import InvalidInput, Memory, StoreError
from hitherto.store import dialects, versions
from hitherto.store.dialects import dialect_for
from tests.support.processes import child
from tests.support.scripted import user

pytestmark = pytest.mark.own_schema


def condition(index):
    return [str(value) for name, value in index.get("dialect_options", {}).items() if name.endswith("_where")]


def shape(engine):
    found = inspect(engine)
    return {
        table: (
            [(column["name"], str(column["type"]), column["nullable"]) for column in found.get_columns(table)],
            found.get_pk_constraint(table)["constrained_columns"],
            sorted((i["name"], i["column_names"], i["unique"], condition(i)) for i in found.get_indexes(table)),
        )
        for table in found.get_table_names()
    }


@pytest.mark.filterwarnings("ignore:Did not recognize type", "ignore:Skipped unsupported reflection")
def test_migrating_from_the_first_schema_gives_the_current_one(store):
    engine = dialect_for(store, create=True).engine
    with engine.begin() as connection:
        versions.upgrade(connection, dialect_for(store, create=True))
    fresh = shape(engine)
    with engine.begin() as connection:
        for table in fresh:
            connection.exec_driver_sql(f"DROP TABLE IF EXISTS {table}")
        versions.migrate(connection, versions.KNOWN[0])
    with Memory(store) as memory:
        memory.remember("The store was migrated.")
        assert memory.recall("migrated")
    assert shape(engine) == fresh
    engine.dispose()


def test_a_store_from_a_newer_release_is_refused_untouched(store):
    Memory(store).close()
    engine = dialect_for(store, create=True).engine
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE hitherto_version SET version_num = '9999'")
    engine.dispose()
    before = Path(store).read_bytes() if "://" not in store else None
    with pytest.raises(StoreError, match=r"newer hitherto.*upgrade"):
        Memory(store)
    assert before is None or Path(store).read_bytes() == before


def test_many_can_create_one_store_at_once(store):
    def write(number):
        with Memory(store) as memory:
            return memory.thread("main").add(user(f"From {number}", recall=False))[0].id

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(write, range(6)))) == 6


def test_what_is_no_store_is_refused_untouched(tmp_path):
    notes, other = tmp_path / "notes.txt", tmp_path / "other.db"
    notes.write_text("My notes. " * 50)
    connection = sqlite3.connect(other)
    connection.execute("CREATE TABLE customers (name)")
    connection.close()
    for path, cause in [(notes, "not a database"), (other, "customers"), (tmp_path / "a" / "b.db", "No such file")]:
        before = path.exists() and path.read_bytes()
        with pytest.raises(StoreError, match=cause):
            Memory(path)
        assert (path.exists() and path.read_bytes()) == before


def test_errors_name_the_store_but_not_its_password(postgres_store):
    with pytest.raises(StoreError, match="no_such_database") as raised:
        Memory(postgres_store.replace("@", ":hunter2@").rpartition("/")[0] + "/no_such_database")
    assert "hunter2" not in str(raised.value)
    with pytest.raises(StoreError, match="mysql"):
        Memory("mysql://localhost/db")


def test_reading_creates_no_space_and_no_thread(memory):
    nobody = memory.space("nobody")
    assert (nobody.thread("t").entries(), nobody.recall("anything"), nobody.core.render()) == ([], [], "")
    nobody.thread("t").context(preview=True)
    assert memory.spaces() == []


def test_a_closed_store_says_so(memory):
    memory.space("other").close()
    memory.remember("Closing a view closes nothing.")
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        memory.threads()


@pytest.mark.parametrize(
    "wrong",
    [
        {"clock": "now"},
        {"tokenizer": "cl100k"},
        {"embedder": 5},
        {"reranker": 5},
        {"model": "gpt-5"},
        {"model": object()},
    ],
)
def test_a_wrong_argument_is_named_and_creates_no_store(sqlite_store, wrong):
    with pytest.raises(InvalidInput, match=next(iter(wrong))):
        Memory(sqlite_store, **wrong)
    assert not Path(sqlite_store).exists()


FORKING = """
    import os
    memory = Memory(sys.argv[1])
    pool = lambda: memory._view.space.database.dialect.engine.pool
    before = pool().checkedin()
    forked, inherited = os.fork(), pool().checkedin()
    for n in range(20):
        memory.thread("main").add({"role": "user", "content": f"{forked} {n}", "recall": False})
    if forked:
        print(before, inherited, os.wait()[1], len(memory.thread("main").entries()))
"""


def test_a_fork_inherits_no_connection(store):
    with child(FORKING, store) as forking:
        assert forking.communicate()[0].split() == ["1", "0", "0", "40"]


def test_a_write_gives_up_on_a_locked_space_and_other_spaces_go_on(postgres_store, monkeypatch):
    monkeypatch.setattr(dialects, "LOCK_WAIT_SECONDS", 0.1)
    with Memory(postgres_store) as memory, psycopg.connect(postgres_store) as holder:
        memory.rules.add("Be brief.")
        holder.execute("SELECT * FROM spaces FOR UPDATE")
        with pytest.raises(StoreError, match="lock timeout"):
            memory.rules.add("Blocked")
        memory.space("other").rules.add("Not blocked")
        assert len(memory.rules.list()) == 1


@pytest.fixture
def bare_database(postgres_database):
    """Makes a database without pgvector, and gives its URL."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_database, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING SQL_ASCII LOCALE 'C'")
        yield make_url(postgres_database).set(database=name).render_as_string(hide_password=False)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_bare_database_gets_pgvector_and_keeps_text_whatever_its_encoding(bare_database):
    with Memory(bare_database) as memory:
        memory.remember("Das Büro ist in Zürich.")
        assert memory.recall("office")[0].text == "Das Büro ist in Zürich."


def test_a_pgvector_that_cannot_be_used_is_refused_on_opening(bare_database):
    with pytest.raises(StoreError, match=r"needs pgvector.*permission denied.*superuser"):
        Memory(f"{bare_database}?options=-crole%3Dpg_monitor")
    with psycopg.connect(bare_database, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA elsewhere; CREATE EXTENSION vector SCHEMA elsewhere")
    with pytest.raises(StoreError, match=r"needs pgvector 0.7.*search path"):
        Memory(bare_database)


def test_a_second_memory_compiles_no_statement_again_and_reads_its_own_store(tmp_path, monkeypatch):
    def core_of(name):
        with Memory(tmp_path / name) as memory:
            memory.core.write("Name", name)
            return memory.core.render()

    assert "first" in core_of("first")
    compiled, compile_ = [], SQLCompiler.__init__
    monkeypatch.setattr(SQLCompiler, "__init__", lambda *a, **k: compiled.append(a[2]) or compile_(*a, **k))
    assert "second" in core_of("second")
    assert [each for each in compiled if each is not None] == []
