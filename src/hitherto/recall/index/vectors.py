"""Vectors in the compact forms that are stored, and the arithmetic on those forms."""

import logging
import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from hitherto.credentials import mask
from hitherto.errors import HithertoError, ModelError
from hitherto.lru import Lru
from hitherto.models.embedder import Embedder, Embedding, OnnxEmbedder, embedder_for
from hitherto.store import snapshots
from hitherto.text.terms import STOP_WORDS, fold

Floats = NDArray[np.float32]
Bits = NDArray[np.uint64]

FEW_TEXTS = 8
"""The embeddings of a call with up to this many texts are kept for a while."""
_RECENT_TOKENS = 4_000
_UNRELATED = (
    "The deploy failed after the migration.",
    "My sister adopted a grey kitten.",
    "Simmer the lentils for twenty minutes.",
    "Interest rates rose again in spring.",
    "Who won the match on Sunday?",
)


class Encoder:
    """Wraps an embedder: checks its output, and turns any exception from it into a `ModelError`."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        # A turn is embedded when it is stored, and a moment later each kind of memory asks about it.
        self._recent: Lru[Embedding] = Lru(_RECENT_TOKENS)
        self._is_symmetric = isinstance(embedder, OnnxEmbedder) and embedder._query_prefix == embedder._passage_prefix

    @property
    def id(self) -> str:
        try:
            return str(self.embedder.id)
        except Exception as error:
            raise model_failure("embedder", error) from error

    @cached_property
    def floor(self) -> float:
        """How much higher unrelated texts' cosine is than with the default model. Some never go below 0.7."""
        if self.embedder is embedder_for(None):
            return 0.0
        vectors = np.array([each.vector for each in self.embed(_UNRELATED)])
        return float(np.clip((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean() - 0.06, 0, 0.9))

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        """With each text's own vector at unit length."""
        if len(texts) > FEW_TEXTS:
            return self._embed(texts, query=query)
        found = self.recent(texts, query=query)
        if missing := [text for text in texts if text not in found]:
            for text, made in zip(missing, self._embed(missing, query=query), strict=True):
                size = len(made.tokens) or _RECENT_TOKENS // FEW_TEXTS
                found[text] = self._recent.put((text, query and not self._is_symmetric), made, size)
        return [found[text] for text in texts]

    def recent(self, texts: Iterable[str], *, query: bool = False) -> dict[str, Embedding]:
        """Those of the texts' embeddings that need no call to the embedder."""
        is_query = query and not self._is_symmetric
        return {text: held for text in texts if (held := self._recent.get((text, is_query)))}

    @property
    def is_at_hand(self) -> bool:
        """Whether it is a local model that has worked before, so a call neither loads it nor waits on a network."""
        return isinstance(self.embedder, OnnxEmbedder) and self._recent.size > 0

    def _embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        snapshots.release()
        try:
            found = [
                each if isinstance(each, Embedding) else Embedding(np.asarray(each, np.float32))
                for each in self.embedder.embed(texts, query=query)
            ]
            vectors = np.array([each.vector for each in found], np.float32)
        except Exception as error:
            raise model_failure("embedder", error) from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError("the embedder did not return one vector of finite numbers for each text")
        return [each._replace(vector=vector) for each, vector in zip(found, unit(vectors), strict=True)]

    def probe(self) -> Embedding:
        """Raises if the embedder fails whatever the text."""
        return self._embed(["Any embedder that works accepts this sentence."])[0]

    def accepted(self, texts: Sequence[str]) -> dict[str, Embedding]:
        """The embeddings of the texts that the embedder does not reject. Raises if it fails whatever the text."""
        for _ in range(2 if len(texts) == 1 else 1):  # One failure may be the endpoint's rather than the text's.
            try:
                return dict(zip(texts, self.embed(texts), strict=True))
            except ModelError as error:
                failure = error
            self.probe()
        if len(texts) > 1:
            return self.accepted(texts[: len(texts) // 2]) | self.accepted(texts[len(texts) // 2 :])
        logging.getLogger("hitherto").warning("the embedder rejects a text, so only keywords find it: %s", failure)
        return {}

    def embed_query(self, text: str) -> Embedding:
        return self.embed([text], query=True)[0]

    def tokens(self, text: str) -> Sequence[str]:
        """What a local model would cut the text into, without running it. Empty for any other embedder."""
        try:
            return self.embedder._tokens(text) if isinstance(self.embedder, OnnxEmbedder) else ()
        except Exception as error:
            raise model_failure("embedder", error) from error


def model_failure(model: str, error: Exception) -> ModelError:
    if isinstance(error, HithertoError):
        return ModelError(mask(str(error)))
    return ModelError(f"the {model} failed: {mask(str(error) or type(error).__name__):.200}")


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)[:, None]
    return scaled


def bits(flags: NDArray[np.bool_]) -> Bits:
    """Each row packed into 64-bit words."""
    if spare := -flags.shape[-1] % 64:
        flags = np.concatenate([flags, np.zeros((*flags.shape[:-1], spare), bool)], axis=-1)
    return np.packbits(flags, axis=-1).view(np.uint64)


def bit_words(dimensions: int) -> int:
    return -(-dimensions // 64)


def sketch(vector: Floats) -> Bits:
    """A vector's signs. The Hamming distance of two sketches follows the angle between the vectors."""
    return bits(vector > 0)


@lru_cache(maxsize=32768)
def bare_token(token: str) -> str:
    """A token's folded letters, without its tokenizer's marks. Empty for punctuation and special tokens."""
    if token[:1] in "[<" and token[-1:] in "]>":
        return ""
    letters = fold(token.lstrip("#▁Ġ"))
    return letters if any(character.isalnum() for character in letters) else ""


@lru_cache(maxsize=32768)
def _carries_meaning(token: str) -> bool:
    letters = bare_token(token)
    return bool(letters) and (letters not in STOP_WORDS or token.startswith("##"))


def pack(embedding: Embedding) -> bytes:
    """The text's vector at a byte a dimension, then the signs of its meaningful tokens' vectors.

    Leaving out stop words and punctuation halves the size and the time, and costs no recall.
    """
    vector = embedding.vector
    packed: bytes = np.rint(vector * (127 / max(np.abs(vector).max(), 1e-12))).astype(np.int8).tobytes()
    if embedding.token_vectors is None or embedding.token_vectors.shape[1:] != vector.shape:
        return packed
    kept = [place for place, token in enumerate(embedding.tokens) if _carries_meaning(token)]
    return packed + bits(embedding.token_vectors[kept or slice(None)] > 0).tobytes()


def stored_forms(embedding: Embedding) -> tuple[bytes, bytes]:
    """Its sketch, and its packed vectors."""
    return sketch(embedding.vector).tobytes(), pack(embedding)


def token_count(sizes: NDArray[np.intp], dimensions: int) -> NDArray[np.intp]:
    """How many token vectors there are in packed passages of these sizes."""
    return np.maximum(sizes - dimensions, 0) // max(bit_words(dimensions) * 8, 1)


def unpack_pooled(packed: Sequence[bytes], dimensions: int) -> Floats:
    """Unit vectors, with zeros for a passage that has none."""
    blank = bytes(dimensions)
    joined = b"".join([each[:dimensions] or blank for each in packed])
    return unit(np.frombuffer(joined, np.int8).reshape(-1, dimensions).astype(np.float32))


def hamming(sketches: Bits, query: Bits) -> NDArray[np.uint16]:
    """Distances from the query to each column of `sketches`, computed in slices that fit the processor's cache."""
    distances = np.zeros(sketches.shape[1], np.uint16)
    for start in range(0, len(distances), 32768):
        part = distances[start : start + 32768]
        for row, word in zip(sketches, query, strict=True):
            part += np.bitwise_count(row[start : start + 32768] ^ word)
    return distances


def close_pairs(pooled: Floats, least: float) -> tuple[NDArray[np.intp], Floats]:
    """The pairs whose cosine is above `least`: the later row of each, and the cosine.

    Signs pick out the few that may be. A matrix product would wake the BLAS library's threads, which on a
    busy machine takes tens of milliseconds.
    """
    differing = np.zeros((len(pooled), len(pooled)), np.uint16)
    for row in np.ascontiguousarray(sketch(pooled).T):
        differing += np.bitwise_count(row[:, None] ^ row)
    later, earlier = np.nonzero(differing <= int(pooled.shape[1] * (math.acos(least) / math.pi + 0.03)))
    later, earlier = later[later > earlier], earlier[later > earlier]
    cosines = np.vecdot(pooled[later], pooled[earlier])
    return later[cosines > least], cosines[cosines > least]


def cosine_of(distances: NDArray[np.integer], dimensions: int) -> Floats:
    cosines: Floats = np.cos(distances.astype(np.float32) * np.float32(np.pi / dimensions))
    return cosines


def best_matches(query_tokens: Floats, packed: Sequence[bytes]) -> Floats:
    """Late interaction: about the cosine of each query token with its closest token in each passage.

    Signs are compared only where the query token is far from zero, since elsewhere they are mostly
    noise. That comes close to multiplying in floating point, at the price of counting bits.
    """
    dimensions = query_tokens.shape[1]
    words = bit_words(dimensions)
    sizes = np.abs(query_tokens)
    strong = sizes >= np.partition(sizes, dimensions * 2 // 5, axis=1)[:, dimensions * 2 // 5, None]
    signs, masks = bits(query_tokens > 0), bits(strong)
    tokens = np.frombuffer(b"".join([each[dimensions:] for each in packed]), np.uint64).reshape(-1, words)
    counts = token_count(np.fromiter(map(len, packed), np.intp, len(packed)), dimensions)
    by_word = np.ascontiguousarray(tokens.T)
    differing = np.empty((len(signs), len(tokens)), np.uint16)
    for row, sign, keep in zip(differing, signs, masks, strict=True):
        unlike = by_word ^ sign[:, None]
        unlike &= keep[:, None]
        np.bitwise_count(unlike).sum(axis=0, dtype=np.uint16, out=row)
    fewest = np.minimum.reduceat(differing, np.cumsum(counts) - counts, axis=1)
    matches: Floats = (1 - 2 * fewest / strong.sum(axis=1, keepdims=True)).astype(np.float32)
    return matches
