"""`hitherto install`, `uninstall` and `hook`: memory for coding agents."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto import Memory
from hitherto.cli.options import DEFAULTS, EmbedderOption, SpaceOption, StoreOption, read_text, settings
from hitherto.cli.output import say
from hitherto.integrations.coding.settings import CORE_PAGES, Location

if TYPE_CHECKING:
    from hitherto.integrations.coding.repository import Repository

app = typer.Typer()


class Target(StrEnum):
    CLAUDE_CODE = "claude-code"
    AGENTS_MD = "agents-md"


TargetArgument = Annotated[Target, typer.Argument(help="Claude Code's hooks and MCP server, or core in AGENTS.md.")]


def _location(repository: "Repository", **flags: str | None) -> Location:
    """What the user names, else what an earlier install chose, else the repository's own space."""
    from hitherto.integrations.coding import installing
    from hitherto.integrations.coding.repository import default_store

    named = {name: value for name, value in settings(**flags).items() if flags.get(name) or value != DEFAULTS[name]}
    usual = installing.installed(repository) or Location(str(default_store()), repository.space)
    store = installing.checked_store(named.get("store", usual.store))
    if store == str(default_store().resolve()):
        default_store().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Location(store, named.get("space", usual.space), named.get("embedder", usual.embedder))


@app.command()
def install(
    target: TargetArgument, store: StoreOption = None, space: SpaceOption = None, embedder: EmbedderOption = None
) -> None:
    """Give a coding agent a memory of this repository, in a store outside the checkout."""
    from hitherto.integrations.coding import agents_md, installing
    from hitherto.integrations.coding.repository import Repository

    repository = Repository.around(Path.cwd())
    location = _location(repository, store=store, space=space, embedder=embedder)
    with Memory(location.store, space=location.space, embedder=location.embedder) as memory:
        with memory._view.space.write():
            pass  # Makes the space, and shows that the store can be written before any hook depends on it.
        if target is Target.CLAUDE_CODE:
            say("\n".join(installing.install(repository, location)))
        else:
            agents_md.write(repository.checkout / agents_md.NAME, memory)
            say(f"Core is in {repository.checkout / agents_md.NAME}.")
    say(f"`hitherto uninstall {target}` undoes this. To use other commands on this memory:")
    say(f"  export HITHERTO_STORE={shlex.quote(location.store)} HITHERTO_SPACE={shlex.quote(location.space)}")


@app.command()
def uninstall(target: TargetArgument) -> None:
    """Take out what `install` put in. The memory itself stays."""
    from hitherto.integrations.coding import agents_md, installing
    from hitherto.integrations.coding.repository import Repository

    repository = Repository.around(Path.cwd())
    if target is Target.CLAUDE_CODE:
        changed = installing.uninstall(repository)
    else:
        changed = [file for file in [repository.checkout / agents_md.NAME] if agents_md.remove(file)]
    say("\n".join(f"Took hitherto out of {file}." for file in changed) or f"{target} is not installed here.")


@app.command(hidden=True)
def hook(
    store: Annotated[str, typer.Option()],
    space: Annotated[str, typer.Option()],
    embedder: Annotated[str | None, typer.Option()] = None,
    page: Annotated[int, typer.Option(min=1, max=CORE_PAGES)] = 1,
) -> None:
    """Answer the Claude Code event on standard input. `install` writes the calls to it."""
    from hitherto.integrations.coding import hooks

    event = hooks.Event.read(read_text(Path("-")))
    with Memory(store, space=space, embedder=embedder, create=False) as memory:
        if output := hooks.answer(memory, event, page).to_json(event):
            print(output)
