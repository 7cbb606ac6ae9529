"""Streams the JSON values of a file: the items of an array, JSON Lines, or one value after another.

The standard library parses each value. The streaming parsers built on YAJL cannot say on which line
a fault is, and give up on half a surrogate pair, which JavaScript writes whenever it cuts an emoji.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

MAX_RECORD_CHARS = 64_000_000
MAX_BROKEN_LINES = 1000
"""In a row. A file with more is taken to be something other than JSON."""

_CHUNK_BYTES = 1 << 20
_VALUE = re.compile(r"[^\s\ufeff]")
_NEXT_LINE = re.compile(r"\n")
_MORE_ON_LINE = re.compile(r"[ \t]*\S")
_NEXT_RECORD = re.compile(r"\n(?=\{)")
_INDENTED = re.compile(r'\{[^\n]*\n\s*"|[^\n]*[\[{]\s*\n[ \t]')  # The start of a value laid out over several lines.
_CUT_TOKEN = re.compile(r"[\w.+\\-]{0,12}")  # The start of a number, a word such as `true`, or an escape.


class Document(NamedTuple):
    line: int
    value: Any


class Broken(NamedTuple):
    """A part of a file that cannot be read."""

    line: int
    cause: str
    unfinished: bool = False
    """The file ends inside its last line, as one does while it is being written."""


class _Fault(Exception):
    def __init__(self, broken: Broken) -> None:
        self.broken = broken


def not_utf8(error: UnicodeDecodeError, first_line: int = 1) -> Broken:
    return Broken(first_line + error.object.count(b"\n", 0, error.start), "this is not UTF-8 text: save it as UTF-8")


class _Window:
    """The part of a file that is in memory, and a place in it."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self._stream, self._limit = stream, limit
        self._utf8, self._json = codecs.getincrementaldecoder("utf-8")(), json.JSONDecoder()
        self._text, self._at = "", 0
        self.line = 1

    def _grow(self) -> bool:
        self._text, self._at = self._text[self._at :], 0
        # Doubling keeps the repeated attempts at a long value linear in its length.
        data = self._stream.read(max(_CHUNK_BYTES, min(len(self._text), self._limit - len(self._text))))
        try:
            self._text += self._utf8.decode(data)
        except UnicodeDecodeError as error:
            raise _Fault(not_utf8(error, self.line + self._text.count("\n"))) from error
        return bool(data)

    def advance(self, chars: int) -> None:
        self.line += self._text.count("\n", self._at, self._at + chars)
        self._at += chars

    def seek(self, pattern: re.Pattern[str]) -> str:
        """Move to the next match and return it, or "" at the end of the file."""
        while not (found := pattern.search(self._text, self._at)):
            self.advance(max(len(self._text) - self._at - 1, 0))
            if not self._grow():
                self.advance(len(self._text))
                return ""
        self.advance(found.start() - self._at)
        return found[0]

    def continues_line(self) -> bool:
        return _MORE_ON_LINE.match(self._text, self._at) is not None

    def is_indented(self) -> bool:
        return _INDENTED.match(self._text, self._at) is not None

    def value(self) -> Document | Broken:
        """Parse the value that starts here, and move past it unless it is broken."""
        while True:
            try:
                value, end = self._json.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                if not error.msg.startswith("Unterminated") and not _CUT_TOKEN.fullmatch(self._text, error.pos):
                    return Broken(line, f"not JSON ({error.msg})")
                if len(self._text) - self._at > self._limit:
                    return Broken(self.line, f"a record is longer than the limit of {self._limit:,} characters")
                if not self._grow():
                    if "\n" in self._text or not self._text.startswith("{"):
                        return Broken(self.line, f"not JSON, or cut off ({error.msg})")
                    return Broken(line, "the file ends in the middle of a record", unfinished=True)
            except (RecursionError, ValueError):
                return Broken(self.line, "this JSON is nested too deep, or has a number that is too long")
            else:
                document = Document(self.line, value)
                self.advance(end - self._at)
                return document


def _items(window: _Window, *, is_first: bool) -> Iterator[Document | Broken]:
    """A list's items. A fault ends the file, unless the list is one line of JSON Lines, or a log line in brackets."""
    start, has_records = window.line, False
    window.advance(1)
    while window.seek(_VALUE) != "]":
        if isinstance(item := window.value(), Document):
            if (following := window.seek(_VALUE)) in (",", "]") or isinstance(item.value, dict | list):
                has_records = True
                yield item
            if following in (",", "]"):
                window.advance(following == ",")
                continue
            item = Broken(window.line, "not JSON (Expecting ',' or ']')" if following else "the file ends too soon")
        if window.line > start or (is_first and has_records):
            raise _Fault(Broken(item.line, f"{item.cause}, so the list was read no further"))
        yield Broken(start, item.cause)
        window.seek(_NEXT_LINE)
        return
    window.advance(1)


def _record(window: _Window) -> Iterator[Document | Broken]:
    """The value that starts here. A broken one is passed over: its line, or all its lines if it is indented."""
    line = window.line
    if isinstance(found := window.value(), Document):
        if isinstance(found.value, dict) or not window.continues_line():
            yield found
            return
        found = Broken(line, "not JSON (Extra data)")  # Such as a log line that starts with a number.
    is_indented = found.line > line and window.is_indented()
    # The parser notices that a line was cut short only on the next one.
    yield found if is_indented else found._replace(line=line)
    window.seek(_NEXT_RECORD if is_indented else _NEXT_LINE)


def documents(stream: IO[bytes], limit: int = MAX_RECORD_CHARS) -> Iterator[Document | Broken]:
    """After a broken line, JSON Lines go on with the next. A broken array ends the file."""
    window, broken, is_first = _Window(stream, limit), 0, True
    try:
        while opening := window.seek(_VALUE):
            if broken >= MAX_BROKEN_LINES:
                raise _Fault(Broken(window.line, f"after {broken:,} broken lines in a row, the rest was not read"))
            for found in _items(window, is_first=is_first) if opening == "[" else _record(window):
                broken = broken + 1 if isinstance(found, Broken) else 0
                yield found
            is_first = False
    except _Fault as fault:
        yield fault.broken
