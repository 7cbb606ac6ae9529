"""Checks TOML tables against dataclasses. Loading Pydantic for this would add a fifth to an idle wake-up.

A field's `Annotated` metadata are functions that return its value or raise `ValueError`, as `__post_init__` may.
A text after them is the message for a value of the wrong type.
"""

import difflib
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

T = TypeVar("T")

_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "list", dict: "table"}


class BadKeys(ValueError):
    """What is wrong, by the key at fault."""

    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__("; ".join(f"{key}: {message}" for key, message in faults.items()))
        self.faults = faults


def must(wanted: str, test: Callable[[T], object]) -> Callable[[T], T]:
    def check(value: T) -> T:
        if not test(value):
            raise ValueError(f"must {wanted}, not {value!r:.60}")
        return value

    return check


def validated(kind: Any, given: Any) -> Any:
    """`given` as a value of that type. A dataclass's `expanded` may first spell out a table's short forms."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        if isinstance(inner[-1], str) and not _takes(kind, given):
            raise ValueError(inner[-1])
        value = validated(inner[0], given)
        for check in filter(callable, inner[1:]):
            value = check(value)
        return value
    if origin in (Union, UnionType):
        return validated(next((member for member in inner if _takes(member, given)), inner[0]), given)
    if origin is Literal:
        return must(f"be one of {', '.join(inner)}", inner.__contains__)(given)
    if not _takes(kind, given):
        raise ValueError(f"must be a valid {_NAMES[_plain(kind)]}, not {given!r:.60}")
    if origin is list:
        return _each([(f"[{number}]", inner[0], item) for number, item in enumerate(given, 1)])
    if origin is dict:
        keys = _each([(str(key), inner[0], key) for key in given])
        return dict(zip(keys, _each([(key, inner[1], value) for key, value in given.items()]), strict=True))
    return _table(kind, given) if is_dataclass(kind) else given


def _plain(kind: Any) -> Any:
    """The type that TOML gives such a value."""
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    return dict if is_dataclass(kind) else get_origin(kind) or kind


def _takes(kind: Any, given: object) -> bool:
    plain = _plain(kind)
    if plain in (int, float) and isinstance(given, bool):
        return False
    return plain is Any or isinstance(given, int | float if plain is float else plain)


def _each(parts: list[tuple[str, Any, Any]]) -> list[Any]:
    """Validates each key's value as its type, and reports all of their faults at once."""
    values: list[Any] = []
    faults: dict[str, str] = {}
    for key, kind, given in parts:
        try:
            values.append(validated(kind, given))
        except BadKeys as error:
            faults |= {f"{key}{'' if at.startswith('[') else '.'}{at}": why for at, why in error.faults.items()}
        except ValueError as error:
            faults[key] = str(error)
    if faults:
        raise BadKeys(faults)
    return values


def _table(kind: Any, given: dict[str, Any]) -> Any:
    given = kind.expanded(given) if hasattr(kind, "expanded") else given
    known = {field.name: field for field in fields(kind)}
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
            raise BadKeys({key: f"unknown key: {hint}"})
    if missing := [key for key, f in known.items() if key not in given and f.default is f.default_factory is MISSING]:
        raise BadKeys(dict.fromkeys(missing, "is missing"))
    values = _each([(key, known[key].type, value) for key, value in given.items()])
    return kind(**dict(zip(given, values, strict=True)))
