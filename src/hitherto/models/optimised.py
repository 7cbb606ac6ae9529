"""Opens an ONNX graph. Optimising it takes most of that time, so the result can be kept for the next process."""

import logging
import os
import platform
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime

_LEVELS = onnxruntime.GraphOptimizationLevel
_log = logging.getLogger("hitherto")


def session(graph: Path, folder: Path | None) -> Any:
    """`folder` is for this graph alone. Nothing depends on it: it may be read-only, damaged or deleted."""
    if folder is None:
        return _open(graph)
    kept = folder / f"{onnxruntime.__version__}-{platform.machine()}.ort"
    try:
        if not kept.exists():
            _keep(graph, kept)
        return _open(kept, graph_optimization_level=_LEVELS.ORT_DISABLE_ALL)
    except Exception as error:  # noqa: BLE001 - ONNX Runtime's errors have no other base.
        _log.debug("%s could not be used: %s", kept, error)
        with suppress(OSError):
            kept.unlink()  # The next process makes it again.
        return _open(graph)


def _keep(graph: Path, kept: Path) -> None:
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        made = Path(scratch, kept.name)
        # The level above this one is only for convolutions, and would tie the file to one kind of processor.
        _open(graph, graph_optimization_level=_LEVELS.ORT_ENABLE_EXTENDED, optimized_model_filepath=str(made))
        with made.open("r+b") as file:
            os.fsync(file)
        made.replace(kept)


def _open(graph: Path, **settings: object) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Texts run in parallel instead, which scales better.
    options.enable_mem_pattern = False  # It assumes inputs of one length.
    options.log_severity_level = 4  # Failures are raised; they need not be printed too.
    for name, value in settings.items():
        setattr(options, name, value)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
