"""Expectations that code can check against an observation, such as `queue < 100 and "m7" in ready`.

The syntax is a small part of Python's. It is parsed and walked here, and never run.
"""

import ast
import json
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from hitherto.errors import InvalidInput
from hitherto.log.observations import Snapshot, parse
from hitherto.log.observations.structure import WHOLE
from hitherto.text import scalars
from hitherto.values import checked_text, to_json

MAX_CHARS = 300

_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda item, within: item in within,
    ast.NotIn: lambda item, within: item not in within,
}
_JSON_WORDS = {"true": True, "false": False, "null": None}
_QUOTED_OR_HYPHENATED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(\b[^\W\d]\w*(?:-\w+)+)"""
_HYPHEN = "\u203f"
"""Stands for the hyphen in a key such as `pool-c`, since Python allows it in a name. Conditions have no subtraction."""

_Reader = Callable[[Any, dict[str, Any]], Any]
"""Takes the observation and a dict in which to note what it read there."""


@dataclass(frozen=True)
class _Seen:
    value: Any
    snapshot: Callable[[], Snapshot]


@dataclass(frozen=True)
class Verdict:
    met: bool
    evidence: str
    """The values that the condition read."""


def checked(condition: str) -> str:
    condition = checked_text(condition, "a condition", MAX_CHARS).strip()
    _compile(condition)
    return condition


def is_condition(text: str) -> bool:
    try:
        checked(text)
    except InvalidInput:
        return False
    return True


def check(condition: str, observation: str, identify: Collection[str] = ()) -> Verdict | None:
    """None if the observation lacks something that the condition reads, or holds another type there."""
    try:
        seen = json.loads(observation)
    except (ValueError, RecursionError):
        seen = observation
    read: dict[str, Any] = {}
    try:
        met = _compile(condition)(_Seen(seen, lambda: parse(observation, identify=identify)), read)
    except (LookupError, TypeError):
        return None
    return Verdict(bool(met), ", ".join(f"{path} = {to_json(value):.120}" for path, value in read.items()))


def _compile(condition: str) -> _Reader:
    source = re.sub(
        _QUOTED_OR_HYPHENATED, lambda part: part[1].replace("-", _HYPHEN) if part[1] else part[0], condition
    )
    try:
        return _test(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError) as error:
        raise InvalidInput(
            f"{condition!r} is not a condition: compare keys of the observation with values, as in "
            "`queue < 100 and len(machines) >= 2`"
        ) from error


def _test(node: ast.expr) -> _Reader:
    match node:
        case ast.BoolOp(op, values):
            combine, tests = (all if isinstance(op, ast.And) else any), [_test(value) for value in values]
            return lambda seen, read: combine(test(seen, read) for test in tests)
        case ast.UnaryOp(ast.Not(), operand):
            negated = _test(operand)
            return lambda seen, read: not negated(seen, read)
        case ast.Compare(left, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
            sides = [_value(side) for side in (left, *rest)]

            def compare(seen: Any, read: dict[str, Any]) -> bool:
                values = [side(seen, read) for side in sides]
                return all(_COMPARISONS[type(op)](*_comparable(*values[n : n + 2])) for n, op in enumerate(ops))

            return compare
    raise SyntaxError


def _comparable(left: Any, right: Any) -> tuple[Any, Any]:
    """Beside a number, a text such as "85%" or "512Mi" stands for its value, as it does in a series."""
    numbers = scalars.number(left), scalars.number(right)
    return numbers if isinstance(left, str) != isinstance(right, str) and None not in numbers else (left, right)


def _value(node: ast.expr) -> _Reader:
    match node:
        case ast.Name(word) if word in _JSON_WORDS:
            return lambda seen, read: _JSON_WORDS[word]
        case ast.Constant() | ast.UnaryOp() | ast.List():
            literal = ast.literal_eval(node)
            return lambda seen, read: literal
        case ast.Call(ast.Name("len"), [inner], []):
            keys = _path(inner)
            return lambda seen, read: read.setdefault(_hyphenated(ast.unparse(node)), len(_at(seen, keys)))
    keys = _path(node)
    return lambda seen, read: read.setdefault(_hyphenated(ast.unparse(node)), _at(seen, keys))


def _path(node: ast.expr) -> list[Any]:
    match node:
        case ast.Name(key):
            return [_hyphenated(key)]
        case ast.Attribute(parent, key):
            return [*_path(parent), _hyphenated(key)]
        case ast.Subscript(parent, ast.Constant() | ast.UnaryOp() as index):
            return [*_path(parent), ast.literal_eval(index)]
    raise SyntaxError


def _hyphenated(name: str) -> str:
    return name.replace(_HYPHEN, "-")


def _at(seen: _Seen, keys: list[Any]) -> Any:
    """A record of a list or a row of a table is also found by its name, as in `hosts["gpu-17"].temp`."""
    value = seen.value
    path = keys[keys[0] == WHOLE and not (isinstance(value, dict) and WHOLE in value) :]
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return seen.snapshot().at(tuple(path))
    return value
