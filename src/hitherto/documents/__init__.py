"""Documents: named texts that the caller keeps and can replace, such as help articles and runbooks."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
