"""Finds the files to import in a file, a folder or a zip. Nothing is unpacked to disk."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from hitherto.errors import InvalidInput
from hitherto.transfer.documents import MAX_RECORD_CHARS, Broken, Document, documents

MAX_ZIP_RATIO = 200
"""Real exports unpack to between 4 and 30 times their size."""
SMALL_ZIP_BYTES = 10_000_000

NOTE_SUFFIXES = (".md", ".markdown")
_SUFFIXES = (".json", ".jsonl", ".ndjson", *NOTE_SUFFIXES)
_NOT_HISTORY = ("node_modules", "__MACOSX")
_HIDDEN_HISTORY = (".claude", ".pi")

HIDDEN = "hidden, or a dependency's"
OTHER_TYPE = "not a JSON, JSON Lines or Markdown file"


@dataclass
class File:
    location: str
    """How to find it, for messages."""
    name: str
    """Its path below what the user asked for."""
    size: int
    modified: datetime | None
    opener: Callable[[], IO[bytes]]
    position: int = 0

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
            raise InvalidInput(f"{self.location} cannot be read: {_cause(error)}") from error

    def documents(self, limit: int = MAX_RECORD_CHARS) -> Iterator[Document | Broken]:
        """Each call reads from the start."""
        with self.open() as stream:
            for document in documents(stream, limit):
                self.position = stream.tell()
                yield document


@dataclass
class Listing:
    files: list[File] = field(default_factory=list)
    omitted: list[tuple[str, str]] = field(default_factory=list)
    """Each a location and a reason."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """Each a location and a message."""
    is_one_file: bool = False


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or "it ends too soon"


def _is_hidden(name: str) -> bool:
    return name in _NOT_HISTORY or (name.startswith(".") and name not in _HIDDEN_HISTORY)


@contextmanager
def listing(path: Path) -> Iterator[Listing]:
    """The files can be opened until the block ends."""
    found = Listing()
    with ExitStack() as zips:
        if path.is_dir():
            _walk(path, found)
        elif not path.is_file():
            raise InvalidInput(f"{path} is not a file or a folder" if path.exists() else f"{path} does not exist")
        elif path.suffix.lower() == ".zip":
            _unzip(path, found, zips)
        else:
            found.files.append(_on_disk(path, path.name))
            found.is_one_file = True
        yield found


def _on_disk(path: Path, name: str) -> File:
    status = path.stat()
    return File(str(path), name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), lambda: path.open("rb"))


def _walk(root: Path, found: Listing) -> None:
    def report(error: OSError) -> None:
        found.errors.append((error.filename, f"{error.filename} cannot be read: {_cause(error)}"))

    for folder, folders, names in os.walk(root, onerror=report):
        entered = []
        for path in sorted(Path(folder, name) for name in folders + names):
            try:
                if _is_hidden(path.name):
                    found.omitted.append((str(path), HIDDEN))
                elif path.is_symlink():
                    found.omitted.append((str(path), "a link, which could lead out of the folder"))
                elif path.is_dir():
                    entered.append(path.name)
                elif path.is_file() and path.suffix.lower() in _SUFFIXES:
                    found.files.append(_on_disk(path, path.relative_to(root).as_posix()))
                else:
                    found.omitted.append((str(path), _other_type(path.suffix)))
            except OSError as error:
                report(error)
        folders[:] = entered


def _other_type(suffix: str) -> str:
    return "a zip inside a folder or a zip: import it by itself" if suffix.lower() == ".zip" else OTHER_TYPE


def _unzip(path: Path, found: Listing, zips: ExitStack) -> None:
    try:
        archive = zips.enter_context(zipfile.ZipFile(path))
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InvalidInput(f"{path} is not a whole zip ({_cause(error)}): download it again") from error
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        name, location = PurePosixPath(member.filename), f"{path}/{member.filename}"
        if member.filename.endswith("/"):
            continue
        if any(_is_hidden(part) for part in name.parts):
            found.omitted.append((location, HIDDEN))
        elif name.suffix.lower() not in _SUFFIXES:
            found.omitted.append((location, _other_type(name.suffix)))
        elif member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Only deflate is unpacked in bounded steps.
            found.errors.append((location, f"{location} is encrypted or unusually compressed: unpack the zip first"))
        else:
            found.files.append(
                File(location, str(name), member.file_size, _time(member), partial(archive.open, member))
            )
    # `zipfile` stops at the size that a member declares, so the declared sizes can be trusted.
    if (size := sum(file.size for file in found.files)) > max(SMALL_ZIP_BYTES, MAX_ZIP_RATIO * path.stat().st_size):
        raise InvalidInput(
            f"{path} would unpack to {size:,} bytes, over {MAX_ZIP_RATIO} times its size: "
            "if you trust it, unpack it and import the folder"
        )


def _time(member: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*member.date_time, tzinfo=UTC)
    except ValueError:
        return None  # Some writers leave the date as zeros.
