"""`hitherto consolidate`, `changesets` and `undo`."""

from typing import Annotated

import typer

from hitherto import Changeset, Memory
from hitherto.cli.options import JsonOption, with_memory
from hitherto.cli.output import attributes, excerpt, print_list, print_result, progress

changesets = typer.Typer(help="What consolidations changed, and what waits for approval.")
app = typer.Typer()
app.add_typer(changesets, name="changesets")

ChangesetId = Annotated[int, typer.Argument(help="From `changesets list`.")]


def _print(changeset: Changeset, as_json: bool) -> None:
    print_result(changeset, as_json, str(changeset))


def run_pass(memory: Memory, *, dry_run: bool, as_json: bool) -> None:
    with progress("Consolidating"):
        report = memory.consolidate(dry_run=dry_run)
    lines = [str(report), *(f"  refused {excerpt(each.proposal)}: {each.why}" for each in report.rejections)]
    if report.status == "pending":
        lines.append(f"To apply it: hitherto changesets approve {report.id}")
    print_result(report, as_json, "\n".join(lines))
    if report.failure:
        raise typer.Exit(1)


@app.command()
@with_memory(model=True)
def consolidate(
    memory: Memory,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and store none.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Learn from what has happened since the last time. Exits with 1 if the model failed."""
    run_pass(memory, dry_run=dry_run, as_json=as_json)


@app.command()
@with_memory()
def undo(memory: Memory, id: ChangesetId, as_json: JsonOption = False) -> None:
    """Take back one changeset, whatever has come since."""
    _print(memory.undo(id), as_json)


@changesets.command("list")
@with_memory()
def list_changesets(
    memory: Memory,
    limit: Annotated[int, typer.Option(min=1, help="How many, newest first.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List the changesets."""
    columns = attributes("id", "at", "kind", "status") | {
        "changes": lambda changeset: len(changeset.changes),
        "note": lambda changeset: changeset.flag or changeset.failure or changeset.reason,
    }
    print_list(memory.changesets.list(limit=limit), as_json, columns, empty="No changesets.")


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
