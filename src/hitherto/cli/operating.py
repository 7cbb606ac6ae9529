"""What the agent waits on you for: `approvals`, `approve`, `alerts` and `acknowledge`."""

from typing import Annotated

import typer

from hitherto import Entry, Memory
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import print_json, print_table, say

app = typer.Typer()

NoteOption = Annotated[str, typer.Option(help="What to tell the agent.")]


def _list(found: list[Entry], as_json: bool, empty: str) -> None:
    rows = [(entry.id, entry.at, entry.text) for entry in found]
    print_json(found) if as_json else print_table(["id", "at (UTC)", "text"], rows, empty=empty)


@app.command()
@with_memory()
def approvals(memory: Memory, as_json: JsonOption = False) -> None:
    """List the tool calls and requests to forget that wait for your answer."""
    _list(memory.approvals(), as_json, "Nothing waits for approval.")


@app.command()
@with_memory()
def approve(
    memory: Memory,
    id: Annotated[int, typer.Argument(help="The request's id.")],
    refuse: Annotated[bool, typer.Option("--refuse", help="Answer no.")] = False,
    note: NoteOption = "",
    as_json: JsonOption = False,
) -> None:
    """Answer a request. After a yes, the next run makes the call, once; a request to forget is carried out now."""
    answer = memory.approve(id, not refuse, note=note)
    print_json(answer) if as_json else say(answer.text)


@app.command()
@with_memory()
def alerts(memory: Memory, as_json: JsonOption = False) -> None:
    """List the alerts that nobody has acknowledged."""
    _list(memory.alerts(), as_json, "No open alerts.")


@app.command()
@with_memory()
def acknowledge(
    memory: Memory,
    id: Annotated[int, typer.Argument(help="The alert's id.")],
    note: NoteOption = "",
    as_json: JsonOption = False,
) -> None:
    """Close an alert. A note reaches the next run as feedback."""
    answer = memory.acknowledge(id, note)
    print_json(answer) if as_json else say(f"Alert {id} is closed.")
