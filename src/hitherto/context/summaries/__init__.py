"""The summary tree: leaves stand for runs of entries, and each parent for a few neighbouring summaries."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
