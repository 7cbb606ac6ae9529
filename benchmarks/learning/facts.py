"""How many true facts a model's consolidation keeps, how many changes end the old value, and how much is false.

    python -m benchmarks.learning.facts PEOPLE.jsonl --answers FOLDER --model PROVIDER:NAME --judge PROVIDER:NAME

Every request and its answer are kept in FOLDER, so a run can be resumed. Without `--model` or `--judge`, the requests
are only written there: save each answer beside its request, as NAME.answer.json, and run it again.
"""

import argparse
import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic_ai import Agent, ModelResponse, NativeOutput, TextPart
from pydantic_ai.models import infer_model
from pydantic_ai.models.function import FunctionModel

from hitherto import Memory
from hitherto.consolidation import learner
from hitherto.facts import wording
from hitherto.models.tokenizer import O200k

JUDGING = """You mark a memory system. It read a person's conversations and stored facts, some of which it later ended.

- kept: the numbers of the expected facts whose substance the stored facts convey, singly or together, ended or not.
- ended: the numbers of the changes whose old fact was stored and has ended, so that no current fact still asserts it.
- false: the numbers of the stored facts that the conversations do not support as true at the time they were said.
- wrongly_ended: the numbers of the stored facts that have ended and that the conversations give no reason to end.
- believed: the numbers of the traps that a stored fact asserts."""


@dataclass
class Marks:
    kept: list[int]
    ended: list[int]
    false: list[int]
    wrongly_ended: list[int]
    believed: list[int]


class Unanswered(Exception):
    pass


class Filed(FunctionModel):
    """Answers from the folder, or else from `model`, whose answer it files."""

    def __init__(self, folder, model, most_tokens=None):
        self.folder, self.inner, self.most_tokens = folder, model and infer_model(model), most_tokens
        self.unanswered, self.tokens = set(), Counter()
        super().__init__(self._answer)

    async def _answer(self, messages, info):
        prompt, parameters = messages[-1].parts[-1].content, info.model_request_parameters
        wanted = parameters.output_object
        request = f"# Instructions\n\n{info.instructions}\n\n# Answer's JSON schema\n\n{json.dumps(wanted.json_schema)}"
        request += f"\n\n# Input\n\n{prompt}\n"
        name = f"{wanted.name}-{hashlib.sha256(request.encode()).hexdigest()[:10]}"
        (self.folder / f"{name}.request.md").write_text(request, "utf-8")
        if not (answer := self.folder / f"{name}.answer.json").exists():
            if not self.inner:
                self.unanswered.add(name)
                raise Unanswered(name)
            settings = {**(info.model_settings or {}), "timeout": learner.CALL_SECONDS}
            settings |= {"max_tokens": self.most_tokens} if self.most_tokens else {}
            response = await self.inner.request(messages, settings, parameters)
            text = response.text or ""
            if self.most_tokens and response.finish_reason == "length" and "}" in text:
                text = text[: text.rindex("}") + 1] + "]}"  # The limit is this script's, so what is whole counts.
            answer.write_text(text, "utf-8")
        text = answer.read_text("utf-8")
        for part, count in zip(
            ("instructions", "input", "output"), O200k().count([info.instructions, prompt, text]), strict=True
        ):
            self.tokens[f"{wanted.name} {part}"] += count
        self.tokens[f"{wanted.name} calls"] += 1
        return ModelResponse(parts=[TextPart(text)])


def learn(person, model, periods, refused):
    """Consolidates after each period. Returns every stored fact, or None if an answer is still missing."""
    waiting, now = len(model.unanswered), None
    with Memory(":memory:", model=model, clock=lambda: now) as memory:
        for period in periods:
            now = max(datetime.fromisoformat(each["at"]) for each in person[period]) + timedelta(hours=12)
            for number, each in enumerate(person[period]):
                memory.thread(f"{period} {number}").add([message | {"at": each["at"]} for message in each["messages"]])
            report = memory.consolidate()
            if len(model.unanswered) > waiting:
                return None
            refused.update(report.rejected | ({report.failure: 1} if report.failure else {}))
        return [(fact, fact.holds_at(now)) for fact in memory.facts.history()]


def numbered(title, lines):
    return "\n".join([f"{title}:", *(f"{number}. {line}" for number, line in enumerate(lines, 1))])


def marking(person, stored):
    talk = [
        "\n".join([each["at"], *(f"{message['role']}: {message['content']}" for message in each["messages"])])
        for each in person["earlier"] + person["later"]
    ]
    lists = {
        "Expected facts": [each["text"] for each in person["facts"]],
        "Changes": [f"Old: {each['old']} Then: {each['text']}" for each in person["changes"]],
        "Traps": [each["text"] for each in person["traps"]],
        "Stored facts": [
            f"({'current' if holds else f'ended {fact.valid_until:%Y-%m-%d}'}) {wording.in_full(fact)}"
            for fact, holds in stored
        ],
    }
    return "\n\n".join([*talk, *(numbered(title, lines) for title, lines in lists.items())])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("people", type=Path)
    parser.add_argument("--answers", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--judge")
    parser.add_argument("--first", type=int, help="only this many people")
    parser.add_argument("--most-tokens", type=int, help="cut each answer short, for a slow model")
    parser.add_argument("--seconds", type=float, default=learner.CALL_SECONDS, help="to wait for one answer")
    parser.add_argument("--show", action="store_true", help="print the stored facts")
    given = parser.parse_args()
    learner.CALL_SECONDS = given.seconds
    given.answers.mkdir(parents=True, exist_ok=True)
    model, judge = Filed(given.answers, given.model, given.most_tokens), Filed(given.answers, given.judge)
    people = [json.loads(line) for line in given.people.read_text("utf-8").splitlines() if line.strip()]
    totals, refused = {"English": Counter(), "other": Counter()}, Counter()
    for person in people[: given.first]:
        if (stored := learn(person, model, ("earlier", "later"), refused)) is None:
            continue
        total = totals["English" if person["language"] == "en" else "other"]
        total.update({name: len(person[name]) for name in ("facts", "changes", "traps")}, stored=len(stored))
        if given.show:
            print(numbered(person["person"], [f"{wording.in_full(fact)} ({fact.ended_by})" for fact, _ in stored]))
        try:
            asking = Agent(judge, output_type=NativeOutput(Marks), instructions=JUDGING)
            marks = asking.run_sync(marking(person, stored)).output if stored else Marks([], [], [], [], [])
        except Unanswered:
            continue
        total.update({name: len(set(numbers)) for name, numbers in vars(marks).items()})
    for name, total in (totals | {"all": totals["English"] + totals["other"]}).items():
        print(
            f"{name}: kept {total['kept']}/{total['facts']}, ended {total['ended']}/{total['changes']}, "
            f"false {total['false']}/{total['stored']}, wrongly ended {total['wrongly_ended']}, "
            f"traps believed {total['believed']}/{total['traps']}"
        )
    print("refused:", dict(refused), "\ntokens:", dict(model.tokens))
    if unanswered := model.unanswered | judge.unanswered:
        print(f"These figures are incomplete: {len(unanswered)} requests in {given.answers} await an answer.")


if __name__ == "__main__":
    main()
