"""Memory for long-lived LLM agents: what goes into the next prompt, within a token budget."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hitherto.public import *  # noqa: F403
else:
    # Loaded on first use, so that the command can prepare for Ctrl-C before the second that loading takes.

    def __getattr__(name: str) -> Any:
        # A submodule is asked for while the package is loading, when loading all of it would be circular.
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        public = import_module("hitherto.public")
        globals().update({each: getattr(public, each) for each in [*public.__all__, "__all__"]})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return __getattr__("__all__")
