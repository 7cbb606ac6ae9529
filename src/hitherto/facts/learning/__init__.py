"""Reading facts out of what people say."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
