"""Puts hitherto into a repository's Claude Code settings, and takes it out again."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from hitherto import files
from hitherto.errors import InvalidInput
from hitherto.integrations.coding import agents_md, settings
from hitherto.integrations.coding.repository import Repository, data_folder, default_store, recorded
from hitherto.integrations.coding.settings import Json, Location

SETTINGS = ".claude/settings.local.json"
SERVERS = ".mcp.json"


class _Document:
    """One of the user's JSON settings files. `without` returns its content with hitherto's part removed."""

    def __init__(self, file: Path, without: Callable[[Json], Json]) -> None:
        self.file, self._without, self._text = file, without, files.read(file)
        self._original = data_folder() / "originals" / hashlib.sha256(os.fsencode(file)).hexdigest()[:32]
        try:
            self.content: Json = json.loads(self._text if self._text.strip() else "{}")
        except json.JSONDecodeError as error:
            raise InvalidInput(f"{file}, line {error.lineno}: {error.msg}. Nothing was changed") from error
        if problem := settings.problem_with(self.content):
            raise InvalidInput(f"{file}: {problem}. Nothing was changed")

    def _write(self, content: Json) -> None:
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        files.write(self.file, json.dumps(content, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n")

    def _has_ours(self) -> bool:
        servers = self.content.get("mcpServers", {})
        has_server = settings.SERVER in servers and not settings.has_own_server(self.content)
        return has_server or Location.installed(self.content) is not None

    def merge(self, content: Json) -> None:
        if self.file.exists() and not self._has_ours():
            self._original.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._original.write_bytes(self.file.read_bytes())
        if content != self.content:
            self._write(content)

    def restore(self) -> bool:
        """Take our part out, if there is one. A file that has not changed otherwise gets its old bytes back."""
        if not self._has_ours():
            return False
        remaining = self._without(self.content)
        if self._original.exists() and self._without(_Document(self._original, dict).content) == remaining:
            files.write_bytes(self.file, self._original.read_bytes())
        elif remaining:
            self._write(remaining)
        else:
            self.file.unlink()
        self._original.unlink(missing_ok=True)
        return True


def installed(repository: Repository) -> Location | None:
    return Location.installed(_Document(repository.main / SETTINGS, settings.without_hooks).content)


def _checked_store(store: str) -> str:
    """An absolute path, since hooks run in any folder, or a URL without a password."""
    if "://" not in store:
        return str(Path(store).expanduser().resolve())
    if re.search(r"://[^/@:]*:.*@|[?&]password=", store):
        raise InvalidInput("the store's password would be written into the project: put it in ~/.pgpass or PGPASSWORD")
    return store


def locate(repository: Repository, named: Mapping[str, str]) -> Location:
    """What the user names, else what an earlier install chose, else the repository's own space."""
    usual = installed(repository) or Location(str(default_store()), repository.space)
    chosen = asdict(usual) | recorded(repository.checkout) | dict(named)
    store = _checked_store(chosen["store"])
    if store == str(default_store().resolve()):
        default_store().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Location(store, chosen["space"], chosen["embedder"])


def install(repository: Repository, location: Location) -> list[str]:
    """Returns what was done, and what the user should know, a sentence each."""
    hooks = _Document(repository.main / SETTINGS, settings.without_hooks)
    servers = _Document(repository.checkout / SERVERS, settings.without_server)
    python = Path(sys.executable).as_posix()
    local = settings.with_hooks(hooks.content, python, location)
    notes, private = [f"The hooks are in {hooks.file}."], [hooks.file]
    if settings.has_own_server(servers.content):
        notes.append(f"{servers.file} already has a server named {settings.SERVER}, which is left as it is.")
    elif not find_spec("mcp"):
        notes.append('For the memory tools too, pip install "hitherto[mcp]" and run this again.')
    else:
        servers.merge(settings.with_server(servers.content, python, location))
        notes.append(f"The MCP server is in {servers.file}.")
        private.append(servers.file)
        local = settings.with_approval(local)
    hooks.merge(local)
    notes += [
        f"Git tracks {file.name}, which now holds this machine's paths." for file in private if repository.tracks(file)
    ]
    repository.exclude([f"/{SETTINGS}", f"/{SERVERS}"][: len(private)])
    return notes


def uninstall(repository: Repository) -> list[Path]:
    """Returns the files that it changed."""
    documents = [
        _Document(checkout / name, without)
        for checkout in repository.checkouts()
        for name, without in ((SETTINGS, settings.without_hooks), (SERVERS, settings.without_server))
    ]
    changed = [document.file for document in documents if document.restore()]
    for folder in {file.parent for file in changed if file.parent.name == ".claude"}:
        if not any(folder.iterdir()) and not folder.is_symlink():
            folder.rmdir()
    repository.exclude([])
    return changed


def forget_if_unused(repository: Repository) -> None:
    """Remove the memory's location from git's config once neither the hooks nor AGENTS.md use it."""
    has_block = any(agents_md.has_block(checkout / agents_md.NAME) for checkout in repository.checkouts())
    if not has_block and not installed(repository):
        repository.record(None)
