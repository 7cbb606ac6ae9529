"""Writes a snapshot of a space to a file or a folder."""

from collections.abc import Sequence
from pathlib import Path

from hitherto.errors import Conflict
from hitherto.kinds import Kind
from hitherto.store import Space
from hitherto.store.backup import atomic_path
from hitherto.transfer import archive, markdown
from hitherto.transfer.archive import Format
from hitherto.transfer.findings import record
from hitherto.transfer.json_stream import Document, documents


def export_archive(space: Space, kinds: Sequence[Kind], path: Path) -> None:
    if path.exists() and not _is_replaceable(path):
        raise Conflict(f"{path} exists and is not an earlier export: name a new file")
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as out, space.read() as tx:
        Format(kinds).write(tx, out)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        first = next(documents(stream), None)
    return first is None or (isinstance(first, Document) and archive.recognises(record(first.value)))


def export_markdown(space: Space, kinds: Sequence[Kind], path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise Conflict(f"{path} exists and is not an empty folder: name a new one")
    with atomic_path(path) as draft, space.read() as tx:
        for name, pieces in markdown.pages(tx, kinds):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            with (draft / name).open("w", encoding="utf-8", newline="\n") as out:
                out.writelines(pieces)
