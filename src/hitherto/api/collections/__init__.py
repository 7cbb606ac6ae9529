"""The collections that a `Memory` has as attributes, such as `memory.facts`."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
