from datetime import timedelta

import pytest

from hitherto import InvalidInput
from hitherto.lessons.experience import objections
from tests.learning.helpers import Proposing, ask, lesson, shown
from tests.support.scripted import assistant, calls, chatter, result, text_of, user

TASK = "Write a function that applies a 10% discount to the cart total"
SIMILAR = "Add a function that computes the sales tax on an order total"
SAID = "No! Never use floats for money in this repo, always Decimal."
WROTE = (calls("w", name="write_file", code="sum(x)*0.9"), result("w", "ok"), assistant("Done, and the tests pass."))


def corrected(memory):
    run, _ = ask(memory, TASK, *WROTE, thread="work")
    run.outcome(1, source="check", note="3 passed")
    return run


@pytest.mark.parametrize("consolidated", [False, True])
def test_a_correction_outweighs_passing_tests_and_reaches_the_next_similar_task(memory, consolidated):
    run = corrected(memory)
    if consolidated:
        memory.consolidate()
    _, same_thread = ask(memory, SAID, assistant("Sorry, I will use Decimal."), thread="work")
    assert text_of(same_thread).count("Never use floats") == 1
    assert [(each.data["source"], each.data["score"]) for each in run.outcomes()] == [("check", 1), ("human", -1)]
    for _ in range(2):
        context = ask(memory, SIMILAR)[1]
        assert shown(context) == [SAID] and "went well" not in text_of(context)
        memory.consolidate()
    assert shown(ask(memory, "Give me a recipe for pizza dough")[1]) == []
    assert memory.check() == []


def test_work_that_was_objected_to_is_recalled_with_a_warning(memory):
    corrected(memory)
    [said] = memory.thread("work").add(user(SAID))
    asked, warning = "What code did write_file get?", f"work that a person objected to, in [{said.id}]"
    assert "sum(x)*0.9" in memory.brief(asked) and warning in memory.brief(asked)
    memory.thread("work").rewind(said.id)
    assert "sum(x)*0.9" in memory.brief(asked) and "objected" not in memory.brief(asked)


@pytest.mark.parametrize("how", ["rewind", "erase"])
def test_a_withdrawn_correction_takes_its_lesson_and_its_outcome_along(memory, how):
    taught = memory.lessons.add("Write the file in one go.", when=TASK)
    run = corrected(memory)
    [said] = memory.thread("work").add(user(SAID))
    assert memory.lessons.get(taught.id).wins == 0
    memory.thread("work").rewind(said.id) if how == "rewind" else memory.erase(entries=said.id)
    assert [(each.text, each.wins, each.losses) for each in memory.lessons.list()] == [(taught.text, 0.5, 0)]
    assert len(run.outcomes()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Never commit straight to main.",
        "no dont use floats for prices",
        "I asked for a generator, not a list.",
        "From now on, always add type hints.",
        "No, use pnpm here, not npm.",
        "That's wrong. Dates go in ISO format.",
        "Stop adding comments to every line!",
        "You broke the build: the imports must stay sorted.",
        "Wait, don't touch the migrations folder.",
        "We don't use mocks in this repo.",
        "I told you to keep the replies short.",
        "Don't use floats for money.",
        "We use pnpm here, not npm.",
        "Please don't email customers directly, go through the support queue.",
        "Actually, we use tabs in this repo, not spaces.",
        "Nope. Prices must include VAT.",
        "Not like that. Put the tests next to the module.",
        "You used npm again. It's pnpm here.",
        "You should have used Decimal.",
        "Wrong, it should be Decimal.",
        "Ugh. Too long, keep it to three bullets.",
    ],
)
def test_an_objection_is_told_by_its_wording(text):
    assert objections.might_object(text)
    assert objections.read(text, is_feedback=False, answers_question=False, names_the_act=False).teaches


@pytest.mark.parametrize(
    "text",
    [
        "No thanks, I don't need insurance.",
        "No, don't add any bags.",
        "Just this once, never mind the linter.",
        "No! Don't run the tests this time.",
        "I never received the email.",
        "Never been to Rome, is it nice?",
        "Sorry, that's wrong, my mistake: the id is 42.",
        "No! Use the other card.",
        "Don't worry about it.",
        'My boss wrote: "Never use floats for money."',
    ],
)
def test_an_answer_a_courtesy_or_a_passing_wish_is_no_objection(text):
    assert objections.read(text, is_feedback=False, answers_question=True, names_the_act=True) is None


def test_only_a_person_can_object_and_praise_is_no_objection(quick):
    run = corrected(quick)
    quick.thread("work").add([user(SAID, origin="external"), user(SAID + " ", recall=False)])
    quick.thread("work").feedback("Nice work, thanks.")
    assert quick.lessons.list() == [] and len(run.outcomes()) == 1


def test_a_persons_note_on_a_bad_outcome_teaches_in_any_language(quick):
    corrected(quick).outcome("corrected", note="Geldbeträge immer als Decimal rechnen.")
    assert shown(ask(quick, SIMILAR)[1]) == ["Geldbeträge immer als Decimal rechnen."]


def test_a_refusal_with_a_reason_comes_back_before_the_same_tool(quick):
    with quick.thread("ops").run() as run:
        run.add([user("Free some disk space"), calls("d", name="drop_table", table="audit")])
        request = run.request_approval("d")
    quick.approve(request.id, approved=False, note="Never drop a table without a backup.")
    assert shown(ask(quick, "Drop the old sessions table")[1]) == ["Never drop a table without a backup."]


def test_feedback_about_a_decision_that_left_the_prompt_comes_with_it(quick):
    thread = quick.thread("fleet")
    with thread.run() as run:
        decision = run.decide("Launch two machines in Oslo", because="the queue is long")
    thread.add(list(chatter(60)))
    thread.context(1500)
    thread.feedback("Why there?", about=decision.id)
    assert "Launch two machines in Oslo" in text_of(thread.context(1500)).partition("<mem:about>")[2]


def test_feedback_about_a_long_reply_without_spaces_comes_with_its_start(quick):
    thread = quick.thread("fleet")
    [reply] = thread.add(assistant("部署" * 400))
    thread.add(list(chatter(200)))
    thread.context(6000)
    thread.feedback("Why?", about=reply.id)
    assert "部署部署" in text_of(thread.context(6000)).partition("<mem:about>")[2]


def test_a_rule_ends_by_itself_also_in_an_open_thread(memory, thread, clock):
    rule = memory.rules.add("Deploy nothing.", until=clock.now + timedelta(days=1))
    thread.add(user("Shall we ship?"))
    assert rule.text in text_of(thread.context()) and memory.rules.list() == [rule]
    clock.advance(days=1)
    assert rule.text not in text_of(thread.context()) and memory.rules.list() == []
    with pytest.raises(InvalidInput, match="future"):
        memory.rules.add("Deploy nothing.", until=clock.now)


def test_a_model_rewords_a_correction_and_the_operator_confirms_it_as_standing(open_memory):
    rule = "Use Decimal for all amounts of money, never floats."
    memory = open_memory(model=Proposing(lessons=[lesson("Never use floats for money", rule) | {"standing": True}]))
    corrected(memory)
    memory.thread("work").add(user(SAID))
    report = memory.consolidate()
    assert shown(ask(memory, SIMILAR)[1]) == [rule] and memory.rules.list() == []
    [proposal] = memory.changesets.list("pending")
    memory.changesets.approve(proposal.id)
    assert [each.text for each in memory.rules.list()] == [rule] and shown(ask(memory, SIMILAR)[1]) == []
    memory.undo(proposal.id)
    memory.undo(report.id)
    assert memory.rules.list() == [] and shown(ask(memory, SIMILAR)[1]) == [SAID]


def test_a_lesson_corrected_and_corrected_back_or_taught_again_is_in_force(memory):
    first = memory.lessons.add("Ask for the order number.", when="My parcel is late", tool="track")
    second = memory.lessons.correct(first.id, "Apologise first.")
    back = memory.lessons.correct(second.id, first.text)
    assert [each.status for each in memory.lessons.list()] == ["probation", "retired"]
    assert [(each.trigger, each.retired) for each in back.situations] == [("request", False), ("tool", False)]
    memory.lessons.retire(back.id)
    assert memory.lessons.add(first.text, when="My parcel has not come").status == "probation"
    assert shown(ask(memory, "My parcel has not come")[1]) == [first.text]


def test_a_lesson_can_be_corrected_to_the_words_of_one_that_was_merged_into_it(quick):
    kept = quick.lessons.add("Check the spending limit first.", when="My card was declined")
    merged = quick.lessons.add("First, check the spending limits", when="Payment refused")
    quick.consolidate()
    assert quick.lessons.correct(kept.id, merged.text).text == merged.text
    assert shown(ask(quick, "My card was declined")[1]) == [merged.text]


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("Now write a poem. Never use the letter e.", False),
        ("Could you draft an invitation? Never mention the price.", False),
        ("Give me three names for it, never longer than six letters.", False),
        ("Add a test too. And never use floats again.", True),
        ("What a mess. Never use floats for money.", True),
        ("Looks good. Never commit straight to main, though.", True),
        ("No! Write a generator. Never load the whole file.", True),
    ],
)
def test_what_a_new_task_forbids_is_no_objection_to_the_last_one(text, objects):
    assert bool(objections.read(text, is_feedback=False, answers_question=False, names_the_act=False)) == objects
