"""Printing. Stored text is only ever text here: never Rich markup, and never a terminal's control codes."""

import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    """To a pipe, the text goes exactly as it is."""
    print(_printable(text) if sys.stdout.isatty() else text)


def warn(text: str) -> None:
    print("hitherto:", _printable(" ".join(text.split())), file=sys.stderr)


def _jsonable(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        shown = (field.name for field in dataclasses.fields(value) if field.metadata.get("public", True))
        return {name: getattr(value, name) for name in shown}
    raise TypeError(f"{type(value).__name__} is not JSON")


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2, default=_jsonable))


def excerpt(text: str, limit: int = 300) -> str:
    line = " ".join(text[: limit * 2].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """Columns of numbers are right-aligned. `empty` is what to say when there are no rows."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not (rows := list(rows)):
        return say(empty)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, name in enumerate(columns):
        numeric = isinstance(rows[0][position], int | float)
        short = all(len(_cell(row[position])) <= 20 for row in rows)
        table.add_column(name, justify="right" if numeric else "left", no_wrap=short, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    return Console(width=None if sys.stdout.isatty() else 160).print(table)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else _printable(str(value))


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yields `report(done, total=None)`. The bar shows on a terminal only, and leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)
