"""Import, export and backup."""

from __future__ import annotations

import os
from pathlib import Path

from hitherto.api.view import Facet
from hitherto.errors import InvalidInput
from hitherto.kinds import Progress
from hitherto.transfer import report
from hitherto.values import glimpse


def _checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not (text := os.fsdecode(path)) or "\x00" in text:
        raise InvalidInput(f"a path must name a file or a folder, not {glimpse(path)}")
    return Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib's raises for a name such as ~notes.md


class Transfer(Facet):
    def import_(self, path: str | os.PathLike[str], *, progress: Progress | None = None) -> report.ImportReport:
        """Take in a file, folder or zip of conversations or notes, or restore an export into an empty space.

        Only what is new is added, so it can be run again after a kill or on a file that has grown. What
        cannot be read is listed in the report's `errors`, and raises only if nothing else could be read.
        """
        from hitherto.transfer.importer import import_path

        view = self._view
        return import_path(view.space, view.kinds, view.authority, _checked_path(path), progress or (lambda *_: None))

    def export(self, path: str | os.PathLike[str], *, markdown: bool = False) -> None:
        """Write this space as JSON Lines that `import_` restores, or as a folder of Markdown to read."""
        from hitherto.transfer.exporting import export_archive, export_markdown

        self._view.require("operator", "export a space")
        (export_markdown if markdown else export_archive)(self._view.space, self._view.kinds, _checked_path(path))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy a SQLite store, with all of its spaces, to a new file while it is in use."""
        from hitherto.store.backup import backup

        self._view.require("operator", "back up a store")
        backup(self._view.space.database, _checked_path(path))
