"""Whether the lessons that a model draws from failed runs are on show when the same mistake is about to be made again.

    python -m benchmarks.learning.mistakes AIRLINE.jsonl.gz FOLDER [--model PROVIDER:NAME] [--tasks 20]

Lessons are learned from trials 0 and 1 of each task. The model also says which failed runs of trials 2 and 3 repeat a
mistake, and at which step; it sees no lesson when it does. Those runs are then replayed.

Answers are kept in FOLDER/answers, one for each run, so the benchmark can be resumed. Without `--model`, each request
that has no answer yet is written to FOLDER/requests, for any model to answer.
"""

import argparse
import gzip
import hashlib
import json
import re
from pathlib import Path
from statistics import fmean

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from hitherto import Memory
from hitherto.lessons.learning import reflection
from hitherto.lessons.tables import lineage

LABELLING = """You compare failed runs of an AI agent at one task. The steps of the later runs are numbered.
For each later run, say whether it makes the same mistake as one of the earlier runs, and at which of its own steps it
first does so. A step is something that the agent says or calls. Leave out a later run whose mistake is another one.
Answer in JSON: {"repeats": [{"run": "later 1", "same_as": "earlier 2", "step": 7, "mistake": "a few words"}]}"""
SHAPE = """Answer in JSON: {"lessons": [{"quote": "", "rule": "", "when": [], "tool": "", "error": "", "condition": "",
"edits": null, "standing": false}]}"""


class Answers:
    def __init__(self, folder, model):
        self.folder, self.model, self.missing = folder, model, 0
        for name in ("requests", "answers"):
            (folder / name).mkdir(parents=True, exist_ok=True)

    def to(self, name, instructions, prompt):
        answer = self.folder / "answers" / f"{name}.json"
        if not answer.exists() and self.model:
            text = Agent(self.model, instructions=instructions).run_sync(prompt).output
            answer.write_text(text[text.find("{") : text.rfind("}") + 1])
        if answer.exists():
            return answer.read_text()
        self.missing += 1
        (self.folder / "requests" / f"{name}.txt").write_text(f"{instructions}\n\n=====\n\n{prompt}\n")
        return '{"lessons": [], "repeats": []}'

    def respond(self, messages, _info):
        """Named by the failed run alone, since the known lessons that follow it depend on the other answers."""
        prompt = messages[-1].parts[-1].content
        if not prompt.startswith("The run that went badly"):
            return ModelResponse(parts=[TextPart('{"facts": []}')])
        name = hashlib.sha256(prompt.partition("\n\n")[0].encode()).hexdigest()[:10]
        answer = json.loads(self.to(f"lessons-{name}", reflection.INSTRUCTIONS + SHAPE, prompt))
        if (request := self.folder / "requests" / f"lessons-{name}.txt").exists():
            # Answers that came later may have changed the list, so an edit follows its lesson's words.
            then, now = known_in(request.read_text()), {text: number for number, text in known_in(prompt).items()}
            for lesson in answer["lessons"]:
                lesson["edits"] = now.get(then.get(lesson.get("edits")))
        return ModelResponse(parts=[TextPart(json.dumps(answer))])


def known_in(prompt):
    listed = re.findall(r"^(\d+)\. (.*)", prompt.partition("\n\nKnown lessons:\n")[2], re.MULTILINE)
    return {int(number): text for number, text in listed}


def written(run):
    lines, step = [], 0
    for message in run["messages"][1:]:
        text = " ".join((message.get("content") or "").split())
        if message["role"] == "assistant":
            step += 1
            calls = [f"{c['function']['name']}({c['function']['arguments']})" for c in message.get("tool_calls") or []]
            lines.append(f"step {step}: {text[:350]} {' '.join(calls)[:700]}")
        elif text:
            lines.append(f"{message['role']}: {text[:450]}")
    return "\n".join(lines)


def repeats(answers, task, earlier, later, good):
    """Each later run that repeats a mistake, with the earlier run and the step."""
    named = {f"earlier {n}": run for n, run in enumerate(earlier, 1)}
    named |= {f"later {n}": run for n, run in enumerate(later, 1)}
    shown = named | ({"a run that went well": good[0]} if good else {})
    prompt = "\n\n".join(f"## {name}\n{written(run)}" for name, run in shown.items())
    prompt += f"\n\n## The agent's instructions\n{earlier[0]['messages'][0]['content']}"
    found = json.loads(answers.to(f"repeats-{task}", LABELLING, prompt))["repeats"]
    return [(named[each["run"]], named[each["same_as"]], each["step"]) for each in found]


def name_of(run):
    return f"task {run['task']}, trial {run['trial']}"


def on_show(memory, run, step):
    """The ids of the lessons in the prompt that leads to that step."""
    with memory.thread(name_of(run)).run() as replay:
        for message in run["messages"][1:]:
            if message["role"] == "assistant":
                context, step = replay.context(budget=32_000), step - 1
                if not step:
                    break
            replay.add(message | {"recall": False})
    return {each.source_id for each in context.explain().included if each.tier == "lessons"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("airline")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--tasks", type=int, default=20, help="the first ones that fail in both pairs of trials")
    given = parser.parse_args()
    with gzip.open(given.airline, "rt", encoding="utf-8") as lines:
        runs = [json.loads(line) for line in lines]

    def failed(task, trials):
        return [run for run in runs if run["task"] == task and run["trial"] in trials and not run["reward"]]

    tasks = [task for task in sorted({run["task"] for run in runs}) if failed(task, (0, 1)) and failed(task, (2, 3))]
    tasks, answers = tasks[: given.tasks], Answers(given.folder, given.model)
    repeated = []
    for task in tasks:
        good = [run for run in runs if run["task"] == task and run["reward"]]
        repeated += repeats(answers, task, failed(task, (0, 1)), failed(task, (2, 3)), good)
    with Memory(":memory:", model=FunctionModel(answers.respond)) as memory:
        memory.configure(daily_tokens=10**9)
        own = {}
        for run in (run for run in runs if run["task"] in tasks and run["trial"] < 2):
            with memory.thread(name_of(run)).run() as logged:
                own[name_of(run)] = {entry.id for entry in logged.add(run["messages"])}
            logged.outcome(1 if run["reward"] else -1)
        report = memory.consolidate()
        print(*(f"refused, as {each.why}: {each.proposal}" for each in report.rejections), sep="\n")
        if answers.missing:
            return print(f"{answers.missing} requests in {given.folder / 'requests'} have no answer yet")
        advice = [lesson for lesson in memory.lessons.list() if lesson.kind in ("rule", "correction")]
        drawn, hits, sizes = drawn_from(memory, advice), [], []
        for run, earlier, step in repeated:
            wanted = {lesson.id for lesson in advice if drawn[lesson.id] & set(sorted(own[name_of(earlier)])[-1:])}
            shown = on_show(memory, run, step)
            hits.append((bool(wanted), bool(wanted & shown)))
            sizes.append(len(shown & drawn.keys()))
            print(f"{name_of(run)}, step {step}: drawn {sorted(wanted)}, on show {sorted(shown)}")
    print(
        f"{len(advice)} lessons; {len(hits)} runs repeat a mistake, {sum(had for had, _ in hits)} of them with a lesson"
    )
    return print(f"on show at that step: {fmean(hit for _, hit in hits):.2f}, among {fmean(sizes):.1f} of the lessons")


def drawn_from(memory, lessons):
    """By lesson, the entries that would take one of its situations with them if they were erased."""
    with memory._view.space.read() as tx:
        return {
            lesson.id: tx.ids(lineage.c.source_id, lineage.c.derived_id, [each.id for each in lesson.situations])
            for lesson in lessons
        }


if __name__ == "__main__":
    main()
