"""The commands that move memory in and out: `import`, `export` and `backup`."""

from pathlib import Path
from typing import Annotated

import typer

from hitherto import ImportReport, Memory
from hitherto.cli.options import IgnoredSpaceOption, JsonOption, with_memory
from hitherto.cli.output import print_json, print_table, progress, say, warn

app = typer.Typer()


@app.command("import")
@with_memory(creates=True)
def import_(
    memory: Memory,
    path: Annotated[Path, typer.Argument(exists=True, help="A file, a folder or a zip.")],
    as_json: JsonOption = False,
) -> None:
    """Take in ChatGPT, Claude, Pi or OpenAI-style history or Markdown notes, or restore an export."""
    with progress("Importing") as report_progress:
        report = memory.import_(path, progress=report_progress)
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    for error in report.errors:
        warn(error)
    if report.errors:
        raise typer.Exit(1)


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _print_report(report: ImportReport) -> None:
    say("Read " + ", ".join(f"{_counted(n, 'file', 'files')} ({name})" for name, n in report.formats.items()) + ".")
    names = report.threads
    where = f" to {len(names):,} threads" if names[1:] else f" to thread {names[0]}" if names else ""
    known = f"; {_counted(report.known, 'was', 'were')} there already" if report.known else ""
    say(f"Added {_counted(report.added, 'entry', 'entries')}{where}{known}.")
    if report.skipped:
        say("")
        rows = [(each.count, reason, each.first) for reason, each in report.skipped.items()]
        print_table(["skipped", "why", "first"], rows)


@app.command()
@with_memory()
def export(
    memory: Memory,
    path: Annotated[Path, typer.Argument(help="The file to write, or a new folder for --markdown.")],
    markdown: Annotated[bool, typer.Option("--markdown", help="Write pages to read instead.")] = False,
) -> None:
    """Write a space as JSON Lines that `import` restores whole."""
    with progress("Exporting"):
        memory.export(path, markdown=markdown)
    say(f"Wrote {path}.")


@app.command()
@with_memory(whole_store=True)
def backup(
    memory: Memory, path: Annotated[Path, typer.Argument(help="The new file.")], space: IgnoredSpaceOption = None
) -> None:
    """Copy a SQLite store, with all of its spaces, while it is in use."""
    with progress("Copying"):
        memory.backup(path)
    say(f"Wrote {path}.")
