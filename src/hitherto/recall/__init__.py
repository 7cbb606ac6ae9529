"""Finding what matters now among everything that the log holds."""

from hitherto.recall.analyser import analyse, fold
from hitherto.recall.episodes import Episode
from hitherto.recall.hits import Hit, Hits
from hitherto.recall.index import Index
from hitherto.recall.upkeep import Progress

__all__ = ["Episode", "Hit", "Hits", "Index", "Progress", "analyse", "fold"]
