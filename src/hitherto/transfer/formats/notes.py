"""Markdown notes. Each paragraph or list item becomes a note, so that a file that grows adds only its new ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from hitherto.errors import InvalidInput
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Note, Omitted
from hitherto.transfer.json_stream import Broken, not_utf8
from hitherto.values import checked_time

MAX_BYTES = 5_000_000
MAX_LINES = 50_000
MAX_LEAD_CHARS = 200

FRONT_MATTER = "a note's front matter"
OWN_BLOCK = "a block that hitherto wrote"

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:)(.*?\n)---[ \t]*(?:\n|\Z)", re.S)
_DATE_FIELD = re.compile(r"""^(?:date|created):[ \t]*["']?([^"'\n]{1,40})""", re.M)
# In the file's name, as 2026-05-08, 2026_05_08 or 20260508, or in its folders too, as 2026/05/08.md.
_DATE_IN_PATH = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)([01]\d)\2([0-3]\d)(?!\d)(?=[^/]*$)")
_OWN_BLOCK = re.compile(r"^<!-- hitherto.*?^<!-- /?hitherto[^\n]*|^<!-- hitherto.*", re.S | re.M)
_BULLET = re.compile(r"\A[ \t]*[-*+](?:[ \t]+|$)")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def read(file: File) -> Iterator[Finding]:
    """Anyone may have written a file, so its notes are external: they can be recalled, but never become rules."""
    if file.size > MAX_BYTES:
        yield Broken(1, f"a Markdown file has at most {MAX_BYTES:,} bytes, and this has {file.size:,}: split it")
        return
    try:
        with file.open() as stream:
            text = re.sub(r"\r\n?", "\n", stream.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        yield not_utf8(error)
        return
    if text.count("\n") > MAX_LINES:
        yield Broken(MAX_LINES + 1, f"a Markdown file has at most {MAX_LINES:,} lines: split it")
        return
    header = _FRONT_MATTER.match(text)
    date = _date(file, header[1] if header else "")
    if header:
        yield Omitted(1, FRONT_MATTER)
        text = _blanked(header) + text[header.end() :]
    if own := _OWN_BLOCK.search(text):
        yield Omitted(text.count("\n", 0, own.start()) + 1, OWN_BLOCK)
    for line, note in pieces(_OWN_BLOCK.sub(_blanked, text)):
        yield Note(line, note, "external", date or file.modified, {"source": file.name}, is_dated=date is not None)


def _blanked(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _date(file: File, front_matter: str) -> datetime | None:
    in_path = ["-".join(each.group(1, 3, 4)) for each in _DATE_IN_PATH.finditer(PurePath(file.location).as_posix())]
    for stated in [*_DATE_FIELD.findall(front_matter), *in_path]:
        with suppress(InvalidInput):  # Templates leave placeholders here.
            return checked_time(stated, "a date")
    return None


class _Block(NamedTuple):
    line: int
    tag: str
    """As in HTML: h1 to h6, p, li or code. A table is a paragraph."""
    text: str


def _blocks(text: str) -> Iterator[_Block]:
    """The top level of a document, with its lists taken apart."""
    from markdown_it import MarkdownIt

    lines = [line.rstrip() for line in text.split("\n")]
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    for number, token in enumerate(tokens):
        if token.map and token.level == (1 if token.tag == "li" else 0) and token.tag not in ("ul", "ol", "hr"):
            source = tokens[number + 1].content if token.tag in _HEADINGS else "\n".join(lines[slice(*token.map)])
            if body := _BULLET.sub("", source).strip("\n"):
                yield _Block(token.map[0] + 1, token.tag, body)


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each block with its line, below its headings and any short paragraph that leads into it with a colon."""
    headings: dict[str, str] = {}
    lead = ""
    for block, following in pairwise([*_blocks(text), _Block(0, "h1", "")]):
        is_short = len(block.text) <= MAX_LEAD_CHARS
        if block.tag in _HEADINGS:
            headings = {tag: title for tag, title in headings.items() if tag < block.tag}
            if is_short and not (following.tag in _HEADINGS and following.tag <= block.tag):
                headings[block.tag] = block.text
                continue
        elif block.tag == "p" and is_short and block.text.endswith(":") and following.tag in ("li", "code"):
            lead = block.text
            continue
        yield block.line, "\n".join(filter(None, [" > ".join(headings.values()), lead, block.text]))
        lead = lead if block.tag == following.tag == "li" else ""
