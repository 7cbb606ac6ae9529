"""Whether a new thread's prompt holds what the person said that bears on its first turn.

    python -m benchmarks.remarks.said CORPUS WORK                          the corpus's own questions
    python -m benchmarks.remarks.said CORPUS WORK --circumstances          those of circumstances.txt, buried in it
    python -m benchmarks.remarks.said CORPUS WORK --unrelated REQUESTS     requests that need nothing from it

WORK keeps the stores. No LLM is used.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.recall import prompts, yardstick

BURIED = 8
"""How many circumstances go into one history."""
UNRELATED = 60
"""How many requests are put to one history."""


def own_questions(_number, history, _memory):
    for question in history["questions"]:
        evidence = [question["sentence"]] if "sentence" in question else yardstick.evidence_of(history, question)
        yield question["kind"], question["text"], evidence


def circumstances(half):
    lines = Path(__file__).with_name("circumstances.txt").read_text(encoding="utf-8").splitlines()
    cases = [line.split(" | ") for line in lines if not line.startswith("#")]
    cases = cases[: len(cases) // 2] if half == "first" else cases[len(cases) // 2 :]
    step = len(cases) // BURIED

    def questions(number, history, memory):
        buried, messages = cases[number % step :: step], history["messages"]
        for place, (_, remark, _) in enumerate(buried):
            at = messages[place * len(messages) // len(buried)]["at"]
            aside = f"Sorry, I was away for a bit. {remark} Anyway, can you make that last paragraph shorter?"
            exchange = {"user": aside, "assistant": "Here is a shorter version."}
            memory.thread(f"aside {place}").add([{"role": k, "content": v, "at": at} for k, v in exchange.items()])
        return [(kind, turn, [remark]) for kind, remark, turn in buried]

    return questions


def held(histories, questions_of):
    shares, tokens = defaultdict(list), []
    for number, (history, memory) in enumerate(histories):
        for kind, turn, evidence in questions_of(number, history, memory):
            context = prompts.opening(memory, turn)
            share = yardstick.share_present(evidence, context.to_openai()[-1]["content"])
            for name in ("all", kind):
                shares[name].append(share)
            tokens.append(context.tokens)
    means = {name: round(fmean(each), 3) for name, each in shares.items()}
    return {"turns": len(tokens), "tokens": round(fmean(tokens)), "held": means}


def unrelated(histories, requests):
    """The digest of recent conversations comes whatever the turn says, so it is turned off."""
    added = []
    for number, (_, memory) in enumerate(histories):
        memory.configure(recent_conversations=False)
        empty = memory.space("empty")
        for request in requests[::-1][number * UNRELATED :][:UNRELATED]:
            with_memory, without = (prompts.opening(each, request["text"]).tokens for each in (memory, empty))
            added.append(with_memory - without)
    return {
        "turns": len(added),
        "memory_tokens": round(fmean(added)),
        "left_alone": round(added.count(0) / len(added), 3),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--circumstances", choices=("first", "second"), nargs="?", const="second", help="which half")
    way.add_argument("--unrelated", type=Path, metavar="REQUESTS")
    parser.add_argument("--histories", type=int, help="only the first so many")
    given = parser.parse_args()
    histories = prompts.histories(given.work, given.corpus, yardstick.load(given.corpus)[: given.histories])
    if given.unrelated:
        print(json.dumps(unrelated(histories, yardstick.load(given.unrelated))))
    else:
        print(json.dumps(held(histories, circumstances(given.circumstances) if given.circumstances else own_questions)))


if __name__ == "__main__":
    main()
