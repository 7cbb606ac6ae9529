"""Tables in text: aligned as `kubectl` and `squeue` print them, or split by bars, tabs or commas."""

import csv
import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from hitherto import lazy
from hitherto.text import names, scalars

Row = dict[str, str]
_Splitter = Callable[[str], list[str] | None]

_RULE = lazy.regex(r"[\s|+:=─━┼├┤┬┴┌┐└┘-]{3,}")
_WIDE_GAP = lazy.regex(r" {2,}")
_BEFORE_A_TITLE = lazy.regex(r" +(?![a-z ])")
_TITLE = lazy.regex(r"[%#]?[^\W\d][\w %/().#-]{0,30}|\d+[A-Z]?-\w+|#")
_LONGEST_LINE = 4_000
_SAMPLE = 20


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line))


def table(lines: Sequence[str], start: int) -> tuple[list[Row], int]:
    """The rows under the header at `start`, and the place of the first line after them. No rows if it is no header."""
    header = lines[start]
    if len(header) > _LONGEST_LINE or not (found := _delimited(header) or _aligned(header, lines, start)):
        return [], start
    titles, split = found
    rows, end = [], start + 1
    while end < len(lines) and lines[end].strip() and len(lines[end]) <= _LONGEST_LINE:
        if not is_rule(lines[end]):
            if (cells := split(lines[end])) is None or len(cells) != len(titles):
                break
            rows.append(dict(zip(titles, cells, strict=True)))
        end += 1
    # The first row of a table without a header can look like one, until another row repeats a cell of it.
    is_a_row = any(0 < sum(title == cell for title, cell in row.items()) < len(row) for row in rows[:_SAMPLE])
    return ([], start) if is_a_row else (rows, end)


def _are_titles(cells: Sequence[str]) -> bool:
    return (
        len(set(cells)) == len(cells) > 1
        and all(_TITLE.fullmatch(cell) and cell.count(" ") < 3 and not scalars.is_time(cell) for cell in cells)
        and not any(names.mentions(cell) and not cell.isupper() for cell in cells[:1])
    )


def _delimited(header: str) -> tuple[list[str], _Splitter] | None:
    splitters: list[_Splitter] = [
        lambda line: [cell.strip() for cell in re.split("[|│]", line.strip().strip("|│"))],
        lambda line: [cell.strip() for cell in line.split("\t")],
    ]
    if "," in header and ", " not in header:
        splitters.append(lambda line: [cell.strip() for cell in next(csv.reader([line]))])
    return next(((titles, split) for split in splitters if _are_titles(titles := split(header) or [])), None)


def _aligned(header: str, lines: Sequence[str], start: int) -> tuple[list[str], _Splitter] | None:
    wide, narrow = _WIDE_GAP.split(header.strip()), header.split()
    is_capitals = header.isupper() and not any(map(names.is_name, narrow[:1]))
    sample = [line for line in takewhile(str.strip, lines[start + 1 : start + _SAMPLE]) if not is_rule(line)]
    # `df` sets titles one space apart, and only a capital tells where the next begins: "Use% Mounted on".
    worded = _BEFORE_A_TITLE.split(header.strip())
    has_cell_for_each = bool(sample) and len(sample[0].split()) == len(worded)
    if not is_capitals and 2 < len(wide) < len(worded) and has_cell_for_each and _are_titles(worded):
        return worded, lambda line: line.strip().split(None, len(worded) - 1)
    if not is_capitals and not (len(wide) > 1 and _are_titles(wide) and (header.istitle() or len(wide) > 2)):
        return None
    # A title may hold a space ("CONTAINER ID"), and two titles may have only one between them.
    fitting = sum(len(_WIDE_GAP.split(line.strip())) == len(wide) for line in sample)
    is_spaced = all(len(line.split()) == len(narrow) for line in sample) and len(narrow) > len(wide)
    titles = wide if len(wide) > 1 and 2 * fitting > len(sample) and not is_spaced else narrow
    if not _are_titles(titles):
        return None
    starts: list[int] = []
    for title in titles:
        starts.append(header.index(title, starts[-1] + len(titles[len(starts) - 1]) if starts else 0))

    def split(line: str) -> list[str] | None:
        if len(cells := _WIDE_GAP.split(line.strip())) == len(titles):
            return cells
        cells = [line[left:right] for left, right in zip([0, *starts[1:]], [*starts[1:], None], strict=True)]
        is_cut_cleanly = all(line[at - 1 : at] in ("", " ") for at in starts[1:]) and len(line) > starts[1]
        if is_cut_cleanly and not any(cell.startswith(" ") and cell.strip() for cell in cells[1:]):
            return [cell.strip() for cell in cells]
        return line.strip().split(None, len(titles) - 1)

    return titles, split
