import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import pytest

from hitherto import InvalidInput, Memory, ModelError
from hitherto.kinds import tables_in
from hitherto.models.embedder import embedder_for
from hitherto.recall import tables
from hitherto.recall.index import maintenance, state
from hitherto.recall.search import candidates, catalog, fetched
from hitherto.recall.tables import passage_vectors, recall_state
from tests.recall.embedders import Flaky, Hashed, Pooled
from tests.support.marks import sqlite_only
from tests.support.scripted import Scripted, calls, result, user

PET, DATABASE = "We adopted a kitten in March.", "The staging database is in Frankfurt."
WORDS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in ("lt", "mp", "nk", "rn")]


def babble(count, seed):
    chance = random.Random(seed)
    return [user(" ".join(chance.choices(WORDS, k=8))) for _ in range(count)]


def ranked(memory, query, **options):
    return [(hit.text, hit.score) for hit in memory.recall(query, **options)]


def rows(memory, table):
    with memory._view.space.read() as tx:
        return len(tx.execute(tx.select(table, table.c.space_id)).all())


def test_with_the_embedder_down_a_write_succeeds_and_indexing_resumes_later(open_memory):
    embedder = Flaky(calls_left=0)
    memory = open_memory(embedder=embedder)
    memory.remember(PET)
    hits = memory.recall("kitten")
    assert hits[0].text == PET
    assert "the embedder is down" in hits.degraded
    with pytest.raises(ModelError, match="the embedder is down"):
        memory.reindex()
    embedder.calls_left = 99
    assert "await their vectors" in memory.recall("kitten").degraded
    memory.remember(DATABASE)
    hits = memory.recall("cat")
    assert (hits[0].text, hits.degraded) == (PET, None)


def test_a_stored_write_does_not_raise_when_its_vectors_cannot_be_stored(open_memory):
    memory = open_memory(embedder=Flaky(before=lambda: memory.close()))
    memory.remember(PET)
    hits = open_memory().recall("kitten")
    assert hits[0].text == PET
    assert "await their vectors" in hits.degraded


def test_a_space_whose_first_passages_had_no_vectors_is_searched_by_meaning(memory, thread):
    memory.space("other").remember(DATABASE)  # Loads the model.
    with memory._view.space.write() as tx:
        state.save(tx, embedder=memory._view.index.embedder_id)
    thread.add(user(PET))
    assert [hit.text for hit in memory.recall("cat")] == [PET]


def test_a_model_that_is_not_there_degrades_recall_and_says_so(open_memory, tmp_path):
    memory = open_memory(embedder=tmp_path / "missing")
    memory.remember(PET)
    assert "must hold tokenizer.json" in memory.recall("kitten").degraded


@sqlite_only
@pytest.mark.parametrize("vectors", [[], [[float("nan")]], [[]], None, ["text"]])
def test_an_embedder_that_returns_nonsense_only_degrades_recall(open_memory, vectors):
    embedder = Hashed()
    embedder.embed = lambda texts, query=False: vectors
    memory = open_memory(embedder=embedder)
    memory.remember(PET)
    assert "embedder" in memory.recall("kitten").degraded


def test_what_is_no_embedder_or_reranker_is_refused(sqlite_store):
    for option in ("embedder", "reranker"):
        with pytest.raises(InvalidInput, match=option):
            Memory(sqlite_store, **{option: 3})


def test_another_embedder_is_detected_and_reindexing_resumes(open_memory, monkeypatch):
    monkeypatch.setattr(maintenance, "STEP", 10)
    old, new = open_memory(embedder=Hashed("old")), open_memory(embedder=Hashed("new"))
    messages = babble(35, seed=1)
    old.thread("main").add(messages[:-1])
    new.thread("main").add(messages[-1])
    assert "another embedder (old)" in new.recall("balt").degraded
    assert rows(old, passage_vectors) == 34

    def stop(done, total):
        if done == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        new.reindex(progress=stop)
    assert rows(new, passage_vectors) == 20
    assert "15 passages" in new.recall("balt").degraded
    assert "another embedder (new)" in old.recall("balt").degraded
    steps = []
    assert new.reindex(progress=lambda *step: steps.append(step)) == 15
    assert steps == [(10, 15), (15, 15)]
    new.space("fresh").thread("main").add(messages)
    assert ranked(new, "balt demp") == ranked(new.space("fresh"), "balt demp")


def test_a_broken_new_embedder_costs_none_of_the_old_vectors(open_memory, memory):
    memory.remember(PET)
    with pytest.raises(ModelError):
        open_memory(embedder=Flaky("new", calls_left=0)).reindex()
    assert memory.recall("cat").degraded is None


def test_the_same_weights_in_a_folder_are_the_same_embedder(open_memory, memory):
    memory.remember(PET)
    assert open_memory(embedder=embedder_for(None)._model.folder).recall("cat").degraded is None


def test_an_embedder_without_token_vectors_gets_hybrid_search(open_memory):
    memory = open_memory(embedder=Pooled())
    for note in (PET, DATABASE, "Ticket T-4471 is closed.", "Ticket T-4417 is closed."):
        memory.remember(note)
    assert memory.recall("cat")[0].text == PET
    assert "T-4471" in memory.recall("ticket T-4471")[0].text


def test_a_hosted_embedder_is_called_through_its_sdk(sqlite_store, monkeypatch):
    class Embeddings(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(Pooled().embed(texts))]
            usage = {"prompt_tokens": 1, "total_tokens": 1}
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"object": "list", "model": "m", "data": data, "usage": usage}).encode())

    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        monkeypatch.setattr("pydantic_ai.models.ALLOW_MODEL_REQUESTS", True)
        with Memory(sqlite_store, embedder="openai:m") as memory:
            memory.thread("main").add([user(PET), user(DATABASE)])
            hits = memory.recall("cat")
        server.shutdown()
    assert (hits[0].text, hits.degraded) == (PET, None)


def test_a_reranker_has_a_say_and_its_failure_is_reported(open_memory):
    class Reranker:
        def score(self, query, texts):
            return [float("Frankfurt" in text) / (query != "fail") for text in texts]

    memory = open_memory(reranker=Reranker())
    memory.remember(PET), memory.remember(DATABASE)
    (hit,) = memory.recall("kitten", limit=1)
    assert (hit.text, hit.why["reranker"] > 0) == (DATABASE, True)
    hits = memory.recall("fail")
    assert len(hits) == 2
    assert "not reranked" in hits.degraded


def test_a_rewind_leaves_nothing_in_the_index_or_in_another_process(open_memory, memory, thread):
    other = open_memory()
    (entry,) = thread.add(user("The vault phrase is marmalade."))
    assert other.recall("marmalade")
    thread.rewind(entry.id)
    assert other.recall("marmalade") == []
    assert [rows(memory, table) for table in tables_in(tables) if table is not recall_state] == [0] * 6


def test_a_rewind_while_the_embedder_works_brings_nothing_back(open_memory, memory, thread):
    def rewind():
        if entries := thread.entries():
            thread.rewind(entries[0].id)

    open_memory(embedder=Flaky(before=rewind)).thread("main").add(user(PET))
    assert rows(memory, passage_vectors) == 0
    assert memory.check() == []


def test_check_sees_damage_and_a_rebuild_mends_it(open_memory):
    memory = open_memory(embedder=Hashed())
    memory.thread("main").add(babble(20, seed=2))
    before = ranked(memory, "balt demp")
    with memory._view.space.write() as tx:
        tx.delete(passage_vectors, passage_vectors.c.id == 3)
        memory._view.index.remove(tx, [memory.thread("main").entries()[-1].id])
    assert len(memory.check()) == 2
    assert memory.check(repair=True) == []
    assert ranked(memory, "balt demp") == before


def test_results_depend_on_neither_the_database_nor_other_spaces_nor_the_cache(
    sqlite_store, postgres_store, clock, monkeypatch
):
    monkeypatch.setattr(candidates, "SEEDS", 8)
    monkeypatch.setattr(fetched, "MOST_POSTINGS", 12)
    messages, queries = babble(200, seed=3), [each["content"][:14] for each in babble(5, seed=4)]
    results = []
    for store in (sqlite_store, postgres_store):
        with Memory(store, embedder=Hashed(), clock=clock) as warm:
            for start, end in pairwise((0, 50, 150, 199, 200)):
                warm.thread("main").add(messages[start:end])
                latest = [ranked(warm, query, limit=5) for query in queries]
            results.append(latest)
            warm.space("large").thread("main").add(babble(600, seed=5))
        for scanned, whole in ((10**6, 0), (0, 0), (0, 10**6)):
            monkeypatch.setattr(candidates, "SCANNED_IN_DATABASE", scanned)
            monkeypatch.setattr(catalog, "MOST_HELD_WHOLE", whole)
            with Memory(store, embedder=Hashed(), clock=clock) as cold:
                results.append([ranked(cold, query, limit=5) for query in queries])
    assert all(each == results[0] for each in results)


def test_a_query_reads_only_a_few_passages_and_caches_stay_bounded(open_memory, monkeypatch):
    monkeypatch.setattr(catalog, "CACHE_BYTES", 50_000)
    memory = open_memory(embedder=Hashed())
    memory.thread("main").add(babble(1500, seed=6))
    memory.recall("balt demp")
    catalogs = memory._view.index._catalogs
    held = catalogs._held.get("default")
    assert len(held.fetched._rows) < 30
    assert len(held.fetched._vectors) < 400
    for n in range(20):
        memory.space(f"user {n}").recall("balt")
    assert catalogs._held.get("default") is None
    assert catalogs._held.size <= 50_000


def test_threads_write_and_search_at_once(open_memory):
    memory = open_memory(embedder=Hashed())

    def work(worker):
        for n in range(6):
            memory.thread(f"t{worker}").add(user(f"Order ord-{worker}x{n} shipped"))
            assert f"ord-{worker}x{n}" in memory.recall(f"ord-{worker}x{n}")[0].text

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert memory.check() == []
    assert memory.recall("order").degraded is None


def test_a_model_demotes_small_talk_and_a_bad_verdict_changes_nothing(open_memory):
    answers = iter(['{"trivial": [9]}', '{"trivial": [2]}'])
    model = Scripted(lambda _: next(answers))
    memory = open_memory(model=model)
    memory.thread("a").add(user("The weather delayed my flight."))
    memory.thread("b").add(user("Lovely weather, isn't it."))
    view = memory._view
    with pytest.raises(ModelError, match="shown only 2"):
        view.index.judge_salience(view.space, view.llm)
    assert view.index.judge_salience(view.space, view.llm) == 2
    assert view.index.judge_salience(view.space, view.llm) == 0
    demoted = {hit.text: hit.why["faded"] < 0 for hit in memory.recall("weather")}
    assert demoted == {"The weather delayed my flight.": False, "Lovely weather, isn't it.": True}


class Picky(Hashed):
    def embed(self, texts, *, query=False):
        if not query and any("zanzibar" in text for text in texts):
            raise ValueError("this input is not allowed")
        return super().embed(texts)


def test_a_passage_that_the_embedder_rejects_holds_up_no_other(open_memory, caplog):
    memory = open_memory(embedder=Hashed("earlier"))
    memory.thread("main").add([user(PET), user("The code word is zanzibar."), user(DATABASE)])
    memory = open_memory(embedder=Picky())
    assert memory.reindex() == 2
    memory.remember("Another zanzibar note.")
    memory.remember("The ladder is in the attic.")
    hits = memory.recall("zanzibar")
    assert (hits.degraded, ["zanzibar" in hit.text for hit in hits[:2]]) == (None, [True, True])
    assert (memory.reindex(), memory.check()) == (0, [])
    assert "not allowed" in caplog.text


def test_a_passage_is_not_given_up_for_one_failure_of_the_embedder(open_memory):
    failures = [ConnectionError("busy")]

    def fail_once():
        if failures:
            raise failures.pop()

    memory = open_memory(embedder=Flaky(before=fail_once))
    memory.remember(PET)
    assert memory.recall("cat")[0].why["meaning"] > 0


def test_a_large_catalog_follows_erasures_and_fades_without_reading_its_cards_again(open_memory, monkeypatch):
    monkeypatch.setattr(catalog, "MOST_HELD_WHOLE", 10)
    monkeypatch.setattr(fetched, "MOST_POSTINGS", 6)
    warm, other, chance = open_memory(embedder=Hashed()), open_memory(embedder=Hashed()), random.Random(0)
    said = [user(" ".join(chance.choices(WORDS[:12], k=4)), name=f"p{min(n, 2)}") for n in range(40)]
    added = other.thread("hidden-t").add([calls("c"), result("c", WORDS[0]), *said], mode="append")
    other.thread("hidden-t").context()

    def held(memory):
        hits = memory.recall(" ".join(WORDS[:12]), limit=50)
        own = memory._view.index._catalogs._held.get("default")
        columns = {name: own[name].tolist() for name in catalog._COLUMNS}
        postings = {term: ids.tolist() for term, ids in own.fetched._postings.items()}
        return hits, columns, own.count, own.speakers, postings

    def fade(entries):
        with other._view.space.write() as tx:
            other._view.index.set_fading(tx, {entry.id: 0.5 for entry in entries})

    held(warm)
    own, resets = warm._view.index._catalogs._held.get("default"), []
    monkeypatch.setattr(own, "_reset", lambda version, reset=own._reset: resets.append(1) or reset(version))
    for change in (
        lambda: other.erase(entries=[added[0].id, added[2].id, added[-1].id]),
        lambda: fade([added[9], other.remember(WORDS[1])]),
        lambda: [other.erase(entries=each.id) for each in (other.remember(WORDS[2]), added[20])],
        lambda: other.erase("hidden"),
    ):
        change()
        assert held(warm) == held(open_memory(embedder=Hashed())) and not resets
    monkeypatch.setattr(state, "MOST_TOUCHED", 2)
    fade(added[10:15])
    assert held(warm) == held(open_memory(embedder=Hashed())) and resets
