"""`hitherto install`, `uninstall` and `hook`: memory for coding agents."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import hitherto
from hitherto.cli.location import configured, given, settings
from hitherto.cli.options import EmbedderOption, IgnoredSpaceOption, standard_input, store_option
from hitherto.cli.output import say
from hitherto.cli.quick import QuickCommand
from hitherto.integrations.coding import agents_md, hooks, installation
from hitherto.integrations.coding.events import Event
from hitherto.integrations.coding.repository import Repository
from hitherto.integrations.coding.settings import CORE_PAGES, Location

app = typer.Typer()


class Target(StrEnum):
    CLAUDE_CODE = "claude-code"
    AGENTS_MD = "agents-md"


TargetArgument = Annotated[Target, typer.Argument(help="Claude Code's hooks and MCP server, or core in AGENTS.md.")]


@app.command()
def install(
    target: TargetArgument,
    store: Annotated[str | None, store_option("Instead of one in your data folder.", envvar="HITHERTO_STORE")] = None,
    space: Annotated[str | None, store_option("Instead of the repository's own.", envvar="HITHERTO_SPACE")] = None,
    embedder: EmbedderOption = None,
) -> None:
    """Give a coding agent a memory of this repository, in a store outside the checkout."""
    repository = Repository.around(Path.cwd())
    named = configured() | given(store=store, space=space, embedder=embedder)
    location = installation.locate(repository, named)
    with hitherto.Memory(location.store, space=location.space, embedder=location.embedder) as memory:
        with memory._view.space.write():
            pass  # Creates the space, and fails now, rather than in a hook, if the store cannot be written.
        if target is Target.CLAUDE_CODE:
            say("\n".join(installation.install(repository, location)))
        else:
            agents_md.write(repository.checkout / agents_md.NAME, memory)
            say(f"Core is in {repository.checkout / agents_md.NAME}.")
    repository.record(location)
    say(f"The memory is the space {location.space} of {location.store}.")
    found = settings()
    if (found["store"], found["space"]) == (location.store, location.space):
        say("In this repository, hitherto's other commands use it too.")
    else:
        say("To use hitherto's other commands on it:")
        say(f"  export HITHERTO_STORE={shlex.quote(location.store)} HITHERTO_SPACE={shlex.quote(location.space)}")
    say(f"`hitherto uninstall {target}` undoes this.")


@app.command()
def uninstall(
    target: TargetArgument,
    store: Annotated[str | None, store_option("Makes no difference here.")] = None,
    space: IgnoredSpaceOption = None,
) -> None:
    """Take out what `install` put in. The memory itself stays."""
    repository = Repository.around(Path.cwd())
    if target is Target.CLAUDE_CODE:
        changed = installation.uninstall(repository)
    else:
        changed = [file for file in [repository.checkout / agents_md.NAME] if agents_md.remove(file)]
    installation.forget_if_unused(repository)
    say("\n".join(f"Took hitherto out of {file}." for file in changed) or f"{target} is not installed here.")


@app.command(cls=QuickCommand, hidden=True)
def hook(
    store: Annotated[str, typer.Option()],
    space: Annotated[str, typer.Option()],
    embedder: Annotated[str | None, typer.Option()] = None,
    page: Annotated[int, typer.Option(min=1, max=CORE_PAGES)] = 1,
) -> None:
    """Answer the Claude Code event on standard input. `install` writes the calls to it."""
    event = Event.read(standard_input())
    if event.needs_memory and (output := hooks.respond(Location(store, space, embedder), event, page).to_json(event)):
        print(output)
