"""Anthropic's memory tool, answered from documents. The file `/memories/a.md` is the document `memories/a.md`."""

import asyncio
import posixpath
from collections.abc import Callable
from unicodedata import normalize
from urllib.parse import unquote

from pydantic import BaseModel, ValidationError

from hitherto.api.collections.documents import rename, write
from hitherto.api.history import AnyMemory, synchronous
from hitherto.credentials import mask
from hitherto.documents.storage import Document
from hitherto.errors import Conflict, HithertoError, StoreError, needs_extra
from hitherto.log.intake import QUOTED

with needs_extra("anthropic"):
    from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool, ToolError
    from anthropic.types import beta

__all__ = ["AsyncHithertoMemoryTool", "HithertoMemoryTool"]

ROOT = "/memories"
MAX_VIEW_CHARS = 16_000
_LISTED_LEVELS = 2
_EDIT_TRIES = 20
_COMMANDS: dict[str, type[BaseModel]] = {
    "view": beta.BetaMemoryTool20250818ViewCommand,
    "create": beta.BetaMemoryTool20250818CreateCommand,
    "str_replace": beta.BetaMemoryTool20250818StrReplaceCommand,
    "insert": beta.BetaMemoryTool20250818InsertCommand,
    "delete": beta.BetaMemoryTool20250818DeleteCommand,
    "rename": beta.BetaMemoryTool20250818RenameCommand,
}


class HithertoMemoryTool(BetaBuiltinFunctionTool):
    """Give it to `tool_runner` as a tool, or answer a call in your own loop with `call(block.input)`."""

    def __init__(self, memory: AnyMemory) -> None:
        self._files = _Files(memory)

    def to_dict(self) -> beta.BetaMemoryTool20250818Param:
        """The tool's definition, for a request's `tools`."""
        return {"type": "memory_20250818", "name": "memory"}

    def call(self, input: object) -> str:
        """Carry out one command. The model's mistake raises the SDK's `ToolError`, whose text is for the model."""
        name = input.get("command") if isinstance(input, dict) else None
        if not isinstance(name, str) or name not in _COMMANDS:
            raise ToolError(f"The command must be one of {', '.join(_COMMANDS)}.")
        try:
            command = _COMMANDS[name].model_validate(input)
            arguments = {field: getattr(command, field) for field in _COMMANDS[name].model_fields if field != "command"}
            return str(getattr(self._files, name)(**arguments))
        except ValidationError as error:
            raise ToolError("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from error
        except StoreError:
            raise
        except HithertoError as error:
            raise ToolError(str(error)) from error


class AsyncHithertoMemoryTool(BetaAsyncBuiltinFunctionTool):
    """`HithertoMemoryTool` for the async client."""

    def __init__(self, memory: AnyMemory) -> None:
        self._sync = HithertoMemoryTool(memory)

    def to_dict(self) -> beta.BetaMemoryTool20250818Param:
        return self._sync.to_dict()

    async def call(self, input: object) -> str:
        return await asyncio.to_thread(self._sync.call, input)


class _Files:
    """A method for each command. A directory exists while it holds a file."""

    def __init__(self, memory: AnyMemory) -> None:
        self._documents = synchronous(memory).documents

    def view(self, path: str, view_range: list[int] | None) -> str:
        name = _name(path)
        if file := self._file(name):
            return f"{QUOTED}\nThe content of /{name}, with line numbers:\n{_numbered(file.text, view_range)}"
        if not (files := self._under(name)) and f"/{name}" != ROOT:
            raise _missing(name)
        sizes = {name: 0}
        for each in files:
            parts = each.name.removeprefix(f"{name}/").split("/")
            for depth in range(min(len(parts), _LISTED_LEVELS) + 1):
                shown = "/".join([name, *parts[:depth]]) + "/" * (0 < depth < len(parts))
                sizes[shown] = sizes.get(shown, 0) + len(each.text.encode())
        lines = _fitting([f"{size}B\t/{shown}" for shown, size in sizes.items()], "view a directory further down")
        return f"{QUOTED}\nThe files and directories in /{name}, up to {_LISTED_LEVELS} levels deep:\n{lines}"

    def create(self, path: str, file_text: str) -> str:
        self._require_free(name := _name(path))
        write(self._documents, name, file_text, None, True, if_version=0)
        return f"Created /{name}."

    def str_replace(self, path: str, old_str: str, new_str: str) -> str:
        def replaced(text: str) -> str:
            if not old_str or old_str not in text:
                raise ToolError(f"Nothing was replaced: old_str is not in {path}, letter for letter.")
            if (count := text.count(old_str)) > 1:
                raise ToolError(f"Nothing was replaced: old_str is in {path} {count} times. Make it unique.")
            return text.replace(old_str, new_str)

        return self._edit(_name(path), replaced)

    def insert(self, path: str, insert_line: int, insert_text: str) -> str:
        def inserted(text: str) -> str:
            lines = _lines(text)
            if not 0 <= insert_line <= len(lines):
                raise ToolError(f"insert_line must be from 0 to {len(lines)}, not {insert_line}.")
            return "\n".join([*lines[:insert_line], insert_text.removesuffix("\n"), *lines[insert_line:], ""])

        return self._edit(_name(path), inserted)

    def delete(self, path: str) -> str:
        for each in self._all_at(name := _name(path)):
            self._documents.delete(each.name)
        return f"Deleted /{name}."

    def rename(self, old_path: str, new_path: str) -> str:
        old, new = _name(old_path), _name(new_path)
        files = self._all_at(old)
        if new.startswith(f"{old}/"):
            raise ToolError(f"/{old} cannot be moved into itself.")
        self._require_free(new)
        rename(self._documents, {each.name: new + each.name.removeprefix(old) for each in files})
        return f"Renamed /{old} to /{new}."

    def _file(self, name: str) -> Document | None:
        found = self._documents.get(name)
        return found if found and not found.space else None

    def _under(self, name: str) -> list[Document]:
        return self._documents.list(f"{name}/")

    def _all_at(self, name: str) -> list[Document]:
        if f"/{name}" == ROOT:
            raise ToolError(f"{ROOT} itself cannot be deleted or renamed.")
        if found := [file] if (file := self._file(name)) else self._under(name):
            return found
        raise _missing(name)

    def _require_free(self, name: str) -> None:
        if f"/{name}" == ROOT or self._file(name) or self._under(name):
            raise ToolError(f"/{name} already exists. Edit it, delete it, or choose another path.")
        while name := posixpath.dirname(name):
            if self._file(name):
                raise ToolError(f"/{name} is a file, not a directory.")

    def _edit(self, name: str, change: Callable[[str], str]) -> str:
        """Parallel calls may edit one file, so an edit that was overtaken is made again on the new text."""
        for _ in range(_EDIT_TRIES):
            if (file := self._file(name)) is None:
                raise _missing(name)
            try:
                write(self._documents, name, change(file.text), file.metadata, file.recall, if_version=file.version)
            except Conflict:
                continue
            return f"Edited /{name}."
        raise ToolError(f"/{name} keeps changing. Try again.")


def _name(path: str) -> str:
    """The document's name. No spelling of a path leads out of the memory directory."""
    normal = normalize("NFC", posixpath.normpath(path))
    if not f"{normal}/".startswith(f"{ROOT}/") or ".." in unquote(path).replace("\\", "/").split("/"):
        raise ToolError(f"The path must be in {ROOT}, and {path!r:.200} is not.")
    return normal.removeprefix("/")


def _missing(name: str) -> Exception:
    return ToolError(f"The path /{name} does not exist.")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _numbered(text: str, view_range: list[int] | None) -> str:
    lines = [f"{number:6}\t{line}" for number, line in enumerate(_lines(mask(text)), 1)]
    match view_range:
        case None | []:
            pass
        case [first, last] if first <= len(lines) and (last == -1 or last >= max(first, 1)):
            lines = lines[max(first, 1) - 1 : None if last == -1 else last]
        case _:
            raise ToolError(f"view_range must be a first and a last line, from 1 to {len(lines)}, or -1 for the end.")
    return _fitting(lines, "ask for them with view_range")


def _fitting(lines: list[str], advice: str) -> str:
    if len(text := "\n".join(lines)) <= MAX_VIEW_CHARS:
        return text
    shown = text[:MAX_VIEW_CHARS].rpartition("\n")[0] or f"{text[:MAX_VIEW_CHARS]}…"
    return f"{shown}\n[{len(lines) - len(_lines(shown)):,} more lines: {advice}]"
