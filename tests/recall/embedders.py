"""Embedders that tests control, on top of the real one or instead of it."""

import re
import zlib
from functools import cache

import numpy as np

from hitherto.models.embedder import embedder_for


class Flaky:
    """The default model, which fails once `calls_left` runs out. `before` runs ahead of each call."""

    def __init__(self, id=None, calls_left=10**9, before=lambda: None):
        self.real = embedder_for(None)
        self.id, self.calls_left, self.before = id or self.real.id, calls_left, before

    def embed(self, texts, *, query=False):
        self.before()
        if self.calls_left <= 0:
            raise ConnectionError("the embedder is down")
        self.calls_left -= 1
        return self.real.embed(texts, query=query)


class Pooled(Flaky):
    """The default model without its token vectors, as a hosted API would be."""

    def __init__(self):
        super().__init__("pooled")

    def embed(self, texts, *, query=False):
        return [each.vector.tolist() for each in super().embed(texts)]


@cache
def _random_vectors(id, dimensions):
    return np.random.default_rng(zlib.crc32(id.encode())).standard_normal((4096, dimensions))


class Hashed:
    """A sum of random vectors, one for each word. Quick, for tests that need many passages."""

    def __init__(self, id="hashed", dimensions=384, offset=0.0):
        self.id, self.dimensions, self.offset, self.texts = id, dimensions, offset, []
        self.table = _random_vectors(id, dimensions)

    def embed(self, texts, *, query=False):
        self.texts += texts
        rows = ([zlib.crc32(word.encode()) % 4096 for word in re.findall(r"\w+", text.lower())] for text in texts)
        return [self.table[each].sum(axis=0) / max(len(each), 1) ** 0.5 + self.offset for each in rows]
