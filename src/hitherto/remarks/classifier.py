"""Linear classifiers on a sentence's vector, fitted on `examples.txt` with whichever embedder is in use."""

import io
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index.vectors import Encoder, Floats, unit

AREAS = (
    *("food", "body", "exercise", "mind", "travel", "transport", "home", "family", "pets"),
    *("money", "work", "study", "technology", "entertainment", "hobbies", "style", "values"),
)
"""The areas of life. They link "I am vegan" to "Where should we eat?", which an embedder finds little alike."""
_ALSO = 0.6
"""The weight of the second and later areas in a heading of `examples.txt`."""
_SHARPNESS = 10


class Example(NamedTuple):
    text: str
    side: str
    """`self`, `taste` or `turn`."""
    areas: list[str]
    """Its own area first. Empty if it is not personal."""


class Classifier(NamedTuple):
    centre: Floats
    """What all sentences have in common. It is taken off every vector, so cosines compare across embedders."""
    turn_centre: Floats
    """What requests have in common, such as "can you recommend", which says nothing about their subject."""
    telling: Floats
    lasting: Floats
    circumstance: Floats
    asking: Floats
    recalling: Floats
    areas: Floats
    bearing: Floats
    """An (area, area) matrix: how relevant a remark in the row's area is to a turn in the column's."""

    def centred(self, vectors: Floats) -> Floats:
        return unit(vectors - self.centre)

    def subjects(self, turns: Floats) -> Floats:
        return unit(turns - self.turn_centre)

    def tells_of_self(self, sentences: Floats) -> Floats:
        """How likely each sentence is to say something about its writer's life."""
        return _probability(self.centred(sentences), self.telling)

    def lasts(self, sentences: Floats) -> Floats:
        """How likely each is to say something that will still hold in months, as a diet does and a meal does not."""
        return _probability(self.centred(sentences), self.lasting)

    def is_circumstance(self, sentences: Floats) -> Floats:
        """How likely each is to tell of its writer's situation, as an injury does and a dislike of jazz does not."""
        return _probability(self.centred(sentences), self.circumstance)

    def is_personal(self, turns: Floats) -> Floats:
        """How likely the reply to each turn is to depend on who is asking."""
        return _probability(self.centred(turns), self.asking)

    def asks_of_past(self, turns: Floats) -> Floats:
        """How likely each turn is to ask what its writer has done or said."""
        return _probability(self.centred(turns), self.recalling)

    def area_shares(self, vectors: Floats) -> Floats:
        odds = np.exp(_SHARPNESS * np.einsum("ij,jk->ik", self.centred(vectors), self.areas))
        shares: Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares

    def bears_on(self, sentences: Floats) -> Floats:
        """A (sentence, area) matrix: how relevant each sentence is to a turn in each area."""
        areas: Floats = np.einsum("ij,jk->ik", self.area_shares(sentences), self.bearing)
        return areas


def _probability(vectors: Floats, weights: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-np.vecdot(vectors, weights[:-1]) - weights[-1]))
    return probability


def examples() -> Iterator[Example]:
    side, areas = "", [""]
    for line in files(__package__).joinpath("examples.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            side, *areas = line.strip("[]").split()
        elif line and not line.startswith("#"):
            yield Example(line, side, [] if areas == ["-"] else areas)


def fit(encoder: Encoder) -> Classifier:
    """Embeds every example, so it takes a few seconds. May raise `ModelError`."""
    found = list(examples())
    vectors = np.array([each.vector for each in encoder.embed([example.text for example in found])])
    is_turn = np.array([example.side == "turn" for example in found])
    personal = np.array([bool(example.areas) for example in found])
    past = np.array([example.areas == ["past"] for example in found])
    passing = np.array([example.areas == ["passing"] for example in found])
    taste = np.array([example.side == "taste" for example in found])
    centre = vectors.mean(axis=0)
    centred = unit(vectors - centre)

    # A question about food tells nothing of the asker's diet, and the turns have such questions for every area.
    told = ~is_turn | np.array([example.text.endswith("?") for example in found])
    in_area = np.array([[example.areas[:1] == [area] for area in AREAS] for example in found])
    rows, targets = centred[in_area.any(axis=1)], in_area[in_area.any(axis=1)]
    areas = np.column_stack([_solve(rows, _weighted_sum(rows, each - each.mean()), 2) for each in targets.T])
    bearing = np.eye(len(AREAS))
    for example in found:
        for area in example.areas[1:]:
            bearing[AREAS.index(example.areas[0]), AREAS.index(area)] = _ALSO
    parts = (
        centre,
        vectors[is_turn & personal].mean(axis=0),
        _logistic(centred[told], (personal & ~is_turn)[told]),
        _logistic(centred[told], (personal & ~is_turn & ~passing)[told], penalty=0.3),
        _logistic(centred[told], (personal & ~is_turn & ~passing & ~taste)[told], penalty=0.3),
        _logistic(centred[is_turn & ~past], personal[is_turn & ~past]),
        _logistic(centred[is_turn], past[is_turn]),
        areas,
        bearing,
    )
    return Classifier(*(part.astype(np.float32) for part in parts))


def _logistic(vectors: Floats, labels: NDArray[np.bool_], penalty: float = 0.1) -> Floats:
    """Weights, then the bias. Newton's method, with both labels counting the same in all."""
    rows = np.column_stack([vectors, np.ones(len(vectors), np.float32)])
    weights = np.zeros(rows.shape[1], np.float32)
    balance = (0.5 / np.where(labels, labels.mean(), 1 - labels.mean())).astype(np.float32)
    for _ in range(6):
        guess = _probability(vectors, weights)
        scaled = rows * np.sqrt(balance * guess * (1 - guess))[:, None]
        weights += _solve(scaled, _weighted_sum(rows, balance * (labels - guess)) - penalty * weights, penalty)
    return weights


def _solve(rows: Floats, target: Floats, penalty: float) -> Floats:
    """Solves `(rows.T @ rows + penalty) x = target` by conjugate gradients.

    A direct solution takes seconds on a busy machine, where BLAS's threads spin while they wait for each other.
    """
    solution, rest, direction = np.zeros_like(target), target, target
    while (error := rest @ rest) > 1e-5 * (target @ target):
        image = _weighted_sum(rows, np.vecdot(rows, direction)) + penalty * direction
        step = error / (direction @ image)
        solution += step * direction
        rest = rest - step * image
        direction = rest + (rest @ rest) / error * direction
    return solution


def _weighted_sum(rows: Floats, weights: NDArray[np.floating]) -> Floats:
    total: Floats = np.einsum("ij,i->j", rows, weights.astype(np.float32))
    return total


def dumps(classifier: Classifier) -> bytes:
    file = io.BytesIO()
    for part in classifier:
        np.save(file, part.astype(np.float16))
    return file.getvalue()


@lru_cache(maxsize=4)
def loads(stored: bytes) -> Classifier:
    file = io.BytesIO(stored)
    return Classifier(*(np.load(file).astype(np.float32) for _ in Classifier._fields))


@cache
def shipped() -> tuple[str, bytes]:
    """The default embedder's id and its classifier, as `python -m benchmarks.remarks.fit` wrote them."""
    embedder_id, _, stored = files(__package__).joinpath("default.bin").read_bytes().partition(b"\n")
    return embedder_id.decode(), stored
