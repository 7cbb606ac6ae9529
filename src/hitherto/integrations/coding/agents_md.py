"""Keeps core in a marked block of AGENTS.md, for coding agents that have no hooks."""

import re
from pathlib import Path
from urllib.parse import quote

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput
from hitherto.integrations.coding import files

NAME = "AGENTS.md"

_BEGIN = re.compile(r"^<!-- hitherto:begin\b.*-->[ \t]*$", re.MULTILINE)
_END = re.compile(r"^<!-- hitherto:end -->[ \t]*$\n?", re.MULTILINE)
_OUR_MARK = re.compile(r"<(?=!-- hitherto:)")


def _opening(memory: Memory) -> str:
    space = quote(memory.space_name)
    return f"<!-- hitherto:begin {space} (written from core: change it with `hitherto core edit`) -->"


def _around_block(file: Path, text: str) -> tuple[str, str] | None:
    begins, ends = list(_BEGIN.finditer(text)), list(_END.finditer(text))
    if not begins and not ends:
        return None
    if len(begins) != 1 or len(ends) != 1 or ends[0].start() < begins[0].start():
        line = text.count("\n", 0, (begins or ends)[-1].start()) + 1
        raise InvalidInput(f"{file}, line {line}: there must be one hitherto:begin mark, then one hitherto:end")
    return text[: begins[0].start()], text[ends[0].end() :]


def has_block(file: Path) -> bool:
    return file.is_file() and b"<!-- hitherto:begin" in file.read_bytes()


def write(file: Path, memory: Memory) -> None:
    text = files.read(file)
    before, after = _around_block(file, text) or (f"{text}\n" if text else "", "")
    lines = [_opening(memory), _OUR_MARK.sub("&lt;", memory.core.render()), "<!-- hitherto:end -->\n"]
    if (changed := before + "\n".join(filter(None, lines)) + after) != text:
        files.write(file, changed)


def refresh(file: Path, memory: Memory) -> None:
    """Bring the block up to date if it came from this space, and not from a colleague's."""
    if file.is_file() and _opening(memory).encode() in file.read_bytes():
        write(file, memory)


def remove(file: Path) -> bool:
    if not (around := _around_block(file, files.read(file))):
        return False
    before, after = around
    remaining = (before if after and not before.endswith("\n\n") else before.removesuffix("\n")) + after
    if remaining or file.is_symlink():
        files.write(file, remaining)
    else:
        file.unlink()
    return True
