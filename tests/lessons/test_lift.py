import random

import pytest

from hitherto import InvalidInput
from hitherto.lessons import lift
from hitherto.lessons.lift import Arm
from tests.learning.helpers import ask, shown
from tests.support.marks import postgres_only
from tests.support.scripted import assistant, calls, result, text_of, user

CARD = "My card was declined"


@pytest.mark.parametrize(("base", "effect"), [(0.5, 0.2), (0.9, 0.0), (0.3, -0.2)])
def test_the_interval_covers_the_truth_about_95_times_in_100(base, effect):
    chance = random.Random(0)

    def arm(runs, rate):
        return Arm(runs, sum(chance.random() < rate for _ in range(runs)))

    found = [lift.estimate(arm(180, base + effect), arm(20, base)) for _ in range(1_000)]
    assert 930 <= sum(each.low <= effect <= each.high for each in found) <= 980


@postgres_only
def test_a_helpful_lesson_on_a_hard_task_is_proven_and_a_harmful_one_on_an_easy_task_retired(memory):
    memory.configure(hold_out=0.5)
    helpful = memory.lessons.add("Check the limit.", when=CARD)
    harmful = memory.lessons.add("Quote last year's rate.", when="How much is a dollar in euros?")
    for _ in range(20):
        run, context = ask(memory, CARD)
        assert (helpful.text in text_of(context)) == bool(context.lessons)
        run.outcome(0.4 if context.lessons else -1)
        run, context = ask(memory, "How much is a dollar in euros?")
        run.outcome(-0.5 if context.lessons else 1)
    memory.consolidate()
    good, bad = memory.lessons.get(helpful.id), memory.lessons.get(harmful.id)
    assert (good.status, good.lift.effect, good.lift.shown + good.lift.withheld) == ("proven", pytest.approx(0.7), 20)
    assert (bad.status, bad.lift.effect) == ("retired", -0.75) and "lift" in bad.reason
    memory.erase(thread=run.thread)
    after = memory.lessons.get(harmful.id).lift
    assert after.shown + after.withheld == 19 and memory.check() == []


def test_a_lesson_stays_withheld_for_the_whole_run_and_a_correction_never_is(quick):
    quick.configure(hold_out=0.5)
    quick.rules.add("Answer in English.")
    quick.lessons.add("Check the limit.", when=CARD, error="declined")
    ask(quick, CARD, assistant("I closed the account."), user("Never close an account over a declined card."))
    arms = set()
    for number in range(8):
        with quick.thread(f"t{number}").run() as run:
            run.add(user(CARD))
            first = shown(run.context())
            run.add([calls("a"), result("a", "Error: declined"), user("My card was declined again")])
            context = run.context()
        assert shown(context) == first and first[0].startswith("Never close") and "in English" in text_of(context)
        arms.add(len(first))
    assert arms == {1, 2}
    with pytest.raises(InvalidInput, match="share"):
        quick.configure(hold_out=10)
