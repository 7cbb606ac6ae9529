"""Runs the commands and Python functions that agent.toml names, within the wake-up's time limit."""

import importlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from hitherto.agent.config import PLACEHOLDER
from hitherto.errors import HithertoError, InvalidInput
from hitherto.values import to_json

MAX_OUTPUT_BYTES = 1_000_000


class CallFailed(HithertoError):
    """A command, an observer or an MCP server failed."""


@dataclass(frozen=True)
class Executor:
    file: Path
    """The agent.toml. Commands run in its folder, and modules are looked for there first."""
    deadline: float = float("inf")

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0)

    def config_error(self, key: str, message: object) -> InvalidInput:
        return InvalidInput(f"{self.file}: {key}: {message}")

    def load(self, reference: str, key: str) -> Any:
        """Import "module:name". `key` says where agent.toml names it, for errors."""
        module, _, name = reference.partition(":")
        if str(self.file.parent) not in sys.path:
            sys.path.insert(0, str(self.file.parent))
        try:
            return getattr(importlib.import_module(module), name)
        except Exception as error:  # Importing runs the module, which may raise anything.
            raise self.config_error(key, f"cannot load {reference}: {type(error).__name__}: {error}") from error

    def function(self, reference: str, key: str) -> Callable[..., Any]:
        found: Callable[..., Any] = self.load(reference, key)
        if not callable(found):
            raise self.config_error(key, f"{reference} is not a function")
        return found

    def run(self, words: Sequence[str], seconds: float, stdin: str = "") -> str:
        """Run a command without a shell, and return its output if it exits with 0 in time."""
        # Files rather than pipes, so that a command with much output cannot block.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as errors:
            given.write(stdin.encode())
            given.seek(0)
            try:
                process = subprocess.Popen(
                    words, cwd=self.file.parent, stdin=given, stdout=out, stderr=errors, start_new_session=True
                )
            except (OSError, ValueError) as error:
                raise CallFailed(f"{words[0]} could not be started: {error}") from error
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                raise CallFailed(
                    f"{words[0]} was stopped after {seconds:.0f} s, and may have done part of its job"
                ) from None
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            if status:
                raise CallFailed(f"{words[0]} exited with status {status}: {_read(errors)}\n{_read(out)}".strip(": \n"))
            return _read(out)


def _read(stream: IO[bytes]) -> str:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    text = stream.read(MAX_OUTPUT_BYTES).decode("utf-8-sig", errors="replace").strip()
    return text + (f"\n[{size - MAX_OUTPUT_BYTES:,} more bytes were dropped]" if size > MAX_OUTPUT_BYTES else "")


def fill_command(command: Sequence[str], arguments: Mapping[str, Any]) -> list[str]:
    """Each `{name}` replaced by its argument. A value stays inside its word, and cannot become an option."""

    def value(found: re.Match[str]) -> str:
        given = arguments.get(found[1], found[0])
        return given if isinstance(given, str) else to_json(given)

    words: list[str] = []
    for template in command:
        word = PLACEHOLDER.sub(value, template)
        if word.startswith("-") and not template.startswith("-") and "--" not in command[: len(words)]:
            raise CallFailed(f"{word!r:.60} would be read as an option: an argument cannot start with '-' here")
        words.append(word)
    return words


class DaemonThreads(futures.Executor):
    """Runs each call in a daemon thread. A Python function cannot be stopped, but this way the process can exit."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> futures.Future[Any]:
        future: futures.Future[Any] = futures.Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except SystemExit as error:
                    future.set_exception(CallFailed(f"the function tried to exit with {error.code!r}"))
                except Exception as error:  # noqa: BLE001  # Whoever waits for the future gets it.
                    future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future
