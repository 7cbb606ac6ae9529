"""What every subcommand shares: which store and space it works on, and how it reads a file."""

import functools
import inspect
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput, NotFound

CONFIG = Path("hitherto.toml")
DEFAULTS = {"store": "hitherto.db", "space": "default", "model": None, "embedder": None}


def _setting(name: str, about: str) -> Any:
    return typer.Option(f"--{name}", envvar=f"HITHERTO_{name.upper()}", help=about, rich_help_panel="Store")


StoreOption = Annotated[str | None, _setting("store", "A SQLite file (hitherto.db) or a postgresql:// URL.")]
SpaceOption = Annotated[str | None, _setting("space", "The user, agent or repository (default).")]
ModelOption = Annotated[str | None, _setting("model", "An LLM, as provider:name. Optional.")]
EmbedderOption = Annotated[str | None, _setting("embedder", "Another embedding model.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ThreadArgument = Annotated[str, typer.Argument(help="The thread's name.")]


def read_text(file: Path) -> str:
    """A UTF-8 file, or standard input for `-`."""
    try:
        return (sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{file}, line {line}: this is not UTF-8 text: save it as UTF-8") from error


def settings(**flags: str | None) -> dict[str, Any]:
    """`Memory`'s arguments: from flags or the environment, else from hitherto.toml here, else the defaults."""
    try:
        configured = tomllib.loads(read_text(CONFIG)) if CONFIG.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{CONFIG}: {error}") from error
    for key, value in configured.items():
        if key not in DEFAULTS or not isinstance(value, str):
            raise InvalidInput(f"{CONFIG}: {key} = {value!r}: the keys are {', '.join(DEFAULTS)}, each a string")
    return DEFAULTS | configured | {name: value for name, value in flags.items() if value is not None}


def with_memory(*, creates: bool = False, model: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Opens the store for a command whose first parameter is `memory`, and gives it the flags for that.

    Only a command that `creates` makes a store or a space, so a mistyped name is an error everywhere else.
    """
    flags = {"store": StoreOption, "space": SpaceOption, "embedder": EmbedderOption}
    if model:
        flags["model"] = ModelOption

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            chosen = settings(**{name: arguments.pop(name) for name in flags})
            with Memory(**chosen, create=creates) as memory:
                if not creates and chosen["space"] != "default" and chosen["space"] not in memory.spaces():
                    raise NotFound(f"this store has no space {chosen['space']!r}: `hitherto spaces` lists them")
                command(memory, **arguments)

        own = list(inspect.signature(command).parameters.values())[1:]
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, kind, default=None, annotation=flag) for name, flag in flags.items()]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate


def existing_thread(memory: Memory, name: str) -> str:
    if name not in memory.threads():
        raise NotFound(f"this space has no thread {name!r}: `hitherto threads` lists them")
    return name
