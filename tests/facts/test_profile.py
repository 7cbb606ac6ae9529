import pytest

from hitherto.tools import MemoryTools
from tests.learning.helpers import Proposing, ask, fact
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, text_of, user

SECTION = "About the user"
CELLO = fact("I play the cello", "instrument", "cello", sentence="The user plays the cello.")
ANYA = fact("Anya is six", "age", "six", "Anya", sentence="The user's daughter Anya is six.")


@pytest.fixture
def learner(open_memory):
    return open_memory(model=Proposing([CELLO, ANYA]))


def lines(memory):
    return [line[2:].partition(" [fact")[0] for line in memory.core.sections().get(SECTION, "").splitlines()]


def tell(memory, text):
    [said] = memory.thread("t").add(user(text))
    return said, memory.consolidate()


def test_each_line_is_traceable_is_shown_once_and_goes_with_its_changeset(learner):
    learner.facts.set("user", "name", "Ana", pinned=True)
    said, first = tell(learner, "I play the cello.")
    tell(learner, "Anya is six.")
    cello = learner.facts.get("user", "instrument")
    assert f"- The user plays the cello. [fact {cello.id}]" in learner.core.render()
    assert lines(learner) == ["user / name: Ana", "The user plays the cello.", "The user's daughter Anya is six."]
    prompt = text_of(ask(learner, "Suggest some music for my cello.", assistant("Bach."), thread="open")[1])
    assert prompt.count("name: Ana") == prompt.count("The user plays the cello") == 1 and f"from [{said.id}]" in prompt
    learner.undo(first.id)
    assert lines(learner) == ["The user's daughter Anya is six."]
    assert "The user plays" not in text_of(learner.thread("open").context()) and learner.check() == []


@sqlite_only
@pytest.mark.parametrize("how", ["retract", "correct", "erase", "rewind"])
def test_a_line_goes_as_soon_as_its_fact_does(learner, how):
    tell(learner, "Anya is six.")
    said, _ = tell(learner, "I play the cello.")
    {
        "retract": lambda: learner.facts.retract("user", "instrument"),
        "correct": lambda: learner.facts.correct(learner.facts.get("user", "instrument").id, "viola"),
        "erase": lambda: learner.erase(entries=said.id),
        "rewind": lambda: learner.thread("t").rewind(said.id),
    }[how]()
    assert lines(learner) == ["The user's daughter Anya is six."]
    assert ("cello" in repr(learner.core.history())) == (how in ("retract", "correct"))


@sqlite_only
def test_it_is_short_needs_no_model_and_gives_way(memory):
    for number in range(80):
        memory.facts.add("user", f"hobby {number}", "collecting first editions")
    memory.undo(memory.consolidate().id)
    assert memory.consolidate().changes == [] and lines(memory) == []
    memory.facts.set("user", "allergy", "peanuts", pinned=True)
    memory.consolidate()
    assert lines(memory)[0] == "user / allergy: peanuts" and len(memory.core.render()) < 1_300
    memory.thread("t").add(user("Hello, what is new?"))
    assert "peanuts" in text_of(memory.thread("t").context(budget=400))
    reader = memory.space("reader")
    reader.configure(reads=["default"])
    assert reader.brief("What do I collect?") == ""
    memory.core.write("Mine", "x" * 10_000)
    assert list(memory.core.sections()) == ["Mine"]


@sqlite_only
def test_a_section_that_a_person_has_written_is_left_alone(learner):
    learner.core.write(SECTION, "Likes brevity.")
    tell(learner, "I play the cello.")
    assert learner.core.sections() == {SECTION: "Likes brevity."} and "Likes brevity." in learner.brief("Hello")


@sqlite_only
def test_what_do_you_know_about_me_is_answered_with_and_without_facts(learner):
    assert str(learner.profile()) == "Nothing is known yet."
    tell(learner, "I play the cello.")
    said = learner.thread("t").add([user("I am allergic to peanuts."), user("What is the capital of Peru?")])
    learner.facts.set("printer", "floor", 2)
    known = learner.profile()
    assert [each.value for each in known.facts] == ["cello"]
    assert [(each.entry_id, each.quote) for each in known.remarks] == [(said[0].id, "I am allergic to peanuts.")]
    listed = MemoryTools(learner).call("memory_list", {"what": "profile"}).text
    assert "plays the cello" in listed and "allergic to peanuts" in listed and "printer" not in listed


@sqlite_only
def test_a_remark_made_many_times_is_listed_once_at_its_latest_and_crowds_out_no_other(memory, thread):
    said = thread.add(user("I have been vegan for six years."))
    for _ in range(2):
        latest = thread.add([user("I am allergic to peanuts.")] * 45, mode="append")[-1]
        assert [each.entry_id for each in memory.profile().remarks] == [said[0].id, latest.id]
