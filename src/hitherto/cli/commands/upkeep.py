"""Looking after a store: `worker`, `stats`, `settings`, `check` and `reindex`."""

import json
import signal
import sys
import time
from dataclasses import asdict
from typing import Annotated

import typer

from hitherto import HithertoError, InvalidInput, Memory, Stats, StoreError
from hitherto.cli.options import JsonOption, OnlySpaceOption, chosen_spaces, with_memory
from hitherto.cli.output import Columns, print_json, print_list, print_result, print_table, progress, say, warn
from hitherto.store import resting
from hitherto.upkeep.stats import Spend
from hitherto.upkeep.worker import Round

app = typer.Typer()


def _cost(spend: Spend) -> str:
    if not spend.unpriced:
        return f"${spend.cost:.4f}"
    return f"over ${spend.cost:.4f}" if spend.cost else "unknown"


def _print_stats(memory: Memory, found: Stats) -> None:
    print_table(["holds", ""], [(name.replace("_", " "), size) for name, size in found.sizes.items()])
    say(f"\nhitherto's own calls today: {found.tokens_today:,} of {found.daily_tokens:,} tokens\n")
    spend = [
        (day.date, purpose, s.calls, s.failures, s.input_tokens, s.cached_tokens, s.output_tokens, _cost(s))
        for day in found.days
        for purpose, s in day.spend.items()
    ]
    print_table(["day", "purpose", "calls", "failed", "in", "cached", "out", "cost"], spend, empty="No model calls.")
    say("")
    activity: Columns = {
        "day": lambda day: day.date,
        "entries": lambda day: day.entries,
        "good outcomes": lambda day: day.good_outcomes,
        "bad": lambda day: day.bad_outcomes,
        "prompts": lambda day: day.prompts,
        "mean tokens by tier": lambda day: ", ".join(f"{tier} {tokens:,}" for tier, tokens in day.tiers.items()),
    }
    print_list(found.days, False, activity, empty="No activity.")
    for id_ in found.pending:
        say(f"Changeset {id_} waits for approval: hitherto changesets show {id_}")
    for id_ in found.flagged:
        say(f"Changeset {id_} is flagged: {memory.changesets.get(id_).flag}")


@app.command()
@with_memory()
def stats(
    memory: Memory, days: Annotated[int, typer.Option(help="How far back.")] = 30, as_json: JsonOption = False
) -> None:
    """Show tier sizes, and tokens, cost and outcomes by the day."""
    found = memory.stats(days)
    if as_json:
        print_json(found)
    else:
        _print_stats(memory, found)


def _setting(assignment: str) -> tuple[str, object]:
    name, is_set, text = (part.strip() for part in assignment.partition("="))
    if not is_set:
        raise InvalidInput(f"write a setting as name=value, not {assignment!r:.60}")
    name = name.replace("-", "_")
    if name == "contributes_to":
        return name, text or None
    if name in ("reads", "accepts"):
        return name, [space.strip() for space in text.split(",") if space.strip()]
    try:
        return name, json.loads(text.lower() or "null")
    except ValueError:
        return name, text  # `configure` rejects it, and says what the setting takes.


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


@app.command()
@with_memory(creates=lambda arguments: bool(arguments["changes"]))
def settings(
    memory: Memory,
    changes: Annotated[
        list[str] | None, typer.Argument(help="As retention_days=90. `name=` restores the default.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change the space's settings."""
    now = memory.configure(**dict(map(_setting, changes))) if changes else memory.settings()
    print_result(now, as_json, "\n".join(f"{name}={_as_typed(value)}" for name, value in asdict(now).items()))


@app.command()
@with_memory(whole_store=True)
def check(
    memory: Memory,
    repair: Annotated[bool, typer.Option("--repair", help="First rebuild the search index from the log.")] = False,
    as_json: JsonOption = False,
    space: OnlySpaceOption = None,
) -> None:
    """Look for damage in the store and in every space. Exits with 1 if there is any."""
    problems = []
    names = chosen_spaces(memory, space)
    # `memory` comes first: only its check also covers the database file.
    for each in [memory, *(memory.space(name) for name in names if name != memory.space_name)]:
        with progress("Checking") as report:
            try:
                found = each.check(repair=repair and each.space_name in names, progress=report)
            except StoreError as error:
                found = [str(error)]
        problems += [f"{each.space_name}: {problem}" for problem in found]
    print_result({"problems": problems}, as_json, "\n".join(problems) or "No problems found.")
    if problems:
        raise typer.Exit(1)


@app.command()
@with_memory()
def reindex(
    memory: Memory,
    all_spaces: Annotated[bool, typer.Option("--all-spaces", help="Every space of the store.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make the vectors that are missing, or were made by another embedder. If stopped, it resumes."""
    embedded = 0
    for each in map(memory.space, memory.spaces()) if all_spaces else [memory]:
        with progress("Embedding") as report:
            embedded += each.reindex(progress=report)
    done = f"Passages embedded: {embedded:,}." if embedded else "The index is up to date."
    print_result({"embedded": embedded}, as_json, done)


def _describe(done: Round) -> str:
    made = done.consolidation
    counts = {"passages embedded": done.embedded, "summaries written": done.summaries}
    if made:
        counts[f"changes in changeset {made.id} ({made.status})"] = len(made.changes)
        counts["entries past the retention period deleted"] = made.deleted_entries
    return ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)


def _work_on(memory: Memory, name: str) -> bool:
    """Do one space's background work, and return whether it succeeded. A failure is printed rather than raised."""
    try:
        done = memory.space(name).tend()
    except HithertoError as error:
        done = Round(failures=[str(error)])
    if description := _describe(done):
        say(f"{name}: {description}")
    for failure in dict.fromkeys(done.failures):
        warn(f"{name}: {failure}")
    return not done.failures


def _round(memory: Memory, only: str | None) -> bool:
    try:
        view = memory._view
        if only is None:
            names = resting.awake(view.space.database, memory.now(), has_model=view.llm is not None)
        else:
            names = chosen_spaces(memory, only)
    except StoreError as error:  # The database may be back by the next round.
        warn(str(error))
        return False
    results = [_work_on(memory, name) for name in names]
    return all(results)


@app.command()
@with_memory(model=True, whole_store=True)
def worker(
    memory: Memory,
    once: Annotated[bool, typer.Option("--once", help="One round, for a timer. Exits with 1 on a failure.")] = False,
    every: Annotated[float, typer.Option(help="Seconds between rounds.")] = 300,
    space: OnlySpaceOption = None,
) -> None:
    """Consolidate, index and prepare summaries for every space. Several can run at once."""
    if not 0 < every <= 7 * 86_400:
        raise InvalidInput(f"--every is a number of seconds, above 0 and up to a week, not {every:g}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Exits cleanly, so that the space's lease is released.
    while True:
        went_well = _round(memory, space)
        if once:
            raise typer.Exit(0 if went_well else 1)
        sys.stdout.flush()
        time.sleep(every)
