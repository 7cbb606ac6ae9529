"""Bringing history into a space, and taking a space out: import, export and restore."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
