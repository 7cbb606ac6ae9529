"""Reads a text as what it holds: tables, `key: value` stanzas, one record to a line, and other lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hitherto import lazy
from hitherto.log.observations import columns
from hitherto.text import names, scalars
from hitherto.text.health import Health, health
from hitherto.text.lines import without_colour
from hitherto.values import MAX_DEPTH, plain

Block = tuple[tuple[str, ...], str | dict[str, Any] | list[dict[str, Any]]]
"""The headings that something stands under, and a line, a stanza or a list of records."""

STAMP = lazy.regex(rf"[\[(]?{scalars.MOMENT}[\])]?[\s:,|-]+")
_BULLET = lazy.regex(r"[-*•] +")
_HEADING = lazy.regex(r"#{1,6} +([^:]{1,60}):?|\[([\w .-]{1,60})\]|([^:]{1,60}):")
_PAIR = lazy.regex(r"([^\W\d][\w./-]{0,60}(?: [^\W\d]+){0,2})(?:: +| ?= ?)(\S.*)")
_ASSIGNMENT = lazy.regex(r'([\w.-]+)=("(?:[^"\\]|\\.)*"|[^\s",]*)[\s,]*')
_KEY = lazy.regex(r"(?:^| )([\w/:.-]{1,60})=")
_SAMPLE = lazy.regex(r"([a-zA-Z_:][\w:]*)(?:\{(.*)\})? ([-+]?\d[\d.eE+-]*)")
_LONGEST_LINE = 4_000
_DEEPEST_HEADING = 16


def loaded(text: str) -> Any:
    """Raises `ValueError` unless the text is JSON that a caller could also have passed as data."""
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            each
            for item in level
            if isinstance(item, dict | list)
            for each in (item.values() if isinstance(item, dict) else item)
            if type(each) in (dict, list)
        ]
    # A Unicode escape can encode a character that databases and providers reject.
    return plain(value, "the observation") if level or "\\u" in text else value


def blocks(text: str) -> Iterator[Block]:
    lines = without_colour(text).removeprefix("\ufeff").splitlines()
    headings: list[tuple[int, str]] = []
    records: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    stanza: dict[str, Any] = {}
    stanza_path: tuple[str, ...] = ()
    at = 0
    while at < len(lines):
        raw, line = lines[at], " ".join(lines[at].split())
        indent = len(raw) - len(raw.lstrip())
        if bullet := _BULLET.match(line):
            line, indent = line[bullet.end() :], indent + 1
        while line and headings and headings[-1][0] >= (-1 if line.startswith("#") else indent):
            headings.pop()
        path = tuple(title for _, title in headings)
        pairs = _pairs(line)
        if stanza and (not pairs or bullet or path != stanza_path or pairs.keys() & stanza.keys()):
            yield stanza_path, stanza
            stanza = {}
        rows, end = ([], at) if pairs or not line else columns.table(lines, at)
        at = end if rows else at + 1
        if rows:
            records.setdefault(path, []).extend(rows)
        elif pairs:
            stanza, stanza_path = stanza | pairs, path
        elif found := _record(line):
            while at < len(lines) and (more := _continued(lines[at], indent)) and not more.keys() & found[1].keys():
                found[1].update(more)
                at += 1
            records.setdefault((*path, *found[0]), []).append(found[1])
        elif heading := _HEADING.fullmatch(line):
            del headings[_DEEPEST_HEADING:]
            headings.append((indent if heading[3] else -1, heading[1] or heading[2] or heading[3]))
        elif line and not columns.is_rule(line):
            yield path, line
    if stanza:
        yield stanza_path, stanza
    yield from records.items()


def _pairs(line: str) -> dict[str, str]:
    """`queue: 12`, `gpu-17: GPU Lost` or `queue=12 free=3`. Empty if the value is a sentence about another thing."""
    if len(line) > _LONGEST_LINE or STAMP.match(line):
        return {}
    if (sample := _SAMPLE.fullmatch(line)) and sample[2] is None and "_" in sample[1]:
        return {sample[1]: sample[3]}
    several = _assignments(line) or dict(re.findall(r"\b(\w+): ([^\s,;]+)(?:[,;] |$)", line))
    if len(several) > 1 and all(scalars.number(value) is not None for value in several.values()):
        is_all = not re.sub(r"\b\w+(?:: |=)[^\s,;]+[,; ]*", "", line)
        return several if is_all else {}
    if not (pair := _PAIR.fullmatch(line)) or len(_assignments(line)) > 1:
        return {}
    key, value = pair.groups()
    if " " in key and scalars.number(value) is None and (names.mentions(key) or health(key) is not Health.UNKNOWN):
        return {}
    is_sentence = " " in value and any(each.name != value for each in names.mentions(value))
    return {} if is_sentence and not names.is_name(key) else {key: value.strip("\"'")}


def _assignments(text: str) -> dict[str, str]:
    """Empty unless the text is nothing but `key=value` pairs."""
    found, at = {}, 0
    while pair := _ASSIGNMENT.match(text, at):
        found[pair[1]], at = pair[2].strip('"'), pair.end()
    return found if at == len(text) else {}


def _continued(line: str, indent: int) -> dict[str, str]:
    """The pairs of a line that is indented under a record, as `scontrol` prints them. A value may hold spaces."""
    if len(line) > _LONGEST_LINE or len(line) - len(line.lstrip()) <= indent:
        return {}
    before, *pieces = _KEY.split(line.strip())
    return {} if before else dict(zip(pieces[::2], pieces[1::2], strict=True))


def _record(line: str) -> tuple[tuple[str, ...], dict[str, Any]] | None:
    """A line of JSON, of `key=value` pairs, or of Prometheus's text format, whose metric is its heading."""
    if line.startswith("{"):
        try:
            return (), loaded(line)
        except ValueError:
            return None
    if len(line) > _LONGEST_LINE:
        return None
    if (sample := _SAMPLE.fullmatch(line)) and (labels := _assignments(sample[2] or "")):
        return (sample[1],), labels | {"value": sample[3]}
    return ((), pairs) if len(pairs := _assignments(line)) > 1 else None
