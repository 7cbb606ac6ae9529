"""One module for each kind of file that can be imported. Each turns a file's records into chat messages."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
