"""What a prompt holds besides entries: its head, open decisions, and what the kinds offer."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
