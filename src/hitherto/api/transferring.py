"""Import, export and backup."""

from hitherto.api.view import Facet


class Transferring(Facet):
    pass
