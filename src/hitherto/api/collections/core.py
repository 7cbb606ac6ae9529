"""`memory.core`: the Markdown that every prompt holds."""

from functools import partial

from hitherto.api.view import Facet
from hitherto.consolidation import changesets
from hitherto.consolidation.changesets import Changeset
from hitherto.credentials import mask
from hitherto.errors import CoreFull, InvalidInput
from hitherto.facts import profile
from hitherto.lessons import core_sections
from hitherto.oversight import core
from hitherto.oversight.core import CoreEdit
from hitherto.oversight.tables import core_edits
from hitherto.values import checked_name, checked_text, glimpse


class Core(Facet):
    """Every change raises `CoreFull` rather than cut anything."""

    max_bytes = core.MAX_BYTES

    def write(self, section: str, text: str) -> None:
        """Set a section. Empty text removes it. Promoted lessons, and then the profile, give way to it."""
        self._require_a_person()
        section = checked_name(section, "a section's name")
        with self._view.space.write() as tx:
            write = partial(core.write, tx, {section: text}, self._view.authority)
            try:
                core_sections.demote_until_it_fits(tx, write)
            except CoreFull:
                if not profile.remove_to_make_room(tx):
                    raise
                write()

    def propose(self, section: str, text: str, because: str = "") -> Changeset:
        """Ask the operator to set a section. Nothing changes until `memory.changesets.approve`."""
        self._view.require("agent", "propose an edit of core")
        if not isinstance(text, str):
            raise InvalidInput(f"a core section holds text, not {glimpse(text)}")
        section = checked_name(section, "a section's name")
        because = mask(checked_text(because, "the reason", 4_000)) if because else ""
        with self._view.space.write() as tx:
            proposed = changesets.propose_core(
                tx, self._view.kinds, section, mask(text).strip(), because, self._view.authority
            )
            return changesets.get(tx, self._view.kinds, proposed)

    def replace(self, markdown: str) -> None:
        """Make core this document, whose `## ` headings name its sections."""
        self._require_a_person()
        if not isinstance(markdown, str):
            raise InvalidInput(f"core is Markdown text, not {glimpse(markdown)}")
        sections = core.parse(markdown)
        with self._view.space.write() as tx:
            core.replace(tx, sections, self._view.authority)

    def sections(self) -> dict[str, str]:
        with self._view.space.read() as tx:
            return core.texts(core.current(tx))

    def render(self) -> str:
        return core.markdown(self.sections())

    def history(self, section: str | None = None) -> list[CoreEdit]:
        """Every edit, oldest first."""
        with self._view.space.read() as tx:
            return core.history(
                tx, *([] if section is None else [core_edits.c.section == checked_name(section, "a section's name")])
            )

    def rollback(self, edit_id: int) -> None:
        """Make core what it was just after that edit."""
        self._require_a_person()
        with self._view.space.write() as tx:
            core.rollback(tx, edit_id, self._view.authority)

    def _require_a_person(self) -> None:
        # Core is in the system text, and an agent may be repeating what a web page told it.
        self._view.require("user", "change core without approval")
