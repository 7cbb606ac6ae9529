"""hitherto's own export: a header, the space's rows, and a last line that counts them.

It is driven by the schema, so a new table is exported unless it is named here.
"""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import IO, Any, get_args

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Table, func

from hitherto.errors import InvalidInput
from hitherto.log import Kind, Origin
from hitherto.log import tables as log
from hitherto.log.parts import Role
from hitherto.recall import tables as recall
from hitherto.store import Tx
from hitherto.store.schema import Json, String, Time, metadata
from hitherto.values import checked_time

VERSION = 1

RESTORED = "restored"
"""The setting that names the export which a space came from."""

FADING = "fading"
"""The one thing in the search index that the log cannot give back. It is written as if it were a table."""

_LEFT_OUT = {*(table.name for table in recall.TABLES), "situation_vectors", "receipts"}

TABLES: dict[str, Table] = {
    name: table for name, table in sorted(metadata.tables.items()) if "space_id" in table.c and name not in _LEFT_OUT
}

COLUMNS: dict[str, dict[str, Column[Any]]] = {
    name: {each.name: each for each in table.c if each.name != "space_id" and not each.name.startswith("lease_")}
    for name, table in TABLES.items()
} | {FADING: {"entry_id": recall.passages.c.entry_id, "fade": recall.passage_cards.c.fade}}

_CHOICES = {"entries.kind": get_args(Kind), "entries.role": get_args(Role), "entries.origin": get_args(Origin)}

# Some readers of JSON Lines take these for line ends.
_ESCAPES = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}


def recognises(line: Mapping[str, Any]) -> bool:
    return line.get("format") == "hitherto" and "version" in line


def write(tx: Tx, out: IO[str]) -> None:
    """The same space always gives the same bytes, so the header has neither a time nor a name."""
    settings = {key: value for key, value in tx.settings.items() if key != RESTORED}
    state = {"counter": tx.counter, "erasures": tx.erasures, "settings": settings}
    out.write(_line({"format": "hitherto", "version": VERSION, **state}))
    count = 0
    for table, row in _rows(tx):
        out.write(_line({"table": table, "row": row}))
        count += 1
    out.write(_line({"end": count}))


def _line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=datetime.isoformat)
    for character, escape in _ESCAPES.items():
        text = text.replace(character, escape)
    return text + "\n"


def _rows(tx: Tx) -> Iterator[tuple[str, dict[str, Any]]]:
    queries = {name: tx.select(t, *COLUMNS[name].values()).order_by(*t.primary_key) for name, t in TABLES.items()}
    passages, cards = recall.passages, recall.passage_cards
    queries[FADING] = (
        tx.select(passages, passages.c.entry_id, func.max(cards.c.fade).label("fade"))
        .join(cards, (cards.c.space_id == passages.c.space_id) & (cards.c.id == passages.c.id))
        .where(cards.c.fade > 0)
        .group_by(passages.c.entry_id)
        .order_by(passages.c.entry_id)
    )
    for name, query in queries.items():
        for found in tx.execute(query.execution_options(yield_per=8 if name == log.blobs.name else 100)).mappings():
            row = dict(found)
            if name == log.runs.name and row["status"] == "running":
                row["status"] = "interrupted"  # Its lease stays behind.
            yield name, row


def read_row(line: Any) -> tuple[str, dict[str, Any]]:
    """A line's table, and its row as the database takes it."""
    match line:
        case {"table": str(table), "row": dict(row)} if table in COLUMNS:
            if unknown := row.keys() - COLUMNS[table].keys():
                raise InvalidInput(f"{table} has no column {min(unknown)!r:.40}")
            return table, {name: _value(column, row.get(name)) for name, column in COLUMNS[table].items()}
        case {"table": str(table), "row": dict()}:
            raise InvalidInput(f"there is no table {table!r:.40} in version {VERSION} of the format")
    raise InvalidInput("this line is not a row of a table")


def is_whole_number(value: object, bits: int = 64) -> bool:
    return type(value) is int and abs(value) < 2 ** (bits - 1)


def _value(column: Column[Any], value: Any) -> Any:
    if value is None:
        if column.nullable:
            return None
    elif isinstance(column.type, Time):
        return checked_time(value, str(column))
    elif _fits(column, value):
        return value
    raise InvalidInput(f"{column} cannot be {json.dumps(value):.40}")


def _fits(column: Column[Any], value: Any) -> bool:
    match column.type:
        case Integer():
            return is_whole_number(value, 64 if isinstance(column.type, BigInteger) else 32)
        case Double():
            return isinstance(value, float) or is_whole_number(value)
        case Boolean():
            return isinstance(value, bool)
        case String():
            return isinstance(value, str) and value in _CHOICES.get(f"{column.table.name}.{column.name}", [value])
    return isinstance(column.type, Json) and (column.table is not log.entries or isinstance(value, dict))
