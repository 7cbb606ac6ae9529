"""Runs the observers of agent.toml, and combines their output."""

import asyncio
import inspect
import json
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

from hitherto.agent.config import Observer
from hitherto.agent.executor import CallFailed, DaemonThreads, Executor
from hitherto.values import plain


def observe(observers: Sequence[Observer], executor: Executor) -> Any:
    """One observation. A named observer's output goes under its name, and an unnamed one's at the top level."""
    keys = [f"observe[{number + 1}]" for number in range(len(observers))] if len(observers) > 1 else ["observe"]
    seen = {each.name: _run_observer(each, key, executor) for key, each in zip(keys, observers, strict=True)}
    if list(seen) == [None]:
        return seen[None]
    unnamed = seen.pop(None, {})
    return (unnamed if isinstance(unnamed, dict) else {"observation": unnamed}) | seen


def _run_observer(observer: Observer, key: str, executor: Executor) -> Any:
    function = executor.function(observer.python, f"{key}.python") if observer.python else None
    try:
        if function:
            looking = DaemonThreads().submit(_call, function)
            if not wait([looking], executor.seconds_left).done:
                raise CallFailed("it did not return within limits.seconds")
            seen = looking.result()
        else:
            seen = _parsed(executor.run(observer.command or [], executor.seconds_left))
        seen = plain(seen, "its result")
    except Exception as error:  # An observer is the user's code, and may raise anything.
        cause = str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {error}".strip(": ")
        named = f" {observer.name!r}" if observer.name else ""
        raise CallFailed(f"the observer{named} failed: {cause}") from error
    return "(nothing)" if isinstance(seen, str) and not seen.strip() else seen


def _call(function: Callable[[], Any]) -> Any:
    result = function()
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _parsed(output: str) -> Any:
    try:
        return json.loads(output)
    except (ValueError, RecursionError):
        return output
