"""Taking things back: rewind, fading, retention and erasure."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
