"""What agent.toml may hold. A mistake in it is reported with its key."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hitherto import files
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


Reference = Annotated[str, AfterValidator(_reference)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Name = Annotated[Text, Field(min_length=1)]
Command = Annotated[list[Text], Field(min_length=1)]
Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=_DAY_SECONDS)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, list(cls.model_fields), n=1)
                hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(cls.model_fields)}"
                raise _BadKey(key, f"unknown key: {hint}")
        return given

    def _exactly_one_of(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"needs exactly one of {', '.join(keys)}")


class _BadKey(ValueError):
    """An error from a whole table's validator that names the key at fault."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Observer(Table):
    name: Name | None = None
    command: Command | None = None
    python: Reference | None = None
    ignore: list[str] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self._exactly_one_of("command", "python")
        return self


class Argument(Table):
    type: Literal["string", "integer", "number", "boolean"] = "string"
    description: str = ""
    enum: list[str | int | float] | None = None
    default: str | int | float | bool | None = None


class Tool(Table):
    python: Reference | None = None
    command: Command | None = None
    mcp: Command | Annotated[str, Field(pattern=r"^https?://")] | None = None
    headers: dict[str, Text] = {}
    description: str | None = None
    arguments: dict[str, Argument] = {}
    read_only: bool | list[str] = False
    approval: bool | list[str] = False
    timeout: Seconds = 60

    @field_validator("arguments", mode="before")
    @classmethod
    def _descriptions_alone(cls, given: Any) -> Any:
        is_table = isinstance(given, dict)
        return {k: {"description": v} if isinstance(v, str) else v for k, v in given.items()} if is_table else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._exactly_one_of("python", "command", "mcp")
        for key in ("read_only", "approval"):
            if isinstance(getattr(self, key), list) and not self.mcp:
                raise _BadKey(key, "must be true or false: a list of names is for an MCP server's tools")
        if self.headers and not isinstance(self.mcp, str):
            raise _BadKey("headers", "are only for an MCP server's URL")
        if self.command is None:
            if self.arguments:
                raise _BadKey("arguments", "are only for a command: a function or a server declares its own")
            return self
        used = [set(PLACEHOLDER.findall(word)) & self.arguments.keys() for word in self.command]
        if unused := sorted(self.arguments.keys() - set().union(*used)):
            raise _BadKey(f"arguments.{unused[0]}", f"the command has no {{{unused[0]}}} to put it in")
        if used[0]:
            raise _BadKey("command", "the program itself cannot be an argument")
        for position, word in enumerate(self.command[:-1]):
            is_shell = any(Path(earlier).name in _SHELLS for earlier in self.command[:position])
            if is_shell and re.fullmatch(r"-\w*c\w*", word) and used[position + 1]:
                raise _BadKey("command", 'a shell would run the model\'s text: pass it after the script, and use "$1"')
        return self


class Limits(Table):
    model_calls: Count = 8
    tool_calls: Count = 30
    tokens: Count = 100_000
    seconds: Seconds = 240
    tokens_per_day: Count = 3_000_000


class Wake(Table):
    when: list[Annotated[str, AfterValidator(_condition)]] = []
    longest_sleep: Annotated[str, AfterValidator(_length)] = "6h"


class PythonModel(Table):
    python: Reference


class Config(Table):
    instructions: Name = "A timer wakes you. Act on what you observe."
    model: Name | PythonModel | None = None
    memory_model: Text | None = None
    store: Name = "hitherto.db"
    space: Name = "default"
    embedder: Name | None = None
    thread: Name = "agent"
    budget: Annotated[int, Field(gt=0, le=MAX_BUDGET)] = 8000
    every: str = "5m"
    clock: Reference | None = None
    notify: Command | None = None
    memory_tools: list[Annotated[str, AfterValidator(_memory_tool)]] | None = None
    model_settings: dict[str, Any] = {}
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], Text] = {}
    limits: Limits = Field(default_factory=Limits)
    wake: Wake | None = None
    observe: list[Observer] = []
    tools: dict[Annotated[str, AfterValidator(_tool_name)], Tool] = {}

    @field_validator("observe", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict) else given

    @field_validator("every")
    @classmethod
    def _regular(cls, given: str) -> str:
        minutes_of(given)
        return given

    @field_validator("observe")
    @classmethod
    def _distinct(cls, observers: list[Observer]) -> list[Observer]:
        names = [observer.name for observer in observers]
        if len(set(names)) < len(names):
            raise ValueError("with several observers, give each a name of its own; one may go without")
        return observers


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


def _checked(path: Path, given: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        raise InvalidInput(f"{path}: {_describe(error)}") from error


def _describe(error: ValidationError) -> str:
    faults: dict[str, str] = {}
    for fault in error.errors():
        cause = fault.get("ctx", {}).get("error")
        steps = [*fault["loc"], *([cause.key] if isinstance(cause, _BadKey) else [])]
        # Drop the steps with which Pydantic names a union's member: they are not keys of the file.
        kept = (step for step in steps if not re.search(r"\[|^(constrained-)?(str|int|float|bool)$|^Python", str(step)))
        key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in kept).lstrip(".")
        message = str(cause) if cause else f"{fault['msg'].replace('Input should', 'must')}, not {fault['input']!r:.60}"
        if fault["type"] == "list_type" and key.endswith(("command", "notify", "mcp")):
            message = 'must be a list of words, such as ["df", "-h"], since no shell splits it'
        faults.setdefault(key, "is missing" if fault["type"] == "missing" else message)
    return "; ".join(f"{key}: {message}" for key, message in faults.items())
