"""What is learned at once and without a model: from corrections, from errors that were fixed, and from outcomes."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
