"""Rerankers: optional models that reorder the best few hits."""

import os
from collections.abc import Sequence
from typing import Protocol

from hitherto.errors import InvalidInput
from hitherto.models.onnx import OnnxModel, on_every_core
from hitherto.values import glimpse


class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> Sequence[float]:
        """A number for each text, on any scale, higher for a better answer to the query."""


class OnnxReranker:
    """A cross-encoder in ONNX form, from the Hugging Face hub or a folder."""

    def __init__(self, source: str | os.PathLike[str], *, file: str | None = None) -> None:
        self._model = OnnxModel(os.fspath(source), file)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        return on_every_core(lambda text: float(self._model.run((query, text))[1].item(-1)), texts)


def reranker_for(choice: Reranker | str | os.PathLike[str] | None) -> Reranker | None:
    if isinstance(choice, str | os.PathLike):
        return OnnxReranker(choice)
    if choice is None or callable(getattr(choice, "score", None)):
        return choice
    raise InvalidInput(f"a reranker is a model's name, a folder, or an object with `score`, not {glimpse(choice)}")
