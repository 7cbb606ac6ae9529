"""The worker passes by a space with nothing to do, until a write or the time brings some."""

import pytest
from sqlalchemy import event

from hitherto.cli.commands.upkeep import _round
from hitherto.store import resting
from tests.learning.helpers import Proposing
from tests.recall.embedders import Flaky, Hashed
from tests.support.scripted import assistant, user


def awake(memory, has_model=False):
    return resting.awake(memory._view.space.database, memory.now(), has_model=has_model)


@pytest.fixture
def memory(open_memory):
    memory = open_memory(embedder=Hashed())
    for name in ("ana", "bo"):
        memory.space(name).thread("chat").add([user("The parcel went to Leeds."), assistant("Noted.")])
    assert awake(memory) == ["ana", "bo"]
    assert _round(memory, None)
    return memory


def test_a_round_of_idle_spaces_is_one_query(memory):
    sent = []
    event.listen(memory._view.space.database.dialect.engine, "before_cursor_execute", lambda *a: sent.append(a[2]))
    assert _round(memory, None)
    assert len([statement for statement in sent if statement != "BEGIN"]) == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda bo: bo.remember("It arrived."),
        lambda bo: bo.configure(judge_salience=True),
        lambda bo: bo.erase("Leeds"),
        lambda bo: bo.documents.put("returns.md", "Returns take a week."),
    ],
)
def test_a_write_ends_the_rest(memory, write):
    write(memory.space("bo"))
    assert awake(memory) == ["bo"]


@pytest.mark.parametrize(("hours", "names"), [(23, []), (24, ["ana", "bo"]), (-48, ["ana", "bo"])])
def test_so_does_the_daily_pass(memory, clock, hours, names):
    clock.advance(hours=hours)
    assert awake(memory) == names


def test_a_worker_with_a_model_looks_again_and_comes_back_when_the_conversation_is_over(memory, open_memory, clock):
    assert awake(memory, has_model=True) == ["ana", "bo"]
    assert _round(open_memory(embedder=Hashed(), model=Proposing()), None)
    assert awake(memory, has_model=True) == []
    clock.advance(hours=1)
    assert awake(memory, has_model=True) == ["ana", "bo"]


def test_a_space_that_lacks_vectors_does_not_rest(open_memory):
    memory = open_memory(embedder=(embedder := Flaky(calls_left=0)))
    memory.remember("The parcel went to Leeds.")
    memory.tend()
    assert awake(memory) == ["default"]
    embedder.calls_left = 100
    memory.tend()
    assert awake(memory) == []


def test_a_write_during_the_round_is_not_missed(memory):
    space = memory.space("bo")._view.space
    with space.read() as seen:
        pass
    memory.space("bo").remember("It arrived.")
    resting.rest(space, seen, memory.now() + resting.LONGEST, has_model=True)
    assert awake(memory) == ["bo"]
