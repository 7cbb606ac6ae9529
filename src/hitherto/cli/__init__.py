"""The `hitherto` command. Each module holds a few subcommands, which only call the public API."""

import sys

import typer

from hitherto.cli import (
    coding,
    consolidating,
    conversation,
    core,
    housekeeping,
    keys,
    knowledge,
    operating,
    reading,
    recall,
    running,
    serving,
    steering,
    transfer,
)
from hitherto.cli.output import warn
from hitherto.errors import HithertoError

_PANELS = {
    "Give an agent memory": [conversation, recall, coding],
    "Run an agent on a timer": [running],
    "Steer it": [steering, operating],
    "See and correct what it knows": [reading, core, knowledge, consolidating],
    "Look after the store": [housekeeping, transfer, serving, keys],
}
# What a group does when it is named alone.
_LISTING = {"core": "show"} | dict.fromkeys(("rules", "facts", "lessons", "changesets", "keys"), "list")

app = typer.Typer(
    help="Memory for long-lived LLM agents.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _panel, _modules in _PANELS.items():
    for _module in _modules:
        for _command in [*_module.app.registered_commands, *_module.app.registered_groups]:
            _command.rich_help_panel = _panel
        app.add_typer(_module.app)


def main(arguments: list[str] | None = None) -> None:
    match arguments := sys.argv[1:] if arguments is None else arguments:
        case [group, *rest] if group in _LISTING and (not rest or (rest[0].startswith("-") and rest[0] != "--help")):
            arguments = [group, _LISTING[group], *rest]
    try:
        status = app(arguments, prog_name="hitherto", standalone_mode=False)
    except (HithertoError, OSError) as error:
        warn(str(error))
        status = 1
    except typer.Abort:
        status = 130
    except typer.TyperException as error:
        # With no arguments the help has been printed already, and there is no message.
        if message := error.format_message():
            command = getattr(getattr(error, "ctx", None), "command_path", "hitherto")
            warn(f"{message} See `{command} --help`.")
        status = error.exit_code
    sys.exit(status or 0)
