"""Keeping the documents of a space in step with a folder."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from hitherto.documents import formats, storage
from hitherto.documents.tables import documents
from hitherto.errors import InvalidInput, MissingExtra, NotAllowed
from hitherto.kinds import Progress
from hitherto.log import Origin
from hitherto.store import Space
from hitherto.values import storable


@dataclass
class SyncReport:
    """What `documents.sync_folder` did, or would do, by the documents' names."""

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Files that are empty or of another type, and links that lead out of the folder."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each could not be read. A document that came from such a file earlier stays as it was."""


def sync(
    space: Space, folder: Path, prefix: str, authority: Origin, *, dry_run: bool, progress: Progress | None
) -> SyncReport:
    """Each file commits by itself, so a sync that is stopped goes on where it was."""
    report, files = SyncReport(), {}
    for file in _files(folder):
        name = normalize("NFC", prefix + file.relative_to(folder).as_posix())
        if file.suffix.lower() in formats.READERS and _has_content(file, folder):
            files[name] = file
        else:
            report.ignored.append(storable(name))
    if not files:  # More likely a wrong path or a missing mount than a wish to delete everything.
        raise InvalidInput(f"{folder} holds no {', '.join(formats.READERS)} file, so nothing was changed")
    with space.read() as tx:
        query = tx.select(documents, *documents.c["name", "folder", "digest", "metadata", "recall"])
        known = {row.name: row for row in tx.execute(query)}
    for done, (name, file) in enumerate(files.items(), 1):
        try:
            is_changed = _put(space, name, file, prefix, known.get(name), authority, dry_run=dry_run)
            (report.unchanged if not is_changed else report.replaced if name in known else report.added).append(name)
        except (InvalidInput, MissingExtra, NotAllowed) as error:
            report.failed[storable(name)] = storable(str(error))
        if progress:
            progress(done, len(files))
    report.deleted = sorted(name for name, row in known.items() if row.folder == prefix and name not in files)
    for name in report.deleted:
        with space.write(dry_run=dry_run) as tx:
            if (row := storage.find(tx, name)) and row.folder == prefix:
                storage.delete(tx, row, authority)
    return report


def _files(folder: Path) -> Iterator[Path]:
    """Without hidden files and folders, and the lock files that Word leaves."""

    def refuse(error: OSError) -> None:
        raise InvalidInput(f"{error.filename}: {error.strerror}, so nothing was changed") from error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted(names + links) if not name.startswith((".", "~$")))


def _has_content(file: Path, folder: Path) -> bool:
    return file.is_file() and file.resolve().is_relative_to(folder.resolve()) and file.stat().st_size > 0


def _put(space: Space, name: str, file: Path, prefix: str, old: Any, authority: Origin, *, dry_run: bool) -> bool:
    """Returns whether the document changed. It keeps its metadata."""
    content = formats.content_of(file)
    digest = hashlib.sha256(content).hexdigest()[:32]
    if old and (old.folder, old.digest) == (prefix, digest):
        return False
    new = storage.draft(name, formats.read(str(file), content), old and old.metadata, recall=not old or old.recall)
    with space.write(dry_run=dry_run) as tx:
        before = storage.find(tx, name)
        after = storage.put(tx, replace(new, folder=prefix, digest=digest), authority)
    return not before or after.version != before.version
