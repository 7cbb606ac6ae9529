"""Facts: exact values, with when they held."""

from hitherto import lazy
from hitherto.kinds import Section, section

FACTS = TASK = "facts"
"""The name of the kind, and of its task in consolidation."""
FACT = section("fact", Section(140, "facts", "Known facts that may bear on this turn."))

__getattr__ = lazy.submodules(__name__)
