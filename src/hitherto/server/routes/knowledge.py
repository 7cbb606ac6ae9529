"""What every prompt holds: core and the standing instructions."""

from hitherto.knowledge import core, rules
from hitherto.knowledge.core import CoreEdit
from hitherto.knowledge.rules import Rule
from hitherto.server.access import SpaceMemory
from hitherto.server.receipts import Once, first_logged, nothing
from hitherto.server.routes import shapes
from hitherto.server.routes.common import Arguments, Id, Routes, Text
from hitherto.server.routes.pages import Cursor, Page, Paging

router = Routes("knowledge")


class Core(shapes.Answer):
    markdown: str
    sections: dict[str, str]
    max_bytes: int


class WriteCore(Arguments):
    section: Text
    text: str
    """Empty text removes the section."""


class RollBackCore(Arguments):
    edit_id: Id


class AddRule(Arguments):
    text: Text
    thread: str | None = None
    """Null for every thread of the space."""


class RevokeRule(Arguments):
    id: Id


@router.read("/core")
def core_render(memory: SpaceMemory) -> Core:
    sections = memory.core.sections()
    return Core(markdown=core.markdown(sections), sections=sections, max_bytes=memory.core.max_bytes)


@router.read("/core/history")
def core_history(memory: SpaceMemory, page: Paging, section: str | None = None, after: Cursor = None) -> Page[CoreEdit]:
    return page.forwards(memory.core.history(section), after)


@router.call("/core/write", "agent", status_code=204)
def core_write(given: WriteCore, once: Once) -> None:
    """Set a section. Only the operator can change one that the operator wrote."""
    once(lambda memory: memory.core.write(**dict(given)), nothing)


@router.call("/core/rollback", "operator", status_code=204)
def core_rollback(given: RollBackCore, once: Once) -> None:
    """Make core what it was just after that edit."""
    once(lambda memory: memory.core.rollback(given.edit_id), nothing)


@router.read("/rules")
def rules_list(memory: SpaceMemory, page: Paging, thread: str | None = None, after: Cursor = None) -> Page[Rule]:
    """The standing instructions in force: all of the space's, or those that bind one thread."""
    return page.forwards(memory.rules.list(thread), after)


@router.call("/rules/add", "operator")
def rules_add(given: AddRule, once: Once) -> Rule:
    return once(
        lambda memory: memory.rules.add(**dict(given)), lambda tx, ids: rules.describe(tx, [first_logged(tx, ids)])[0]
    )


@router.call("/rules/revoke", "operator", status_code=204)
def rules_revoke(given: RevokeRule, once: Once) -> None:
    once(lambda memory: memory.rules.revoke(given.id), nothing)
