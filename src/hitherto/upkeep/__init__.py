"""The worker's round, `check` and `stats`."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
