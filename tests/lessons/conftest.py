import pytest

from hitherto import Memory


@pytest.fixture
def quick(sqlite_store, clock):
    """A memory on SQLite alone, for tests of what is learned and not of how it is stored."""
    with Memory(sqlite_store, clock=clock) as memory:
        yield memory
