"""The operator's commands: feedback, rules, decisions, outcomes, approvals and alerts."""

from typing import Annotated, Any

import typer

from hitherto import InvalidInput, Memory
from hitherto.cli.options import (
    JsonOption,
    ThreadArgument,
    WithNegativeNumbers,
    existing_thread,
    text_from,
    with_memory,
)
from hitherto.cli.output import Columns, attributes, print_list, print_result, say
from hitherto.oversight.decisions import Status
from hitherto.oversight.outcomes import Source

rules = typer.Typer(help="List, add and revoke standing instructions.")
app = typer.Typer()
app.add_typer(rules, name="rules")


@app.command()
@with_memory(creates=True)
def feedback(
    memory: Memory,
    thread: ThreadArgument,
    text: Annotated[str, typer.Argument(help="What to tell the agent, or - for standard input.")],
    standing: Annotated[bool, typer.Option("--standing", help="Keep it in every prompt until revoked.")] = False,
    about: Annotated[int | None, typer.Option(help="The id of the decision or reply that it concerns.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Tell the agent something. Its next prompt holds it, even in the middle of a run."""
    is_new = thread not in memory.threads()
    entry = memory.thread(thread).feedback(text_from(text), standing=standing, about=about)
    what = "Standing instruction" if standing else "Feedback"
    print_result(entry, as_json, f"{what} {entry.id} recorded in {'new thread ' * is_new}{thread}.")


@rules.command("list")
@with_memory()
def list_rules(memory: Memory, as_json: JsonOption = False) -> None:
    """List the rules in force."""
    columns: Columns = {
        "id": lambda rule: rule.id,
        "thread": lambda rule: rule.thread or "(all)",
        "since (UTC)": lambda rule: rule.at,
        "until": lambda rule: rule.until or "",
        "text": lambda rule: rule.text,
    }
    print_list(memory.rules.list(), as_json, columns, empty="No standing instructions.")


@rules.command()
@with_memory(creates=True)
def add(
    memory: Memory,
    text: Annotated[str, typer.Argument(help="The rule, word for word.")],
    until: Annotated[str | None, typer.Option(help="When it ends by itself, as 2026-03-09T18:00Z.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a rule for every thread of the space. `feedback --standing` makes one for a thread."""
    rule = memory.rules.add(text, until=until)
    print_result(rule, as_json, f"Standing instruction {rule.id} recorded for every thread.")


@rules.command()
@with_memory()
def revoke(memory: Memory, id: Annotated[int, typer.Argument(help="The rule's id.")]) -> None:
    """End a rule."""
    memory.rules.revoke(id)
    say(f"Standing instruction {id} is revoked.")


@app.command()
@with_memory()
def decisions(
    memory: Memory,
    thread: Annotated[str | None, typer.Argument(help="One thread, rather than all.")] = None,
    status: Annotated[Status | None, typer.Option(help="Only those in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List decisions with their reasons, and whether their expectations were met."""
    names = [existing_thread(memory, thread)] if thread else memory.threads()
    made = [decision for name in names for decision in memory.thread(name).decisions(status, limit=limit, latest=True)]
    columns = attributes("id", "run_id", "at", "thread", "status", "what", "because")
    columns["expected"] = lambda decision: decision.expect
    print_list(sorted(made, key=lambda decision: decision.id)[-limit:], as_json, columns, empty="No decisions.")


@app.command()
@with_memory()
def resolve(
    memory: Memory,
    id: Annotated[int, typer.Argument(help="The decision's id.")],
    met: Annotated[bool, typer.Option("--met/--missed", help="Whether its expectation came true.")],
    note: Annotated[str, typer.Option(help="What happened.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Close a decision."""
    decision = memory.resolve(id, met=met, note=note)
    print_result(decision, as_json, f"Decision {id} is closed as {decision.status}.")


def _score(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text.strip().lower()  # A reaction such as `accepted`. `outcome` rejects any other word.


@app.command(cls=WithNegativeNumbers)
@with_memory()
def outcome(
    memory: Memory,
    ids: Annotated[str, typer.Argument(help="A run's or a reply's id, or those of a task's runs, as 12,19,31.")],
    score: Annotated[str, typer.Argument(help="From -1 to 1; or accepted, corrected or ignored.")],
    source: Annotated[Source, typer.Option(help="Whose verdict it is.")] = "metric",
    note: Annotated[str, typer.Option(help="What went right or wrong. Lessons are drawn from it.")] = "",
    used: Annotated[list[int] | None, typer.Option(help="Credit only this lesson. Can be repeated.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Say how a run turned out."""
    listed = ids.replace(",", " ").split()
    if not all(id_.isdecimal() for id_ in listed):
        raise InvalidInput(f"ids are whole numbers with commas between them, not {ids!r:.40}")
    made = memory.outcome(map(int, listed), _score(score), source=source, note=note, used=used or None)
    print_result(made, as_json, "\n".join(entry.text for entry in made))


NoteOption = Annotated[str, typer.Option(help="What to tell the agent.")]


_REQUEST_COLUMNS = attributes("id", "at", "thread", "text")


@app.command()
@with_memory()
def approvals(memory: Memory, as_json: JsonOption = False) -> None:
    """List the tool calls and requests to forget that wait for your answer."""
    print_list(memory.approvals(), as_json, _REQUEST_COLUMNS, empty="Nothing waits for approval.")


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
    print_list(memory.alerts(), as_json, _REQUEST_COLUMNS, empty="No open alerts.")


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
