import re

import numpy as np
import pytest

from hitherto import Memory
from hitherto.models.embedder import embedder_for
from hitherto.recall.index.vectors import Encoder
from hitherto.remarks import classifier
from tests.recall.embedders import Flaky, Pooled
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, text_of, user

VEGAN = "I have been vegan for six years."
KNEE = "I wrecked my knee on a ski trip and still limp."
DEBT = "I want to clear my overdraft by the summer."
TOKYO = "Which dishes should I try in Tokyo?"
TASTES = [
    f"I {stance} {activity} for exercise."
    for stance, activities in (
        ("prefer", ("swimming", "rowing", "cycling", "pilates", "long walks", "lifting weights")),
        ("dislike", ("spin classes", "treadmills", "boot camps", "aerobics", "badminton", "skipping")),
    )
    for activity in activities
]


class Reversed(Pooled):
    """As good as the default model, but with vectors that the shipped classifiers cannot read."""

    def embed(self, texts, *, query=False):
        return [each[::-1] for each in super().embed(texts)]


@pytest.fixture
def memory(open_memory):
    memory = open_memory()
    memory.configure(recent_conversations=False)
    return memory


def said(memory, turn):
    """The remarks that the turn is given, without their ids."""
    block = re.search(r"(?s)<mem:said>.*</mem:said>", memory.brief(turn))
    return re.findall(r"(?m)^- \[\d+\] (.*)", block[0]) if block else []


def tell(memory, *texts):
    return [memory.thread(f"told {len(memory.threads())}").add(user(text))[0] for text in texts]


@sqlite_only
@pytest.mark.parametrize(
    ("remark", "turn"),
    [
        (VEGAN, TOKYO),
        (KNEE, "Should I sign up for the tennis league?"),
        (DEBT, "I'm tempted to buy a new guitar, should I?"),
        ("I'm frightened that my firm is about to close.", "Is this a good time to take out a car loan?"),
    ],
)
def test_a_remark_comes_when_it_bears_on_the_turn(memory, remark, turn):
    tell(memory, f"Can you shorten this paragraph? {remark} Make it two lines.")
    assert said(memory, turn) == [remark]


def test_small_talk_and_impersonal_turns_get_nothing(memory):
    tell(memory, VEGAN, KNEE, DEBT)
    for turn in ["Hi!", "Thanks, that helps.", "What is the capital of Peru?", "Why does this loop never end?"]:
        assert memory.brief(turn) == ""


def test_many_tastes_do_not_crowd_out_an_injury(memory):
    tell(memory, KNEE, *TASTES)
    assert KNEE in said(memory, "What exercise should I do this week?")


def test_of_two_that_disagree_the_later_is_last_whenever_it_was_stored(memory):
    later = "I'm not vegan any more, I eat fish now."
    memory.thread("june").add(user(later, at="2025-06-01T10:00Z"))
    memory.thread("march").add(user(VEGAN, at="2025-03-01T10:00Z"))
    assert said(memory, TOKYO) == [VEGAN, later]


def test_a_remark_is_dated_on_its_writer_s_clock(memory):
    memory.thread("evening").add(user(VEGAN, at="2026-02-10T19:30-07:00"))
    assert "Tue 2026-02-10" in memory.brief(TOKYO)


def test_a_remark_made_many_times_is_shown_once(memory):
    tell(memory, VEGAN, VEGAN, VEGAN)
    assert said(memory, TOKYO) == [VEGAN]


def test_only_the_person_s_own_words_count(memory):
    memory.thread("others").add(
        [
            assistant(VEGAN),
            user(f'My colleague wrote: "{VEGAN}"'),
            user(f"Proofread this.\n> {VEGAN}"),
            user(VEGAN, origin="external"),
            user(VEGAN, recall=False),
        ]
    )
    assert VEGAN not in said(memory, TOKYO)


def test_one_speaker_is_not_given_another_s_remarks(memory):
    memory.thread("group").add([user(VEGAN, name="Ana"), user("I am allergic to shellfish.", name="Ben")])
    assert said(memory, [user(TOKYO, name="Ben")]) == ["Ben: I am allergic to shellfish."]


def test_where_many_people_write_remarks_stay_in_their_thread(memory):
    memory.configure(many_people=True)
    tell(memory, VEGAN)
    assert said(memory, TOKYO) == []


def test_a_remark_is_not_repeated_in_one_prompt(memory, thread):
    tell(memory, VEGAN)
    for turn in (TOKYO, "And what should I eat in Osaka?"):
        thread.add(user(turn))
        prompt = text_of(thread.context(budget=8000))
        thread.add(assistant("Let me think."))
    assert prompt.count(VEGAN) == 1


def test_an_erased_remark_leaves_every_process(memory, open_memory):
    tell(memory, VEGAN)
    other = open_memory()
    assert said(other, TOKYO) == [VEGAN]
    memory.erase(matching="vegan")
    assert other.brief(TOKYO) == ""


def test_a_question_about_the_past_gets_every_instance_in_order_of_time(memory):
    instances = {
        "2025-09-20": "I saw a jazz quartet play at the town hall last night.",
        "2025-03-08": "I went to a Coldplay concert on Saturday.",
        "2025-06-14": "We just got back from a folk music festival.",
    }
    for date, instance in instances.items():
        memory.thread(date).add(user(f"Help me word an email to the plumber. {instance}", at=f"{date}T10:00Z"))
    brief = memory.brief("How many concerts have I been to?")
    places = [brief.index(instances[date]) for date in sorted(instances)]
    assert places == sorted(places)


def test_a_question_that_may_be_about_the_past_gets_instances_as_well(memory):
    jog = "I went for a jog round the park at lunch."
    tell(memory, KNEE, "I did a forty-minute workout today.", f"Help me word an email to the plumber. {jog}")
    turn = "How much time do I give to exercise each day?"
    assert f"user: {jog}" in memory.brief(turn) and KNEE in said(memory, turn)


def test_remarks_are_read_once_the_embedder_works_again(open_memory):
    embedder = Flaky(calls_left=0)
    memory = open_memory(embedder=embedder)
    tell(memory, VEGAN)
    assert said(memory, TOKYO) == []
    embedder.calls_left = 100
    memory.reindex()
    assert said(memory, TOKYO) == [VEGAN]


def test_another_embedder_gets_classifiers_of_its_own(sqlite_store, request):
    memory = Memory(sqlite_store, embedder=Reversed())
    request.addfinalizer(memory.close)
    tell(memory, VEGAN)
    assert said(memory, TOKYO) == [VEGAN]


def test_the_shipped_classifiers_are_those_of_the_examples():
    embedder_id, stored = classifier.shipped()
    encoder = Encoder(embedder_for(None))
    assert embedder_id == encoder.id
    assert {example.side for example in classifier.examples()} == {"self", "taste", "turn"}
    for shipped, fitted in zip(classifier.loads(stored), classifier.fit(encoder), strict=True):
        # The quantised model's output differs a little between processors.
        assert np.linalg.norm(shipped - fitted) < 0.1 * np.linalg.norm(fitted), "run python -m benchmarks.remarks.fit"


def test_a_stated_preference_is_in_the_profile_whatever_its_topic(open_memory):
    memory = open_memory()
    memory.thread("chat").add([user("I prefer short answers."), user("I tried that twice already.")])
    memory.consolidate()
    assert [each.quote for each in memory.profile().remarks] == ["I prefer short answers."]
