"""Work that waits until it is needed. A timer or a hook is a new process, and uses a small part of the package.

In a package that sets `__getattr__ = lazy.submodules(__name__)`, `from package import module` loads the module when one
of its names is first used. `from package.module import name` loads it at once, as ever. A module
that every process loads takes NumPy from here, as `from hitherto.lazy import np`.
"""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

__all__ = ["np", "regex", "submodules"]


def submodules(package: str) -> Callable[[str], Any]:
    @cache
    def find(name: str) -> Any:
        if not name.isidentifier() or not find_spec(f"{package}.{name}"):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return _stand_in(f"{package}.{name}")

    return find


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but the work is done at the first use. A long pattern takes several milliseconds."""
    return cast(re.Pattern[str], _Regex(pattern, flags))


class _Regex:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return value


def _stand_in(name: str) -> object:
    """It passes everything on to the module. `importlib.util.LazyLoader` is not safe in threads before 3.11.9."""
    module: ModuleType | None = None

    class StandIn:
        def __getattribute__(self, attribute: str) -> Any:
            nonlocal module
            return getattr(module or (module := import_module(name)), attribute)

        def __setattr__(self, attribute: str, value: object) -> None:
            setattr(import_module(name), attribute, value)

    return StandIn()


if TYPE_CHECKING:
    import numpy as np
else:
    np = _stand_in("numpy")
