"""Memory for long-lived LLM agents: what goes into the next prompt, within a token budget."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hitherto.public import *  # noqa: F403
else:
    # Each name is loaded on first use, so that a new process pays only for what it needs.

    @cache
    def _homes() -> dict[str, str]:
        """The module of each name that `public` imports, read without importing them all."""
        import ast

        source = ast.parse(find_spec("hitherto.public").loader.get_source("hitherto.public"))
        imports = (line for line in source.body if isinstance(line, ast.ImportFrom))
        return {each.name: line.module for line in imports for each in line.names}

    def __getattr__(name: str) -> Any:
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        if name == "__all__":
            return sorted(_homes())
        if name not in _homes():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_homes()[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(_homes())
