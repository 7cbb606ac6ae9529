"""The timeline's grouping and the charts' geometry, which need no browser."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from hitherto.log import Entry
from hitherto.log.runs import RunRecord
from hitherto.recall.search.signals import Weights
from hitherto.server.inspector import charts, health, html, timeline
from hitherto.server.inspector.pages.search import SIGNALS
from tests.support.scripted import calls, result

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def entry(id_, kind="message", run=None, minutes=0, message=None, text="words"):
    role, at = message["role"] if message else "user", NOON + timedelta(minutes=minutes)
    return Entry(id=id_, kind=kind, role=role, origin="user", text=text, at=at, run_id=run, message=message or {})


def ids(moments):
    return [[each.id for each in moment.entries] for moment in moments]


def test_feedback_given_during_a_run_stays_inside_it():
    log = [entry(2, "feedback"), entry(3, run=1), entry(4, "feedback", minutes=60), entry(5, run=1), entry(6)]
    assert ids(timeline.moments(log, [RunRecord(1, "main", NOON, None, "running", 1)])) == [[2, 3, 4, 5], [6]]


def test_a_conversation_without_runs_breaks_at_pauses():
    assert ids(timeline.moments([entry(1), entry(2, minutes=5), entry(3, minutes=50)], [])) == [[1, 2], [3]]


@pytest.mark.parametrize(
    ("minutes", "now", "every"),
    [
        (range(0, 100, 5), 100, None),
        (range(0, 100, 5), 120, 5),
        ([*range(0, 50, 5), *range(5000, 5050, 5)], 5100, 5),
        ([day * 1440 + hour * 60 for day in range(3) for hour in range(9, 18)], 3 * 1440 + 8 * 60, None),
        ([0, 3, 40, 47, 300, 1000], 90_000, None),
        ([0, 5, 10], 90_000, None),
    ],
    ids=["on time", "stopped", "stopped after an outage", "rests at night", "no rhythm", "too new"],
)
def test_only_an_agent_with_a_rhythm_can_miss_it(minutes, now, every):
    starts = [NOON + timedelta(minutes=each) for each in minutes]
    assert health.missed_rhythm(starts, NOON + timedelta(minutes=now)) == (every and timedelta(minutes=every))


def test_results_find_their_calls_in_any_order_and_a_stray_one_stands_alone():
    said = [calls("a", "b", city="Oslo"), result("b", "second"), result("a", "first"), result("c", "stray")]
    steps = timeline.steps([entry(n, message=message) for n, message in enumerate(said)], {})
    call = 'lookup(city="Oslo")'
    assert [(step.text, step.result) for step in steps] == [(call, "first"), (call, "second"), ("stray", None)]


def test_a_reason_that_became_a_decision_is_not_repeated_in_its_call():
    call = entry(1, message=calls("a", name="launch", host="h-1", because="demand", expect="more"))
    decision = replace(entry(2, "decision"), data={"because": "demand"})
    assert timeline.steps([call, decision], {})[0].text == 'launch(host="h-1")'
    assert timeline.steps([call], {})[0].text == 'launch(host="h-1", because="demand", expect="more")'


@pytest.mark.parametrize("text", ["plain words", "[1, 2]", "[" * 3000, '{"a": 1', "{}"])
def test_an_observation_that_is_no_small_object_is_shown_as_it_is(text):
    [step] = timeline.steps([entry(1, "observation", text=text)], {})
    assert (step.text, step.fields) == (text, {})


def test_a_bar_never_overflows_and_a_penalty_takes_no_room():
    drawn = charts.segments({"a": 3, "penalty": -1, "b": 1}, {}, whole=2)
    assert [(each.start, each.size) for each in drawn] == [(0, 75), (75, 0), (75, 25)]


def test_columns_stack_under_a_round_axis():
    days = {date(2026, 3, 1): {"agent": 2500, "other": 500}, date(2026, 3, 2): {}}
    chart = charts.by_day(days, {"agent": "teal"}, charts.compact)
    assert list(chart.ticks.values()) == ["4k", "2k", "0"]
    assert [[(each.start, each.size) for each in column.segments] for column in chart.columns] == [
        [(0, 62.5), (62.5, 12.5)],
        [],
    ]


def test_a_period_is_visible_and_on_its_line_however_short_or_late():
    axis = (NOON, NOON + timedelta(days=100))
    for start, end in [(NOON, NOON), (axis[1], None), (axis[1] + timedelta(days=9), None), (NOON, None)]:
        drawn = charts.span("value", "teal", start, end, axis)
        assert 0 <= drawn.start < drawn.start + drawn.size <= 100


def test_a_diff_shows_changed_lines_with_their_neighbours():
    assert html.diff("a\nb\nc\nd", "a\nb\nC\nd") == [("span", "b"), ("del", "c"), ("ins", "C"), ("span", "d")]


def test_every_signal_of_recall_is_explained():
    assert set(Weights._fields) <= SIGNALS.keys()
