"""Plain text: sentences, scripts, search terms, dates, person, filler and quotations."""

from hitherto import lazy

__getattr__ = lazy.submodules(__name__)
