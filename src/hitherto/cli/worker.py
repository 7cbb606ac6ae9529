"""`hitherto worker`: the background work of every space."""

import signal
import sys
import time
from typing import Annotated

import typer

from hitherto import HithertoError, InvalidInput, Memory, StoreError
from hitherto.cli.options import OnlySpaceOption, chosen_spaces, with_memory
from hitherto.cli.output import say, warn
from hitherto.upkeep.worker import Round

app = typer.Typer()


def _news(done: Round) -> str:
    made = done.consolidation
    counts = {"passages embedded": done.embedded, "summaries written": done.summaries}
    if made:
        counts[f"changes in changeset {made.id} ({made.status})"] = len(made.changes)
        counts["entries past the retention period deleted"] = made.deleted_entries
    return ", ".join(f"{what}: {count:,}" for what, count in counts.items() if count)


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


def _round(memory: Memory, only: str | None) -> bool:
    try:
        names = chosen_spaces(memory, only)
    except StoreError as error:  # The database may be back by the next round.
        warn(str(error))
        return False
    results = [_tend(memory, name) for name in names]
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
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Unwinds, which frees the space for another worker.
    while True:
        went_well = _round(memory, space)
        if once:
            raise typer.Exit(0 if went_well else 1)
        sys.stdout.flush()
        time.sleep(every)
