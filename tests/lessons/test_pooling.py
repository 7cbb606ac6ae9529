import pytest

from hitherto import NotAllowed
from tests.learning.helpers import ask, shown
from tests.support.scripted import assistant, calls, result, user

LATE = "My parcel is late"
SAID = {
    "ana": "I am Ana Okafor. Never ask for the order number twice.",
    "bo": "Stop asking for the order number twice!",
    "cy": "Never ask for my order number twice.",
}


def shared(memory):
    craft = memory.space("craft")
    craft.configure(accepts=["customer-*"])
    return craft


def customer(memory, name, prefix="customer-"):
    space = memory.space(prefix + name)
    space.configure(reads=["craft"], contributes_to="craft")
    return space


def objects(memory, name, **more):
    space = customer(memory, name, **more)
    ask(space, f"{LATE}, order ZX81QP", assistant("Give me the number."), user(SAID[name]))
    return space


def exported(space, tmp_path):
    space.export(tmp_path / "export.jsonl")
    return (tmp_path / "export.jsonl").read_text()


def test_words_become_everyones_once_three_spaces_agree_and_go_when_one_is_erased(memory, tmp_path):
    craft = shared(memory)
    ana, _ = objects(memory, "ana"), objects(memory, "bo")
    objects(memory, "cy", prefix="stranger-")
    craft.consolidate()
    assert craft.lessons.list() == [] and "order number" not in exported(craft, tmp_path)
    objects(memory, "cy")
    craft.consolidate()
    [adopted] = craft.lessons.list()
    assert shown(ask(customer(memory, "di"), "Do you need my order number?")[1]) == [adopted.text]
    assert not any(word in exported(craft, tmp_path) for word in ("Okafor", "ZX81QP", "parcel", "customer-ana"))
    ana.erase(everything=True)
    assert craft.lessons.list() == [] and craft.check() == []


def test_a_confirmed_request_to_forget_withdraws_the_customers_evidence(memory):
    craft, (ana, *_) = shared(memory), [objects(memory, name) for name in ("ana", "bo", "cy")]
    craft.consolidate()
    assert len(craft.lessons.list()) == 1
    ana.approve(ana.forget("order number").id)
    assert craft.lessons.list() == []


def test_the_operator_can_adopt_what_one_customer_said(quick):
    craft, ana = shared(quick), objects(quick, "ana")
    [candidate] = craft.lessons.candidates()
    assert (candidate.text, candidate.spaces) == ("I am <name>. Never ask for the order number twice.", 1)
    with pytest.raises(NotAllowed):
        craft.acting_as("user").lessons.candidates()
    craft.lessons.adopt(candidate.id, text="Ask for the order number only once.")
    assert craft.lessons.candidates() == []
    ana.erase(everything=True)
    assert [each.text for each in craft.lessons.list()] == ["Ask for the order number only once."]


def test_a_fix_travels_without_its_values_until_its_space_opts_out(quick, tmp_path):
    def pay(id_, card, output):
        return calls(id_, name="pay", holder="Okafor", card=card), result(id_, output)

    craft, ana = shared(quick), customer(quick, "ana")
    ask(ana, "Pay it", *pay("a", "blue visa", "Error: blue visa of Okafor has expired"), *pay("b", "amex", "paid"))
    for id_, line, output in (("c", "make", "Error: no database"), ("d", "make db", "up"), ("e", "make", "built")):
        ana.thread("shell").add([calls(id_, name="bash", command=line), result(id_, output)])
    ana.consolidate()
    craft.tend()
    assert (len(ana.lessons.list()), len(craft.lessons.list())) == (2, 1)
    with customer(quick, "bo").thread("t").run() as run:
        run.add([user("Pay it"), *pay("a", "maestro", "Error: maestro of Lee has expired")])
        assert shown(run.context()) == ["pay failed, and then this worked:\n1. pay again, with another card"]
    assert not any(word in exported(craft, tmp_path) for word in ("Okafor", "visa", "amex"))
    ana.configure(contributes_to=None)
    assert craft.lessons.list() == []


def test_outcomes_count_for_a_shared_lesson_and_no_one_customer_decides(memory, tmp_path):
    craft, ana, bo = shared(memory), customer(memory, "ana"), customer(memory, "bo")
    lesson = craft.lessons.add("Offer a refund.", when=LATE)
    for space, score in [*[(ana, -1)] * 5, (bo, 1), (customer(memory, "cy", "stranger-"), 1)]:
        ask(space, LATE)[0].outcome(score)
    craft.consolidate()
    found = craft.lessons.get(lesson.id)
    assert (found.wins, found.losses, found.status) == (1, 2, "probation")
    craft.export(tmp_path / "craft.jsonl")
    memory.space("copy").import_(tmp_path / "craft.jsonl")
    assert memory.space("copy").lessons.list() == [found]
    ana.erase(everything=True)
    assert craft.lessons.get(lesson.id).losses == 0
