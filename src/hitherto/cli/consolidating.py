"""`hitherto consolidate`, `changesets`, `undo` and `worker`."""

import signal
import sys
import time
from typing import Annotated

import typer

from hitherto import HithertoError, InvalidInput, Memory, NotFound, StoreError
from hitherto.cli import options
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import excerpt, print_json, print_table, say, warn
from hitherto.consolidation.changesets import Changeset
from hitherto.consolidation.tending import Round

changesets = typer.Typer(help="What consolidations changed, and what waits for approval.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(changesets, name="changesets")

ChangesetId = Annotated[int, typer.Argument(help="From `changesets list`.")]


def _print(changeset: Changeset, as_json: bool) -> None:
    print_json(changeset) if as_json else say(str(changeset))


@app.command()
@with_memory(model=True)
def consolidate(
    memory: Memory,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and store none.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Learn from what has happened since the last time. Exits with 1 if the model failed."""
    report = memory.consolidate(dry_run=dry_run)
    _print(report, as_json)
    if not as_json:
        for each in report.rejections:
            say(f"  refused {excerpt(each.proposal)}: {each.why}")
        if report.status == "pending":
            say(f"To apply it: hitherto changesets approve {report.id}")
    if report.failure:
        raise typer.Exit(1)


@app.command()
@with_memory()
def undo(memory: Memory, id: ChangesetId, as_json: JsonOption = False) -> None:
    """Take back one changeset, whatever has come since."""
    _print(memory.undo(id), as_json)


@changesets.command("list")
@with_memory()
def list_changesets(
    memory: Memory,
    limit: Annotated[int, typer.Option(help="How many, newest first.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List the changesets."""
    found = memory.changesets.list(limit=limit)
    rows = [(c.id, c.at, c.kind, c.status, len(c.changes), c.flag or c.failure or c.reason) for c in found]
    columns = ["id", "at (UTC)", "kind", "status", "changes", "note"]
    print_json(found) if as_json else print_table(columns, rows, empty="No changesets.")


@changesets.command()
@with_memory()
def show(memory: Memory, id: ChangesetId, as_json: JsonOption = False) -> None:
    """Print a changeset's diff."""
    _print(memory.changesets.get(id), as_json)


@changesets.command()
@with_memory()
def approve(memory: Memory, id: ChangesetId, as_json: JsonOption = False) -> None:
    """Apply a pending changeset."""
    _print(memory.changesets.approve(id), as_json)


@changesets.command()
@with_memory()
def reject(memory: Memory, id: ChangesetId, as_json: JsonOption = False) -> None:
    """Refuse a pending changeset."""
    _print(memory.changesets.reject(id), as_json)


def _news(done: Round) -> str:
    made = done.consolidation
    counts = {"passages embedded": done.embedded, "summaries written": done.summaries}
    if made:
        counts[f"changes in changeset {made.id} ({made.status})"] = len(made.changes)
        counts["entries past the retention period deleted"] = made.deleted_entries
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _tend(memory: Memory, name: str) -> bool:
    """Whether all went well. One space's trouble does not stop the others' turn."""
    try:
        done = memory.space(name).tend()
    except HithertoError as error:
        done = Round(failures=[str(error)])
    if news := _news(done):
        say(f"{name}: {news}")
    for failure in dict.fromkeys(done.failures):
        warn(f"{name}: {failure}")
    return not done.failures


@app.command()
def worker(
    once: Annotated[bool, typer.Option("--once", help="One round, for a timer. Exits with 1 on a failure.")] = False,
    every: Annotated[float, typer.Option(help="Seconds between rounds.")] = 300,
    store: options.StoreOption = None,
    space: Annotated[str | None, typer.Option(help="Only this space.", rich_help_panel="Store")] = None,
    model: options.ModelOption = None,
    embedder: options.EmbedderOption = None,
) -> None:
    """Consolidate, index and prepare summaries in the background, for every space. Several can run at once."""
    if not 0 < every <= 7 * 86_400:
        raise InvalidInput(f"--every is a number of seconds, above 0 and up to a week, not {every:g}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Unwinds, which frees the space for another worker.
    with Memory(**options.settings(store=store, model=model, embedder=embedder), create=False) as memory:
        if space is not None and space not in memory.spaces():
            raise NotFound(f"this store has no space {space!r}: `hitherto spaces` lists them")
        while True:
            went_well = _round(memory, space)
            if once:
                raise typer.Exit(0 if went_well else 1)
            sys.stdout.flush()
            time.sleep(every)


def _round(memory: Memory, space: str | None) -> bool:
    try:
        names = [space] if space else memory.spaces()
    except StoreError as error:  # The database may be back by the next round.
        warn(str(error))
        return False
    results = [_tend(memory, name) for name in names]
    return all(results)
