"""Consolidates a LoCoMo excerpt and some airline runs with a real model, and prints every proposal with its fate.

    python -m benchmarks.learning.real_model LOCOMO.jsonl.gz AIRLINE.jsonl.gz --model PROVIDER:NAME --answers FILE

The model's answers are kept in FILE, so a run can be resumed, and a change to the checks tried on the same answers.
"""

import argparse
import gzip
import hashlib
import json
import math
import time
from itertools import groupby
from pathlib import Path

from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models.wrapper import WrapperModel

from hitherto import Memory
from hitherto.consolidation import episodes, learner
from hitherto.lessons.learning import reflection


class Recorded(WrapperModel):
    def __init__(self, model, file):
        super().__init__(model)
        self.file, self.deadline = file, math.inf
        self.answers = json.loads(file.read_text()) if file.exists() else {}

    async def request(self, messages, settings, parameters):
        key = hashlib.sha256(messages[-1].parts[-1].content.encode()).hexdigest()
        if key not in self.answers:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            # A small model that loops would otherwise spend minutes on one answer.
            response = await super().request(messages, {**settings, "max_tokens": 220, "temperature": 0}, parameters)
            self.answers[key] = [response.text or "", response.finish_reason]
            self.file.write_text(json.dumps(self.answers, indent=1))
        text, finish_reason = self.answers[key]
        if finish_reason == "length" and "}" in text:
            # The limit above is this script's, so the proposals that it left whole are still checked.
            text, finish_reason = text[: text.rindex("}") + 1] + "]}", "stop"
        return ModelResponse(parts=[TextPart(text)], finish_reason=finish_reason)


def rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def add_chat(memory, messages):
    for message in messages:
        said = {"role": message["role"], "name": message["speaker"], "content": message["text"], "at": message["at"]}
        memory.thread(message["session"]).add(said)


def add_runs(memory, runs):
    for each in runs:
        with memory.thread(f"task {each['task']}, trial {each['trial']}").run() as run:
            run.add([message for message in each["messages"] if message["role"] != "system"])
        run.outcome(1 if each["reward"] else -1)


def contrasting(runs, tasks):
    """A successful and a failed run of each of the first tasks that have both."""
    by_task = [list(same) for _, same in groupby(sorted(runs, key=lambda r: r["task"]), lambda r: r["task"])]
    pairs = [{run["reward"]: run for run in same}.values() for same in by_task]
    return [run for pair in [pair for pair in pairs if len(pair) == 2][:tasks] for run in pair]


def show(memory, model, seconds):
    model.deadline = time.monotonic() + seconds
    report = memory.consolidate()
    print(report, *(f"refused {each.proposal}: {each.why}" for each in report.rejections), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo")
    parser.add_argument("airline")
    parser.add_argument("--model", required=True)
    parser.add_argument("--answers", type=Path, required=True)
    parser.add_argument("--messages", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=110, help="for each half, after which no call is begun")
    given = parser.parse_args()
    # Smaller pieces than usual, for a model that reads a few tokens a second.
    episodes.EPISODE_MESSAGES, reflection.RECORD_CHARS, learner.CALL_SECONDS = 4, 700, 600
    model = Recorded(given.model, given.answers)
    with Memory(":memory:", model=model) as memory:
        add_chat(memory.space("chat"), next(rows(given.locomo))["messages"][: given.messages])
        show(memory.space("chat"), model, given.seconds)
        add_runs(memory.space("airline"), contrasting(rows(given.airline), given.tasks))
        show(memory.space("airline"), model, given.seconds)


if __name__ == "__main__":
    main()
