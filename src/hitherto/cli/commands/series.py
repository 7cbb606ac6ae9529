"""`hitherto series`."""

from typing import Annotated

import typer

from hitherto import Memory, NotFound
from hitherto.cli.options import JsonOption, existing_thread, with_memory
from hitherto.cli.output import Columns, print_list
from hitherto.series import history, naming
from hitherto.series.wording import number, span

app = typer.Typer()


@app.command()
@with_memory()
def series(
    memory: Memory,
    path: Annotated[str | None, typer.Argument(help="Such as queue or gpu.free. Without one, list them.")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO 8601 date or time.")] = None,
    until: Annotated[str | None, typer.Option(help="An ISO 8601 date or time, itself left out.")] = None,
    every: Annotated[str | None, typer.Option(help="Sum up by a period: 15m, 1h, day, week, month or all.")] = None,
    thread: Annotated[str | None, typer.Option(help="Only this thread's.")] = None,
    observer: Annotated[str | None, typer.Option(help="Only this observer's.")] = None,
    unusual: Annotated[bool, typer.Option("--unusual", help="List only those outside their usual range.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the history of an observed number, or list the numbers with what is usual."""
    thread = None if thread is None else existing_thread(memory, thread)
    if path is None:
        if since or until or every:
            raise typer.BadParameter("--since, --until and --every need a path")
        _print_numbers(memory, thread, observer, unusual, as_json)
        return
    if unusual:
        raise typer.BadParameter("--unusual lists numbers, and takes no path")
    points = memory.series(path, since=since, until=until, every=every, thread=thread, observer=observer)
    if not points and not naming.meant(path, paths := [each.path for each in memory.numbers(thread)]):
        raise NotFound(f"there are no readings of {path!r}: {naming.hint(path, paths)}")
    columns: Columns = {"at (UTC)": lambda point: point.at}
    if any(point.count > 1 for point in points):
        columns |= {"readings": lambda point: point.count, "mean": lambda point: number(point.value)}
        columns |= {"low": lambda point: number(point.low), "high": lambda point: number(point.high)}
        columns |= {"total": lambda point: number(point.total)}
    else:
        columns["value"] = lambda point: f"{point.value:.15g}"
    if any(point.increase for point in points):
        columns["increase"] = lambda point: None if point.increase is None else number(point.increase)
    print_list(points, as_json, columns, empty="No readings in that time.")


def _print_numbers(memory: Memory, thread: str | None, observer: str | None, unusual: bool, as_json: bool) -> None:
    found = [n for n in memory.numbers(thread) if observer in (None, n.observer) and (n.outside or not unusual)]
    columns: Columns = {
        "thread": lambda each: history.source(each.thread, each.observer),
        "path": lambda each: each.path,
        "at (UTC)": lambda each: each.at,
        "value": lambda each: number(each.value) + " (unusual)" * each.outside,
        "usual": lambda each: span(*each.usual) + " more an hour" * (each.rate is not None) if each.usual else None,
    }
    print_list(found, as_json, columns, empty="Nothing is unusual." if unusual else "No number has been observed.")
