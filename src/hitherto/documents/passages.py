"""Cutting a Markdown document into passages, each of which begins with its title and headings."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from hitherto.credentials import mask
from hitherto.files import LINE_END
from hitherto.recall.index.passages import LONGEST, SHORTEST, split

MAX_HEADING_CHARS = 120
MAX_PATH_BYTES = 200

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?=(?:#[^\n]*\n)*[\w-]+ ?[:=])(.*?\n)\1[ \t]*(?:\n|\Z)", re.S)
_TITLE_FIELD = re.compile(r"""^title ?[:=] *(["']?)(.*\w.*?)\1[ \t]*$""", re.M | re.I)
_LINK = re.compile(r"\[([^][]*)\]\([^()]*\)")
_ANCHOR = re.compile(r"\{#[\w-]+\}$|[*`¶]")
_INLINE_IMAGE = re.compile(r"(?<=\()data:[^()\s]+")
_CODE_OR_COMMENT = re.compile(
    r"(?P<code>^ *(?P<fence>```|~~~).*?(?:^ *(?P=fence)|\Z)|`[^`\n]*`)"
    r"|<!--(?:(?!<!--).)*?-->"
    r"|^\[[^]\n]*\]: *(?:#|<>)(?: [^\n]*)?$",  # A link that leads nowhere, which is Markdown's own way to comment.
    re.S | re.M,
)


class Passage(NamedTuple):
    section: int
    text: str


class _Block(NamedTuple):
    tag: str
    """As in HTML."""
    text: str
    """It ends with a line break if a blank line follows."""
    header: str = ""
    """For a table's row, the rows that name its columns."""


def cut(name: str, text: str) -> tuple[str, list[Passage]]:
    """The title, which is the front matter's or the opening heading or else the name, and the passages."""
    text = mask(_INLINE_IMAGE.sub("", LINE_END.sub("\n", text)))
    front = _FRONT_MATTER.match(text)
    blocks = list(_blocks(_CODE_OR_COMMENT.sub(r"\g<code>", text[front.end() :] if front else text)))
    stated = _TITLE_FIELD.search(front[2]) if front else None
    opening = next((block.text for block in blocks[:3] if block.tag == "h1"), "")
    title = _one_line(stated[2]) if stated else opening or name
    placed = list(_under_headings(title, blocks))
    return title, [
        Passage(section, each)
        for section, (path, group) in enumerate(groupby(placed, lambda pair: pair[0]))
        for each in _packed(path, [block for _, block in group])
    ]


def _one_line(heading: str) -> str:
    return " ".join(_ANCHOR.sub("", _LINK.sub(r"\1", heading)).split())


def _blocks(text: str) -> Iterator[_Block]:
    """The top level of a document, with its lists and tables taken apart."""
    from markdown_it import MarkdownIt

    lines = [line.rstrip() for line in text.split("\n")]
    # Without the rule for references, a footnote or a link's address is a paragraph, and so is kept.
    tokens = MarkdownIt("commonmark").enable("table").disable(["inline", "reference"]).parse(text)
    for number, token in enumerate(tokens):
        if not token.map or token.level != (token.tag == "li") or token.tag in ("ul", "ol", "hr"):
            continue
        start, end = token.map
        source = "\n".join(lines[start:end])
        if token.type == "heading_open" and len(heading := _one_line(tokens[number + 1].content)) <= MAX_HEADING_CHARS:
            yield _Block(token.tag, heading)
        elif token.tag == "table" and end - start > 2:
            header = "".join(f"{_narrow(line)}\n" for line in lines[start : start + 2])
            for row in range(start + 2, end):
                yield _Block("tr", _narrow(lines[row]) + "\n" * (row == end - 1), header)
        elif body := source.strip("\n"):
            yield _Block("p", body + "\n" * (token.tag != "li" or source.endswith("\n")))


def _narrow(row: str) -> str:
    """Without the padding that lines a table up, which would be most of its tokens."""
    return re.sub(r"-{4,}", "---", " ".join(row.split()))


def _under_headings(title: str, blocks: list[_Block]) -> Iterator[tuple[str, _Block]]:
    """Each block with its path of headings. A heading with nothing under it is a block itself."""
    headings: dict[str, str] = {}
    for block, following in zip(blocks, [*blocks[1:], _Block("h1", "")], strict=False):
        if block.tag.startswith("h"):
            headings = {tag: text for tag, text in headings.items() if tag < block.tag}
            if not (following.tag.startswith("h") and following.tag <= block.tag):
                headings[block.tag] = block.text
                continue
        if block.text.strip():
            yield _path([title, *headings.values()]), block


def _path(headings: list[str]) -> str:
    """Past the limit the title and the nearest headings stay, as they say most."""
    parts = [each[:MAX_HEADING_CHARS] for each in dict.fromkeys(headings) if each]
    while len(parts) > 2 and len(" > ".join(parts).encode()) > MAX_PATH_BYTES:
        del parts[1]
    return " > ".join(parts).encode()[:MAX_PATH_BYTES].decode(errors="ignore")


def _packed(path: str, blocks: list[_Block]) -> Iterator[str]:
    """A section stays whole if it fits. Otherwise it is cut between blocks, and a table repeats its header."""

    def passage(group: list[_Block]) -> str:
        headers = ["", *(block.header for block in group)]
        lines = (
            block.header * (block.header != last) + block.text for block, last in zip(group, headers, strict=False)
        )
        return "\n".join([path, *lines]).rstrip()

    def fits(group: list[_Block]) -> bool:
        return len(split(passage(group))) == 1

    if len(blocks) < SHORTEST and fits(blocks):
        yield passage(blocks)
        return
    group: list[_Block] = []
    for block in blocks:
        # A header that leaves no room for a row is given up.
        for piece in [block] if fits([block]) else [_Block("p", f"{each}\n") for each in split(block.text, LONGEST)]:
            # Cutting early, at the end of a paragraph, lets the cuts after an edit fall where they did before.
            is_full = sum(len(each.text) for each in group) >= SHORTEST and re.search(r"[^:]\n$", group[-1].text)
            if group and (is_full or not fits([*group, piece])):
                yield passage(group)
                group = []
            group.append(piece)
    yield passage(group)
