"""Reading the search index."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
