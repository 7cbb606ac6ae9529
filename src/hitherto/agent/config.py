"""What agent.toml may hold. A mistake in it is reported with its key."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from hitherto import files
from hitherto.agent.validation import BadKeys, must, validated
from hitherto.api.view import MAX_BUDGET
from hitherto.errors import InvalidInput, NotFound
from hitherto.oversight import conditions
from hitherto.series import periods

PLACEHOLDER = re.compile(r"\{(\w+)\}")
MEMORY_TOOLS = (
    "memory_search",
    "memory_open",
    "memory_list",
    "memory_history",
    "memory_series",
    "memory_note",
    "memory_set_fact",
    "memory_propose_core",
    "memory_decide",
    "memory_resolve",
    "memory_forget",
    "memory_alert",
)
"""The catalogue's names. To load the tools themselves would slow every idle wake-up."""
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish"}
_DAY_SECONDS = 86_400
_WORDS = 'a list of words, such as ["df", "-h"]'


def _reference(text: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", text):
        raise ValueError(f'must be "module:name", such as "tools:launch" for launch in tools.py, not {text!r}')
    return text


def _tool_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", text) or text.startswith("memory_"):
        raise ValueError("a tool's name is up to 64 letters, digits, _ and -, and does not start with memory_")
    return text


def _memory_tool(name: str) -> str:
    if name not in MEMORY_TOOLS:
        raise ValueError(f"there is no memory tool {name!r:.80}: they are {', '.join(MEMORY_TOOLS)}")
    return name


def _condition(text: str) -> str:
    return conditions.checked(text)


def _length(text: str) -> str:
    if periods.length(text) is None:
        raise ValueError(f'must be a length of time, such as "30m", "6h" or "1d", not {text!r}')
    return text


def _regular(every: str) -> str:
    minutes_of(every)
    return every


def _distinct(observers: list["Observer"]) -> list["Observer"]:
    if len({observer.name for observer in observers}) < len(observers):
        raise ValueError("with several observers, give each a name of its own; one may go without")
    return observers


def _exactly_one_of(table: object, *keys: str) -> None:
    if sum(getattr(table, key) is not None for key in keys) != 1:
        raise ValueError(f"needs exactly one of {', '.join(keys)}")


_FILLED = must("hold something", len)
_POSITIVE: Callable[[float], float] = must("be greater than 0", lambda number: number > 0)

Reference = Annotated[str, _reference]
Text = Annotated[str, must("have no null character", lambda text: "\0" not in text)]
Name = Annotated[Text, _FILLED]
Command = Annotated[list[Text], _FILLED, f"must be {_WORDS}, since no shell splits it"]
Url = Annotated[str, must(f"be an http:// or https:// URL, or {_WORDS}", lambda text: re.match("https?://", text))]
# Unlike \w, an identifier may have combining marks, which scripts such as Devanagari need.
Variable = Annotated[str, must("be letters, digits and _", lambda text: text and f"_{text}".isidentifier())]
Count = Annotated[int, _POSITIVE]
Seconds = Annotated[float, _POSITIVE, must(f"be at most {_DAY_SECONDS:,}", lambda number: number <= _DAY_SECONDS)]


@dataclass(frozen=True)
class Observer:
    name: Name | None = None
    command: Command | None = None
    python: Reference | None = None
    ignore: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        _exactly_one_of(self, "command", "python")


@dataclass(frozen=True)
class Argument:
    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str = ""
    enum: list[str | int | float] | None = None
    default: str | int | float | bool | None = None


@dataclass(frozen=True)
class Tool:
    python: Reference | None = None
    command: Command | None = None
    mcp: Command | Url | None = None
    headers: dict[str, Text] = field(default_factory=dict)
    description: str | None = None
    arguments: dict[str, Argument] = field(default_factory=dict)
    read_only: bool | list[str] = False
    approval: bool | list[str] = False
    timeout: Seconds = 60

    @staticmethod
    def expanded(table: dict[str, Any]) -> dict[str, Any]:
        """An argument may be only its description."""
        if not isinstance(given := table.get("arguments"), dict):
            return table
        return table | {"arguments": {k: {"description": v} if isinstance(v, str) else v for k, v in given.items()}}

    def __post_init__(self) -> None:
        _exactly_one_of(self, "python", "command", "mcp")
        for key in ("read_only", "approval"):
            if isinstance(getattr(self, key), list) and not self.mcp:
                raise BadKeys({key: "must be true or false: a list of names is for an MCP server's tools"})
        if self.headers and not isinstance(self.mcp, str):
            raise BadKeys({"headers": "are only for an MCP server's URL"})
        if self.command is None:
            if self.arguments:
                raise BadKeys({"arguments": "are only for a command: a function or a server declares its own"})
            return
        used = [set(PLACEHOLDER.findall(word)) & self.arguments.keys() for word in self.command]
        if unused := sorted(self.arguments.keys() - set().union(*used)):
            raise BadKeys({f"arguments.{unused[0]}": f"the command has no {{{unused[0]}}} to put it in"})
        if used[0]:
            raise BadKeys({"command": "the program itself cannot be an argument"})
        for position, word in enumerate(self.command[:-1]):
            is_shell = any(Path(earlier).name in _SHELLS for earlier in self.command[:position])
            if is_shell and re.fullmatch(r"-\w*c\w*", word) and used[position + 1]:
                raise BadKeys({"command": 'a shell would run the model\'s text: pass it after the script, as "$1"'})


@dataclass(frozen=True)
class Limits:
    model_calls: Count = 8
    tool_calls: Count = 30
    tokens: Count = 100_000
    seconds: Seconds = 240
    tokens_per_day: Count = 3_000_000


@dataclass(frozen=True)
class Wake:
    when: list[Annotated[str, _condition]] = field(default_factory=list)
    longest_sleep: Annotated[str, _length] = "6h"


@dataclass(frozen=True)
class PythonModel:
    python: Reference


@dataclass(frozen=True)
class Config:
    instructions: Name = "A timer wakes you. Act on what you observe."
    model: Name | PythonModel | None = None
    memory_model: Text | None = None
    store: Name = "hitherto.db"
    space: Name = "default"
    embedder: Name | None = None
    thread: Name = "agent"
    budget: Annotated[Count, must(f"be at most {MAX_BUDGET:,}", lambda number: number <= MAX_BUDGET)] = 8000
    every: Annotated[str, _regular] = "5m"
    clock: Reference | None = None
    notify: Command | None = None
    memory_tools: list[Annotated[str, _memory_tool]] | None = None
    model_settings: dict[str, Any] = field(default_factory=dict)
    env: dict[Variable, Text] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    wake: Wake | None = None
    observe: Annotated[list[Observer], _distinct] = field(default_factory=list)
    tools: dict[Annotated[str, _tool_name], Tool] = field(default_factory=dict)

    @staticmethod
    def expanded(table: dict[str, Any]) -> dict[str, Any]:
        """A single observer needs no list."""
        return table | {"observe": [table["observe"]]} if isinstance(table.get("observe"), dict) else table


def minutes_of(every: str) -> int:
    """The minutes in an interval such as "5m". It must divide an hour or a day, so that cron can express it."""
    found = re.fullmatch(r"(\d{1,4}) ?(m|min|minutes?|h|hours?|d|days?)", every.strip().lower())
    minutes = int(found[1]) * {"m": 1, "h": 60, "d": 1440}[found[2][0]] if found else 0
    if not minutes or (60 % minutes and (minutes % 60 or 1440 % minutes)):
        raise ValueError(f'must divide an hour or a day evenly, such as "5m", "2h" or "1d", not {every!r}')
    return minutes


def load(path: Path, overrides: Mapping[str, Any]) -> Config:
    """Read the agent in `path`. A hitherto.toml in the same folder supplies the keys that it leaves out."""
    beside = path.parent / "hitherto.toml"
    shared = files.read_toml(beside)
    _checked(beside, shared)
    if not path.exists():
        raise NotFound(f"there is no {path}: `hitherto init` writes one to start from")
    return _checked(path, {**shared, **files.read_toml(path), **overrides})


def _checked(path: Path, given: dict[str, Any]) -> Config:
    try:
        config: Config = validated(Config, given)
    except BadKeys as error:
        raise InvalidInput(f"{path}: {error}") from error
    return config
