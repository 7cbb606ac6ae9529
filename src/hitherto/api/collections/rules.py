"""`memory.rules`: the operator's standing instructions."""

from datetime import datetime

from hitherto.api.view import Facet
from hitherto.context import records
from hitherto.log import threads
from hitherto.oversight import rules
from hitherto.oversight.rules import Rule
from hitherto.values import checked_name, checked_time


class Rules(Facet):
    def add(self, text: str, thread: str | None = None, *, until: datetime | str | None = None) -> Rule:
        """Make a rule for one thread, or for every thread of the space. With `until`, it ends by itself then."""
        self._view.require("operator", "make a standing instruction")
        end = None if until is None else checked_time(until, "until")
        with self._view.space.write() as tx:
            thread_id = None if thread is None else threads.find_or_create(tx, checked_name(thread, "a thread's name"))
            return rules.describe(self._view.append(tx, [rules.draft(tx, text, thread_id, end)])[0])

    def revoke(self, id: int) -> None:
        """End a rule. The prompts that held it are rebuilt without it."""
        self._view.require("operator", "revoke a standing instruction")
        with self._view.space.write() as tx:
            self._view.append(tx, [rules.revocation(tx, id)])
            records.withdraw(tx, [id])

    def list(self, thread: str | None = None) -> list[Rule]:
        """The rules in force: all of the space's, or those that bind one thread."""
        with self._view.space.read() as tx:
            return [rules.describe(rule) for rule in rules.in_force(tx, threads.find_if_named(tx, thread))]
