"""Facts, lessons, consolidation and erasure."""

from hitherto.api.view import Facet


class Learning(Facet):
    pass
