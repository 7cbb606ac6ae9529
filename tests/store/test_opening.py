"""Opening, refusing and migrating stores."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import inspect

from hitherto import Memory, StoreError
from hitherto.store import versions
from hitherto.store.dialects import dialect_for
from tests.support.scripted import user


def shape(engine):
    found = inspect(engine)
    return {
        table: (
            [(column["name"], str(column["type"]), column["nullable"]) for column in found.get_columns(table)],
            found.get_pk_constraint(table)["constrained_columns"],
            sorted((index["name"], index["column_names"], index["unique"]) for index in found.get_indexes(table)),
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
