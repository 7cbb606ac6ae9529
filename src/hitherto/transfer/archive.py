"""hitherto's own export: a header, the space's rows, and a last line that counts them.

It follows from the kinds' tables, so a new table is exported unless it is declared not to be.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import IO, Any, get_args

from sqlalchemy import BigInteger, Boolean, Column, ColumnDefault, Double, Integer

from hitherto.errors import InvalidInput
from hitherto.kinds import UNREAD, Kind, tables_of
from hitherto.log import Kind as EntryKind
from hitherto.log import Origin
from hitherto.log import tables as log
from hitherto.log.parts import Role
from hitherto.store import Tx
from hitherto.store.schema import Json, String, Time
from hitherto.store.space import prepared
from hitherto.values import checked_time

VERSION = 2

RESTORED = "restored"
"""The setting that names the export which a space came from."""


_CHOICES = {"entries.kind": get_args(EntryKind), "entries.role": get_args(Role), "entries.origin": get_args(Origin)}

# Some readers of JSON Lines take these for line ends.
_ESCAPES = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}


def recognises(line: Mapping[str, Any]) -> bool:
    return line.get("format") == "hitherto" and "version" in line


class Format:
    """What an export holds, given the kinds."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        exported = (table for table in tables_of(kinds) if table.info["exported"])
        self.tables = {table.name: table for table in sorted(exported, key=lambda table: table.name)}
        self._queries = {
            name: prepared(table, *filter(_is_exported, table.c)).order_by(*table.primary_key)
            for name, table in self.tables.items()
        } | {name: query for kind in kinds for name, query in kind.extras.items()}
        self.columns: dict[str, dict[str, Any]] = {
            name: dict(query.selected_columns.items()) for name, query in self._queries.items()
        }

    def write(self, tx: Tx, out: IO[str]) -> None:
        """The same space always gives the same bytes, so the header has neither a time nor a name."""
        settings = {key: value for key, value in tx.settings.items() if key not in (RESTORED, UNREAD)}
        state = {"counter": tx.counter, "erasures": tx.erasures, "settings": settings}
        state |= {UNREAD: tx.settings[UNREAD]} if UNREAD in tx.settings else {}
        out.write(_line({"format": "hitherto", "version": VERSION, **state}))
        count = 0
        for name, query in self._queries.items():
            for found in tx.run(query.execution_options(yield_per=8 if name == log.blobs.name else 100)).mappings():
                row = dict(found)
                if name == log.runs.name and row["status"] == "running":
                    row["status"] = "interrupted"  # Leases are not exported.
                out.write(_line({"table": name, "row": row}))
                count += 1
        out.write(_line({"end": count}))

    def read_row(self, line: Any) -> tuple[str, dict[str, Any]]:
        """A line's table, and its row as the database takes it."""
        match line:
            case {"table": str(table), "row": dict(row)} if table in self.columns:
                if unknown := row.keys() - self.columns[table].keys():
                    raise InvalidInput(f"{table} has no column {min(unknown)!r:.40}")
                return table, {name: _value(column, row.get(name)) for name, column in self.columns[table].items()}
            case {"table": str(table), "row": dict()}:
                raise InvalidInput(f"there is no table {table!r:.40} in the format")
        raise InvalidInput("this line is not a row of a table")


def _is_exported(column: Column[Any]) -> bool:
    return column.name != "space_id" and not column.name.startswith("lease_")


def _line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=datetime.isoformat)
    for character, escape in _ESCAPES.items():
        text = text.replace(character, escape)
    return text + "\n"


def is_whole_number(value: object, bits: int = 64) -> bool:
    return type(value) is int and abs(value) < 2 ** (bits - 1)


def _value(column: Column[Any], value: Any) -> Any:
    if value is None:
        if column.nullable:
            return None
        if isinstance(column.default, ColumnDefault):  # An older version did not have the column.
            return column.default.arg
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
