from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from hitherto.server import Keys, create_app


@pytest.fixture
def keys(memory):
    return Keys(memory)


@pytest.fixture
def app(memory):
    return create_app(memory, rate=0)


@pytest.fixture
def connect(app, keys):
    """Makes a client with a new key of that role, whose paths start at the key's first space."""
    with ExitStack() as stack:

        def connect(role="operator", spaces=("default",), app=app, shared=()):
            headers = {"Authorization": f"Bearer {keys.create('test', role, spaces=spaces, shared=shared)[1]}"}
            base = f"http://127.0.0.1/v1/spaces/{(spaces or ['default'])[0]}"
            return stack.enter_context(TestClient(app, base, headers=headers, follow_redirects=False))

        yield connect


@pytest.fixture
def api(connect):
    return connect()


@pytest.fixture
def visitor(app):
    """A client with no key."""
    with TestClient(app, "http://127.0.0.1", follow_redirects=False) as client:
        yield client
