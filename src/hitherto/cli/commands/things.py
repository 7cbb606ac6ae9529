"""`hitherto things`."""

from typing import Annotated

import typer

from hitherto import Memory, NotFound
from hitherto.api.collections.things import described
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import attributes, print_list, print_result

things = typer.Typer(help="Hosts, jobs, tickets and files, with their histories.")
app = typer.Typer()
app.add_typer(things, name="things")


@things.command("list")
@with_memory()
def list_things(
    memory: Memory,
    search: Annotated[str, typer.Argument(help="Only names that hold this.")] = "",
    troubled: Annotated[bool, typer.Option("--troubled", help="Only those that are in trouble now.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List things, the most recently active first."""
    columns = attributes("name", "state") | {
        "events": lambda thing: len(thing.history),
        "last (UTC)": lambda thing: max(step.until or step.at for step in thing.history),
    }
    print_list(memory.things.list(search, troubled=troubled, limit=limit), as_json, columns, empty="No things.")


@things.command()
@with_memory()
def get(
    memory: Memory,
    name: Annotated[str, typer.Argument(help="Such as gpu-17 or billing.py.")],
    as_json: JsonOption = False,
) -> None:
    """Print a thing's history."""
    if (thing := memory.things.get(name)) is None:
        raise NotFound(f"nothing is known of {name!r}: `hitherto things` lists what is")
    print_result(thing, as_json, "\n".join([*described(thing), *map(str, thing.history)]))
