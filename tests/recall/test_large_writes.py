"""A large write is indexed after it commits, in pieces, and ends up as if it had been indexed at once."""

import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from hitherto import Entry
from hitherto.api import view
from hitherto.documents import storage
from hitherto.recall.index import backlog, cards, maintenance, rebuilding, state, writer
from hitherto.recall.tables import passage_cards, passage_postings, passages
from hitherto.store import Space, dialects
from hitherto.store.annex import Annex
from hitherto.store.search import search_in
from hitherto.things import recorder
from tests.recall.embedders import Hashed
from tests.support.marks import sqlite_only
from tests.support.processes import python
from tests.support.scripted import calls, result, user

LOG = "".join(f"worker-{n % 9} served order {n} for tenant t{n % 50} as job_{n:05}\n" for n in range(2_500))
CALL = {"id": "c", "type": "function", "function": {"name": "read_log", "arguments": "{}"}}
LARGE = [
    {"role": "assistant", "tool_calls": [CALL], "key": "call"},
    {"role": "tool", "tool_call_id": "c", "content": LOG, "key": "log"},
    {"role": "assistant", "content": "Shall I restart the walrus?", "key": "question"},
    {"role": "user", "content": "Yes", "key": "answer"},
]


@pytest.fixture
def memory(open_memory, monkeypatch):
    monkeypatch.setattr(backlog, "PIECE_CHARS", 30_000)
    monkeypatch.setattr(view, "PREPARED_CHARS", 100_000)
    return open_memory(embedder=Hashed())


def finds(memory, word):
    return any(word in hit.text for hit in memory.recall(word, limit=3))


def index_of(memory):
    terms = [cards.term_code(term) for term in ("serv", "t7", "job_01234", "walrus", "worker-3")]
    with memory._view.space.read() as tx:
        texts = tx.execute(tx.select(passages, *passages.c["id", "entry_id", "text", "has_vectors"])).all()
        postings = [ids.tolist() for limit in (10_000, 70) for ids in search_in(tx).postings(tx, terms, limit)]
        return sorted(texts), sorted(tx.execute(tx.select(passage_cards, passage_cards.c.card))), postings


def between_pieces(monkeypatch, act):
    """`act` is called once, when the first piece has been committed."""
    take, taken = backlog._take, []

    def taking(waiting, chars):
        taken.append(piece := take(waiting, chars))
        if len(taken) == 2:
            with ThreadPoolExecutor() as another_thread:
                another_thread.submit(act).result()
        return piece

    monkeypatch.setattr(backlog, "_take", taking)


def test_it_is_indexed_in_pieces_just_as_it_would_be_at_once(memory, monkeypatch):
    pieces, store = [], writer.store
    monkeypatch.setattr(writer, "store", lambda tx, found, last: pieces.append(found) or store(tx, found, last))
    memory.thread("t").add(LARGE)
    assert len(pieces) > 3
    assert all(isinstance(piece, list) for piece in pieces), "it was analysed inside the lock"
    in_pieces = index_of(memory)
    assert in_pieces[2][1] == [id_ for id_, _, text, _ in in_pieces[0] if " t7 " in text]
    monkeypatch.setattr(backlog, "PIECE_CHARS", 10**9)
    assert memory.check(repair=True) == []
    assert index_of(memory) == in_pieces


@pytest.mark.parametrize("how", ["a document", "a restore", "a repair"])
def test_no_transaction_indexes_more_than_a_piece_in(memory, monkeypatch, tmp_path, how):
    if how != "a document":
        memory.thread("t").add(LARGE)
        memory.documents.put("log.txt", LOG.replace("job_", "task_"))
        memory.export(tmp_path / "export.jsonl")
    target, pieces, store = memory.space("copy") if how == "a restore" else memory, [], writer.store

    def storing(tx, found, last):
        stored = store(tx, found, last)
        assert isinstance(found, list) or not stored, "it was analysed inside the lock"
        pieces.append(sum(len(each.text) for each in stored))
        return stored

    monkeypatch.setattr(writer, "store", storing)
    {
        "a document": lambda: memory.documents.put("log.txt", LOG.replace("job_", "task_")),
        "a restore": lambda: target.import_(tmp_path / "export.jsonl"),
        "a repair": lambda: memory.check(repair=True),
    }[how]()
    assert len(pieces) > 3 and max(pieces) < 32_000
    assert finds(target, "task_02499") and (how == "a document" or finds(target, "job_02499"))
    assert target.check() == []


@pytest.mark.parametrize("change", ["replaced", "deleted", "erased"])
def test_a_document_that_changes_while_it_is_indexed(memory, monkeypatch, change):
    shorter = LOG[: LOG.index("job_02000")]
    act = {
        "replaced": lambda: memory.documents.put("log.txt", shorter),
        "deleted": lambda: (memory.documents.delete("log.txt"), memory.documents.put("other.txt", "It is job_01900.")),
        "erased": lambda: memory.erase("job_02499"),
    }
    between_pieces(monkeypatch, lambda: (act[change](), memory.check() == [] or pytest.fail("damaged meanwhile")))
    memory.documents.put("log.txt", LOG)
    assert finds(memory, "job_01900") and not finds(memory, "job_02499")
    assert memory.check() == []


def test_a_repair_can_be_searched_written_to_and_killed_at_any_step(memory, monkeypatch):
    memory.thread("t").add([LARGE[0], LARGE[1] | {"content": LOG[:40_000]}])
    memory.documents.put("log.txt", LOG[-8_000:])
    monkeypatch.setattr(rebuilding, "POSTINGS_AT_ONCE", 1_000)
    monkeypatch.setattr(rebuilding, "PASSAGES_AT_ONCE", 40)
    steps, delete_some = [], rebuilding._delete_some

    def killed_every_other_time(tx):
        steps.append(tx.space_id)
        if len(steps) % 2 == 0:
            raise KeyboardInterrupt
        return delete_some(tx)

    monkeypatch.setattr(rebuilding, "_delete_some", killed_every_other_time)
    for number in range(99):
        try:
            memory.reindex() if number else memory.check(repair=True)
            break
        except KeyboardInterrupt:
            assert "partly rebuilt" in memory.recall("served order job_00001").degraded
            memory.remember(f"Note number n{number}x.")
    assert number > 1 and finds(memory, "n0x") and finds(memory, "job_00001")
    monkeypatch.setattr(rebuilding, "_delete_some", delete_some)
    rebuilding.begin(Annex.of(memory._view.space))
    assert finds(memory, "job_02499")
    with memory._view.space.write() as tx:
        storage.put(tx, storage.draft("log.txt", "Only job_77777 is left."), "operator")
    memory.reindex()
    assert finds(memory, "job_77777") and not finds(memory, "job_02499") and memory.check() == []


def test_another_writer_makes_none_of_its_vectors(memory, open_memory, monkeypatch):
    other, way = open_memory(embedder=(embedder := Hashed())), Space.give_way

    def write_first(space):
        """Each piece finds a passage before it that has no vectors yet."""
        if threading.current_thread() is threading.main_thread():
            with ThreadPoolExecutor() as another_thread:
                another_thread.submit(other.remember, "The parcel is in Leeds.").result()
                another_thread.submit(without_vectors).result()
        way(space)

    def without_vectors():
        with other._view.space.write() as tx:
            other._view.append(tx, [Entry(kind="note", role="user", origin="user", text="In York.", at=tx.now)])

    monkeypatch.setattr(Space, "give_way", write_first)
    monkeypatch.setattr(memory._view.index, "_embed_pending", lambda *_: 0)
    memory.thread("t").add([user(LOG[at : at + 500]) for at in range(0, 70_000, 500)], mode="append")
    other.remember("The parcel is in Hull.")
    assert "In York." in embedder.texts and not any("served" in text for text in embedder.texts)
    assert memory.check() == [] and not memory.recall("served").degraded


def test_many_tool_calls_reach_their_things_after_the_commit(memory, open_memory, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_IN_A_WRITE", 10)
    other, read_page, readers = open_memory(embedder=Hashed()), recorder._read_page, set()

    def reading(tx, through):
        readers.add(threading.current_thread())
        return read_page(tx, through)

    def write_first(space):
        with ThreadPoolExecutor() as another_thread:
            another_thread.submit(other.remember, "The parcel is in Leeds.").result()

    monkeypatch.setattr(recorder, "_read_page", reading)
    monkeypatch.setattr(Space, "give_way", write_first)
    rounds = [(calls(f"c{n}", name="restart", host=f"web-{n}"), result(f"c{n}", LOG[:9_000])) for n in range(6)]
    memory.thread("t").add([message for each in rounds for message in each])
    assert readers == {threading.main_thread()}
    with memory._view.space.read() as tx:
        assert recorder.read_through(tx) is None
    assert memory.things.get("web-5").history


@sqlite_only
def test_a_series_of_writes_leaves_the_lock_free_for_longer_than_other_processes_sleep(memory, monkeypatch):
    now, pauses, space = [time.monotonic() + 9], [], memory._view.space

    def sleep(seconds):
        pauses.append(seconds)
        now[0] += seconds

    monkeypatch.setattr(dialects, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    for _ in range(10):
        space.give_way()
        with space.write():
            now[0] += 0.08
    assert sum(pause > 0.1 for pause in pauses) == 3


def test_another_write_to_the_space_is_found_at_once_and_does_not_wait(memory, open_memory, monkeypatch):
    other = open_memory(embedder=Hashed())

    def write():
        other.remember("The parcel is in Leeds.")
        assert finds(other, "Leeds") and not finds(other, "job_02499")
        assert other.check() == []

    between_pieces(monkeypatch, write)
    memory.thread("t").add(LARGE)
    assert finds(other, "job_02499") and finds(other, "Leeds")


def test_a_writers_next_entries_wait_behind_its_large_ones(memory):
    with memory._view.write_transaction() as tx:
        for text in (LOG, "The parcel is in Leeds."):
            memory._view.append(tx, [Entry(kind="note", role="user", origin="user", text=text, at=tx.now)])
    assert index_of(memory)[0][-1].text == "The parcel is in Leeds."


def test_two_that_do_one_job_index_it_once(memory, open_memory, monkeypatch):
    between_pieces(monkeypatch, open_memory(embedder=Hashed()).reindex)
    memory.thread("t").add(LARGE)
    texts = [text for _, _, text, _ in index_of(memory)[0]]
    assert len(set(texts)) == len(texts) and finds(memory, "job_02499")


def test_what_is_erased_meanwhile_does_not_come_back(memory, monkeypatch):
    between_pieces(monkeypatch, lambda: memory.erase("job_02499"))
    memory.thread("t").add(LARGE)
    assert not finds(memory, "served") and finds(memory, "walrus")
    assert memory.check() == []


def test_a_common_and_a_rare_term_each_give_their_newest_passages(open_memory):
    memory = open_memory(embedder=Hashed())
    memory.space("other").remember("Pears and a quince.")
    fruit = ["quince" if n in (3, 5, 9, 20) else "pears" if n % 2 else "plums" for n in range(1, 61)]
    memory.thread("t").add([user(f"Crate {n} holds {each}.") for n, each in enumerate(fruit, 1)])
    with memory._view.space.read() as tx:
        found = search_in(tx).postings(tx, [cards.term_code(term) for term in ("pear", "quinc", "fig")], 3)
    assert [each.tolist() for each in found] == [[55, 57, 59], [5, 9, 20], []]


KILLED = """
import os, sys
from hitherto import Memory
from hitherto.recall.index import backlog
from tests.recall.embedders import Hashed
from tests.recall.test_large_writes import LARGE
backlog.PIECE_CHARS = 30_000
memory = Memory(sys.argv[1], embedder=Hashed())
memory.thread("t").add(LARGE, progress=lambda done, total: os.kill(os.getpid(), 9))
"""


def test_the_next_write_finishes_what_a_killed_one_left(memory, store):
    killed = subprocess.run(python(KILLED, store), cwd=Path(__file__).parents[2])
    assert killed.returncode == -signal.SIGKILL
    assert finds(memory, "job_00001") and not finds(memory, "job_02499")
    assert memory.check() == []
    memory.remember("Anything at all.")
    resumed = index_of(memory)[0]
    assert finds(memory, "job_02499")
    assert len({text for _, _, text, _ in resumed}) == len(resumed)


@pytest.mark.parametrize("how", ["a retry", "reindex", "time"])
def test_a_writer_that_may_be_alive_is_taken_over_by(memory, monkeypatch, how):
    def fail():
        raise KeyboardInterrupt

    between_pieces(monkeypatch, fail)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backlog, "_holder", lambda: ("on another host", 1))
        memory.thread("t").add(LARGE)
    memory.remember("Anything at all.")
    assert not finds(memory, "job_02499")
    monkeypatch.setattr(backlog, "ABANDONED_SECONDS", -1 if how == "time" else 60)
    {"a retry": lambda: memory.thread("t").add(LARGE), "reindex": memory.reindex, "time": memory.tend}[how]()
    assert finds(memory, "job_02499")


def test_a_passage_that_an_entry_repeats_is_indexed_once(memory):
    memory.remember("retrying the upload after a timeout\n" * 20_000 + "gave up with ERR_4012")
    assert len(index_of(memory)[0]) <= 3
    assert finds(memory, "ERR_4012")


def test_credentials_in_it_are_masked(memory):
    memory.configure(mask_credentials=True)
    secret = "ghp_" + "a1" * 18
    [entry] = memory.thread("t").add({"role": "tool", "tool_call_id": "c", "content": f"{LOG}{secret}\n{LOG[:9]}"})
    assert memory.entry(entry.id).message["content"] == f"{LOG}[credential]\n{LOG[:9]}"


@sqlite_only
@pytest.mark.parametrize("analyser", ["the same", "another"])
def test_erasing_one_entry_among_many_removes_its_postings(memory, monkeypatch, analyser):
    memory.thread("t").add(LARGE)
    with memory._view.space.read() as tx:
        before = tx.count(passage_postings)
    note = memory.remember("The heron waded. " * 30 + "\n\n" + "The egret stood. " * 35)
    if analyser == "another":
        monkeypatch.setattr(cards, "term_codes", lambda speaker, text: {1})
    memory.erase(entries=note.id)
    with memory._view.space.read() as tx:
        assert tx.count(passage_postings) == before
    assert memory.check() == []


def test_a_piece_is_not_stored_for_a_later_job_with_the_same_ids(memory, monkeypatch):
    take, text = backlog._take, LOG[:50_000]

    def replace_the_document():
        memory.documents.delete("log.txt")
        memory.reindex()
        with memory._view.space.write() as tx:
            storage.put(tx, storage.draft("log.txt", text.replace("job_", "run_")), "operator")

    def taking(waiting, chars):
        monkeypatch.setattr(backlog, "_take", take)
        with ThreadPoolExecutor() as another_thread:
            another_thread.submit(replace_the_document).result()
        return take(waiting, chars)

    monkeypatch.setattr(backlog, "_take", taking)
    monkeypatch.setattr(backlog, "ABANDONED_SECONDS", 0)
    memory.documents.put("log.txt", text)
    assert finds(memory, "run_00001") and not finds(memory, "job_00001")


@sqlite_only
def test_a_step_without_vectors_keeps_the_size_that_a_piece_recorded_meanwhile(memory):
    space, encoder = memory._view.space, memory._view.index.encoder
    with space.write() as tx:
        for text, data in (("Load 7", {"only_numbers": True}), (LOG[:60_000], {})):
            memory._view.append(tx, [Entry(kind="note", role="user", origin="user", text=text, at=tx.now, data=data)])
        before = state.read(tx)
    list(backlog.finish(space, before.backlog[0], backlog.LOG, encoder))
    maintenance._embed(space, encoder, before, before.last, {})
    memory.reindex()
    with space.read() as tx:
        assert state.read(tx).dimensions == 384


def test_vectors_that_were_stored_ahead_count_the_same_in_every_scan(memory):
    space = memory._view.space
    with space.write() as tx:
        for text in ("Its vectors wait.", LOG[:60_000]):
            memory._view.append(tx, [Entry(kind="note", role="user", origin="user", text=text, at=tx.now)])
        [job] = state.read(tx).backlog
    list(backlog.finish(space, job, backlog.LOG, memory._view.index.encoder))
    assert memory.recall("glacier") == memory.recall("glacier")  # PostgreSQL scans for the first, and NumPy after that.
