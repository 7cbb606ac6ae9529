"""Real readings through the public API: what is called unusual, and what a day of them costs in model calls.

    python benchmarks/series/readings.py unusual FILE
    python benchmarks/series/readings.py waking FILE [--day 1]

FILE is gzipped JSON Lines, with a row for each wake-up: `at`, `observation`, and `incidents`, a list of the labelled
incidents under way, each with the `key` of its number and a `number` of its own.
"""

import argparse
import gzip
import json
import tempfile
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from hitherto import Memory
from hitherto.agent import Runner

Row = dict[str, Any]
AGENT = """
model = { python = "__main__:model" }
clock = "__main__:now"
observe = { python = "__main__:look" }
"""

current: Row = {}
model = FunctionModel(lambda *_: ModelResponse([TextPart("Nothing to do.")]))


def now() -> datetime:
    return datetime.fromisoformat(current["at"])


def look() -> Any:
    return current["observation"]


def unusual(rows: list[Row], folder: Path) -> None:
    alarms, start = [], datetime.fromisoformat(rows[0]["at"])
    caught: dict[tuple[str, int], bool] = defaultdict(bool)
    with Memory(folder / "store.db", clock=now) as memory:
        for row in rows:
            current.update(row)
            with memory.thread("watch").run() as run:
                run.observe(row["observation"])
                paths = {reading.path for reading in run.unusual()}
            if now() - start >= timedelta(days=1):
                alarms.append(bool(paths))
                for incident in row["incidents"]:
                    caught[incident["key"], incident["number"]] |= incident["key"] in paths
    print(f"{sum(caught.values())} of {len(caught)} incidents caught; {fmean(alarms):.1%} of wake-ups unusual")


def waking(rows: list[Row], folder: Path) -> None:
    for name, table in (("with [wake]", "[wake]"), ("without", "")):
        (folder / "agent.toml").write_text(AGENT + table)
        calls = tokens = 0
        with Runner(folder / "agent.toml", store=f"{len(table)}.db") as runner:
            for row in rows:
                current.update(row)
                woke = runner.wake()
                assert woke.run_id and not woke.error, woke.error
                calls += woke.model_calls
                tokens += runner.memory.run(woke.run_id).prompts()[-1].tokens if woke.model_calls else 0
        print(f"{name}: {calls} model calls in {len(rows)} wake-ups, with {tokens:,} tokens of prompts", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("unusual", "waking"))
    parser.add_argument("file", type=Path)
    parser.add_argument("--day", type=int, default=1, help="The day to replay into an empty store, for `waking`.")
    options = parser.parse_args()
    with gzip.open(options.file, "rt") as lines, tempfile.TemporaryDirectory() as folder:
        rows = [json.loads(line) for line in lines]
        if options.what == "unusual":
            unusual(rows, Path(folder))
        else:
            start = datetime.fromisoformat(rows[0]["at"])
            day = [row for row in rows if (datetime.fromisoformat(row["at"]) - start).days == options.day - 1]
            waking(day, Path(folder))


if __name__ == "__main__":
    main()
