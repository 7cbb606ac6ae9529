"""Series: the history of each number in a thread's observations, and what is usual for it."""

from hitherto import lazy
from hitherto.kinds import Section, section

SERIES = section("series", Section(130, "numbers", "From the history of the numbers that were observed."))

__getattr__ = lazy.submodules(__name__)
