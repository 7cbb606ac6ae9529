from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.calls import furnish, operations, send
from tests.support import pgbouncer
from tests.support.scripted import user

pytestmark = pytest.mark.skipif(not pgbouncer.PROGRAM, reason="PgBouncer is not installed")


@pytest.fixture
def store(postgres_store):
    # With one connection for all, a call that held a transaction while it opened another would never return.
    with pgbouncer.pooled(postgres_store, pool_size=1) as url:
        yield url


def test_every_route_works_through_pgbouncer_in_transaction_mode(app, memory, api):
    def converse(name):
        run = api.post(f"/threads/{name}/run").json()["id"]
        steps = [("add", {"messages": user(f"I am {name}")}), ("context", {}), ("end", {})]
        return [api.post(f"/runs/{run}/{step}", json=body).status_code for step, body in steps]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(converse, "abcdefgh")) == [[200] * 3] * 8
    routes = operations(app)
    for name, call in furnish(memory).items():
        assert send(api, routes[name], call).is_success, name
    assert memory.check() == []
