"""The subcommands, one module for each topic. Each is a thin layer over the Python API."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
