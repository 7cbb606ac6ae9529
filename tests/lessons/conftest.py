import pytest

from hitherto import Memory


@pytest.fixture
def quick(clock):
    """A memory on SQLite alone, for tests of what is learned and not of how it is stored."""
    with Memory(":memory:", clock=clock) as memory:
        yield memory
