"""Passes as changesets: dry runs, approval, undo, core's curation, and several workers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hitherto import Conflict, CoreFull, NotAllowed
from hitherto.consolidation import lease
from hitherto.consolidation.regressions import SURE, fall
from tests.learning.helpers import Proposing, ask, fact, judged, values
from tests.support.scripted import assistant, chatter, text_of, user

CARD = "My card was declined at the shop"
HOMES = [fact(f"I live in {city}", "home", city) for city in ("Oslo", "Rome")]


@pytest.fixture
def learner(open_memory):
    return open_memory(model=Proposing([*HOMES, fact("I use Vim", "uses", "Vim")]))


def test_a_dry_run_shows_the_diff_and_stores_none_of_it(learner):
    learner.facts.set("user", "home", "Oslo")
    learner.thread("t").add(user("I live in Rome."))
    preview = learner.consolidate(dry_run=True)
    assert "fact user / home: replaced (pinned)\n  - Oslo\n  + Rome" in str(preview)
    assert values(learner) == [("home", "Oslo")] and learner.changesets.list() == []
    assert [each.after for each in learner.consolidate().changes if each.kind == "fact"] == ["Rome"]


def test_one_changeset_is_undone_alone_after_later_ones(learner, clock):
    reports = []
    for text in ("I live in Oslo.", "I live in Rome. I use Vim.", "Yes, I use Vim daily."):
        clock.advance(days=1)
        learner.thread("t").add(user(text))
        reports.append(learner.consolidate())
    assert "home: Rome" in text_of(ask(learner, "Any news?", assistant("None."), thread="open")[1])
    assert learner.undo(reports[1].id).status == "undone"
    assert values(learner) == [("home", "Oslo"), ("uses", "Vim")]
    assert "home: Rome" not in text_of(learner.thread("open").context())
    assert [each.kind for each in learner.consolidate().changes] == ["core"]  # The profile catches up.
    with pytest.raises(Conflict):
        learner.undo(reports[1].id)


def test_with_approval_on_nothing_changes_until_the_operator_says_so(learner):
    learner.configure(needs_approval=True)
    learner.thread("t").add(user("I live in Oslo."))
    first = learner.consolidate()
    learner.thread("t").add(user("I use Vim."))
    second = learner.consolidate()
    assert values(learner) == [] and learner.stats().pending == [first.id, second.id]
    with pytest.raises(NotAllowed):
        learner.acting_as("user").changesets.approve(first.id)
    learner.changesets.approve(first.id)
    learner.changesets.reject(second.id)
    assert values(learner) == [("home", "Oslo")] and learner.changesets.list("pending") == []


def test_a_proposed_core_edit_waits_and_the_cap_holds_at_both_ends(memory):
    agent = memory.acting_as("agent")
    memory.core.write("Fleet", "Three regions.")
    with pytest.raises(CoreFull):
        agent.core.propose("Notes", "x" * 10_240)
    big, edit = agent.core.propose("Notes", "x" * 6_000), agent.core.propose("Fleet", "Four regions.", "eu-4 opened")
    assert agent.core.propose("Fleet", "Four regions.").id == edit.id
    assert memory.core.sections() == {"Fleet": "Three regions."}
    memory.core.write("More", "y" * 6_000)
    with pytest.raises(CoreFull):
        memory.changesets.approve(big.id)
    memory.changesets.approve(edit.id)
    assert memory.core.sections()["Fleet"] == "Four regions."
    memory.undo(edit.id)
    assert memory.core.sections()["Fleet"] == "Three regions." and memory.check() == []


def test_a_lesson_earns_core_only_where_there_is_room_and_is_demoted_not_lost(memory, clock):
    lesson = memory.lessons.add("Check the spending limit.", when=CARD)
    memory.core.write("Mine", "x" * 10_200)
    judged(memory, CARD, *[1] * 10)
    memory.consolidate()
    assert list(memory.core.sections()) == ["Mine"]
    memory.core.write("Mine", "Never rewritten.")
    memory.consolidate()
    context = ask(memory, CARD)[1]
    assert lesson.text in context.to_openai()[0]["content"] and text_of(context).count(lesson.text) == 1
    assert context.lessons[0].id == lesson.id
    clock.advance(days=100)
    demotion = memory.consolidate()
    assert memory.core.sections() == {"Mine": "Never rewritten."} and memory.lessons.get(lesson.id).status == "proven"
    memory.undo(demotion.id)
    assert lesson.text in memory.core.render()
    memory.core.write("Mine", "x" * 10_200)
    assert list(memory.core.sections()) == ["Mine"] and memory.check() == []


def test_a_fall_in_outcomes_flags_the_changeset_before_it(learner):
    def live(score):
        for _ in range(8):
            with learner.thread("work").run() as run:
                pass
            run.outcome(score)

    live(1)
    learner.thread("t").add(user("I live in Oslo."))
    suspect = learner.consolidate()
    live(-1)
    learner.consolidate()
    assert learner.changesets.get(suspect.id).flag.endswith(f"hitherto undo {suspect.id}")
    assert learner.stats().flagged == [suspect.id]
    assert fall([1, -1] * 20, [1, -1, -1] * 5) < SURE


def test_passes_at_once_pay_for_each_episode_once(open_memory):
    model = Proposing(HOMES)
    first, second = open_memory(model=model), open_memory(model=model)
    first.thread("t").add(user("I live in Oslo."))
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(lambda memory: memory.consolidate(), (first, second)))
    assert sorted(each.model_calls for each in reports) == [0, 2] and len(model.prompts) == 2


def test_a_pass_that_lost_its_lease_stores_nothing(open_memory, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", -1.0)
    other = open_memory(model=Proposing(HOMES))
    slow = open_memory(model=Proposing(HOMES, meanwhile=other.consolidate))
    slow.thread("t").add(user("I live in Oslo."))
    assert "taken over" in slow.consolidate().failure
    assert len(slow.facts.get("user", "home").statement_ids) == 1


def test_a_round_prepares_summaries_and_an_idle_one_writes_nothing(memory):
    memory.thread("t").add(list(chatter(80)))
    assert memory.tend().summaries > 0
    idle = memory.tend()
    assert (idle.summaries, idle.consolidation, idle.failures) == (0, None, [])
    assert len({memory.consolidate().id for _ in range(3)}) == 1
