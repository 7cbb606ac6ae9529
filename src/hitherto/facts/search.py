"""Finds the facts that a text is about, by their words and by their sentences' meaning."""

import heapq
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from hitherto.errors import ModelError
from hitherto.facts import storage, vectors, wording
from hitherto.facts.timeline import USER, Fact, key
from hitherto.recall import Index
from hitherto.recall.search.query import embedded_text
from hitherto.store import Space
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse

RELATED = 0.27
"""The cosine from which a fact's sentence may bear on a text."""
MOST_RELATED = 30
_MOST_SENTENCES = 100


def terms(fact: Fact) -> frozenset[str]:
    return all_terms(fact) - {USER}


def all_terms(fact: Fact) -> frozenset[str]:
    """Kept with the fact, which is itself kept from one turn to the next."""
    if (found := vars(fact).get("_terms")) is None:
        text = f"{key(fact.attribute)} {fact.value} {fact.text or ''} {' '.join(fact.about)}"
        found = vars(fact)["_terms"] = frozenset(analyse(text))
    return found


def related(space: Space, index: Index, text: str) -> dict[int, float]:
    """By id, the cosines of the statements that are nearest to the text. May raise `ModelError`."""
    with space.read() as tx:
        if not text.strip() or not vectors.exist(tx):
            return {}
    embedder, asked, floor = index.embedder_id, index.encoder.embed_query(embedded_text(text)).vector, index.floor
    with space.read() as tx:
        stored = vectors.stored(tx, embedder)
    cosines = (np.array(list(stored.values())).reshape(-1, len(asked)) @ asked - floor) / (1 - floor)
    best = heapq.nlargest(MOST_RELATED, zip(cosines.tolist(), stored, strict=True))
    return {id_: cosine for cosine, id_ in best if cosine >= RELATED}


def cosine(fact: Fact, cosines: Mapping[int, float]) -> float:
    return max(cosines.get(id_, 0.0) for id_ in fact.statement_ids)


def find(space: Space, index: Index, query: str) -> list[Fact]:
    """The facts in force that share a word or their meaning with the query, best first."""
    cosines: dict[int, float] = {}
    with suppress(ModelError):  # Recall reports it, and the words still find facts.
        cosines = related(space, index, query)
    asked = set(analyse(query))
    with space.read() as tx:
        named, holding = storage.subjects_in(tx, query), storage.holding(storage.history(tx), tx.now)
    scores = [
        cosine(fact, cosines) + (len(asked & terms(fact)) + (key(fact.subject) in named)) / (len(asked) + 1)
        for fact in holding
    ]
    return [fact for score, fact in sorted(zip(scores, holding, strict=True), key=lambda pair: -pair[0]) if score]


def nearest(space: Space, index: Index, facts: Sequence[Fact], texts: Sequence[str], most: int) -> list[Fact]:
    """Those of the facts that are nearest to any sentence of the texts. Pinned ones have a head start."""
    asked = set(analyse("\n".join(texts)))
    scores = np.array([0.2 * bool(asked & terms(fact)) + 0.2 * fact.pinned for fact in facts])
    with suppress(ModelError):  # `vectors.catch_up` reports it at the end of the pass.
        embedder = index.embedder_id
        with space.read() as tx:
            known = dict(vectors.stored(tx, embedder))
        # Of those with no stored vector, only a few are worth embedding for one call.
        missing = sorted((f for f in facts if f.id not in known), key=lambda f: (not asked & terms(f), -f.id))[
            : 5 * most
        ]
        known |= zip(
            (f.id for f in missing), index.vectors([f.text or wording.triple(f) for f in missing]), strict=True
        )
        said = index.vectors([each for text in texts for each in sentences(text)][:_MOST_SENTENCES])
        scores += [(said @ known[fact.id]).max() if fact.id in known else 0 for fact in facts]
    return [facts[place] for place in np.argsort(-scores, kind="stable")[:most]]
