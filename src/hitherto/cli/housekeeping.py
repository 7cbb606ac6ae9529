"""`hitherto erase`, `stats` and `settings`."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from hitherto import InvalidInput, Memory
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import excerpt, print_json, print_table, say
from hitherto.consolidation.erasure import Receipt

app = typer.Typer()

_PREVIEWED = 10


def _counts(receipt: Receipt) -> str:
    listed = {name.replace("_", " "): ids for name, ids in asdict(receipt).items() if isinstance(ids, list)}
    return ", ".join(f"{name}: {len(ids):,}" for name, ids in listed.items() if ids)


def _preview(memory: Memory, receipt: Receipt) -> None:
    say(f"This would erase or rewrite {_counts(receipt)}." if _counts(receipt) else "Nothing matches.")
    for entry in map(memory.entry, receipt.entries[:_PREVIEWED]):
        say(f"  entry {entry.id} ({entry.role}): {excerpt(entry.text, 100)}")
    if len(receipt.entries) > _PREVIEWED:
        say(f"  and {len(receipt.entries) - _PREVIEWED:,} more entries")


@app.command()
@with_memory()
def erase(
    memory: Memory,
    matching: Annotated[str | None, typer.Option(help="Whatever holds this text, in any letter case.")] = None,
    entry: Annotated[list[int] | None, typer.Option(help="An entry's id. Can be repeated.")] = None,
    fact: Annotated[list[int] | None, typer.Option(help="A fact's id. Can be repeated.")] = None,
    lesson: Annotated[list[int] | None, typer.Option(help="A lesson's id. Can be repeated.")] = None,
    thread: Annotated[str | None, typer.Option(help="A whole thread.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="The whole space.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="On a terminal, do not ask first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete for good, with everything that was derived. It cannot be undone."""

    def run(*, dry_run: bool) -> Receipt:
        ids = {"entries": entry or None, "facts": fact or None, "lessons": lesson or None}
        return memory.erase(matching, **ids, thread=thread, everything=everything, dry_run=dry_run)

    if dry_run:
        return print_json(run(dry_run=True)) if as_json else _preview(memory, run(dry_run=True))
    if sys.stdin.isatty() and not yes and not as_json and _counts(planned := run(dry_run=True)):
        _preview(memory, planned)
        typer.confirm("Erase it?", abort=True)
    receipt = run(dry_run=False)
    if as_json:
        return print_json(receipt)
    return say(f"Erased or rewrote {_counts(receipt)}." if _counts(receipt) else "Nothing matches.")


@app.command()
@with_memory()
def stats(
    memory: Memory, days: Annotated[int, typer.Option(help="How far back.")] = 30, as_json: JsonOption = False
) -> None:
    """Show tier sizes, and tokens, cost and outcomes by the day."""
    found = memory.stats(days)
    if as_json:
        return print_json(found)
    print_table(["holds", ""], [(name.replace("_", " "), size) for name, size in found.sizes.items()], empty="")
    say(f"\nhitherto's own calls today: {found.tokens_today:,} of {found.daily_tokens:,} tokens\n")
    spend = [
        (day.date, purpose, s.calls, s.failures, s.input_tokens, s.cached_tokens, s.output_tokens, f"${s.cost:.4f}")
        for day in found.days
        for purpose, s in day.spend.items()
    ]
    print_table(["day", "purpose", "calls", "failed", "in", "cached", "out", "cost"], spend, empty="No model calls.")
    say("")
    activity = [
        (
            d.date,
            d.entries,
            d.good_outcomes,
            d.bad_outcomes,
            d.prompts,
            ", ".join(f"{t} {n:,}" for t, n in d.tiers.items()),
        )
        for d in found.days
    ]
    print_table(["day", "entries", "good", "bad", "prompts", "mean tokens by tier"], activity, empty="No activity.")
    for id_ in found.pending:
        say(f"Changeset {id_} waits for approval: hitherto changesets show {id_}")
    for id_ in found.flagged:
        say(f"Changeset {id_} is flagged: {memory.changesets.get(id_).flag}")
    return None


def _setting(assignment: str) -> tuple[str, object]:
    name, is_set, text = (part.strip() for part in assignment.partition("="))
    if not is_set:
        raise InvalidInput(f"write a setting as name=value, not {assignment!r:.60}")
    name = name.replace("-", "_")
    if name == "reads":
        return name, [space.strip() for space in text.split(",") if space.strip()]
    try:
        return name, json.loads(text.lower() or "null")
    except ValueError:
        return name, text  # The setting says what it takes instead.


@app.command()
@with_memory(creates=True)
def settings(
    memory: Memory,
    changes: Annotated[
        list[str] | None, typer.Argument(help="As retention_days=90. `name=` restores the default.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change the space's settings."""
    now = memory.configure(**dict(map(_setting, changes))) if changes else memory.settings()
    if as_json:
        return print_json(now)
    shown = {
        name: ",".join(v) if isinstance(v, tuple) else "" if v is None else json.dumps(v)
        for name, v in asdict(now).items()
    }
    return say("\n".join(f"{name}={value}" for name, value in shown.items()))
