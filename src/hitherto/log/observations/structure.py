"""An observation as a flat set of items that can be compared: named records, other values, and lines."""

import keyword
import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, Literal, NamedTuple

from hitherto.log.observations import blocks, fields
from hitherto.log.observations.fields import Fields, Path, Role
from hitherto.text import names, scalars
from hitherto.text.health import Health, health
from hitherto.values import to_json

MAX_CHARS = 4_000_000
"""A longer observation is kept and searched, but not taken apart."""
WHOLE = "observation"
"""The root of a path that does not start with a plain key, as in `observation[0]`."""
_LONGEST_VECTOR = 4
_CONTAINERS = frozenset((dict, list))


class Item(NamedTuple):
    kind: Literal["record", "value", "line"]
    path: Path
    """The keys that lead to it. A record in a list or a table is found by its name."""
    fields: Fields
    """A record's values, by their paths within it. A value and a line have one, at `()`."""
    name: str | None = None

    def role(self, field: Path) -> Role:
        if self.kind == "line":
            return Role.WORDS
        return fields.role(self.key(field), self.fields[field])

    def key(self, field: Path) -> str | int:
        return (field or self.path or ("",))[-1]


class Reading(NamedTuple):
    path: str
    """In the syntax of conditions, such as `gpu.free`."""
    value: float
    thing: str | None
    """The name of the record that it belongs to."""
    ignored: bool = False


@dataclass(frozen=True, eq=False)
class Snapshot:
    items: Mapping[Hashable, Item]
    sizes: Mapping[Path, int]
    """How long each JSON list is."""
    ignore: frozenset[str] = frozenset()

    def ignores(self, path: Path) -> bool:
        return not self.ignore.isdisjoint(path)

    def at(self, path: Path) -> Any:
        """The value at a path, as a number if it is a reading. Raises `KeyError` if there is none."""
        for item in self.items.values():
            if path[: len(item.path)] == item.path and (field := path[len(item.path) :]) in item.fields:
                value = item.fields[field]
                return scalars.number(value) if isinstance(value, str) and item.role(field) is Role.NUMBER else value
        raise KeyError(path)

    @cached_property
    def readings(self) -> list[Reading]:
        found = {
            f"len({spelled(path)})": Reading(f"len({spelled(path)})", size, None, self.ignores(path))
            for path, size in self.sizes.items()
        }
        for item in self.items.values():
            for field, value in item.fields.items():
                if item.role(field) is Role.NUMBER and (number := scalars.number(value)) is not None:
                    path = spelled(keys := (*item.path, *field))
                    found.setdefault(path, Reading(path, number, item.name, self.ignores(keys)))
        return list(found.values())


def spelled(path: Path) -> str:
    """A path as a condition writes it: `gpu.free`, `hosts["gpu-17"].temp`."""
    text = "".join(map(_step, path))
    return text[1:] if text.startswith(".") else WHOLE + text


@lru_cache(maxsize=16_384, typed=True)
def _step(key: str | int) -> str:
    is_word = isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key)
    return f".{key}" if is_word and key not in ("true", "false", "null") else f"[{to_json(key)}]"


def parse(text: str, ignore: Collection[str] = (), identify: Collection[str] = ()) -> Snapshot:
    """`identify` lists the keys whose values name records. It overrides the automatic choice."""
    if len(text) > MAX_CHARS:
        return Snapshot({(): Item("value", (), {(): text})}, {}, frozenset(ignore))
    return _parse(text, frozenset(ignore), frozenset(identify))


# An observation is read by several kinds of memory when it comes, and again when the next one does.
@lru_cache(maxsize=4)
def _parse(text: str, ignore: frozenset[str], identify: frozenset[str]) -> Snapshot:
    reader = _Reader(identify)
    try:
        value = blocks.loaded(text)
    except ValueError:
        reader.text(text, ())
    else:
        reader.visit(value, ())
    return Snapshot(reader.items, reader.sizes, ignore)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _are_names(keys: Collection[Any]) -> bool:
    return 2 * sum(isinstance(key, str) and names.is_name(key) for key in keys) > len(keys)


def _is_word(value: Any) -> bool:
    """Whether the value is a single word that counts as a name when it is alone on a line."""
    if not isinstance(value, str) or not re.fullmatch(r"\w[\w.:/@-]*", value) or not fields.as_name(value):
        return False
    return not scalars.is_time(value) and health(value) is Health.UNKNOWN


def _is_plural(key: str | int) -> bool:
    return fields.is_noun(key) and fields.last_word(key).endswith("s")


def _are_members(key: str | int, item: Any) -> bool:
    is_listed = isinstance(item, list) and bool(item) and all(isinstance(each, str) for each in item)
    return is_listed and _is_plural(key) and all(map(fields.as_name, item))


def _as_rows(value: dict[str, Any]) -> list[dict[str, Any]]:
    """A table given by its columns, as in `{"hosts": [...], "reasons": [...]}`."""
    lists = {key: each for key, each in value.items() if isinstance(each, list)}
    is_table = (
        sum(map(fields.is_noun, lists)) == 1
        and any(map(fields.is_state, lists))
        and all(health(key) is Health.UNKNOWN and fields.is_attribute(key) for key in lists)
        and len({len(each) for each in lists.values()}) == 1
        and all(_CONTAINERS.isdisjoint(map(type, each)) for each in lists.values())
    )
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)] if is_table else []


def _as_condition(item: dict[Any, Any]) -> dict[Any, Any]:
    """`{"type": "Ready", "status": "False"}` says `{"Ready": false}`."""
    if not isinstance(kind := item.get("type"), str) or item.get("status") not in ("True", "False"):
        return item
    return {kind: item["status"] == "True"} | {key: item[key] for key in item if key not in ("type", "status")}


class _Reader:
    def __init__(self, identify: Collection[str]) -> None:
        self.identify = identify
        self.items: dict[Hashable, Item] = {}
        self.sizes: dict[Path, int] = {}
        self._copies: dict[Hashable, count[int]] = {}

    def add(self, item: Item, key: Hashable) -> None:
        if key in self.items:
            key = (key, next(self._copies.setdefault(key, count(1))))
        self.items[key] = item

    def visit(self, value: Any, path: Path) -> None:
        """Add the items for a value that is not a field of a record."""
        if isinstance(value, dict):
            self.mapping(value, path)
        elif isinstance(value, list):
            self.sequence(value, path)
        elif isinstance(value, str) and "\n" in value.strip():
            self.text(value, path)
        else:
            self.add(Item("value", path, {(): value}), path)

    def text(self, text: str, path: Path) -> None:
        for headings, block in blocks.blocks(text):
            where = (*path, *headings)
            if isinstance(block, str):
                self.line(block, where)
            elif isinstance(block, list):
                self.records(block, where)
            elif field := fields.own_name(block, self.identify):
                self.records([block], where, field)
            elif headings:
                self.mapping({headings[-1]: block}, where[:-1])
            else:
                self.mapping(block, where)

    def line(self, line: str, path: Path) -> None:
        if names.is_name(line) or (path and _is_word(line)):
            self.record({}, (*path, line), line)
        else:
            self.add(Item("line", path, {(): line}), (path, line))

    def mapping(self, value: dict[str, Any], path: Path) -> None:
        if field := fields.own_name(value, self.identify):
            own = {key: item for key, item in value.items() if not isinstance(item, dict | list)}
            self.record(own, path, str(value[str(field[0])]), field)
            value = {key: item for key, item in value.items() if key not in own}
        if rows := _as_rows(value):
            self.records(rows, path)
            self.sizes |= {(*path, key): len(rows) for key in rows[0]}
            value = {key: item for key, item in value.items() if key not in rows[0]}
        are_names = _are_names(value)
        shapes = Counter(tuple(item) for item in value.values() if isinstance(item, dict))
        for key, item in value.items():
            if self._describes(key, item, are_names, shapes):
                self.record(item, (*path, key), key)
            else:
                self.visit(item, (*path, key))

    def _describes(self, key: str, item: Any, among_names: bool, shapes: Counter[tuple[str, ...]]) -> bool:
        """Whether the key is a thing's name, and the item is that thing's state."""
        is_named = names.is_name(key) or key.isdigit() or bool(" " in key and names.mentions(key))
        if not fields.as_name(key) or (not is_named and fields.is_attribute(key)):
            return False
        if isinstance(item, list):
            return is_named and not _are_names(item)
        if isinstance(item, dict):
            if is_named or _are_names(item) or health(key) is not Health.UNKNOWN:
                return is_named
            says_how = any(fields.is_state(each) for each in item)
            return among_names or says_how or (bool(item) and shapes[tuple(item)] > 1)
        is_text = isinstance(item, str) and "\n" in item.strip()
        return fields.role(key, item) is Role.WORDS and not is_text and health(key) is Health.UNKNOWN

    def sequence(self, value: list[Any], path: Path) -> None:
        if value and all(isinstance(each, int | float) for each in value):
            parts = enumerate(value) if len(value) <= _LONGEST_VECTOR else ()
            self.add(Item("value", path, {(at,): each for at, each in parts} or {(): value}), path)
            return
        self.sizes[path] = len(value)
        rows = [dict(enumerate(each)) if isinstance(each, list) else each for each in value]
        self.records([row for row in rows if isinstance(row, dict)], path)
        for each in rows:
            if isinstance(each, str) and fields.as_name(each) and " " not in each and not scalars.is_time(each):
                self.record({}, (*path, each), each)
            elif not isinstance(each, dict):
                self.line(each if isinstance(each, str) else to_json(each), path)

    def records(self, rows: Sequence[dict[Any, Any]], path: Path, field: Path | None = None) -> None:
        if not rows:
            return
        field = field or fields.identifying(rows, self.identify)
        named = [fields.as_name(fields.at(row, field)) if field else None for row in rows]
        times = Counter(named)
        for place, (row, name) in enumerate(zip(rows, named, strict=True)):
            if name and times[name] == 1:
                self.record(row, (*path, name), name, field)
            else:
                # A record without a unique name is identified by its text fields, ignoring numbers and times.
                own = self._fields(row, (*path, name or place), field if name else None)
                item = Item("record", (*path, name or place), own, name)
                self.add(item, (path, name, *(str(own[each]) for each in own if item.role(each) is Role.WORDS)))

    def record(self, value: Any, path: Path, name: str, field: Path | None = None) -> None:
        own = self._fields(value, path, field)
        is_only_a_container = value and not own and not field
        if not is_only_a_container:
            self.add(Item("record", path, own, name), (path, name))

    def _fields(self, value: Any, path: Path, skipped: Path | None) -> Fields:
        """A record's own values. The things within it become records of their own."""
        if isinstance(value, dict) and _CONTAINERS.isdisjoint(map(type, value.values())):
            return {(key,): each for key, each in value.items() if (key,) != skipped}
        own: Fields = {}
        members: dict[Path, list[str]] = {}

        def gather(item: Any, within: Path) -> None:
            if not isinstance(item, dict | list):
                own[within] = item
            elif within and _are_members(within[-1], item):
                members[within] = list(item)
            elif self._holds_things(item, (*path, *within)):
                self.visit(item, (*path, *within))
            else:
                for key, each in _as_condition(item).items() if isinstance(item, dict) else enumerate(item):
                    gather(each, (*within, key))

        if isinstance(value, dict) and skipped:
            for key, each in value.items():
                gather(each, (key,))
            own.pop(skipped, None)
        else:
            gather(value, ())
        # A record's status fields are copied to the things that it lists, such as an incident's hosts.
        said = {field: each for field, each in own.items() if members and field and fields.is_state(field[-1])}
        for within, listed in members.items():
            self.sizes[*path, *within] = len(listed)
            for name in listed:
                where = (*path, *within, name)
                # List indexes are left out of the key, because they change between observations.
                self.add(Item("record", where, said, name), (*(key for key in where if isinstance(key, str)),))
        return own

    def _holds_things(self, item: dict[Any, Any] | list[Any], path: Path) -> bool:
        key = path[-1] if path else ""
        is_plural = _is_plural(key)
        if isinstance(item, dict):
            is_numbers = all(scalars.number(each) is not None for each in item.values())
            return not is_numbers and (is_plural or _are_names(item))
        if not _is_records(item):
            return is_plural and _are_names(item)
        field = fields.identifying(item, self.identify)
        return field is not None and (
            is_plural
            or fields.is_noun(field[-1])
            or health(str(key)) is Health.TROUBLED
            or _are_names([fields.at(row, field) for row in item])
        )
