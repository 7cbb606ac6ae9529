"""Drawing lessons from runs, and promoting or retiring them."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
