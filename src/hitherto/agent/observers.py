"""Looks at the world through the configured observers."""

import asyncio
import inspect
import json
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

from hitherto.agent.config import Observer
from hitherto.agent.executor import Abandonable, Failed, Outside
from hitherto.values import plain


def observe(observers: Sequence[Observer], outside: Outside) -> Any:
    """One observation: each named observer's under its name, beside the keys of the one without a name."""
    keys = [f"observe[{number + 1}]" for number in range(len(observers))] if len(observers) > 1 else ["observe"]
    seen = {each.name: _look(each, key, outside) for key, each in zip(keys, observers, strict=True)}
    if list(seen) == [None]:
        return seen[None]
    unnamed = seen.pop(None, {})
    return (unnamed if isinstance(unnamed, dict) else {"observation": unnamed}) | seen


def _look(observer: Observer, key: str, outside: Outside) -> Any:
    function = outside.function(observer.python, f"{key}.python") if observer.python else None
    try:
        if function:
            looking = Abandonable().submit(_call, function)
            if not wait([looking], outside.seconds_left).done:
                raise Failed("it did not return within limits.seconds")
            seen = looking.result()
        else:
            seen = _parsed(outside.run(observer.command or [], outside.seconds_left))
        seen = plain(seen, "its result")
    except Exception as error:  # An observer is the user's code, and may raise anything.
        cause = str(error) if isinstance(error, Failed) else f"{type(error).__name__}: {error}".strip(": ")
        named = f" {observer.name!r}" if observer.name else ""
        raise Failed(f"the observer{named} failed: {cause}") from error
    return "(nothing)" if isinstance(seen, str) and not seen.strip() else seen


def _call(function: Callable[[], Any]) -> Any:
    result = function()
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _parsed(output: str) -> Any:
    try:
        return json.loads(output)
    except (ValueError, RecursionError):
        return output
