"""Whatever is observed can be read, compared and worded."""

import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from hitherto.log.observations import compare, parse
from hitherto.log.observations.overview import overview
from hitherto.things.reading import transitions

PIECES = [
    "h-1",
    "h-17",
    "name",
    "id",
    "status",
    "down",
    "NAME",
    "STATUS",
    "athena",
    "job 4",
    "09:00:00",
    "12",
    "1e+999",
]
PIECES += [
    " ",
    "   ",
    "\n",
    "\n  ",
    "\n- ",
    ": ",
    ":",
    "=",
    ", ",
    ",",
    "|",
    "\t",
    '"',
    "{",
    "}",
    "(",
    "## ",
    "é",
    "\\ud800",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from([*PIECES[:10], ""]), inner, max_size=4),
    max_leaves=12,
)
OBSERVATIONS = TEXTS | VALUES.map(json.dumps)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(OBSERVATIONS, OBSERVATIONS)
@example("[" * 500 + "]" * 500, '{"a":' * 500 + "1" + "}" * 500)
@example("{}", '{"h-1": "\\ud800 down", "\\u0000": [{"name": "\\udc00"}]}')
def test_any_two_observations_can_be_compared(one, other):
    before, after = parse(one), parse(other)

    lines, _ = compare(before, after).written()
    ended, begun = transitions(before, after)

    assert "\x00" not in "".join([lines, *overview(after), *(each.path for each in after.readings)]).encode().decode()
    assert transitions(after, parse(other, ["no such key"])) == ([], [])
    assert {each.identity for each in ended} == {each.identity for each in transitions(after, before)[1]}
    assert all(each.name for each in begun)
