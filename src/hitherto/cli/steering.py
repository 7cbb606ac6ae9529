"""The operator's say: `feedback`, `rules` and `decisions`."""

from typing import Annotated

import typer

from hitherto import Memory
from hitherto.cli.options import JsonOption, ThreadArgument, existing_thread, with_memory
from hitherto.cli.output import print_json, print_table, say

rules = typer.Typer(help="List, add and revoke standing instructions.")
app = typer.Typer()
app.add_typer(rules, name="rules")


@app.command()
@with_memory(creates=True)
def feedback(
    memory: Memory,
    thread: ThreadArgument,
    text: Annotated[str, typer.Argument(help="What to tell the agent.")],
    standing: Annotated[bool, typer.Option("--standing", help="Keep it in every prompt until revoked.")] = False,
    about: Annotated[int | None, typer.Option(help="The id of the decision or reply that it concerns.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Tell the agent something. Its next prompt holds it, even in the middle of a run."""
    is_new = thread not in memory.threads()
    entry = memory.thread(thread).feedback(text, standing=standing, about=about)
    what = "Standing instruction" if standing else "Feedback"
    print_json(entry) if as_json else say(f"{what} {entry.id} recorded in {'new thread ' * is_new}{thread}.")


@rules.command("list")
@with_memory()
def list_rules(memory: Memory, as_json: JsonOption = False) -> None:
    """List the rules in force."""
    found = memory.rules.list()
    rows = [(rule.id, rule.thread or "(all)", rule.at, rule.text) for rule in found]
    empty = "No standing instructions."
    print_json(found) if as_json else print_table(["id", "thread", "since (UTC)", "text"], rows, empty=empty)


@rules.command()
@with_memory(creates=True)
def add(
    memory: Memory, text: Annotated[str, typer.Argument(help="The rule, word for word.")], as_json: JsonOption = False
) -> None:
    """Make a rule for every thread of the space. `feedback --standing` makes one for a thread."""
    rule = memory.rules.add(text)
    print_json(rule) if as_json else say(f"Standing instruction {rule.id} recorded for every thread.")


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
    only_open: Annotated[bool, typer.Option("--open", help="Only those that await a verdict.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List decisions with their reasons, and whether their expectations were met."""
    threads = [memory.thread(name) for name in ([existing_thread(memory, thread)] if thread else memory.threads())]
    made = [d for t in threads for d in (t.decisions("open") + t.decisions("due") if only_open else t.decisions())]
    found = sorted(made, key=lambda decision: decision.id)[-limit:]
    rows = [(d.id, d.at, d.status, d.what, d.because, d.expect) for d in found]
    columns = ["id", "at (UTC)", "status", "what", "because", "expected"]
    print_json(found) if as_json else print_table(columns, rows, empty="No decisions.")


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
    print_json(decision) if as_json else say(f"Decision {id} is closed as {decision.status}.")
