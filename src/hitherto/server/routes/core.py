"""What every prompt holds: core and the standing instructions."""

from hitherto.consolidation.changesets import Changeset
from hitherto.oversight import core
from hitherto.oversight.core import CoreEdit
from hitherto.oversight.rules import Rule
from hitherto.server.access import SpaceMemory
from hitherto.server.idempotency import Once, first
from hitherto.server.routes import schemas
from hitherto.server.routes.common import Arguments, ById, Id, Routes, Text, Time
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("core")


class Core(schemas.Answer):
    markdown: str
    sections: dict[str, str]
    max_bytes: int


class WriteCore(Arguments):
    section: Text
    text: str
    """Empty text removes the section."""


class ProposeCore(WriteCore):
    because: str = ""


class RollBackCore(Arguments):
    edit_id: Id


class AddRule(Arguments):
    text: Text
    thread: str | None = None
    """Null for every thread of the space."""
    until: Time | None = None
    """When it ends by itself."""


@router.read("/core")
def core_render(memory: SpaceMemory) -> Core:
    """The Markdown that every prompt holds, whole and by section."""
    sections = memory.core.sections()
    return Core(markdown=core.markdown(sections), sections=sections, max_bytes=memory.core.max_bytes)


@router.read("/core/history")
def core_history(memory: SpaceMemory, page: Paging, section: str | None = None, after: Cursor = None) -> Page[CoreEdit]:
    """Every edit, oldest first."""
    return page.forwards(memory.core.history(section), after)


@router.call("/core/write", "operator", status_code=204)
def core_write(given: WriteCore, once: Once) -> None:
    """Set a section. An agent asks for that with `propose`."""
    once.changes(lambda memory: memory.core.write(**dict(given)))


@router.call("/core/propose", "agent")
def core_propose(given: ProposeCore, once: Once) -> Changeset:
    """Ask the operator to set a section. Nothing changes until the changeset is approved."""
    return once.adds(
        lambda memory: memory.core.propose(**dict(given)), lambda memory, ids: memory.changesets.get(ids[0])
    )


@router.call("/core/rollback", "operator", status_code=204)
def core_rollback(given: RollBackCore, once: Once) -> None:
    """Make core what it was just after that edit."""
    once.changes(lambda memory: memory.core.rollback(given.edit_id))


@router.read("/rules")
def rules_list(memory: SpaceMemory, page: Paging, thread: str | None = None, after: Cursor = None) -> Page[Rule]:
    """The standing instructions in force: all of the space's, or those that bind one thread."""
    return page.forwards(memory.rules.list(thread), after)


@router.call("/rules/add", "operator")
def rules_add(given: AddRule, once: Once) -> Rule:
    """Make a standing instruction."""
    return once.adds(
        lambda memory: memory.rules.add(**dict(given)),
        lambda memory, ids: first(rule for rule in memory.rules.list() if rule.id in ids),
    )


@router.call("/rules/revoke", "operator", status_code=204)
def rules_revoke(given: ById, once: Once) -> None:
    """End a standing instruction. The prompts that held it are rebuilt without it."""
    once.changes(lambda memory: memory.rules.revoke(given.id))
