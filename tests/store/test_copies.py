"""SQLite files as people find them: read-only, or copied while in use."""

import shutil
import tempfile
from pathlib import Path

import pytest

from hitherto import Memory, StoreError
from hitherto.store import dialects, versions
from tests.support.processes import child
from tests.support.scripted import user

NOTE = "The ladder is in the attic."

# Root may write anything, so the reader gives that up, once it has loaded all that it needs.
READER = """
    import os
    from hitherto import StoreError
    from hitherto.store import dialects, versions
    with dialects.dialect_for(sys.argv.pop(1), create=True).engine.begin() as connection:
        versions.migrate(connection, versions.CURRENT)
    with Memory(":memory:") as warm:
        warm.thread("main").add({"role": "user", "content": "Warm up"})
        warm.thread("main").context()
    if os.getuid() == 0:
        os.setuid(65534)
    for path in sys.argv[1:]:
        with Memory(path) as memory:
            memory.stats(), memory.brief("ladder"), memory.thread("main").context(preview=True)
            print([hit.text for hit in memory.recall("ladder")], memory.check(), end=" ")
            try:
                memory.remember("More")
            except StoreError as error:
                print(str(error).removeprefix(path).partition(",")[0])
"""


def test_a_read_only_store_can_be_read(sqlite_store):
    with tempfile.TemporaryDirectory() as folder:
        copies = {
            name: Path(folder, name, "a #1?.db") for name in ("closed", "in use", "log alone", "file alone", "old")
        }
        for path in copies.values():
            path.parent.mkdir()
        with Memory(sqlite_store) as memory:
            memory.thread("main").add(user(NOTE))
            for name, suffixes in {"in use": ("", "-wal", "-shm"), "log alone": ("", "-wal")}.items():
                for suffix in suffixes:
                    shutil.copy(sqlite_store + suffix, f"{copies[name]}{suffix}")
        shutil.copy(sqlite_store, copies["closed"]), shutil.copy(sqlite_store, copies["file alone"])
        engine = dialects.dialect_for(str(copies["old"]), create=True).engine
        with engine.begin() as connection:
            versions.migrate(connection, "0001")
        engine.dispose()
        before = sorted(Path(folder).rglob("*"))
        for path in [*before, Path(folder)]:
            path.chmod(0o555 if path.is_dir() else 0o444)
        copies["file alone"].parent.chmod(0o777)

        with child(READER, sqlite_store + ".warm", *copies.values()) as process:
            printed = process.stdout.read().splitlines()

        assert printed == [f"{[NOTE]} []  is read-only"] * 4 + ["[] []  is read-only"]
        assert sorted(Path(folder).rglob("*")) == before


@pytest.mark.own_schema
def test_a_store_copied_without_its_log_says_so(sqlite_store, tmp_path, caplog):
    with Memory(sqlite_store) as memory:
        memory.remember(NOTE)
        copy = shutil.copy(sqlite_store, tmp_path / "copy.db")
    assert not caplog.text
    with pytest.raises(StoreError, match=r"copied while in use.*-wal"):
        Memory(copy, create=False)
    with Memory(copy):
        assert "copied while in use" in caplog.text
