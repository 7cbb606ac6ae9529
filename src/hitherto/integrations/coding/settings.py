"""hitherto's part of Claude Code's settings, as pure changes to their JSON."""

import shlex
from dataclasses import astuple, dataclass
from typing import Any, Self

Json = dict[str, Any]

SERVER = "hitherto"
CORE_PAGES = 2
"""Core can be longer than one hook's output may be, so start-up runs a hook for each page of it."""

# -P keeps the project's folder off sys.path, where its files could shadow hitherto's modules.
_PROGRAM = ["-P", "-m", "hitherto"]
_HOOK = shlex.join([*_PROGRAM, "hook"])
_FLAGS = ("--store", "--space", "--embedder")
# Claude Code reads a file before it edits it, so this one tool brings the file's history in time.
_MATCHERS: dict[str, Json] = {"PostToolUse": {"matcher": "Read"}}


@dataclass(frozen=True)
class Location:
    store: str
    space: str
    embedder: str | None = None

    def flags(self) -> list[str]:
        return [f"{flag}={value}" for flag, value in zip(_FLAGS, astuple(self), strict=True) if value]

    @classmethod
    def installed(cls, settings: Json) -> Self | None:
        groups = (group for event in settings.get("hooks", {}).values() for group in event)
        for hook in (hook for group in groups for hook in group.get("hooks", []) if _is_ours(hook)):
            given = dict(word.split("=", 1) for word in shlex.split(hook["command"]) if "=" in word)
            if "--store" in given and "--space" in given:
                return cls(given["--store"], given["--space"], given.get("--embedder"))
        return None


def _is_ours(hook: Json) -> bool:
    return f" {_HOOK} " in str(hook.get("command"))


def _hooks(python: str, location: Location) -> dict[str, list[Json]]:
    def hook(*more: str, **fields: object) -> Json:
        # Status 2 blocks a prompt, and is what a usage error exits with. Status 1 only shows the message.
        command = f"{shlex.join([python, *_PROGRAM, 'hook', *location.flags(), *more])} || exit 1"
        return {"type": "command", "command": command, **fields}

    return {
        "SessionStart": [hook(f"--page={page}", timeout=20) for page in range(1, CORE_PAGES + 1)],
        "UserPromptSubmit": [hook(timeout=20)],
        "PostToolUse": [hook(timeout=20)],
        "PostToolUseFailure": [hook(timeout=20)],
        "Stop": [hook() | {"async": True}],
        "SessionEnd": [hook(timeout=20)],
    }


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def problem_with(document: object) -> str | None:
    """What is wrong with the structure of a settings file or .mcp.json, if anything."""
    if not isinstance(document, dict):
        return "it must hold a JSON object"
    for key, kind in (("hooks", dict), ("mcpServers", dict), ("enabledMcpjsonServers", list)):
        if not isinstance(document.get(key, kind()), kind):
            return f"{key} must be {'an object' if kind is dict else 'a list'}"
    for event, groups in document.get("hooks", {}).items():
        if not _is_list_of_objects(groups) or not all(_is_list_of_objects(g.get("hooks", [])) for g in groups):
            return f"hooks.{event} must be a list of objects, each with a list of hooks"
    return None


def _without_empty(document: Json, **changed: object) -> Json:
    return {key: value for key, value in (document | changed).items() if value or key not in changed}


def without_hooks(settings: Json) -> Json:
    def others(groups: list[Json]) -> list[Json]:
        shared = (g for g in groups if not g.get("hooks") or not all(map(_is_ours, g["hooks"])))
        return [g | {"hooks": [h for h in g["hooks"] if not _is_ours(h)]} if "hooks" in g else g for g in shared]

    hooks = {event: kept for event, groups in settings.get("hooks", {}).items() if (kept := others(groups))}
    enabled = [name for name in settings.get("enabledMcpjsonServers", []) if name != SERVER]
    return _without_empty(settings, hooks=hooks, enabledMcpjsonServers=enabled)


def with_hooks(settings: Json, python: str, location: Location) -> Json:
    others = without_hooks(settings)
    hooks = dict(others.get("hooks", {}))
    for event, ours in _hooks(python, location).items():
        hooks[event] = [*hooks.get(event, []), _MATCHERS.get(event, {}) | {"hooks": ours}]
    return settings | {"hooks": hooks}


def with_approval(settings: Json) -> Json:
    """Enable hitherto's MCP server, so that Claude Code does not ask the user to approve it."""
    enabled = settings.get("enabledMcpjsonServers", [])
    return settings if SERVER in enabled else settings | {"enabledMcpjsonServers": [*enabled, SERVER]}


def has_own_server(config: Json) -> bool:
    """Whether the user has set up a server of our name themselves. It is neither replaced nor removed."""
    server = config.get("mcpServers", {}).get(SERVER)
    arguments = server.get("args") if isinstance(server, dict) else None
    return server is not None and not (isinstance(arguments, list) and arguments[: len(_PROGRAM)] == _PROGRAM)


def without_server(config: Json) -> Json:
    servers = {name: server for name, server in config.get("mcpServers", {}).items() if name != SERVER}
    return config if has_own_server(config) else _without_empty(config, mcpServers=servers)


def with_server(config: Json, python: str, location: Location) -> Json:
    ours = {"type": "stdio", "command": python, "args": [*_PROGRAM, "mcp", *location.flags()]}
    return config if has_own_server(config) else config | {"mcpServers": config.get("mcpServers", {}) | {SERVER: ours}}
