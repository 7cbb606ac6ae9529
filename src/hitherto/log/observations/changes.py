"""What appeared, changed and went between two observations, and how that is written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from hitherto.log.observations import blocks
from hitherto.log.observations.fields import Path, Role, masked
from hitherto.log.observations.structure import Item, Snapshot
from hitherto.text import names, scalars
from hitherto.values import to_json

MOST_NUMBERS = 40
"""Past this many changed numbers, only those that moved most are listed."""
_MANY_IDS = 5
_ABSENT = object()


class Change(NamedTuple):
    before: Item | None
    after: Item | None

    @property
    def item(self) -> Item:
        item = self.after or self.before
        assert item is not None
        return item

    @property
    def has_words(self) -> bool:
        return not self.before or not self.after or any(role is Role.WORDS for _, role in self.fields())

    def fields(self) -> Iterator[tuple[Path, Role]]:
        """Those that differ. One that came, went or changed its type counts as words."""
        assert self.before is not None and self.after is not None
        old, new = self.before.fields, self.after.fields
        for field in new | old:
            if not _same(old.get(field, _ABSENT), new.get(field, _ABSENT)):
                is_alike = field in old and field in new and self.before.role(field) is self.after.role(field)
                yield field, self.after.role(field) if is_alike else Role.WORDS


def _same(old: Any, new: Any) -> bool:
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


@dataclass(frozen=True)
class Changes:
    all: Sequence[Change]
    snapshot: Snapshot

    @cached_property
    def _moved(self) -> set[Role]:
        return {role for change in self.all for role in self._roles(change)}

    @property
    def has_words(self) -> bool:
        """Whether any item was added or removed, or any text field changed. Ignored keys do not count."""
        return Role.WORDS in self._moved

    @property
    def only_numbers(self) -> bool:
        """Whether something changed, and nothing but numbers and times, the ignored keys aside."""
        return bool(self._moved) and not self.has_words

    def _roles(self, change: Change) -> Iterator[Role]:
        if self.snapshot.ignores(change.item.path):
            return
        if change.before is None or change.after is None:
            yield Role.WORDS
        elif change.item.kind == "line":
            yield Role.TIME
        else:
            yield from (role for field, role in change.fields() if not self.snapshot.ignores(field))

    def _replaced(self) -> dict[Path, int]:
        """By path, the former length of each list of ids (such as request ids) whose members all changed."""
        gone = [change.before for change in self.all if change.before and not change.after]
        counts = Counter(item.path[:-1] for item in gone if names.is_opaque(item.name or ""))
        if not (found := {path: count for path, count in counts.items() if count >= _MANY_IDS}):
            return {}
        came = {id(change.after) for change in self.all if not change.before}
        others = [item for item in self.snapshot.items.values() if id(item) not in came]
        others += [item for item in gone if not names.is_opaque(item.name or "")]
        mixed = {item.path[:-1] for item in others}
        return {path: count for path, count in found.items() if path not in mixed}

    def written(self) -> tuple[str, bool]:
        """A line for each change, and whether that leaves numbers out."""
        lines: list[str] = []
        numbers: list[tuple[float, str]] = []
        scrolled, replaced = 0, self._replaced()
        for change in self.all:
            before, after = change
            if before and after:
                roles = dict(change.fields())
                # A named record's times, such as its age, change in every observation, so they are left out.
                listed = [field for field, role in roles.items() if role is not Role.TIME or not after.name]
                if Role.WORDS in roles.values():
                    lines.append(_changed(before, after, list(roles)))
                elif listed:
                    numbers.append((_movement(before, after, listed), _changed(before, after, listed)))
            elif after:
                lines.append(f"new: {described(after)}")
            elif before and before.kind == "line" and blocks.STAMP.match(before.fields[()]):
                scrolled += 1
            elif before and before.path[:-1] not in replaced:
                lines.append(f"gone: {described(before)}")
        lines += [f"gone: all {count:,} that were in {dotted(path) or 'it'}" for path, count in replaced.items()]
        if left_out := max(len(numbers) - MOST_NUMBERS, 0):
            numbers = sorted(numbers, key=lambda each: -each[0])[: MOST_NUMBERS // 4]
            left_out += MOST_NUMBERS - len(numbers)
        lines += [line for _, line in numbers]
        lines += [f"Numbers also moved, by less, in {left_out:,} other places."] if left_out else []
        lines += [f"Older log lines no longer listed: {scrolled:,}."] if scrolled else []
        return "\n".join(lines), bool(left_out)


@lru_cache(maxsize=1)  # One write asks three times.
def compare(before: Snapshot | None, after: Snapshot) -> Changes:
    old, new = before.items if before else {}, after.items
    went = [item for key, item in old.items() if key not in new]
    # "Checked at 09:00" and "Checked at 09:05" are one line. Two lines of a log are two events.
    retimed = {line: item for item in went if (line := _timeless(item))}
    found: list[Change] = []
    for key, item in new.items():
        earlier = old.get(key) or (retimed.pop(_timeless(item), None) if retimed else None)  # type: ignore[arg-type]
        if earlier is None or _differ(earlier, item):
            found.append(Change(earlier, item))
    paired = {id(change.before) for change in found}
    return Changes(found + [Change(item, None) for item in went if id(item) not in paired], after)


def _differ(old: Item, new: Item) -> bool:
    if old.fields != new.fields:
        return True
    # To Python, 1 and True are equal.
    is_retyped = [*map(type, old.fields.values())] != [*map(type, new.fields.values())]
    return is_retyped and not all(_same(old.fields[field], value) for field, value in new.fields.items())


def _timeless(item: Item) -> tuple[Path, str] | None:
    if item.kind != "line" or blocks.STAMP.match(item.fields[()]):
        return None
    return item.path, scalars.without_times(item.fields[()])


def _movement(before: Item, after: Item, fields: Sequence[Path]) -> float:
    pairs = [(scalars.number(before.fields[each]) or 0, scalars.number(after.fields[each]) or 0) for each in fields]
    # The observation's own totals come before any one record's numbers.
    return max(abs(new - old) / (abs(new) + abs(old) + 1) for old, new in pairs) + (after.name is None)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _value(item: Item, field: Path) -> str:
    if field not in item.fields:
        return "nothing"
    value = item.fields[field]
    return to_json(masked(item.key(field), value) if isinstance(value, str) else value)


def _place(item: Item) -> str:
    """A record's name comes first and whole, so that a search for it finds the line."""
    if item.name is None:
        return dotted(item.path)
    group = dotted(item.path[:-1] if item.path[-1:] == (item.name,) else item.path)
    return f"{item.name} in {group}" if group else item.name


def described(item: Item) -> str:
    if item.kind == "line":
        return f"{dotted(item.path)}: {item.fields[()]}" if item.path else str(item.fields[()])
    said = ", ".join(f"{dotted(field)} {_value(item, field)}".lstrip() for field in item.fields)
    return ": ".join(filter(None, (_place(item), said)))


def _changed(before: Item, after: Item, fields: Sequence[Path]) -> str:
    if after.kind == "line":
        return f"now: {described(after)}"
    said = ", ".join(
        f"{dotted(field)} {_value(after, field)} (was {_value(before, field)})".lstrip() for field in fields
    )
    return "now: " + ": ".join(filter(None, (_place(after), said)))
