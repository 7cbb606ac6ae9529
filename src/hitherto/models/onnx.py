"""Finding, loading and running a transformer that was exported to ONNX."""

from __future__ import annotations

import hashlib
import os
import textwrap
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from hitherto.errors import ModelError
from hitherto.lazy import np
from hitherto.models import optimised

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")

RETRY_SECONDS = 30
MAX_TOKENS = 512
_MOST_BYTES_COPIED = 200_000_000
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class Backoff:
    """Repeats a failure for `RETRY_SECONDS`, so that not every write waits on a network that is down."""

    _until, _message = 0.0, ""

    def check(self) -> None:
        if time.monotonic() < self._until:
            raise ModelError(self._message)

    def failed(self, message: str) -> ModelError:
        self._until, self._message = time.monotonic() + RETRY_SECONDS, message
        return ModelError(message)


class _Loaded(NamedTuple):
    session: Any
    tokenizer: Any
    inputs: list[str]
    output: str


class OnnxModel:
    """A folder, or a repository on the Hugging Face hub. Nothing is read until it is needed."""

    def __init__(self, source: str, file: str | None = None) -> None:
        self.source = source
        self._graphs = (file,) if file else _GRAPHS
        self._lock = threading.RLock()
        self._loaded: _Loaded | None = None
        self._backoff = Backoff()

    @cached_property
    def folder(self) -> Path:
        """The model's folder, downloaded only if it is not on disk yet."""
        local = Path(self.source).expanduser()
        if local.is_dir() or local.is_absolute() or self.source.startswith("."):
            if not self._is_complete(local):
                raise ModelError(f"{local} must hold tokenizer.json and {' or '.join(self._graphs)}")
            return local
        with self._lock:
            return self._cached() or self._download()

    @cached_property
    def graph(self) -> Path:
        return next(self.folder / name for name in self._graphs if (self.folder / name).is_file())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of samples of the weights, which identifies the model without reading the whole file."""
        size = self.graph.stat().st_size
        digest = hashlib.blake2b(str(size).encode(), digest_size=8)
        with self.graph.open("rb") as file:
            for sample in range(64):
                file.seek(size * sample // 64)
                digest.update(file.read(4096))
        return digest.hexdigest()

    def tokens(self, text: str) -> list[str]:
        tokenizer = self._load().tokenizer
        tokens: list[str] = tokenizer.decode_tokens(tokenizer.encode(text))
        return tokens

    def run(self, text: str | tuple[str, str]) -> tuple[list[str], NDArray[np.float32]]:
        """The text's tokens and the model's output for it.

        One text at a time: a quantised model scales each batch as a whole, so in a batch a text's
        vectors would depend on its neighbours. Without padding it is no slower.
        """
        session, tokenizer, inputs, output = self._load()
        encoding = tokenizer.encode(text)
        ids = np.array([encoding.ids], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([encoding.type_ids], np.int64),
        }
        result = session.run([output], {name: feed[name] for name in inputs})
        return tokenizer.decode_tokens(encoding), result[0][0]

    def _is_complete(self, folder: Path) -> bool:
        return (folder / "tokenizer.json").is_file() and any((folder / g).is_file() for g in self._graphs)

    def _cached(self) -> Path | None:
        # The hub's documented cache layout. Its own look-up imports an HTTP client, at a third of a second.
        from huggingface_hub.constants import HF_HUB_CACHE

        repository = Path(HF_HUB_CACHE, f"models--{self.source.replace('/', '--')}")
        if not (main := repository / "refs" / "main").is_file():
            return None
        folder = repository / "snapshots" / main.read_text().strip()
        return folder if self._is_complete(folder) else None

    def _download(self) -> Path:
        self._backoff.check()
        from huggingface_hub import list_repo_files, snapshot_download

        try:
            held = list_repo_files(self.source)
            if graph := next((name for name in self._graphs if name in held), None):
                wanted = [graph, f"{graph}_data", "tokenizer.json", "1_Pooling/config.json"]
                return Path(snapshot_download(self.source, allow_patterns=wanted))
            raise FileNotFoundError(f"it has no {' or '.join(self._graphs)}")
        except Exception as error:  # The hub's client passes on whatever its transport raises.
            first_line = str(error).strip().partition("\n")[0] or type(error).__name__
            cause = textwrap.shorten(first_line, 200, placeholder="…")
            raise self._backoff.failed(f"the model {self.source} could not be downloaded: {cause}") from error

    def _optimised(self) -> Path | None:
        """Where to keep the optimised graph of a small model from the hub: beside the hub's own cache."""
        if self.folder == Path(self.source).expanduser() or Path(f"{self.graph}_data").exists():
            return None
        from huggingface_hub.constants import HF_ASSETS_CACHE

        is_small = self.graph.stat().st_size <= _MOST_BYTES_COPIED
        return Path(HF_ASSETS_CACHE, "hitherto", self.fingerprint) if is_small else None

    def _load(self) -> _Loaded:
        with self._lock:
            if self._loaded is None:
                from tokenizers import Tokenizer, Truncation

                tokenizer = Tokenizer.from_file(self.folder / "tokenizer.json")
                tokenizer.padding = None
                tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
                session = optimised.session(self.graph, self._optimised())
                inputs = [each.name for each in session.get_inputs()]
                self._loaded = _Loaded(session, tokenizer.compile(), inputs, session.get_outputs()[0].name)
            return self._loaded


def on_every_core(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (workers := min(cores, len(items), 16)) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(workers, "hitherto-model") as pool:
        return list(pool.map(work, items))
