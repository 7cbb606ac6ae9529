"""What a new process costs, beside one that only imports NumPy, ONNX Runtime and SQLAlchemy.

python -m benchmarks.speed.cold [--rounds 5]
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from hitherto import Memory

IMPORTS = ["-c", "import numpy, onnxruntime, sqlalchemy"]
QUESTION = "Where did we put the spare pump for the Leeds depot?"
READ = {"file_path": "/depots/stock.py"}
STATUS = {"state": "up", "queue": 412, "workers": 3}
AGENT = f"model = 'test'\nobserve = {{ command = ['echo', '{json.dumps(STATUS)}'] }}\n"
TOWNS = ("Leeds", "York", "Hull", "Derby", "Bath", "Ely", "Wells", "Truro", "Ripon", "Perth")
PARTS = ("pump", "valve", "fan", "cable", "filter", "belt", "fuse", "hose", "lamp", "lock")


def fill(folder):
    (folder / "idle.toml").write_text(AGENT)
    (folder / "judging.toml").write_text(AGENT + "[wake]\n")
    with Memory(folder / "hitherto.db") as memory:
        memory.core.write("Depots", "We look after ten depots.")
        for shelf, town in enumerate(TOWNS):
            for part in PARTS:
                said = f"I put the spare {part} for {town} on shelf {shelf}."
                memory.thread(town).add([{"role": "user", "content": said}, {"role": "assistant", "content": "Noted."}])
        with memory.thread("agent").run() as run:
            run.observe(STATUS)
            run.context()
            run.add({"role": "assistant", "content": "All is well."})
        memory.tend()


def seconds(folder, arguments, given="", expected=""):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output([sys.executable, *arguments], cwd=folder, input=given, text=True)
    assert expected in printed, printed
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def commands():
    """By name: the arguments, the input, and something that the output must hold."""
    sessions, hook = count(), ["hook", "--store=hitherto.db", "--space=default"]

    def event(name, **fields):
        return json.dumps({"hook_event_name": name, "session_id": str(next(sessions)), **fields})

    return {
        "An idle wake-up": lambda: (["run", "idle.toml"], "", "idle"),
        "An idle wake-up with [wake]": lambda: (["run", "judging.toml"], "", "idle"),
        "brief": lambda: (["brief", QUESTION], "", "pump"),
        "A brief that fills its budget": lambda: (["brief", QUESTION, "--budget=600"], "", "pump"),
        "A prompt's hook": lambda: (hook, event("UserPromptSubmit", prompt=QUESTION), "pump"),
        "A resumed session's hook": lambda: (hook, event("SessionStart", source="resume"), "depots"),
        "A Read's hook": lambda: (hook, event("PostToolUse", tool_input=READ), ""),
        "A subagent's Read's hook": lambda: (hook, event("PostToolUse", tool_input=READ, agent_id="a"), ""),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        fill(folder := Path(scratch))
        for name, command in commands().items():
            pairs = []
            for _ in range(rounds + 1):
                arguments, given, expected = command()
                pairs.append(
                    (seconds(folder, ["-m", "hitherto", *arguments], given, expected), seconds(folder, IMPORTS))
                )
            taken = statistics.median(own for own, _ in pairs[1:])
            ratio = statistics.median(own / imports for own, imports in pairs[1:])
            print(f"{name}: {taken:.2f} CPU s, {ratio:.2f} times the imports", flush=True)


if __name__ == "__main__":
    main()
