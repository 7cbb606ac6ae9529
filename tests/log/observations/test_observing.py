"""What counts as a change, and how large observations are stored, searched and shown."""

import json
import pickle
import re
from itertools import pairwise
from random import Random

import pytest

from hitherto import InvalidInput
from hitherto.log import packing
from hitherto.log.observations import compare, parse
from hitherto.log.tables import observations
from hitherto.oversight import conditions
from hitherto.recall.tables import passages
from tests.recall.embedders import Hashed
from tests.support.marks import sqlite_only

PODS = """NAME    READY   STATUS    RESTARTS      AGE
web-1   1/1     Running   {}   {}
db-1    1/1     Running   0             9d"""


@pytest.fixture
def memory(open_memory):
    return open_memory(embedder=Hashed(dimensions=32))


def status(down=(), size=80):
    return {
        "hosts": [
            {"name": f"h-{n}", "state": dict(down).get(n, "ok"), "rack": f"r{n % 7}", "model": "standard"}
            for n in range(size)
        ]
    }


def observe(memory, seen, **options):
    with memory.thread("watch").run() as run:
        run.observe(seen, **options)
        return run.entries()[0]


def text_of(context):
    return "\n".join(message["content"] for message in context.to_openai())


@pytest.mark.parametrize(
    ("before", "after", "ignore", "expected"),
    [
        ({"ok": 1}, {"ok": True}, (), "changed"),
        ({"n": [0]}, {"n": [False]}, (), "changed"),
        ({"n": 1}, {"n": "1"}, (), "numbers"),
        ({"n": 1, "m": 2}, {"m": 2, "n": 1.0}, (), "same"),
        ({"a": {}}, {"a": []}, (), "changed"),
        ([{"id": 1}, {"id": 2}], [{"id": 2}, {"id": 1}], (), "same"),
        (["first", "second"], ["second", "first"], (), "changed"),
        ({"queue": 1, "at": "2026-03-02T09:00:00Z"}, {"queue": 2, "at": "2026-03-02T09:05:00Z"}, (), "numbers"),
        ({"status": 200}, {"status": 500}, (), "changed"),
        ({"queue": 1}, {"queue": None}, (), "changed"),
        ({"queue": 1, "a": {"b": "x"}}, {"queue": 1, "a": {"b": "y"}}, ["b"], "same"),
        ([{"note": "x y", "n": 1}], [{"note": "x z", "n": 1}], ["note"], "same"),
        (PODS.format("0          ", "5m"), PODS.format("3 (1m ago) ", "10m"), (), "numbers"),
        (PODS.format("0          ", "5m"), PODS.format("0          ", "10m"), ["AGE"], "same"),
        ("Checked at 09:00\nqueue: 12", "Checked at 09:05\nqueue: 14", (), "numbers"),
        ("09:00:00 web-1 restarted", "09:05:00 web-1 restarted", (), "changed"),
        ("Down:", "Up:", (), "changed"),
    ],
)
@sqlite_only
def test_what_counts_as_a_change(memory, before, after, ignore, expected):
    observe(memory, before, ignore=ignore)
    data = observe(memory, after, ignore=ignore).data
    assert ("numbers" if data.get("only_numbers") else "changed" if data["changed"] else "same") == expected


def test_the_same_observation_is_unchanged_when_credentials_are_masked(memory):
    memory.configure(mask_credentials=True)
    seen = {"url": "postgres://app:hunter2hunter2@db/app"}
    assert [observe(memory, seen).data["changed"] for _ in range(2)] == [True, False]


def test_an_observation_keeps_its_type_and_is_compared_with_its_own_observer(memory):
    assert [observe(memory, seen).value for seen in (5, "5", {"a": 1}, '{"a": 1}', "up")] == [
        5,
        "5",
        {"a": 1},
        '{"a": 1}',
        "up",
    ]
    changed = [observe(memory, {name: "ok"}, observer=name).data["changed"] for name in ("pods", "nodes") * 2]
    assert changed == [True, True, False, False]
    with pytest.raises(InvalidInput, match="identifies"):
        observe(memory, {}, identify=[3])


def test_the_caller_can_name_the_identifying_field():
    def lines(**options):
        old, new = (parse(json.dumps([{"name": name, "slot": "a"}]), **options) for name in ("x-1", "x-2"))
        return compare(old, new).written()[0]

    assert lines() == 'new: x-2: slot "a"\ngone: x-1: slot "a"'
    assert lines(identify=["slot"]) == 'now: a: name "x-2" (was "x-1")'


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        (
            '{"gpu": {"free": 3}, "hosts": [{"name": "h-1", "disk": "85%"}]}',
            {"len(hosts)": 1, "gpu.free": 3, 'hosts["h-1"].disk': 85},
        ),
        (
            PODS.format("3 (1m ago) ", "5m"),
            {'observation["web-1"].RESTARTS': 3, 'observation["db-1"].RESTARTS': 0},
        ),
        ("  JOBID PARTITION  NODES\n   1234     debug      2", {'observation["1234"].NODES': 2}),
        ("queue=12 free=3", {"queue": 12, "free": 3}),
        ('{"disk": "85%", "status": "ok", "queue": "12", "free": "2Ki"}', {"disk": 85, "queue": 12, "free": 2048}),
        ('{"disk": 85, "cpu": 40}', {"disk": 85, "cpu": 40}),
        ("volume: 1200\nprice: 3.5", {"volume": 1200, "price": 3.5}),
        ('{"job": 1234, "state": "failed", "step": 7}', {"step": 7}),
    ],
)
def test_every_reading_has_a_path_that_a_condition_can_read(text, paths):
    assert {each.path: each.value for each in parse(text).readings} == paths
    for path, value in paths.items():
        assert conditions.check(f"{path} == {value}", text).met, path


def test_large_observations_are_small_in_the_store_and_read_back_whole(memory, monkeypatch):
    monkeypatch.setattr(packing, "LONGEST_CHAIN", 5)
    seen = [status({n: f"fan {n} seized"}, 300) for n in range(12)]
    for each in seen:
        Random(str(each)).shuffle(each["hosts"][:20])
    ids = [observe(memory, each).id for each in seen]

    assert [entry.value for entry in memory.thread("watch").entries()] == seen
    assert pickle.loads(pickle.dumps(memory.entry(ids[7]))).message["content"] == json.dumps(seen[7])
    with memory._view.space.read() as tx:
        stored = sum(len(row.packed) for row in tx.execute(tx.select(observations)))
    assert stored < len(json.dumps(seen)) / 20
    assert {hit.entry_id for hit in memory.recall("h-7 seized", limit=2)} == {ids[7], ids[8]}
    assert not memory.check()


def test_erasing_an_observation_leaves_the_others_whole_and_none_of_its_words(memory, tmp_path):
    seen = [status({1: "fan seized"}), status({1: "fan seized", 2: "Zephyrine spilled tea"}), status({1: "fan seized"})]
    ids = []
    for each in [*seen, seen[2]]:
        with memory.thread("watch").run() as run:
            run.observe(each)
            run.context()
            ids.append(run.entries()[0].id)
    assert "Zephyrine" in text_of(run.prompts()[0])

    memory.erase(entries=ids[:2])
    memory.export(tmp_path / "export.jsonl")

    assert [entry.value for entry in memory.thread("watch").entries()] == [seen[2]] * 2
    assert "Zephyrine" not in (tmp_path / "export.jsonl").read_text() + text_of(run.prompts()[0])
    assert not any("Zephyrine" in hit.text for hit in memory.recall("Zephyrine spilled tea"))
    assert memory.recall("fan seized")[0].entry_id == ids[2]
    assert not memory.check()


def test_a_damaged_observation_is_reported(memory):
    first, _ = observe(memory, status()), observe(memory, status({1: "down"}))
    with memory._view.space.write() as tx:
        tx.update(observations, observations.c.entry_id == first.id, packed="AAAA")
    assert any("is damaged" in problem for problem in memory.check())


@sqlite_only
def test_a_frame_shows_a_large_observation_whole_once_and_keeps_the_chain_short(memory, clock):
    prompts = []
    for n in range(12):
        clock.advance(minutes=5)
        with memory.thread("watch").run() as run:
            run.observe(status(dict.fromkeys(range(n), "down")))
            prompts.append(text_of(run.context(budget=16_000)))
            run.add({"role": "assistant", "content": "Noted."})

    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    assert prompts[-1].count('"h-79"') == 1
    summed = prompts[-1].rpartition('shows="all that differs now from Mon 2026-03-02 09:05Z"')[2]
    assert set(re.findall(r"now: h-(\d+)", summed)) == set(map(str, range(11)))
    assert summed.count("<mem:observation") < 5


@sqlite_only
@pytest.mark.parametrize("budget", [500, 3_000])
def test_an_observation_past_the_budget_is_shown_as_an_overview(memory, budget):
    for down in ({700: "disk failed"}, {700: "disk failed", 900: "fan failed"}):
        with memory.thread("watch").run() as run:
            run.observe(status(down, 1_500))
            context = run.context(budget=budget)
    assert context.tokens <= budget
    if budget > 500:
        assert all(
            words in text_of(context) for words in ("1,500 records (1,499 ok", "h-700 in hosts", "h-900 in hosts")
        )


def test_a_large_observation_is_embedded_only_for_a_new_word(memory):
    observe(memory, status({1: "GPU Lost"}))
    same, novel = observe(memory, status({2: "GPU Lost"})), observe(memory, status({2: "Link Down"}))

    with memory._view.space.read() as tx:
        embedded = set(tx.execute(tx.select(passages, passages.c.entry_id).where(passages.c.has_vectors)).scalars())
    assert same.id not in embedded and novel.id in embedded
    assert same.id in [hit.entry_id for hit in memory.recall("h-2 GPU Lost")]


def test_ids_that_went_are_counted_only_if_none_stayed():
    def written(*numbers):
        pair = [{"requests": [{"id": f"req-{n:016x}", "state": "served"} for n in each]} for each in numbers]
        return compare(*(parse(json.dumps(each)) for each in pair)).written()[0].splitlines()

    assert written(range(6), [9]) == [
        'new: req-0000000000000009 in requests: state "served"',
        "gone: all 6 that were in requests",
    ]
    assert [line[:9] for line in written(range(7), [6])] == ["gone: req"] * 6
