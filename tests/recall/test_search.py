import subprocess
from datetime import UTC, datetime, timedelta, timezone

import pytest

from hitherto import InvalidInput
from hitherto.models.tokenizer import O200k
from tests.recall.embedders import Flaky, Hashed
from tests.support.marks import sqlite_only
from tests.support.processes import python
from tests.support.scripted import assistant, calls, result, user

NOTES = [
    "The staging database runs PostgreSQL 16 in Frankfurt.",
    "My daughter is allergic to peanuts.",
    "We chose Terraform over Pulumi because the team already knows it.",
    "The quarterly review is always on a Thursday.",
]


def texts(hits):
    return [hit.text for hit in hits]


def remember(memory, notes):
    return [memory.remember(note) for note in notes]


def test_a_hit_is_found_by_meaning_and_says_where_it_came_from(memory, thread, clock):
    remember(memory, NOTES)
    (entry,) = thread.add(user("I adopted a greyhound called Pixel.", name="Ana"))
    hits = memory.recall("Does she have a dog?")
    hit = hits[0]
    assert (hit.text, hit.speaker, hit.thread, hit.entry_id, hit.at) == (entry.text, "Ana", "main", entry.id, clock())
    assert hits.degraded is None
    assert sum(hit.why.values()) == pytest.approx(hit.score, abs=0.01)
    assert [each.score for each in hits] == sorted((each.score for each in hits), reverse=True)


def test_another_process_finds_a_write_at_once(memory, store):
    memory.remember(NOTES[0])
    assert texts(memory.recall("cat")) == NOTES[:1]
    write = "import sys, hitherto; hitherto.Memory(sys.argv[1]).remember('The vet sees our kitten on Friday.')"
    subprocess.run(python(write, store), check=True)
    hits = memory.recall("cat")
    assert "kitten" in hits[0].text
    assert hits.degraded is None


def test_recall_writes_nothing(memory):
    assert memory.recall("anything") == []
    assert memory.spaces() == []


def test_a_query_is_only_ever_text(memory):
    remember(memory, NOTES)
    for query in ['"staging', "staging AND NOT", "stag* staging%", "db:staging", "staging'); --", "staging\x00\\ & |!"]:
        assert memory.recall(query)[0].text == NOTES[0]
    for query in ["*", "%", "the", "?", "\ud800"]:
        assert len(memory.recall(query)) == len(NOTES)


def test_the_exact_id_ranks_first(memory, thread, clock):
    for name in ["i-0af3", "ERR_4012", "i-0af4", "i-0af33", "ERR_4021", "ERR 4012 and i 0af3"]:
        thread.add([assistant(f"Have you seen {name} in the log?"), user("I restarted it and the alarm cleared.")])
        clock.advance(minutes=5)
    for name in ["i-0af3", "ERR_4012"]:
        for query in [name, name.lower(), f"what happened to {name}?"]:
            assert memory.recall(query)[0].text == f"Have you seen {name} in the log?"


def test_keywords_alone_find_chinese_and_accented_words(open_memory):
    memory = open_memory(embedder=Flaky(calls_left=0))
    remember(memory, ["我对花生过敏，请记住。", "明天去北京开会。", "The Zürich office opens at eight.", *NOTES])
    assert texts(memory.recall("过敏")) == ["我对花生过敏，请记住。"]
    assert texts(memory.recall("Zurich")) == ["The Zürich office opens at eight."]


def test_last_week_is_relative_to_whoever_says_it(memory, clock):
    memory.remember("I went hiking last week.", at="2023-05-17")
    memory.remember("I went hiking in the Alps.", at="2023-09-01")
    memory.remember("I went hiking by the lake.", at=clock() - timedelta(days=4))
    memory.remember("I went hiking on the coast.", at=clock() - timedelta(days=60))
    assert "lake" in memory.recall("Where did I go hiking last week?")[0].text
    assert "lake" in memory.recall("last week")[0].text
    assert "last week" in memory.recall("Where did I go hiking on 9 May 2023?")[0].text


def test_yesterday_is_in_the_time_zone_of_the_clock(memory, clock):
    clock.now = datetime(2026, 3, 2, 9, 0, tzinfo=timezone(timedelta(hours=13)))
    memory.remember("Lunch was ramen.", at="2026-03-01T12:00+13:00")
    memory.remember("Lunch was tacos.", at="2026-02-28T14:00+13:00")
    assert memory.recall("lunch yesterday")[0].text == "Lunch was ramen."


def test_of_equal_matches_the_newest_is_first_whatever_the_order_of_writing(memory, clock):
    morning, long_ago = clock() - timedelta(hours=2), clock() - timedelta(days=5 * 365)
    memory.remember("Checkout outage: a certificate had expired.", at=morning)
    memory.remember("Checkout outage: the disk was full.", at=long_ago)
    assert [hit.at for hit in memory.recall("checkout outage")] == [morning, long_ago]


def test_an_old_exact_match_beats_a_fresh_vague_one_even_when_faded(memory, clock):
    old = memory.remember("The Kafka outage was caused by an expired certificate.", at="2020-01-01")
    memory.remember("There was an outage of some kind today.")
    with memory._view.space.write() as tx:
        memory._view.index.set_fading(tx, {old.id: 1.0})
    hit = memory.recall("what caused the Kafka outage?")[0]
    assert hit.entry_id == old.id
    assert hit.why["faded"] < 0


def test_an_answer_is_found_by_its_question(memory, thread):
    remember(memory, NOTES)
    thread.add([assistant("Which city did you grow up in?"), user("Tromsø, until I was twelve.")])
    assert "Tromsø, until I was twelve." in texts(memory.recall("the city where the user grew up", limit=2))


def test_the_query_says_whose_words_it_wants(memory):
    memory.thread("a").add(user("I like the Brompton for commuting.", name="Ana Silva"))
    memory.thread("b").add(user("I like the Dahon for commuting, and so would Ana.", name="Ben"))
    memory.thread("c").add(assistant("I like the Tern for commuting."))
    assert "Brompton" in memory.recall("What does Ana like for commuting?")[0].text
    assert "Tern" in memory.recall("What did you like for commuting?")[0].text
    assert memory.recall("What do I like for commuting?")[0].role == "user"


def test_filler_stays_out_but_a_bare_answer_is_kept_with_its_question(memory, thread):
    thread.add([say(text) for _ in range(334) for say, text in [(user, "Hi"), (assistant, "Ok"), (user, "Thanks")]])
    thread.add(assistant("That rash sounds unpleasant. Is it allergy-related?"))
    thread.add([user("Yes"), assistant("Ok"), user("Yes")])
    assert len(thread.entries()) == 1006
    assert [(hit.text, hit.question) for hit in memory.recall("allergy")] == [
        ("That rash sounds unpleasant. Is it allergy-related?", None),
        ("Yes", "Is it allergy-related?"),
    ]
    assert memory.check() == []


def test_a_hit_in_a_long_message_costs_only_its_passage(memory, thread):
    prose = [f"Section {n} of the manual covers routine cleaning of the housing. " * 6 for n in range(6)]
    thread.add(assistant("\n\n".join([*prose[:3], "The reset code is taped under the battery.", *prose[3:]])))
    hit = memory.recall("where is the reset code?")[0]
    assert "taped under the battery" in hit.text
    assert len(hit.text) <= 700


def test_the_middle_of_a_huge_result_is_found_without_being_embedded(open_memory):
    embedder = Hashed()
    memory = open_memory(embedder=embedder)
    lines = [f"line {n}: request served from the cache without incident" for n in range(4000)]
    lines[2000] = "panic: segment seg-77ab is corrupt"
    memory.thread("main").add([user("Read the log"), calls("a"), result("a", "\n".join(lines))])
    assert len(embedder.texts) < 40
    hits = memory.recall("seg-77ab")
    assert "seg-77ab" in hits[0].text
    assert hits.degraded is None


def test_a_thousand_similar_reports_do_not_crowd_the_results(open_memory, clock):
    memory = open_memory(embedder=Hashed())
    cause = memory.remember("A stuck migration made the queue back up.")
    start = clock()
    reports = [
        assistant(f"Status: queue depth {n % 97}, {n % 7} workers healthy.", at=start + timedelta(minutes=n))
        for n in range(1000)
    ]
    newest = memory.thread("status").add(reports)[-1]
    hits = memory.recall("queue depth status")
    assert hits[0].entry_id == newest.id
    assert cause.id in [hit.entry_id for hit in hits]
    assert len(memory.recall("queue depth status", limit=300)) == 300


def test_a_budget_is_filled_and_never_exceeded(open_memory):
    memory = open_memory(embedder=Hashed())
    memory.thread("main").add([user(f"Parcel {n} left.") for n in range(600)])
    for budget in (0, 30, 2000):
        spent = sum(O200k().count(texts(memory.recall("parcel", limit=None, budget=budget))))
        assert budget - 8 <= spent <= budget
    assert len(memory.recall("parcel", limit=3, budget=2000)) == 3


def test_filters_narrow_the_search(memory):
    memory.thread("a").add(user("Budget talk one", name="Ana", at="2024-01-10", metadata={"team": "50%", "n": 1}))
    memory.thread("a").add(assistant("Budget talk two", at="2024-02-01", metadata={"team": "ops", "n": 2}))
    memory.thread("b").add(user("Budget talk three", name="Ben", at="2024-03-10", metadata={"note": "ops", "team": 1}))

    def found(**filters):
        return {hit.text.split()[-1] for hit in memory.recall("money", **filters)}

    assert found(since="2024-02-01") == {"two", "three"}
    assert found(until=datetime(2024, 2, 1, tzinfo=UTC)) == {"one"}
    assert found(thread="a") == {"one", "two"}
    assert found(speaker="ben") == {"three"}
    assert found(role="user", thread="a") == {"one"}
    assert found(metadata={"team": "ops"}) == {"two"}
    assert found(metadata={"team": "50%", "n": 1}) == {"one"}
    assert found(thread="nowhere") == found(speaker="Nobody") == found(metadata={"n": 3}) == set()


@sqlite_only
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": " "}, "blank"),
        ({"query": "x" * 100_001}, "limit is 100,000"),
        ({"limit": -1}, "limit"),
        ({"limit": None}, "limit or a budget"),
        ({"budget": 2.5}, "budget"),
        ({"since": "soon"}, "since"),
        ({"since": "2024-02-01", "until": "2024-01-01"}, "after until"),
        ({"role": "boss"}, "role"),
        ({"metadata": "a=1"}, "metadata"),
    ],
)
def test_bad_arguments_name_their_cause(memory, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory.recall(**{"query": "x", **arguments})


def test_credentials_reach_no_hit_or_episode(memory, thread):
    key = "sk-" + "a1" * 16
    thread.add(user(f"The billing key is {key}, keep it safe."))
    (hit,) = memory.recall(key)
    assert hit.text == "The billing key is [credential], keep it safe."
    assert key not in str(vars(memory.episode(hit).entries[0]))


def test_a_hit_opens_into_its_run_with_a_later_outcome(memory, thread):
    thread.add(user("Before the run"))
    with thread.run() as run:
        run.observe({"queue": 412})
        run.add(assistant("Scaling the fleet."))
        decision = run.decide("Launch 2 workers", because="the backlog is rising", check_after=timedelta(hours=1))
    thread.add(user("After the run"))
    memory.resolve(decision.id, met=True)
    memory.outcome([run.id], 1.0, note="queue drained")
    episode = memory.episode(memory.recall("launch workers")[0])
    assert (episode.thread, episode.run_id) == ("main", run.id)
    assert [entry.kind for entry in episode.situation] == ["observation"]
    assert texts(episode.actions) == ["Scaling the fleet."]
    assert "the backlog is rising" in episode.decisions[0].text
    assert episode.outcomes[0].kind == "resolution"
    assert "queue drained" in episode.outcomes[-1].text
    assert memory.episode(episode.outcomes[-1].id).entries == episode.entries


def test_a_hit_outside_a_run_opens_into_the_turns_around_it(memory, thread):
    added = thread.add([user(f"Turn {n}", recall=False) for n in range(12)])
    memory.thread("other").add(user("Elsewhere", recall=False))
    assert memory.episode(added[5].id).entries == added[2:9]
    thread.rewind(added[11].id)
    assert memory.episode(added[10].id, turns=1).entries == added[9:11]


def test_the_named_day_comes_before_the_day_after_it(memory, clock):
    for day, place in ((9, "Bergen"), (10, "Oslo"), (11, "Malmö")):
        memory.remember(f"The backup job ran in {place}.", at=f"2026-03-{day:02}T02:00Z")
    clock.advance(days=30)
    assert "Oslo" in memory.recall("Where did the backup job run on 10 March 2026?")[0].text


def test_a_statement_made_of_polite_words_is_found(memory, thread):
    thread.add(user(away := "Hey, I will be out all day today"))
    assert [hit.text for hit in memory.recall("Who is out all day?")] == [away]


def test_from_a_day_until_the_same_day_is_that_day(memory):
    for day in (13, 14, 15):
        memory.remember(f"Backup {day} ran.", at=f"2026-05-{day}T00:00Z")
    assert [hit.at.day for hit in memory.recall("backup", since="2026-05-14", until="2026-05-14")] == [14]
    assert [hit.at.day for hit in memory.recall("backup", since="2026-05-14", until="2026-05-15")] == [14]


def test_a_metadata_filter_refuses_operators_unless_they_are_what_was_stored(memory, thread):
    thread.add(user("The backup ran.", metadata={"size": 5, "schema": {"$ref": "a"}, "host": {"name": "h1"}}))
    for wanted in ({"size": {"$gt": 3}}, {"size": {"gte": 3}}, {"OR": [{"size": 5}]}, {"size__gt": 3}):
        with pytest.raises(InvalidInput, match="only for equal values"):
            memory.recall("backup", metadata=wanted)
    assert memory.recall("backup", metadata={"schema": {"$ref": "a"}})
    assert not memory.recall("backup", metadata={"host": {"name": "h2"}})
