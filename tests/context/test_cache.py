"""What a process keeps between prompts never changes a prompt."""

import random

import pytest
from sqlalchemy import event

from hitherto import Memory
from hitherto.api.run import RunPrompts
from hitherto.context import cache, records, turns
from tests.recall.embedders import Hashed
from tests.support.scripted import assistant, calls, chatter, result, user


@pytest.mark.parametrize("seed", range(2))
def test_a_warm_process_builds_what_a_new_one_would(sqlite_store, clock, seed):
    chance, lines, said = random.Random(seed), iter(chatter(200)), []

    def opened():
        return Memory(sqlite_store, clock=clock, embedder=Hashed())

    with opened() as warm, opened() as other:
        for number in range(16):
            writer = chance.choice([warm, other])
            added = writer.thread("t").add([next(lines), next(lines), user(f"Is order {number} ready?")])
            match chance.randrange(8):
                case 0 if said:
                    writer.erase(entries=said.pop().id)
                case 1:
                    writer.thread("t").add([calls(f"c{number}"), result(f"c{number}", "x " * 900), assistant("Done")])
                case 2:
                    writer.configure(time_zone=chance.choice(["Asia/Tokyo", None]))
                case 3:
                    other.thread("t").context(1500)
            said += added
            budget = chance.choice([1500, 1500, 1500, 3000])
            built = warm.thread("t").context(budget).to_openai()
            with opened() as cold:
                assert cold.thread("t").context(budget, preview=True).to_openai() == built


def test_a_round_of_a_long_run_works_only_on_what_is_new(sqlite_store, clock, monkeypatch):
    shown, parts_of, built = [], turns.parts_of, []
    monkeypatch.setattr(turns, "parts_of", lambda *given: shown.append(given) or parts_of(*given))
    with Memory(sqlite_store, clock=clock, embedder=Hashed()) as memory:
        with memory.thread("t").run() as run:
            run.add(user("Check every host."))
            for number in range(20):
                run.add([calls("c", f"d{number}"), result("c", f"host {number} is up")])
                shown.clear()
                built.append(run.context(50_000, instructions="Be brief." * (number > 5)))
                assert number < 8 or len(shown) <= 6
                if number % 3 == 0:  # It changes the last turn, but not in the prompt that was already given.
                    run.add(result(f"d{number}", "late"))
        prompts = memory.run(run.id).prompts()
        for number in (19, 3, 4, 0, 12):
            alone = RunPrompts(run)[number]
            assert alone.to_openai() == built[number].to_openai() == prompts[number].to_openai()
            assert alone.tokens == built[number].tokens == prompts[number].tokens


def test_a_page_of_a_runs_prompts_reads_only_its_own_frame(sqlite_store, monkeypatch):
    with Memory(sqlite_store, embedder=Hashed()) as memory, memory.thread("t").run() as run:
        for number in range(8):
            run.add([calls(f"c{number}"), result(f"c{number}", "x " * 300)])
            run.context(1000)
        read, replay = [], records.replay
        monkeypatch.setattr(records, "replay", lambda *given: read.append(given) or replay(*given))
        assert len(RunPrompts(run)) == 8 and len(RunPrompts(run)[7:9]) == len(read) == 1
        assert len(run.prompts()) == 8 and len(read) > 2


def test_it_stays_within_its_size(sqlite_store, monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 60_000)
    with Memory(sqlite_store, embedder=Hashed()) as memory:
        for name in "abcdef":
            memory.thread(name).add(chatter(5))
            memory.thread(name).context()
        assert 0 < cache._caches[memory._view.space.database].size <= 60_000


def test_no_transaction_is_open_while_the_embedder_works(open_memory):
    open_now, seen = set(), []

    class Watched(Hashed):
        def embed(self, texts, *, query=False):
            seen.append(len(open_now))
            return super().embed(texts)

    memory = open_memory(embedder=Watched())
    pool = memory._view.space.database.dialect.engine.pool
    event.listen(pool, "checkout", lambda connection, *_: open_now.add(id(connection)))
    event.listen(pool, "checkin", lambda connection, *_: open_now.discard(id(connection)))
    memory.thread("a").add(user("I am allergic to peanuts."))
    memory.thread("b").add(user("What did we talk about? Suggest a snack."))
    memory.thread("b").context()
    assert len(seen) > 2 and not any(seen) and not open_now


def test_a_time_zone_that_is_set_while_a_prompt_is_built_reaches_the_next(sqlite_store, clock):
    class SetsTheZone(Hashed):
        def embed(self, texts, *, query=False):
            if query and "again" in texts[0]:
                other.configure(time_zone="Asia/Tokyo")
            return super().embed(texts)

    with (
        Memory(sqlite_store, clock=clock, embedder=SetsTheZone()) as warm,
        Memory(sqlite_store, clock=clock, embedder=Hashed()) as other,
    ):
        warm.thread("t").feedback("Look at the pumps first.")
        warm.thread("t").context()
        warm.thread("t").add(user("Check the pumps again."))
        warm.thread("t").context()
        assert warm.thread("t").context().to_openai() == other.thread("t").context().to_openai()
