"""What the subcommands share: their common flags, and opening the store."""

from __future__ import annotations

import difflib
import functools
import inspect
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any, BinaryIO

import typer
from typer.core import TyperCommand

import hitherto
from hitherto.cli.location import settings
from hitherto.cli.output import warn
from hitherto.errors import InvalidInput, NotFound

Command = Callable[..., None]


def store_option(about: str, **more: Any) -> Any:
    return typer.Option(help=about, rich_help_panel="Store", **more)


StoreOption = Annotated[
    str | None, store_option("A SQLite file or a postgresql:// URL. Usually hitherto.db.", envvar="HITHERTO_STORE")
]
SpaceOption = Annotated[str | None, store_option("One user's, agent's or repository's part.", envvar="HITHERTO_SPACE")]
ModelOption = Annotated[str | None, store_option("An LLM, as provider:name.", envvar="HITHERTO_MODEL")]
EmbedderOption = Annotated[str | None, store_option("Another embedding model.", envvar="HITHERTO_EMBEDDER")]
OnlySpaceOption = Annotated[str | None, store_option("Only this space, rather than all.")]
IgnoredSpaceOption = Annotated[str | None, store_option("Makes no difference here.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ThreadArgument = Annotated[str, typer.Argument(help="The thread's name.")]


class WithNegativeNumbers(TyperCommand):
    """A command that reads -5 as a value rather than a flag. A mistyped flag is still an error."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.ignore_unknown_options = any(re.match(r"-\.?\d", word) for word in args)
        return super().parse_args(ctx, args)


def standard_input_stream() -> BinaryIO:
    if sys.stdin.isatty():  # The command would otherwise seem to hang.
        warn("reading standard input: end it with Ctrl-D")
    return sys.stdin.buffer


def standard_input() -> str:
    try:
        return standard_input_stream().read().decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InvalidInput("standard input is not UTF-8 text") from error


def text_from(argument: str) -> str:
    """The argument, or standard input for `-`. Empty input is refused: it usually means that a pipe failed."""
    if argument != "-":
        return argument
    if not (text := standard_input().strip("\n")).strip():
        raise InvalidInput("standard input is empty, so nothing was changed")
    return text


def _existing(kind: str, name: str, names: list[str]) -> str:
    if name in names:
        return name
    close = "".join(f"did you mean {each!r}? " for each in difflib.get_close_matches(name, names, n=1))
    raise NotFound(f"there is no {kind} {name!r}: {close}`hitherto {kind}s` lists them")


def existing_thread(memory: hitherto.Memory, name: str) -> str:
    return _existing("thread", name, memory.threads())


def existing_space(memory: hitherto.Memory, name: str) -> str:
    return _existing("space", name, memory.spaces())


def chosen_spaces(memory: hitherto.Memory, only: str | None) -> list[str]:
    return memory.spaces() if only is None else [existing_space(memory, only)]


def with_memory(
    *, creates: bool | Callable[[dict[str, Any]], bool] = False, model: bool = False, whole_store: bool = False
) -> Callable[[Command], Command]:
    """Opens the store for a command whose first parameter is `memory`, and gives it the flags for that.

    Unless `creates` is true (or is a function of the arguments that returns true), a missing store or space is an
    error, which catches mistyped names. `model` adds `--model`. `whole_store` leaves out `--space`.
    """
    flags: dict[str, Any] = {"store": StoreOption}
    flags |= {} if whole_store else {"space": SpaceOption}
    flags |= {"embedder": EmbedderOption} | ({"model": ModelOption} if model else {})

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            chosen = settings(**{name: arguments.pop(name) for name in flags})
            create = creates(arguments) if callable(creates) else creates
            with hitherto.Memory(**chosen, create=create) as memory:
                if not create and not whole_store and chosen["space"] != "default":
                    existing_space(memory, chosen["space"])
                command(memory, **arguments)

        own = list(inspect.signature(command).parameters.values())[1:]
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [inspect.Parameter(name, kind, default=None, annotation=flag) for name, flag in flags.items()]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate
