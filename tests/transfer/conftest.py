import pytest

from hitherto import Memory
from tests.transfer.samples import FILES


@pytest.fixture
def local(sqlite_store, clock):
    """For what does not depend on the database."""
    with Memory(sqlite_store, clock=clock) as memory:
        yield memory


@pytest.fixture
def save(tmp_path):
    def write(name, content=None):
        content = FILES[name] if content is None else content
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def folder(save, tmp_path):
    """A file in each format."""
    for name in FILES:
        save(name)
    return tmp_path / "in"
