"""`memory.core`: the Markdown that every prompt holds."""

from hitherto.api.view import Facet
from hitherto.knowledge import core
from hitherto.knowledge.core import CoreEdit
from hitherto.store.schema.context import core_edits


class Core(Facet):
    """Every change raises `CoreFull` rather than cut anything."""

    max_bytes = core.MAX_BYTES

    def write(self, section: str, text: str) -> None:
        """Set a section. Empty text removes it."""
        with self._view.space.write() as tx:
            core.write(tx, {section: text}, self._view.authority)

    def replace(self, markdown: str) -> None:
        """Make core this document, whose `## ` headings name its sections."""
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
            return core.history(tx, *([] if section is None else [core_edits.c.section == section]))

    def rollback(self, edit_id: int) -> None:
        """Make core what it was just after that edit."""
        with self._view.space.write() as tx:
            core.rollback(tx, edit_id, self._view.authority)
