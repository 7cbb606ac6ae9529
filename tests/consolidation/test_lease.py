import time

from hitherto.consolidation import lease, state
from tests.support.scripted import Scripted, chatter


def test_the_worker_renews_its_lease_while_it_summarises_one_thread(open_memory, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.2)
    renewed = []

    def expiry():
        with memory._view.space.read() as tx:
            return state.read(tx).lease_expires

    def wait_for_a_renewal(_):
        before, give_up = expiry(), time.monotonic() + 10
        while not renewed and expiry() == before and time.monotonic() < give_up:
            time.sleep(0.01)
        renewed.append(expiry() > before)
        return "The tickets were about delayed parcels."

    memory = open_memory(model=Scripted(wait_for_a_renewal))
    memory.thread("main").add(list(chatter(200)))
    assert memory.tend().summaries > 0
    assert renewed[0]
