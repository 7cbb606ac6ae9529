"""Evidence recall at a token budget. Standard library only, and the same for every system."""

import gzip
import json
from statistics import fmean

BUDGETS = (250, 500, 1000, 2000, 4000)
LONG_MESSAGE = 1000
EXCERPT = 300


def load(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def labelled(speaker, text):
    return f"{speaker}: {text}" if speaker else text


def _normal(text):
    return " ".join(text.split())


def shown(hits, budget):
    spent = 0
    for count, hit in enumerate(hits):
        spent += len(hit) / 4 + 6
        if spent > budget:
            return hits[:count]
    return hits


def share_present(evidence, prompt):
    """The share of the evidence messages that the prompt quotes: whole, or for a long one, an excerpt."""
    prompt = _normal(prompt)

    def is_quoted(message):
        size = len(message) if len(message) <= LONG_MESSAGE else EXCERPT
        return any(message[at : at + size] in prompt for at in range(0, len(message) - size + 1, 20))

    return fmean(is_quoted(_normal(message)) for message in evidence)


def evidence_of(conversation, question):
    return [message["text"] for message in conversation["messages"] if message["id"] in question["evidence"]]


def score(conversation, question, hits, budgets=BUDGETS):
    """For each budget, the share of the question's evidence among the hits that fit."""
    evidence = evidence_of(conversation, question)
    return [share_present(evidence, "\n".join(shown(hits, budget))) for budget in budgets]


def summary(scores):
    """The mean share, and the share of questions with all of their evidence, by budget."""
    columns = dict(zip(BUDGETS, zip(*scores, strict=True), strict=True))
    return {
        "questions": len(scores),
        "recall": {budget: round(fmean(shares), 3) for budget, shares in columns.items()},
        "complete": {budget: round(fmean(s == 1 for s in shares), 3) for budget, shares in columns.items()},
    }
