"""The public classes. They check their arguments and compose the layers below."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
