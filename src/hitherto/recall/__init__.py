"""Finding what matters now among everything that the log holds."""

from hitherto import lazy
from hitherto.recall.engine import Index

__all__ = ["Index"]
__getattr__ = lazy.submodules(__name__)
