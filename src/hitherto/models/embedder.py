"""Embedders: a local ONNX model by default, or a hosted API, or any object of the same shape."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

from hitherto.errors import InvalidInput, ModelError, needs_extra
from hitherto.lazy import np
from hitherto.models.loop import Loop
from hitherto.models.onnx import Backoff, OnnxModel, on_every_core
from hitherto.values import glimpse

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_HOSTED = re.compile(r"[a-z][\w/-]+:")


class Embedding(NamedTuple):
    """A text's vector and, for late interaction, one more for each of its tokens."""

    vector: np.typing.NDArray[np.float32]
    token_vectors: np.typing.NDArray[np.float32] | None = None
    tokens: Sequence[str] = ()


class Embedder(Protocol):
    @property
    def id(self) -> str:
        """Identifies the model and its settings. A store never mixes the vectors of two ids."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Iterable[Embedding | np.typing.ArrayLike]:
        """An `Embedding`, or just a vector, for each text."""


class OnnxEmbedder:
    """A sentence-transformer in ONNX form, from the Hugging Face hub or a folder."""

    def __init__(
        self,
        source: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        file: str | None = None,
        query_prefix: str = "",
        passage_prefix: str = "",
    ) -> None:
        source = os.fspath(source)
        self._model = OnnxModel(source, file or ("onnx/model_quantized.onnx" if source == DEFAULT_MODEL else None))
        self._query_prefix, self._passage_prefix = query_prefix, passage_prefix

    @cached_property
    def id(self) -> str:
        pooling = "cls" if self._pools_first_token else "mean"
        return f"onnx:{self._model.fingerprint}:{pooling}:{self._passage_prefix}".rstrip(":")

    @cached_property
    def _pools_first_token(self) -> bool:
        settings = self._model.folder / "1_Pooling" / "config.json"
        return settings.is_file() and bool(json.loads(settings.read_bytes()).get("pooling_mode_cls_token"))

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        prefix = self._query_prefix if query else self._passage_prefix
        return on_every_core(self._embed, [prefix + text for text in texts])

    def _tokens(self, text: str) -> list[str]:
        return self._model.tokens(text)

    def _embed(self, text: str) -> Embedding:
        tokens, output = self._model.run(text)
        if output.ndim == 1:  # The graph does its own pooling.
            return Embedding(output)
        return Embedding(output[0] if self._pools_first_token else output.mean(axis=0), output, tokens)


class HostedEmbedder:
    """An embedding API that Pydantic AI knows, such as `openai:text-embedding-3-small`."""

    BATCH = 96
    SECONDS = 20
    _REJECTED = (400, 413, 422)
    """Statuses that blame the input. The endpoint itself works, so the next call need not wait."""

    def __init__(self, model: str, seconds: float | None = None) -> None:
        self.id, self._seconds = model, seconds
        self._backoff, self._loop = Backoff(), Loop()
        self._clients: WeakKeyDictionary[object, Any] = WeakKeyDictionary()

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Sequence[float]]:
        self._backoff.check()
        with needs_extra("llm"):
            import asyncio

            import anyio
            from pydantic_ai import Embedder as Client

        seconds = self._seconds or self.SECONDS

        async def ask() -> list[Sequence[float]]:
            if (client := self._clients.get(loop := asyncio.get_running_loop())) is None:
                client = self._clients[loop] = Client(self.id, defer_model_check=False)
            vectors: list[Sequence[float]] = []
            for start in range(0, len(texts), self.BATCH):
                with anyio.fail_after(seconds):
                    batch = texts[start : start + self.BATCH]
                    result = await client.embed(batch, input_type="query" if query else "document")
                vectors += result.embeddings
            return vectors

        try:
            return self._loop.run(ask)
        except TimeoutError as error:
            raise self._backoff.failed(f"{self.id} failed: no answer within {seconds:g} s") from error
        except Exception as error:  # Providers raise what they like.
            message = f"{self.id} failed: {str(error) or type(error).__name__:.200}"
            is_rejected = getattr(error, "status_code", None) in self._REJECTED
            raise ModelError(message) if is_rejected else self._backoff.failed(message) from error


def embedder_for(choice: Embedder | str | os.PathLike[str] | None, *, seconds: float | None = None) -> Embedder:
    """The embedder for a name, a folder or an object. It loads lazily, and a named one is shared by the process.

    `seconds` replaces a hosted embedder's usual timeout.
    """
    if choice is None:
        return _named(DEFAULT_MODEL)
    if isinstance(choice, str | os.PathLike):
        if name := os.fspath(choice).strip():
            return HostedEmbedder(name, seconds) if seconds and _HOSTED.match(name) else _named(name)
    elif callable(getattr(choice, "embed", None)) and "id" in dir(choice):
        return choice
    raise InvalidInput(
        f"an embedder is a model's name, a folder, or an object with `id` and `embed`, not {glimpse(choice)}"
    )


@cache
def _named(name: str) -> Embedder:
    return HostedEmbedder(name) if _HOSTED.match(name) else OnnxEmbedder(name)
