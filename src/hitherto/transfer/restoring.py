"""Restores an export. The rows go into a hidden space, which takes the real one's name only once it is whole."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from sqlalchemy.exc import IntegrityError

from hitherto.errors import Conflict, CoreFull, InvalidInput, ModelError, StoreError
from hitherto.kinds import UNREAD, Kind, Progress
from hitherto.log import entries, threads
from hitherto.log import tables as log
from hitherto.oversight import settings
from hitherto.store import Space, Tx, staging
from hitherto.transfer import archive
from hitherto.transfer.archive import RESTORED, Format
from hitherto.transfer.files import File
from hitherto.transfer.json_stream import Broken
from hitherto.transfer.report import ERASED, ImportReport, Skipped

FORMAT = "hitherto export"
MAX_ROW_CHARS = 256_000_000
BATCH_ROWS = 1000
BATCH_BYTES = 4_000_000
BATCH_INDEXED = 100

_ANOTHER = "another process is restoring into this space, or has erased in it; nothing was restored"

logger = logging.getLogger("hitherto")


class _Occupied(Conflict):
    pass


@dataclass
class _Export:
    counter: int
    erasures: int
    settings: dict[str, Any]
    unread: list[int] | None
    digest: str = ""
    entries: int = 0
    extras: dict[str, dict[int, Any]] = field(default_factory=lambda: defaultdict(dict))
    """The rows of the kinds' `extras`, by name and entry id."""


def restore(space: Space, kinds: Sequence[Kind], file: File, progress: Progress) -> ImportReport:
    export = _survey(file, Format(kinds))
    with space.read() as tx:
        was_restored = tx.settings.get(RESTORED) == export.digest
    if not was_restored:
        _build(space, kinds, file, export, progress)
    with space.read() as tx:
        names = list(threads.names(tx).values())
        held = tx.count(log.entries, log.entries.c.id <= export.counter)
    for kind in kinds:
        try:
            kind.reindex(space, progress)
        except ModelError as error:
            logger.warning("recall is by keyword only until `hitherto reindex` is run: %s", error)
    if was_restored:
        erased = {ERASED: Skipped(export.entries - held, file.location)} if held < export.entries else {}
        return ImportReport(known=held, formats={FORMAT: 1}, skipped=erased)
    return ImportReport(added=export.entries, threads=names, formats={FORMAT: 1})


def _build(space: Space, kinds: Sequence[Kind], file: File, export: _Export, progress: Progress) -> None:
    hidden, layout = staging.beside(space), Format(kinds)
    try:
        with space.write() as tx:  # Makes the space, so that an erasure can name it if this process is killed.
            _require_empty(tx, layout, space.name)
        _fill(hidden, layout, file, export, progress)
        _derive(hidden, kinds, export)
        _reveal(hidden, space, kinds, export)
    except (_Occupied, InvalidInput, CoreFull):
        # Another try could not finish this one.
        with hidden.write() as tx:
            staging.discard(tx)
        raise


def _lines(file: File) -> Iterator[tuple[str, Any]]:
    for document in file.documents(MAX_ROW_CHARS):
        where = f"{file.location}, line {document.line}"
        if isinstance(document, Broken):
            raise InvalidInput(f"{where}: {document.cause}; nothing was restored")
        yield where, document.value


def _survey(file: File, layout: Format) -> _Export:
    """Read the whole file once, so that a damaged one is refused before anything is written."""
    lines = _lines(file)
    export = _header(*next(lines))
    digest = hashlib.sha256(ascii((export.counter, export.erasures, export.settings)).encode())
    for count, (where, line) in enumerate(lines):
        try:
            if isinstance(line, dict) and "end" in line:
                if line["end"] != count or next(lines, None):
                    raise InvalidInput("the export has lost or gained lines since it was written")
                export.digest = digest.hexdigest()[:32]
                return export
            table, row = layout.read_row(line)
            if row.get("id", 0) > export.counter:
                raise InvalidInput(f"id {row['id']} is past the counter in the header")
            if table not in layout.tables:
                export.extras[table][row["entry_id"]] = row
            digest.update(ascii(row).encode())
        except (InvalidInput, RecursionError) as error:
            raise InvalidInput(f"{where}: {error}; nothing was restored") from error
        export.entries += table == log.entries.name
    raise InvalidInput(f"{file.location} is cut off: its last line is missing; nothing was restored")


def _header(where: str, line: Any) -> _Export:
    match line:
        case {"version": int(version)} if version > archive.VERSION:
            raise InvalidInput(f"{where}: a newer hitherto wrote this export (version {version}): upgrade hitherto")
        case {"version": int(version), "counter": counter, "erasures": erasures, "settings": dict(chosen)} if (
            version > 0
        ):
            unread = [1, counter] if version == 1 and counter else line.get(UNREAD)
            ids = [] if unread is None else unread if isinstance(unread, list) and len(unread) == 2 else [None]
            if all(archive.is_whole_number(each, 62) and each >= 0 for each in (counter, erasures, *ids)):
                return _Export(counter, erasures, chosen, unread and [unread[0], min(unread[1], counter)])
    raise InvalidInput(f"{where}: an export starts with its version, counter, erasures and settings")


def _require_empty(tx: Tx, layout: Format, name: str) -> None:
    """Tombstones count: a restore would bring back what they stand for."""
    for table in layout.tables.values():
        if not table.info["bookkeeping"] and tx.execute(tx.select(table, table.c.space_id).limit(1)).first():
            raise _Occupied(f"an export is restored into an empty space, and {name!r} has {table.name}: name a new one")


def _batches(file: File, layout: Format, skip: int) -> Iterator[list[tuple[str, dict[str, Any]]]]:
    batch: list[tuple[str, dict[str, Any]]] = []
    start = 0
    for number, (_, line) in enumerate(_lines(file)):
        if number > skip and "end" not in line:
            batch.append(layout.read_row(line))
            if len(batch) >= BATCH_ROWS or file.position - start >= BATCH_BYTES:
                yield batch
                batch, start = [], file.position
    yield batch


def _fill(hidden: Space, layout: Format, file: File, export: _Export, progress: Progress) -> None:
    """The hidden space's settings say how many rows of which export it holds, so that a second try goes on."""
    with hidden.write() as tx:
        if tx.settings.get("export") != export.digest:
            staging.empty(tx)
            tx.settings = {"export": export.digest, "rows": 0, "indexed": 0}
        done = tx.settings["rows"]
    try:
        for batch in _batches(file, layout, done):
            with _step(hidden, export) as tx:
                if tx.settings["rows"] != done:
                    raise Conflict(_ANOTHER)
                for name, rows in groupby(batch, lambda pair: pair[0]):
                    if name in layout.tables:
                        tx.insert(layout.tables[name], [row for _, row in rows])
                tx.settings["rows"] = done = done + len(batch)
            progress(file.position, file.size)
    except StoreError as error:
        if not isinstance(error.__cause__, IntegrityError):
            raise
        raise InvalidInput(f"{file.location} holds a row twice ({error}); nothing was restored") from error


@contextmanager
def _step(hidden: Space, export: _Export) -> Iterator[Tx]:
    hidden.give_way()
    with hidden.write() as tx:
        if tx.settings.get("export") != export.digest:
            raise Conflict(_ANOTHER)
        yield tx


def _derive(hidden: Space, kinds: Sequence[Kind], export: _Export) -> None:
    """Have the kinds fill the tables that are not exported, a page of the log at a time."""
    with _step(hidden, export) as tx:
        after = tx.settings["indexed"]
    for kind in () if after else kinds:
        kind.prepare_restore(hidden)
    while True:
        with hidden.read() as tx:
            after = tx.settings.get("indexed", 0)
            if not (page := entries.find(tx, log.entries.c.id > after, limit=BATCH_INDEXED, payloads=False)):
                return
        with _step(hidden, export) as tx:
            if tx.settings["indexed"] == after:  # Otherwise another process that restores this export was quicker.
                for kind in kinds:
                    kind.restore(tx, page, export.extras)
                tx.settings["indexed"] = page[-1].id


def _reveal(hidden: Space, space: Space, kinds: Sequence[Kind], export: _Export) -> None:
    with _step(hidden, export) as tx:
        with staging.replacing(tx, space.name) as old:
            _require_empty(old, Format(kinds), space.name)
        # What was begun on the space as it was before must not commit to this one.
        tx.erasures = max(export.erasures, old.erasures + 1 if old.counter else 0)
        tx.counter = max(export.counter, old.counter)
        # An export can be edited, so it passes the same checks as any other write.
        tx.settings = {RESTORED: export.digest} | ({UNREAD: export.unread} if export.unread else {})
        settings.change(tx, export.settings)
        for kind in kinds:
            kind.validate(tx)
