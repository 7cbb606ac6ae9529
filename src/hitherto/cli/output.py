"""Printing results. Stored text is never interpreted as Rich markup or as terminal control codes."""

from __future__ import annotations

import dataclasses
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import typer

from hitherto import lazy

if TYPE_CHECKING:
    from hitherto.log import Entry
    from hitherto.recall.search import hits

Columns = dict[str, Callable[[Any], object]]
"""Maps each heading of a table to the function that gets its cell from an item."""

_HEADINGS = {"at": "at (UTC)", "entry_id": "id", "run_id": "run"}

# The last two override the text's direction, which could disguise a call that awaits approval.
_CONTROL = lazy.regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")
_UNWRAPPED = 1_000_000


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    """Print to standard output. Control codes are replaced on a terminal, and kept in a pipe."""
    print(_printable(text) if sys.stdout.isatty() else text)


def warn(text: str) -> None:
    print("hitherto:", _printable(" ".join(text.split())), file=sys.stderr)


def confirm(question: str) -> None:
    """Ends the command unless the answer is yes. It asks on standard error, which leaves the output to the data."""
    typer.confirm(_printable(question), abort=True, err=True)


class WarningFormatter(logging.Formatter):
    """Makes what the library logs look like the command's own warnings."""

    def format(self, record: logging.LogRecord) -> str:
        return f"hitherto: {_printable(super().format(record))}"


def _jsonable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if dataclasses.is_dataclass(value):
        shown = (field.name for field in dataclasses.fields(value) if field.metadata.get("public", True))
        return {name: getattr(value, name) for name in shown}
    raise TypeError(f"{type(value).__name__} is not JSON")


def print_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=_jsonable)
    print(_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text))


def print_result(value: object, as_json: bool, text: str) -> None:
    """Print `value` as JSON with --json, and otherwise `text`."""
    if as_json:
        print_json(value)
    elif text:
        say(text)


def attributes(*names: str) -> Columns:
    """Columns that each show one attribute of an item, under its usual heading."""
    return {_HEADINGS.get(name, name): attrgetter(name) for name in names}


def print_list(found: Sequence[Any], as_json: bool, columns: Columns, *, empty: str) -> None:
    """Print `found` as JSON with --json, and otherwise as a table."""
    if as_json:
        print_json(list(found))
    else:
        print_table(list(columns), ([cell(item) for cell in columns.values()] for item in found), empty=empty)


def print_entries(entries: Sequence[Entry], as_json: bool = False, *, whole: bool = False) -> None:
    columns = attributes("id", "run_id", "at") | {
        "from": author,
        "text": lambda entry: "(withdrawn) " * entry.withdrawn + (entry.text if whole else excerpt(entry.text)),
    }
    print_list(entries, as_json, columns, empty="No entries.")


def author(said: Entry | hits.Hit) -> str:
    """A message's speaker or role. Other entries show their kind, since an observation's role is also `user`."""
    return (said.speaker or said.role) if said.kind == "message" else said.kind


def excerpt(text: str, limit: int = 300) -> str:
    line = " ".join(text.split(maxsplit=limit)[:limit])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    """Columns of numbers are right-aligned. To a pipe nothing is wrapped, so that `grep` finds whole rows."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not (rows := list(rows)):
        say(empty)
        return
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name, values in zip(columns, zip(*rows, strict=True), strict=True):
        numeric = any(isinstance(value, int | float) for value in values)
        short = all(len(_cell(value)) <= 20 for value in values)
        table.add_column(name, justify="right" if numeric else "left", no_wrap=short, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().removesuffix("\n").split("\n")))


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case float():
            return f"{value:.2f}"
    return _printable(str(value))


@contextmanager
def progress(description: str) -> Iterator[Callable[..., None]]:
    """Yields `report(done, total=None)`. The bar shows only on a terminal, and is cleared at the end."""
    if not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)
