"""Finding the remarks in a message, and the record that is kept of each."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitherto.credentials import mask
from hitherto.log import Entry
from hitherto.models.embedder import Embedding
from hitherto.recall.index import cards, legibility
from hitherto.remarks.classifier import AREAS, Classifier
from hitherto.text.filler import is_filler
from hitherto.text.person import is_first_person
from hitherto.text.quotes import own_words
from hitherto.text.scripts import words
from hitherto.text.sentences import sentences

Records = NDArray[np.void]

READ_CHARS = 12_000
MOST_SENTENCES = 24
"""Of one message. A longer one is mostly pasted text, so only its sentences in the first person are read."""
LONGEST = 500
TELLING = 0.25
"""A question, or a sentence with no "I", is kept if it is at least this likely to be about its writer."""
TERSE_WORDS = 10
_WIDENED = 256


class Sentence(NamedTuple):
    entry: Entry
    start: int
    text: str


@cache
def record_type(dimensions: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("entry", "<i8"),
            ("thread", "<i8"),
            ("at", "<f8"),
            ("speaker", "<u4"),
            ("start", "<u2"),
            ("end", "<u2"),
            ("telling", "<f2"),
            ("lasting", "<f2"),
            ("circumstance", "<f2"),
            ("known", "<f2"),
            ("areas", "<f2", (len(AREAS),)),
            # The centred unit vector is `vector` times `scale`.
            ("scale", "<f4"),
            ("vector", "i1", (dimensions,)),
        ]
    )


def candidates(entry: Entry) -> list[Sentence]:
    """The sentences that may be remarks: the writer's own, not quoted or pasted, and with no credential."""
    text = entry.text[:READ_CHARS]
    own = [] if is_filler(text) else list(dict.fromkeys(sentences(own_words(mask(text)))))
    is_pasted = len(own) > MOST_SENTENCES
    return [
        Sentence(entry, text.find(sentence), sentence)
        for sentence in own
        if len(sentence) <= LONGEST and len(words(sentence)) > 1 and sentence in text and not is_filler(sentence)
        if is_first_person(sentence) or not (is_pasted or _is_question(sentence))
    ][:MOST_SENTENCES]


def _is_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟"))


def _form(sentence: str) -> float:
    """A factor on the classifiers' scores, which partly follow the topic. It is lower for a question or without "I"."""
    if _is_question(sentence):
        return 0.75
    return 1.0 if is_first_person(sentence) else 0.8 if len(words(sentence)) <= TERSE_WORDS else 0.5


def remarks_among(found: Sequence[Sentence], embeddings: Sequence[Embedding], classifier: Classifier) -> Records:
    records = np.zeros(len(found), record_type(len(classifier.centre)))
    if not found:
        return records
    vectors = np.array([each.vector for each in embeddings])
    centred = classifier.centred(vectors)
    records["entry"] = [each.entry.id for each in found]
    records["thread"] = [each.entry.thread_id or 0 for each in found]
    records["at"] = [each.entry.at.timestamp() for each in found]
    records["speaker"] = [cards.speaker_code(each.entry.speaker) for each in found]
    records["start"] = [each.start for each in found]
    records["end"] = [each.start + len(each.text) for each in found]
    form = [_form(each.text) for each in found]
    records["telling"] = classifier.tells_of_self(vectors) * form
    records["lasting"] = classifier.lasts(vectors) * form
    records["circumstance"] = classifier.is_circumstance(vectors) * form
    records["known"] = [
        legibility.known_share([legibility.letters_known(sentence.text, embedding.tokens)])
        for sentence, embedding in zip(found, embeddings, strict=True)
    ]
    records["areas"] = classifier.bears_on(vectors)
    records["scale"] = scale = np.maximum(np.abs(centred).max(axis=1), 1e-9) / 127
    records["vector"] = np.rint(centred / scale[:, None])
    is_own = np.array([is_first_person(each.text) and not _is_question(each.text) for each in found])
    return records.compress((is_own | (records["telling"] >= TELLING)) & (records["known"] >= legibility.UNREAD / 2))


def cosines(records: Records, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """A row for each of the vectors. Records are widened a few at a time, to stay in the processor's cache."""
    found = np.empty((len(vectors), len(records)), np.float32)
    for start in range(0, len(records), _WIDENED):
        widened = records["vector"][start : start + _WIDENED].astype(np.float32)
        np.vecdot(vectors[:, None], widened, out=found[:, start : start + _WIDENED])
    found *= records["scale"]
    return found


def vectors_of(records: Records) -> NDArray[np.float32]:
    vectors: NDArray[np.float32] = records["vector"] * records["scale"][:, None]
    return vectors
