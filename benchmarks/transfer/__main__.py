"""Time and peak memory of importing a large ChatGPT export, and of exporting and restoring the result.

python -m benchmarks.transfer [--megabytes 500]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

WORDS = [f"{a}{b}" for a in ("ka", "lo", "mi", "ne", "pu", "ré", "sa", "to") for b in ("n", "ra", "st", "ve", "x")]
PAGE_WORDS = 20_000
TURNS = 2
PAGES_A_TURN = 5


def conversation(number: int, pages: list[str], rng: random.Random) -> dict:
    """A few short turns, which are indexed, around long fetched pages, which are only logged."""
    said = []
    for turn in range(TURNS):
        said.append(("user", "all", f"What did we decide about shipment {number}-{turn} to {rng.choice(WORDS)}? 🚚"))
        for _ in range(PAGES_A_TURN):
            said += [("assistant", "browser", "open"), ("tool", "all", f"{number} {rng.choice(pages)}")]
        said.append(("assistant", "all", f"Shipment {number}-{turn} leaves on day {rng.randrange(1, 29)}."))
    mapping = {
        str(place): {
            "parent": str(place - 1),
            "message": {
                "author": {"role": role},
                "recipient": recipient,
                "create_time": 1.7e9 + number * 3600 + place,
                "content": {"content_type": "text", "parts": [text]},
            },
        }
        for place, (role, recipient, text) in enumerate(said)
    }
    return {"id": f"c{number}", "title": f"Shipment {number}", "mapping": mapping, "current_node": str(len(said) - 1)}


def write_export(path: Path, megabytes: int) -> None:
    """One line of JSON in a zip, as ChatGPT writes it."""
    rng = random.Random(0)
    pages = [" ".join(rng.choices(WORDS, k=PAGE_WORDS)) for _ in range(50)]
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as out,
    ):
        size = number = 0
        while size < megabytes * 1_000_000:
            text = json.dumps(conversation(number, pages, rng), ensure_ascii=False)
            size += out.write(f"{', ' if number else '['}{text}".encode())
            number += 1
        out.write(b"]")


def measure(label: str, *arguments: object) -> None:
    started = time.monotonic()
    command = [sys.executable, "-m", "hitherto", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        said = " ".join(process.stdout.read().split("\n")[:2])
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    seconds = f"{time.monotonic() - started:5.0f} s, {usage.ru_utime + usage.ru_stime:4.0f} s of CPU"
    print(f"{label:13}{seconds}, peak {peak:4.0f} MB  {said}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500, help="of JSON, before it is zipped")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source, export = Path(scratch, "chatgpt.zip"), Path(scratch, "space.jsonl")
        store, other = (["--store", Path(scratch, name)] for name in ("first.db", "second.db"))
        write_export(source, options.megabytes)
        measure("import", "import", source, *store)
        measure("import again", "import", source, *store)
        measure("export", "export", export, *store)
        measure("restore", "import", export, *other)


if __name__ == "__main__":
    main()
