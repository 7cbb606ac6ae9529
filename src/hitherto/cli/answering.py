"""What the agent waits on you for: `approvals`, `approve`, `alerts` and `acknowledge`."""

from typing import Annotated

import typer

from hitherto import Entry, Memory
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import Columns, print_list, print_result

app = typer.Typer()

NoteOption = Annotated[str, typer.Option(help="What to tell the agent.")]


def _list(found: list[Entry], as_json: bool, empty: str) -> None:
    columns: Columns = {
        "id": lambda entry: entry.id,
        "at (UTC)": lambda entry: entry.at,
        "thread": lambda entry: entry.thread,
        "text": lambda entry: entry.text,
    }
    print_list(found, as_json, columns, empty=empty)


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
    """Answer a request, with a yes unless you --refuse.

    After a yes, the next run makes the call, once. A request to forget is carried out at once.
    """
    answer = memory.approve(id, not refuse, note=note)
    print_result(answer, as_json, answer.text)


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
    print_result(answer, as_json, f"Alert {id} is closed.")
