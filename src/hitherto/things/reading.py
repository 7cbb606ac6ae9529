"""Reads the events out of entries. Pure functions: what the store already knows is passed in."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import Any

from hitherto.credentials import mask
from hitherto.log import Entry
from hitherto.log.intake import QUOTED
from hitherto.log.observations import Snapshot, compare, fields, parse
from hitherto.log.observations.states import MAX_CHARS, State, states
from hitherto.log.observations.structure import Item
from hitherto.log.parts import REASON_ARGUMENTS, Call, Result, is_failure, text_of
from hitherto.text import names
from hitherto.text.health import Health
from hitherto.text.lines import one_line, split_camel_case
from hitherto.text.sentences import sentences
from hitherto.things.events import Event, EventKind
from hitherto.values import storable, to_json

MOST_NAMED = 10
"""An entry other than an observation is part of at most this many histories."""
SCANNED_CHARS = 20_000
FAILED = "failed"
"""What is kept of an error whose text is empty or stays out of recall."""
_ARGUMENT_CHARS = 70
_LOOKS = re.compile(
    r"(?:^|_)(?:read|get|list|ls|search|find|grep|glob|view|cat|head|tail|show|describe|fetch|open|look|lookup|query"
    r"|check|status|inspect|think|calculate|sed -n|rg|wc|diff|log|logs)(?![a-z])",
    re.IGNORECASE,
)
_EDITS = re.compile("edit|write|patch|replace", re.IGNORECASE)
_TEST = re.compile(
    r"^(?:--- )?(?P<first>FAIL(?:ED)?|ERROR|PASS(?:ED)?):? +(?P<name>[^\s\[]+)(?:.*? - (?P<why>.*))?"
    r"|^(?:test )?(?P<named>[^\s\[]+::[^\s\[]+)\S* (?:\.\.\. )?(?P<last>FAILED|ERROR|PASSED|ok)\b",
    re.MULTILINE,
)
_PASSED = re.compile(r"\b(?:passed|PASS|ok|OK)\b")
_FAILED = re.compile(r"\b[1-9]\d* (?:failed|errors?)\b|\bFAIL|^ERROR", re.MULTILINE)
_REASONS = (*REASON_ARGUMENTS, "description")


def transitions(before: Snapshot | None, after: Snapshot) -> tuple[list[State], list[State]]:
    """The states that ended between two observations, and those that began."""
    old: list[State] = []
    new: list[State] = []
    for change in compare(before, after).all:
        if after.ignores(change.item.path) or not change.has_words:
            continue
        old += _states(change.before, before)
        new += _states(change.after, after)
    return _without(old, new), _without(new, old)


def _states(item: Item | None, snapshot: Snapshot | None) -> list[State]:
    found = states(item, snapshot) if item and snapshot else []
    return [each._replace(parts=tuple(map(_clean, each.parts))) for each in found if _is_safe(each.name)]


def _without(these: Sequence[State], those: Sequence[State]) -> list[State]:
    spare = Counter(state.identity for state in those)
    kept = []
    for state in these:
        spare[identity := state.identity] -= 1
        if spare[identity] < 0:
            kept.append(state)
    return kept


def _is_safe(name: str) -> bool:
    return len(name) < 16 or (len(name) <= names.MAX_CHARS and mask(name) == name)


def _clean(text: str, limit: int = MAX_CHARS) -> str:
    return storable(one_line(text, limit))


def _event(entry: Entry, name: str, kind: EventKind, parts: Sequence[str], **more: Any) -> Event:
    where = {"entry_id": entry.id, "thread_id": entry.thread_id, "run_id": entry.run_id, "at": entry.at}
    return Event(name=storable(name), kind=kind, parts=list(parts), **where, **more)  # type: ignore[arg-type]


def begun(entry: Entry, state: State) -> Event:
    kind: EventKind = "report" if state.is_event else "state"
    return _event(
        entry, state.name, kind, state.parts, health=state.health, is_subject=state.is_subject, observer=entry.speaker
    )


def named(text: str, known: Collection[str]) -> list[str]:
    """The names in the text, and the plain words in it that are the keys of known things."""
    found = {names.key(each.name): each.name for each in names.mentions(text[:SCANNED_CHARS])}
    found |= {
        key: key for key in names.candidates(text[:SCANNED_CHARS], words=True) if key in known and key not in found
    }
    return [name for name in found.values() if _is_safe(name)][:MOST_NAMED]


def said(entry: Entry, known: Collection[str]) -> list[Event]:
    """For a decision, feedback, a note or an alert."""
    if entry.kind == "decision":
        what, because = entry.data["what"], entry.data["because"]
        subjects = named(what, known) or named(because, known)
        return [_event(entry, name, "decision", [_clean(what), _clean(because)]) for name in subjects]
    return [comment(entry, name, name) for name in named(entry.text, known)]


def comment(entry: Entry, name: str, words: str) -> Event:
    """Feedback, a note or an alert that speaks of the thing in these words."""
    kind: EventKind = "feedback" if entry.kind == "feedback" else "alert" if entry.kind == "alert" else "note"
    return _event(entry, name, kind, [_about(words, entry.text)])


def _about(name: str, text: str) -> str:
    """From the first sentence that has the name."""
    spoken = sentences(text[:SCANNED_CHARS]) if len(text) > MAX_CHARS else [text]
    first = next((at for at, sentence in enumerate(spoken) if name.casefold() in sentence.casefold()), 0)
    return _clean(" ".join(spoken[first : first + 3]))


def arguments(call: Call) -> dict[str, Any]:
    try:
        given = json.loads(call.arguments)
    except (ValueError, RecursionError):
        given = call.arguments
    return {key: each for key, each in given.items() if key not in _REASONS} if isinstance(given, dict) else {"": given}


def values(call: Call) -> Iterator[tuple[str, str]]:
    """The call's own short arguments, where the things that it acts on are named."""
    for key, given in arguments(call).items():
        for each in given[:MOST_NAMED] if isinstance(given, list) else [given]:
            if isinstance(each, str | int) and not isinstance(each, bool) and len(str(each)) <= 300:
                yield key, str(each)


def targets(call: Call, known: Collection[str]) -> list[str]:
    found: list[str] = []
    for key, value in values(call):
        word = fields.last_word(key)
        is_labelled = (word == "id" or (fields.is_noun(key) and not value.isdigit())) and " " not in value
        is_path = word in ("path", "filename") and ("file" in key.lower() or names.is_file(value.replace(" ", "_")))
        if fields.as_name(value) and (names.is_name(value) or is_labelled or is_path or names.key(value) in known):
            found.append(value)
        elif word in ("command", "cmd", "args", ""):
            found += [each.name for each in names.mentions(value)]
    found += re.findall(r"\*\*\* (?:Add|Update|Delete) File: ([^\s\\\"]{1,200})", call.arguments[:SCANNED_CHARS])
    return [name for name in dict.fromkeys(found) if _is_safe(name)][:MOST_NAMED]


def is_edit(tool: str, name: str) -> bool:
    return bool(_EDITS.search(tool)) and ("/" in name or names.is_file(name.replace(" ", "_")))


def called(entry: Entry, call: Call, known: Collection[str]) -> list[Event]:
    subjects = targets(call, known)
    if not entry.recall:
        # Coding sessions keep edits out of recall for their bulk. They are still what happened to the file.
        subjects = [name for name in subjects if is_edit(call.name, name)]
    if not subjects:
        return []
    given = _narrowed(arguments(call))
    command = " ".join(str(given.get("command", ""))[:200].split()[:2])
    verb = split_camel_case(f"{call.name}_{command}_{command.partition(' ')[2]}", "_")
    how = Health.WELL if _LOOKS.search(verb) else Health.UNKNOWN
    events = []
    for name in subjects:
        listed = (
            f"{key}={_clean(to_json(each), _ARGUMENT_CHARS)}".lstrip("=") for key, each in given.items() if each != name
        )
        text = _clean(f"{call.name}({', '.join(listed)})")
        events.append(_event(entry, name, "call", [text], health=how, call_id=call.id))
    return events


def _narrowed(given: dict[str, Any]) -> dict[str, Any]:
    """An edit's old and new text, from the first line in which they differ."""
    old, new = (next((key for key in given if key.startswith(word)), "") for word in ("old", "new"))
    if not (old and new and isinstance(given[old], str) and isinstance(given[new], str)):
        return given
    start = commonprefix([given[old], given[new]]).rfind("\n") + 1  # noqa: RUF071 - they are not paths
    return given | {key: given[key][start:].strip() for key in (old, new)}


def returned(entry: Entry, result: Result, calls: Iterable[Event]) -> list[Event]:
    """What a tool's result says: of the things in its call, of tests, and of the records that it lists."""
    text, failed = text_of(result.parts), is_failure([result])
    # A test runner's verdicts are at the end.
    tests = () if QUOTED in text[:200] else _tested(entry, text[-SCANNED_CHARS:])
    events = {each.key: each for each in [*(_listed(entry, text) if entry.recall else ()), *tests]}
    events = dict(sorted(events.items(), key=lambda pair: -pair[1].health)[:MOST_NAMED])
    for call in calls:
        if failed or call.health != Health.WELL:
            how = Health.TROUBLED if failed else Health.WELL
            words = (_clean(text, MAX_CHARS // 2) if entry.recall else "") or (FAILED if failed else "done")
            events[call.key] = _event(entry, call.name, "result", [words], health=how, about_id=call.entry_id)
    return list(events.values())


def _listed(entry: Entry, text: str) -> Iterator[Event]:
    """From JSON or a table. Other text, such as a file's source, names much and says little."""
    first = text.lstrip()[:300].partition("\n")[0]
    if len(text) > SCANNED_CHARS or not (first.startswith(("{", "[")) or (first.isupper() and "  " in first)):
        return
    snapshot = parse(text)
    for item in snapshot.items.values():
        for state in _states(item, snapshot) if item.kind == "record" else ():
            is_named = names.is_name(state.name) or item.fields.keys() != {()}
            if state.is_subject and state.parts and is_named:
                yield _event(entry, state.name, "result", state.parts, health=state.health)


def _tested(entry: Entry, text: str) -> Iterator[Event]:
    for found in _TEST.finditer(text):
        name, verdict = found["name"] or found["named"], (found["first"] or found["last"]).upper()
        if len(name) <= names.MAX_CHARS and (names.is_file(name) or re.search("(?i)test", name)) and _is_safe(name):
            passed = verdict.startswith(("PASS", "OK"))
            parts = ["passed"] if passed else ["failed", *filter(None, [_clean(found["why"] or "")])]
            yield _event(entry, name, "result", parts, health=Health.WELL if passed else Health.TROUBLED)


def passing_rerun(failure: Event, around: Iterable[Entry]) -> Entry | None:
    """The result in which a failed test was run again with success. Most runners do not name the tests that pass."""
    commands: dict[str, set[str]] = {}
    failed: set[str] = set()
    for entry in around:
        for part in entry.parts:
            if isinstance(part, Call):
                given = " ".join([part.name, *(value for _, value in values(part))])
                commands[part.id] = {word for word in given.split() if not word.startswith("-")}
            elif isinstance(part, Result) and (words := commands.get(part.call_id)):
                if entry.id == failure.entry_id:
                    failed = words
                elif len(words & failed) >= min(len(failed), 2) > 0 and all(
                    map(failure.name.startswith, words - failed)
                ):
                    end = text_of(part.parts)[-SCANNED_CHARS:]
                    if _PASSED.search(end) and not _FAILED.search(end) and not is_failure([part]):
                        return entry
    return None
