"""Extracts the state of each named thing, such as a host, from an observation's items."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hitherto import lazy
from hitherto.log.observations import blocks, fields
from hitherto.log.observations.fields import Path, Role
from hitherto.log.observations.structure import Item, Snapshot
from hitherto.text import names, scalars
from hitherto.text.health import Health, health
from hitherto.text.terms import STOP_WORDS

MAX_CHARS = 240
_LONGEST_LINE = 20_000
_MOST_OTHERS = 3
_NOTHING = ("", "-", "none", "<none>", "null", "(null)", "n/a")
_EVENT_LISTS = ("events", "log", "logs", "history", "changes", "messages", "lines", "tail")
_PROSE_KEYS = ("title", "summary", "description", "desc", "note", "text")
_CONTAINERS = ("items", "results", "records", "rows", "list", "entries", "observation")
_CLAUSE_END = lazy.regex(r"(?:[;,]|\.(?= )| and(?= ))(?![^()]{0,200}\))\s*")
_WORD = r"([^\W\d][\w-]*\w)"
_HOW = "failed|recovered|crashed|down|up|offline|online|(?:un)?(?:healthy|available|reachable|responsive)|drained"
_REASON = lazy.regex(r"\b(?:reason|cause|fault|because)\b", re.IGNORECASE)
_SYSLOG = lazy.regex(r"([\w.-]+) [\w./-]+(?:\[\d+\])?: ")
# An ordinary word counts as a name if a status follows it ("athena is down"), or if it follows "host" or the like.
_SUBJECTS = (
    lazy.regex(rf"\b(?i:{names.NOUNS})(?:=\"?|:? [\"'`]?){_WORD}"),
    lazy.regex(rf"(?<![\w-]){_WORD} (?:is|was|has|went|came|became|marked|returned|{_HOW}|{_HOW.upper()})\b"),
    lazy.regex(rf"(?<![\w-]){_WORD}(?: \(|: | - )"),
    lazy.regex(rf"(?:\bon|@) {_WORD}\W*$"),
)


class State(NamedTuple):
    name: str
    parts: tuple[str, ...]
    """The phrases that describe the thing, with its status first."""
    health: Health
    is_event: bool = False
    """True for a one-off event, such as a log line. False for a state that lasts as long as it is listed."""
    stamp: str = ""
    is_subject: bool = True
    """False if the thing is only mentioned in another's record, such as the node in a pod's record."""

    @property
    def identity(self) -> tuple[str, tuple[str, ...], str]:
        return names.key(self.name), wording(self.parts), self.stamp


def wording(parts: Sequence[str]) -> tuple[str, ...]:
    """Equal for two states that differ only in numbers and times."""
    return tuple(map(scalars.without_figures, parts))


def states(item: Item, snapshot: Snapshot) -> list[State]:
    is_event = not item.path or any(fields.last_word(key) in _EVENT_LISTS for key in item.path[-2:])
    if item.kind == "record":
        return list(_of_record(item, snapshot, is_event))
    text = item.fields.get(())
    if not isinstance(text, str) or (item.kind == "value" and names.is_opaque(text)):
        return []
    return list(_of_line(fields.masked(item.key(()), text[:_LONGEST_LINE]), item.path, is_event and bool(item.path)))


def _group(path: Path) -> list[str]:
    """The parent keys that give a status, such as `down`. Keys such as `hosts` and `rack-3` are left out."""
    keys = [key for key in path[-3:] if isinstance(key, str) and re.search(r"\w", key) and not names.is_name(key)]
    keys = [key for key in keys if key.lower() not in _CONTAINERS + _EVENT_LISTS]
    return [key for key in keys if health(key) is not Health.UNKNOWN or " " in key or not fields.is_attribute(key)][-2:]


def _part(key: str | int, value: Any) -> str:
    if isinstance(value, bool):
        label = str(key).removeprefix("is_")
        return (label if value else f"not {label}") if label else str(value).lower()
    text = " ".join(str(value).split())
    is_bare = not isinstance(key, str) or not key or (fields.is_state(key) and scalars.number(value) is None)
    return text if is_bare and text.lower() not in ("true", "false") else f"{key} {text}".strip()


def _of_record(item: Item, snapshot: Snapshot, is_event: bool) -> Iterator[State]:
    group = _group(item.path[:-1] if item.path[-1:] == (item.name,) else item.path)
    how: list[str] = []
    prose: list[str] = []
    rest: list[str] = []
    others: dict[str, str] = {}
    stamp = flag = ""
    for field, value in item.fields.items():
        role = item.role(field)
        stamp += str(value) if role is Role.TIME and is_event and item.path else ""
        if role is not Role.WORDS or snapshot.ignores(field) or str(value).lower() in _NOTHING or value in ([], {}):
            continue
        key = next((each for each in reversed(field) if isinstance(each, str)), "")
        text = fields.masked(item.key(field), str(value)[:_LONGEST_LINE])[:MAX_CHARS]
        if names.is_opaque(text) and not fields.is_noun(key):
            # It says nothing of this record, but `i-0af3…` may be what the record is about.
            others |= {text: ""} if names.family(text) and fields.last_word(key) != "id" else {}
            continue
        if value is False and (health(key) is Health.TROUBLED or key.endswith("Pressure")):
            continue
        if (
            fields.is_state(key)
            and health(fields.last_word(key)) is Health.TROUBLED
            and health(text) is not Health.WELL
        ):
            flag = fields.last_word(key)
        part = _part(key, value if isinstance(value, bool) else text)
        (prose if fields.last_word(key) in _PROSE_KEYS else how if not key or fields.is_state(key) else rest).append(
            part
        )
        if isinstance(value, str):
            others |= _named_in(key, text, part, is_prose=bool(item.name) and fields.last_word(key) in _PROSE_KEYS)
    rest.sort(key=lambda part: (health(part) is not Health.TROUBLED, part.count(" ") < 2))
    # An alert that is "active" is trouble, and one that is "resolved" is not.
    verdict = _verdict([" ".join([flag, *how])] if flag else [*group, *how])
    if not verdict:
        # If the status fields are not understood, another field's "ok" does not make the record healthy.
        verdict = [each for each in _verdict([*prose, *rest]) if each is Health.TROUBLED or not how] or [Health.UNKNOWN]
    parts = [*group, *how, *prose, *rest]
    if item.name:
        yield State(item.name, _fitted(parts), verdict[0], is_event, stamp)
    elif prose or how:
        said = [state for text in [*how, *prose] for state in _of_line(text, item.path, is_event)]
        yield from (state._replace(stamp=stamp) for state in said if state.name not in others)
    # A healthy record adds no state for the things that it mentions, such as a running pod's node.
    if verdict[0] is not Health.WELL or is_event:
        about = [item.name] if item.name and not names.is_opaque(item.name) else []
        for name in [each for each in others if each != item.name][:_MOST_OTHERS]:
            kept = [part for part in parts if part != others[name]]
            yield State(name, _fitted([*kept, *about]), verdict[0], is_event, stamp, is_subject=not item.name)


def _named_in(key: str, text: str, part: str, *, is_prose: bool) -> dict[str, str]:
    """Maps each other thing that a field names to `part` if the value is only that name, and otherwise to ""."""
    is_labelled = fields.is_noun(key) and fields.as_name(text) and "," not in text
    if is_labelled or (not fields.is_attribute(key) and names.is_name(text)):
        return {text: part}
    found = _subjects(text) if is_prose else names.mentions(text)
    return {each.name: "" for each in found if each.name != text}


def _verdict(parts: list[str]) -> list[Health]:
    found = set(map(health, parts))
    return [max(found)] if Health.TROUBLED in found else [Health.WELL] if Health.WELL in found else []


def _fitted(parts: list[str]) -> tuple[str, ...]:
    kept: list[str] = []
    room = MAX_CHARS
    for part in dict.fromkeys(parts):
        if len(part) <= room or not kept:
            kept.append(part[:MAX_CHARS])
            room -= len(part) + 2
    return tuple(kept)


def _of_line(line: str, path: Path, is_event: bool) -> Iterator[State]:
    stamp = found[0] if (found := blocks.STAMP.match(line)) else ""
    group = _group(path)
    clauses = list(_logged(line[len(stamp) :]) if stamp else _clauses(line))
    if not clauses and group and path[-1] == group[-1] and health(group[-1]) is Health.UNKNOWN and " " not in group[-1]:
        clauses = [(group.pop(), line[len(stamp) :], True)]  # As in {"athena": ["disk full"]}.
    for name, text, is_subject in clauses:
        parts = _fitted([_around(name, text), *group])
        verdict = _verdict([text.replace(name, "")]) or _verdict(group) or [Health.UNKNOWN]
        if is_subject or verdict[0] is Health.TROUBLED or (stamp and verdict[0] is Health.UNKNOWN):
            yield State(name, parts, verdict[0], is_event or bool(stamp), stamp, is_subject)


def _logged(text: str) -> Iterator[tuple[str, str, bool]]:
    """A line of syslog begins with the host that wrote it, which is its subject only if it names no other."""
    header = _SYSLOG.match(text)
    if header and "[" in header[0] and (named := list(_clauses(message := text[header.end() :]))):
        yield from named
        yield from [(header[1], message, False)] * all(name != header[1] for name, _, _ in named)
    else:
        yield from _clauses(text)


def _around(name: str, text: str) -> str:
    start = max(min(text.find(name) - MAX_CHARS // 3, len(text) - MAX_CHARS), 0)
    return text[start : start + MAX_CHARS].strip(" .,;")


def _subjects(text: str) -> list[names.Mention]:
    """The names in the text, including ordinary words in a name's position, as in "athena is down"."""
    found = names.mentions(text)
    text = _REASON.split(text, 1)[0]  # In "reason: cables taken offline", nothing is called "taken".
    for rank, pattern in enumerate(_SUBJECTS):
        plain = [
            names.Mention(each[1], *each.span(1))
            for each in pattern.finditer(text)
            if _could_name(each[1]) and (rank < 2 or not found)
            if not any(m.start < each.end(1) and each.start(1) < m.end for m in found)
        ]
        # In "gpu-1: Link is down", the link is not the subject.
        if plain := [each for each in plain if not found or each.start < found[0].start]:
            return sorted(plain + found, key=lambda each: each.start)
    return found


def _could_name(word: str) -> bool:
    is_common = word.lower() in STOP_WORDS or health(word) is not Health.UNKNOWN or fields.is_attribute(word)
    is_other = word.isalpha() and (word.isupper() or word.endswith(("ed", "ing")))
    return not is_common and not is_other and len(word) <= names.MAX_CHARS


def _clauses(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each name with what is said of it, and whether it is the subject. A list of like names is cut apart."""
    pieces = [(piece, _subjects(piece)) for piece in _CLAUSE_END.split(text) if piece]
    if next((names.is_name(found[0].name) for _, found in pieces if found), False):
        # If the first subject is clearly a name, such as gpu-1, ordinary words are not taken for names.
        pieces = [(piece, names.mentions(piece)) for piece, _ in pieces]
    firsts = [found[0].name for _, found in pieces if found]
    if len(firsts) < 2 or (
        len({names.family(name) for name in firsts}) > max(1, len(firsts) // 2) and all(map(names.is_name, firsts))
    ):
        said = list(dict.fromkeys(each.name for each in _subjects(text)))
        subject = next((name for name in said if not names.is_opaque(name)), said[0] if said else "")
        yield from ((name, text, name == subject) for name in said[: _MOST_OTHERS + 1])
        return
    lead = ""
    waiting: list[tuple[str, str]] = []
    for piece, found in pieces:
        if not found:
            continue
        name, before, after = found[0].name, piece[: found[0].start], piece[found[0].end :]
        lead = before or lead
        waiting.append((name, lead))
        # In "a, b and c are down", what follows the last name is said of them all.
        if after.strip(" ."):
            shared = "" if after.lstrip().startswith(("(", ":", "=")) else after
            yield from ((each, f"{its_lead}{each}{shared}", True) for each, its_lead in waiting[:-1])
            yield name, f"{lead}{name}{after}", True
            waiting = []
    yield from ((each, f"{its_lead}{each}", True) for each, its_lead in waiting)
