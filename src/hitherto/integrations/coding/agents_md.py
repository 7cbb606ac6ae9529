"""Keeps core in a marked block of AGENTS.md, for coding agents that have no hooks."""

import re
from pathlib import Path
from urllib.parse import quote

from hitherto import files
from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput

NAME = "AGENTS.md"

# The file is edited as it is saved, so that no byte outside the block changes. `^` and `$` know only "\n".
_LINE_START = r"(?<![^\r\n\ufeff])"
_BEGIN = re.compile(rf"{_LINE_START}<!-- hitherto:begin\b[^\r\n]*-->")
_END = re.compile(rf"{_LINE_START}<!-- hitherto:end -->[ \t]*(?:\r\n?|\n|\Z)")
_OUR_MARK = re.compile(r"<(?=!-- hitherto:)")


def _opening(memory: Memory) -> str:
    space = quote(memory.space_name)
    return f"<!-- hitherto:begin {space} (written from core: change it with `hitherto core edit`) -->"


def _around_block(file: Path, text: str) -> tuple[str, str] | None:
    begins, ends = list(_BEGIN.finditer(text)), list(_END.finditer(text))
    if not begins and not ends:
        return None
    if len(begins) != 1 or len(ends) != 1 or ends[0].start() < begins[0].start():
        line = len(files.LINE_END.findall(text, 0, (begins or ends)[-1].start())) + 1
        raise InvalidInput(f"{file}, line {line}: there must be one hitherto:begin mark, then one hitherto:end")
    return text[: begins[0].start()], text[ends[0].end() :]


def has_block(file: Path) -> bool:
    return file.is_file() and b"<!-- hitherto:begin" in file.read_bytes()


def _line_end(text: str) -> str:
    return first[0] if (first := files.LINE_END.search(text)) else "\n"


def write(file: Path, memory: Memory) -> None:
    text = files.read_exactly(file)
    line_end = _line_end(text)
    before, after = _around_block(file, text) or (text + line_end if file.exists() else "", "")
    lines = [_opening(memory), _OUR_MARK.sub("&lt;", memory.core.render()), "<!-- hitherto:end -->\n"]
    block = files.LINE_END.sub(line_end, "\n".join(filter(None, lines)))
    if (changed := before + block + after) != text:
        files.write_bytes(file, changed.encode())


def refresh(file: Path, memory: Memory) -> None:
    """Bring the block up to date if it came from this space, and not from a colleague's."""
    if file.is_file() and _opening(memory).encode() in file.read_bytes():
        write(file, memory)


def remove(file: Path) -> bool:
    text = files.read_exactly(file)
    if not (around := _around_block(file, text)):
        return False
    (before, after), line_end = around, _line_end(text)
    if not before and not after and not file.is_symlink():
        file.unlink()
        return True
    # The line end that `write` put before the block goes too, unless it now keeps two lines apart.
    if not after or before.endswith(line_end * 2):
        before = before.removesuffix(line_end)
    files.write_bytes(file, (before + after).encode())
    return True
