"""How much of a long conversation its summary keeps, with no model.

    python -m benchmarks.summaries locomo.jsonl.gz [--budget 8000] [--show]

Each conversation goes into one thread, out of recall. A question counts as held if the prompt has 60% of its answer's
words on the lines that quote its evidence, whether those are in the summary or among the recent entries.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

from benchmarks.recall import yardstick
from benchmarks.recall.systems.hitherto import as_message
from hitherto import Memory
from hitherto.text.terms import analyse


def holds(lines, evidence, answer):
    said = [set(analyse(text)) for text in evidence]
    quoting = set().union(*(line & each for line in lines for each in said if len(line & each) >= min(4, len(each))))
    return len(quoting & answer) >= 0.6 * len(answer)


def measure(conversation, budget, show):
    with Memory(":memory:") as memory:
        thread = memory.thread("chat")
        thread.add([as_message(message) | {"recall": False} for message in conversation["messages"]])
        context = thread.context(budget)
    explained = context.explain()
    summary = "\n".join(each.text for each in explained.included if each.tier == "summary")
    if show:
        print(summary)
    texts = {message["id"]: message["text"] for message in conversation["messages"]}
    in_summary, in_prompt = ([set(analyse(line)) for line in text.splitlines()] for text in (summary, str(context)))
    for question in conversation["questions"]:
        evidence, answer = [texts[id_] for id_ in question["evidence"]], set(analyse(str(question["answer"])))
        if answer and holds([set(analyse(text)) for text in evidence], evidence, answer):  # It can be quoted at all.
            yield {
                "in the summary": holds(in_summary, evidence, answer),
                "in the prompt": holds(in_prompt, evidence, answer),
                "summary tokens": explained.tiers.get("summary", 0),
                "prompt tokens": context.tokens,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--budget", type=int, default=8000)
    parser.add_argument("--show", action="store_true", help="print the summaries")
    options = parser.parse_args()
    rows = [row for each in yardstick.load(options.data) for row in measure(each, options.budget, options.show)]
    print(json.dumps({"questions": len(rows)} | {name: round(fmean(row[name] for row in rows), 3) for name in rows[0]}))


if __name__ == "__main__":
    main()
