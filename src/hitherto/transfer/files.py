"""Finds the files to import in a file, a folder or a zip. Nothing is unpacked to disk."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from hitherto.errors import InvalidInput
from hitherto.transfer.json_stream import MAX_RECORD_CHARS, Broken, Document, documents

MAX_ZIP_RATIO = 200
"""Real exports unpack to between 4 and 30 times their size."""
SMALL_ZIP_BYTES = 10_000_000

NOTE_SUFFIXES = (".md", ".markdown")
_SUFFIXES = (".json", ".jsonl", ".ndjson", *NOTE_SUFFIXES)
_NOT_HISTORY = ("node_modules", "__MACOSX")
_HIDDEN_HISTORY = (".claude", ".pi")
# ChatGPT's export holds the files that were uploaded to it. They are not history, even if they look like it.
_UPLOAD = re.compile(r"file[-_][A-Za-z0-9]{20,}")

HIDDEN = "hidden, or a dependency's"
OTHER_TYPE = "not a JSON, JSON Lines or Markdown file"
UPLOAD = "a file that was uploaded to ChatGPT"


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
                elif reason := _why_not_read(path) if path.is_file() else OTHER_TYPE:
                    found.omitted.append((str(path), reason))
                else:
                    found.files.append(_on_disk(path, path.relative_to(root).as_posix()))
            except OSError as error:
                report(error)
        folders[:] = entered


def _why_not_read(path: PurePath) -> str | None:
    if _UPLOAD.match(path.name):
        return UPLOAD
    if path.suffix.lower() == ".zip":
        return "a zip inside a folder or a zip: import it by itself"
    return None if path.suffix.lower() in _SUFFIXES else OTHER_TYPE


def _unzip(path: Path, found: Listing, zips: ExitStack) -> None:
    try:
        archive = zips.enter_context(zipfile.ZipFile(path))
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InvalidInput(f"{path} is not a whole zip ({_cause(error)}): download it again") from error
    packed = 0
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        name, location = PurePosixPath(member.filename), f"{path}/{member.filename}"
        if member.filename.endswith("/"):
            continue
        if any(_is_hidden(part) for part in name.parts):
            found.omitted.append((location, HIDDEN))
        elif reason := _why_not_read(name):
            found.omitted.append((location, reason))
        elif member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Only deflate is unpacked in bounded steps.
            found.errors.append((location, f"{location} is encrypted or unusually compressed: unpack the zip first"))
        else:
            packed += member.compress_size
            found.files.append(
                File(location, str(name), member.file_size, _time(member), partial(archive.open, member))
            )
    # `zipfile` stops at the size that a member declares, so the declared sizes can be trusted.
    # Images do not count towards `packed`: a large one would raise the limit for a zip bomb beside it.
    most = max(SMALL_ZIP_BYTES, MAX_ZIP_RATIO * min(packed, path.stat().st_size))
    if (size := sum(file.size for file in found.files)) > most:
        raise InvalidInput(
            f"the text in {path} would unpack to {size:,} bytes, over {MAX_ZIP_RATIO} times its size: "
            "if you trust it, unpack it and import the folder"
        )


def _time(member: zipfile.ZipInfo) -> datetime | None:
    try:
        return datetime(*member.date_time, tzinfo=UTC)
    except ValueError:
        return None  # Some writers leave the date as zeros.
