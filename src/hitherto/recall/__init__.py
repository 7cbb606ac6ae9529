"""Finding what matters now among everything that the log holds."""

from hitherto.recall.engine import Index
from hitherto.recall.search.episodes import Episode
from hitherto.recall.search.hits import Hit, Hits

__all__ = ["Episode", "Hit", "Hits", "Index"]
