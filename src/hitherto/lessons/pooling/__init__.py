"""A shared space that learns from the spaces which contribute to it. It reads them, and copies only what is general."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
