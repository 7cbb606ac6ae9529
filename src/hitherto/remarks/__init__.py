"""Remarks: the sentences in which a person told of themselves, offered word for word when they bear on a turn."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
