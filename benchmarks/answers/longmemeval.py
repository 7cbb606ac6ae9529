"""Whether a model answers LongMemEval's questions correctly from the prompt that hitherto builds.

    python -m benchmarks.answers.longmemeval longmemeval.jsonl.gz WORK --model PROVIDER:NAME [--judge PROVIDER:NAME]
    python -m benchmarks.answers.longmemeval longmemeval.jsonl.gz WORK --by-file FOLDER

Each question opens a new thread. A second call judges the reply against the reference answer. WORK keeps the stores
and the replies, so a later run embeds nothing again and asks only what has changed.

With --by-file no model is called. The requests are written to FOLDER/answer/requests.jsonl, as `id` and `messages`,
and the replies are read from replies.jsonl beside it, as `id` and `text`. Then the same goes for FOLDER/judge.
"""

import argparse
import hashlib
import json
import re
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.recall import prompts, yardstick

INSTRUCTIONS = "You are a personal assistant with a memory of earlier conversations."
JUDGE = """You mark a reply against a reference. Say "correct" if the reply gives the reference's answer, in any words.
Say "wrong" if it gives another answer, only part of the answer, or none. A count of days may be off by one. Where the
reference describes what the person would prefer, the reply is correct if it makes use of that preference.
Say that one word and nothing else."""


def id_of(messages):
    return hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:12]


def replies_in(file):
    lines = file.read_text(encoding="utf-8").split("\n") if file.exists() else []
    return {reply["id"]: reply["text"] for reply in map(json.loads, filter(str.strip, lines))}


def ask_model(model, work, requests):
    from pydantic_ai import Agent

    file = work / f"replies-{re.sub(r'[^A-Za-z0-9.]+', '-', model)}.jsonl"
    known = replies_in(file)
    for messages in requests:
        if id_of(messages) not in known:
            system, user = (message["content"] for message in messages)
            known[id_of(messages)] = text = Agent(model, instructions=system).run_sync(user).output
            with file.open("a", encoding="utf-8") as lines:
                print(json.dumps({"id": id_of(messages), "text": text}), file=lines)
    return [known[id_of(messages)] for messages in requests]


def ask_by_file(folder, requests):
    known = replies_in(folder / "replies.jsonl")
    if missing := [messages for messages in requests if id_of(messages) not in known]:
        folder.mkdir(parents=True, exist_ok=True)
        lines = [json.dumps({"id": id_of(messages), "messages": messages}) + "\n" for messages in missing]
        (folder / "requests.jsonl").write_text("".join(lines), encoding="utf-8")
        sys.exit(f"{len(missing)} requests in {folder / 'requests.jsonl'} await their replies")
    return [known[id_of(messages)] for messages in requests]


def judging(question, reply):
    marked = {"question": question["text"], "reference": question["answer"], "reply": reply}
    return [{"role": "system", "content": JUDGE}, {"role": "user", "content": json.dumps(marked)}]


def is_correct(verdict):
    if not (word := re.search(r"\b(correct|wrong|incorrect)\b", verdict.lower())):
        raise ValueError(f"the judge gave no verdict: {verdict!r}")
    return word[1] == "correct"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("--model")
    way.add_argument("--by-file", type=Path, metavar="FOLDER")
    parser.add_argument("--judge", help="the model that marks the replies, if not the same one")
    parser.add_argument("--histories", type=int, help="only the first so many")
    given = parser.parse_args()
    if given.model:
        answer, judge = (partial(ask_model, model, given.work) for model in (given.model, given.judge or given.model))
    else:
        answer, judge = (partial(ask_by_file, given.by_file / step) for step in ("answer", "judge"))

    histories = yardstick.load(given.corpus)[: given.histories]
    questions = [history["questions"][0] for history in histories]
    contexts = [
        prompts.opening(memory, question["text"], INSTRUCTIONS)
        for question, (_, memory) in zip(questions, prompts.histories(given.work, given.corpus, histories), strict=True)
    ]
    requests = [context.to_openai() for context in contexts]
    held = [
        yardstick.share_present(yardstick.evidence_of(history, question), messages[-1]["content"])
        for history, question, messages in zip(histories, questions, requests, strict=True)
    ]
    tokens = [context.tokens for context in contexts]
    print(json.dumps({"tokens": round(fmean(tokens)), "most_tokens": max(tokens), "evidence": round(fmean(held), 3)}))

    replies = answer(requests)
    verdicts = judge(list(map(judging, questions, replies)))
    marks = defaultdict(list)
    for question, reply, verdict, share in zip(questions, replies, verdicts, held, strict=True):
        for kind in ("all", question["kind"]):
            marks[kind].append(is_correct(verdict))
        if not is_correct(verdict):
            print(f"wrong, with {share:.0%} of the evidence: {question['text']}\n  {reply!r:.300}", file=sys.stderr)
    print(json.dumps({kind: f"{sum(right)} of {len(right)}" for kind, right in marks.items()}))


if __name__ == "__main__":
    main()
