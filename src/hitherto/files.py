"""Reading and writing the user's own text files. A write is atomic, and keeps the file's line ends."""

import codecs
import os
import re
import shutil
import tomllib
import uuid
from pathlib import Path
from typing import Any

from hitherto.errors import InvalidInput

LINE_END = re.compile(r"\r\n?|\n")


def read_exactly(file: Path) -> str:
    """The text with its own line ends and byte-order mark, or nothing if there is no such file."""
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{file}, line {line}: this is not UTF-8 text: save it as UTF-8") from error


def read(file: Path) -> str:
    """The text with plain line ends, or nothing if there is no such file."""
    return LINE_END.sub("\n", read_exactly(file).removeprefix("\ufeff"))


def read_toml(file: Path) -> dict[str, Any]:
    """The file's tables, or none if there is no such file."""
    try:
        return tomllib.loads(read(file))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{file}: {error}") from error


def write(file: Path, text: str) -> None:
    """Keeps the file's line ends and byte-order mark."""
    before = file.read_bytes() if file.exists() else b""
    text = text.replace("\n", "\r\n") if b"\r\n" in before else text
    write_bytes(file, text.encode("utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"))


def write_bytes(file: Path, content: bytes) -> None:
    """Keeps the file's permissions, and any link that leads to it."""
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
