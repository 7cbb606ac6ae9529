"""The `hitherto` command. Each module holds a few subcommands, which only call the public API."""

import importlib
import pkgutil
import sys

import typer

from hitherto.cli.output import warn
from hitherto.errors import HithertoError

app = typer.Typer(
    help="Memory for long-lived LLM agents.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for _found in pkgutil.iter_modules(__path__):
    if _commands := getattr(importlib.import_module(f"{__name__}.{_found.name}"), "app", None):
        app.add_typer(_commands)


def main(arguments: list[str] | None = None) -> None:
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
