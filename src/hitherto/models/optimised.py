"""Opens an ONNX graph. Optimising it takes most of that time, so the result can be kept for the next process."""

import logging
import os
import platform
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime

from hitherto.lazy import np

_BUILD = f"{onnxruntime.__version__}-{platform.machine()}"
_LEVELS = onnxruntime.GraphOptimizationLevel
_log = logging.getLogger("hitherto")


def session(graph: Path, folder: Path | None) -> Any:
    """`folder` is for this graph alone. Nothing depends on it: it may be read-only, damaged or deleted."""
    if folder is None:
        return _open(graph)
    kept = None
    try:
        kept = next(folder.glob(f"{_BUILD}-*.ort"), None) or _keep(graph, folder)
        # Damaged weights would load without an error, and put wrong vectors in the store.
        if kept.name != _name_for(kept):
            raise ValueError("its checksum has changed")
        return _open(kept, graph_optimization_level=_LEVELS.ORT_DISABLE_ALL)
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors have no other base.
        _log.debug("%s could not be used: %s", kept or folder, error)
        if kept:
            with suppress(OSError):
                kept.unlink()  # The next process makes it again.
        return _open(graph)


def _name_for(file: Path) -> str:
    """It ends in the sum of the file's 64-bit words, which is several times quicker than a CRC."""
    words = np.memmap(file, np.uint64, "r", shape=file.stat().st_size // 8)
    return f"{_BUILD}-{int(words.sum()):016x}.ort"


def _keep(graph: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        made = Path(scratch, "graph.ort")
        # The level above this one is only for convolutions, and would tie the file to one kind of processor.
        _open(graph, graph_optimization_level=_LEVELS.ORT_ENABLE_EXTENDED, optimized_model_filepath=str(made))
        with made.open("r+b") as file:
            os.fsync(file)
        return made.replace(folder / _name_for(made))


def _open(graph: Path, **settings: object) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Texts run in parallel instead, which scales better.
    options.enable_mem_pattern = False  # It assumes inputs of one length.
    options.log_severity_level = 4  # Failures are raised; they need not be printed too.
    for name, value in settings.items():
        setattr(options, name, value)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
