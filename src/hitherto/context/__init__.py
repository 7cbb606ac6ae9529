"""Deciding what goes into the next prompt, and rendering it."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
