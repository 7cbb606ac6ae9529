"""The slow pass over the log, and the changesets that it writes."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
