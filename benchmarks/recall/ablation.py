"""What each signal is worth, and whether weights fitted on one corpus hold on the other.

    python -m benchmarks.recall.ablation WORK locomo.jsonl.gz longmemeval.jsonl.gz

It reads the stores that `compare` filled, and reaches into the ranker to reweigh the same candidates.
"""

import sys
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.recall import yardstick
from hitherto.models.embedder import embedder_for
from hitherto.recall.index.vectors import Encoder
from hitherto.recall.search import ranking
from hitherto.recall.search.catalog import Catalogs
from hitherto.recall.search.filters import Filters
from hitherto.recall.search.searcher import searching
from hitherto.recall.search.signals import WEIGHTS, Evidence, Weights
from hitherto.store import Database, Space

BUDGETS = (250, 1000, 2000)
FITTED = ("words", "meaning", "answer", "nearby", "scene", "speaker", "date")
NOTHING = Weights(*[0.0] * len(Weights._fields))


class Case(NamedTuple):
    evidence: Evidence
    at: np.ndarray
    shapes: np.ndarray
    entries: np.ndarray
    costs: np.ndarray
    quotes: np.ndarray
    """Evidence message by passage id: whether that passage alone quotes it."""


def cases(work, path):
    database = Database(work / "hitherto" / "hitherto.db", create=False)
    catalogs, encoder = Catalogs(), Encoder(embedder_for(None))
    for number, conversation in enumerate(yardstick.load(path)):
        for question in conversation["questions"]:
            asked = datetime.fromisoformat(question["asked_at"])
            space = Space(database, f"{path.name.partition('.')[0]}{number}", lambda asked=asked: asked)
            with searching(space, catalogs, encoder, question["text"]) as search:
                evidence, catalog = search.evidence(Filters(), 0), search.catalog
                rows = catalog.fetched.rows(search.tx, evidence.ids.tolist())
            messages = yardstick.evidence_of(conversation, question)
            costs = np.zeros(len(catalog["at"]))
            costs[evidence.ids] = [len(yardstick.labelled(row.speaker, row.text)) / 4 + 6 for row in rows]
            quotes = np.zeros((len(messages), len(costs)), bool)
            for held, message in zip(quotes, messages, strict=True):
                held[evidence.ids] = [
                    row.text in message and yardstick.share_present([message], row.text) for row in rows
                ]
            yield Case(evidence, catalog["at"], catalog["shape"], catalog["entry"], costs, quotes)


def recall(corpus, weights):
    shares = []
    for case in corpus:
        ids = ranking.rank(case.evidence, weights, case.at, case.shapes, case.entries).evidence.ids
        spent = np.cumsum(case.costs[ids])
        shares.append([case.quotes[:, ids[spent <= budget]].any(axis=1).mean() for budget in BUDGETS])
    return np.mean(shares, axis=0)


def fit(corpus, penalty=3e-4):
    """Newton's method on the likelihood that a softmax over the candidates picks the evidence."""
    examples = []
    for case in corpus:
        target = case.quotes[:, case.evidence.ids].astype(float)
        target = (target / np.maximum(target.sum(axis=1, keepdims=True), 1)).mean(axis=0)
        examples.append((np.array([case.evidence.of(name) for name in FITTED], float).T, target))
    weights = np.zeros(len(FITTED))
    for _ in range(25):
        slope, curvature = 2 * penalty * weights, 2 * penalty * np.eye(len(weights))
        for signals, target in examples:
            chance = np.exp(signals @ weights)
            chance /= chance.sum()
            centred = signals - chance @ signals
            slope -= target @ centred / len(examples)
            curvature += (centred.T * chance) @ centred * target.sum() / len(examples)
        weights -= 0.4 * np.linalg.solve(curvature, slope)
    return WEIGHTS._replace(**dict(zip(FITTED, (weights / weights[:5].sum()).round(2).tolist(), strict=True)))


def main(work, *paths):
    corpora = {path.name.partition(".")[0]: list(cases(work, path)) for path in paths}
    variants = {
        "shipped": WEIGHTS,
        "pooled vectors alone": NOTHING._replace(meaning=1),
        "late interaction alone": NOTHING._replace(words=1),
        **{f"without {name}": WEIGHTS._replace(**{name: 0}) for name in (*FITTED, "exact")},
        **{f"fitted on {name} alone": fit(corpus) for name, corpus in corpora.items()},
    }
    print(f"recall at {BUDGETS} tokens on", " | ".join(corpora))
    for name, weights in variants.items():
        figures = (" / ".join(f"{share:.3f}" for share in recall(corpus, weights)) for corpus in corpora.values())
        print(f"{name:<28}", " | ".join(figures), weights[: len(FITTED)] if "fitted" in name else "")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
