"""The `hitherto` command."""

import io
import logging
import sys
from functools import cache, partial
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

import typer

from hitherto.cli.output import WarningFormatter, say, warn
from hitherto.errors import HithertoError

_PANELS = {
    "Give an agent memory": ["conversation", "recall", "documents", "coding"],
    "Run an agent on a timer": ["agent"],
    "Steer it": ["oversight"],
    "See and correct what it knows": [
        "log",
        "erasure",
        "consolidation",
        "core",
        "facts",
        "things",
        "series",
        "lessons",
    ],
    "Look after the store": ["upkeep", "transfer", "server"],
}
# Other commands are looked for in one module after another.
_HOMES = {"run": "agent", "hook": "coding"}
# The subcommand that runs when a group is given without one, as in `hitherto facts`.
_DEFAULTS = {"core": "show"} | dict.fromkeys(
    ("rules", "facts", "things", "documents", "lessons", "changesets", "keys"), "list"
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"hitherto {version('hitherto')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Memory for long-lived LLM agents."""


def _commands_in(module: str) -> typer.Typer:
    commands: typer.Typer = import_module(f"hitherto.cli.commands.{module}").app
    return commands


@cache
def app_for(name: str | None = None) -> typer.Typer:
    """The application with only the command of that name, which is quicker to load. With none such, it has all."""
    application = partial(typer.Typer, callback=_root, add_completion=False, pretty_exceptions_enable=False)
    tried = [_HOMES[name]] if name in _HOMES else chain(*_PANELS.values()) if name else ()
    for commands in map(_commands_in, tried):
        app = application(add_help_option=False)  # The command has its own, and this one would load Pydantic.
        app.registered_groups = [each for each in commands.registered_groups if each.name == name]
        app.registered_commands = [
            each
            for each in commands.registered_commands
            if (each.name or getattr(each.callback, "__name__", "")) == name
        ]
        if app.registered_groups or app.registered_commands:
            return app
    app = application(no_args_is_help=True)
    for panel, modules in _PANELS.items():
        for commands in map(_commands_in, modules):
            listed: list[Any] = [*commands.registered_commands, *commands.registered_groups]
            for command in listed:
                command.rich_help_panel = panel
            app.add_typer(commands)
    return app


def __getattr__(name: str) -> typer.Typer:
    """`app` is the whole application. It is built when it is asked for, since that loads every command."""
    if name == "app":
        return app_for()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _usage_message(error: typer.TyperException) -> str:
    message = error.format_message().replace("Value error, ", "").rstrip(".")
    command = getattr(getattr(error, "ctx", None), "command_path", "hitherto")
    if command == "hitherto" and getattr(error, "option_name", None) in ("--store", "--space"):
        return "--store and --space go after the command, as in `hitherto threads --store agent.db`"
    return f"{message}{'' if message.endswith('?') else '.'} See `{command} --help`."


def _unlabel_switches(command: Any) -> None:
    """Typer's help shows `--json <bool>`, which reads as if a switch took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _unlabel_switches(subcommand)


def _run(arguments: list[str]) -> int:
    command = typer.main.get_command(app_for(*arguments[:1]))
    _unlabel_switches(command)
    try:
        return command.main(arguments, prog_name="hitherto", standalone_mode=False) or 0
    except HithertoError as error:
        warn(str(error))
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        if error.format_message():  # With no arguments there is none, and the help has been printed.
            warn(_usage_message(error))
        return error.exit_code
    return 1


def main(arguments: list[str] | None = None) -> None:
    match arguments := sys.argv[1:] if arguments is None else arguments:
        case [group, *rest] if group in _DEFAULTS and (not rest or (rest[0].startswith("-") and rest[0] != "--help")):
            arguments = [group, _DEFAULTS[group], *rest]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    if logging.lastResort:
        logging.lastResort.setFormatter(WarningFormatter())
    sys.exit(_run(arguments))
