"""Looking after a space: consolidation and its changesets, erasure, settings and figures."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from hitherto.api.upkeep import Receipt
from hitherto.consolidation.changesets import Changeset, Status
from hitherto.errors import NotAllowed
from hitherto.oversight.settings import Settings
from hitherto.server.access import CurrentCaller, ManagedMemory, SpaceMemory
from hitherto.server.idempotency import Once
from hitherto.server.keys import may_share
from hitherto.server.routes.common import Arguments, ById, Id, PathId, Routes, Text
from hitherto.server.routes.pagination import Cursor, Page, Paging
from hitherto.upkeep.stats import Stats

router = Routes("upkeep")

# The others decide what is spent on models, or what the operator gets to review.
_APP_SETTINGS = ("reads", "time_zone", "recent_conversations", "retention_days", "mask_credentials", "many_people")


class Consolidate(Arguments):
    dry_run: bool = False


class Erase(Arguments):
    """One of: `matching`; ids; `thread`; `everything`."""

    matching: Text | None = None
    """A literal text, in any letter case."""
    entries: list[Id] | None = None
    facts: list[Id] | None = None
    lessons: list[Id] | None = None
    documents: list[Id] | None = None
    thread: Text | None = None
    everything: bool = False
    dry_run: bool = False


class Configure(Arguments):
    """What is left out stays as it is, and null puts a setting back to its default."""

    daily_tokens: Id | None = None
    retention_days: Id | None = None
    reads: list[Text] | None = Field(None, description="Shared spaces. The key must open or share each new one.")
    mask_credentials: bool | None = None
    needs_approval: bool | None = None
    many_people: bool | None = None
    max_situations: Id | None = None
    rewrite_queries: bool | None = None
    judge_salience: bool | None = None
    hold_out: float | None = None
    contributes_to: Text | None = Field(None, description="A shared space, which must accept this one too.")
    accepts: list[Text] | None = Field(None, description="The spaces that may contribute, such as `customer-*`.")
    time_zone: Text | None = None
    recent_conversations: bool | None = None


@router.call("/consolidate", "operator")
def consolidate(memory: SpaceMemory, given: Consolidate | None = None) -> Changeset:
    """Learn from the episodes since the last pass. It answers when the model has, which can take minutes."""
    return memory.consolidate(dry_run=bool(given and given.dry_run))


@router.read("/changesets")
def changesets_list(
    memory: SpaceMemory, page: Paging, status: Status | None = None, before: Cursor = None
) -> Page[Changeset]:
    """Newest first. Those that wait for approval are `pending`."""
    return page.newest_first(memory.changesets.list(status, before=before, limit=page.limit + 1))


@router.read("/changesets/{id}")
def changesets_get(id: PathId, memory: SpaceMemory) -> Changeset:
    """What one consolidation or proposal changed, or would."""
    return memory.changesets.get(id)


@router.call("/changesets/approve", "operator")
def changesets_approve(given: ById, once: Once) -> Changeset:
    """Apply a pending changeset."""
    return once.changes(lambda memory: memory.changesets.approve(given.id)).changesets.get(given.id)


@router.call("/changesets/reject", "operator")
def changesets_reject(given: ById, once: Once) -> Changeset:
    """Refuse a pending changeset. Its episodes are not read again."""
    return once.changes(lambda memory: memory.changesets.reject(given.id)).changesets.get(given.id)


@router.call("/undo", "operator")
def undo(given: ById, once: Once) -> Changeset:
    """Take back one changeset, whatever has come since."""
    return once.changes(lambda memory: memory.undo(given.id)).changesets.get(given.id)


@router.call("/erase", "app")
def erase(given: Erase, memory: ManagedMemory) -> Receipt:
    """Delete for good, with all that was derived."""
    return memory.erase(**dict(given))


@router.read("/stats")
def stats(memory: SpaceMemory, days: Annotated[int, Query(ge=1, le=3660)] = 30) -> Stats:
    """What each tier holds now; and tokens, cost and outcomes by day."""
    return memory.stats(days)


@router.read("/settings")
def settings(memory: SpaceMemory) -> Settings:
    """The space's settings, which `configure` changes."""
    return memory.settings()


@router.call("/configure", "app")
def configure(given: Configure, caller: CurrentCaller, memory: ManagedMemory, once: Once) -> Settings:
    """Change the space's settings, for every process.

    An app may set only `reads`, `time_zone`, `recent_conversations`, `retention_days`, `mask_credentials` and
    `many_people`.
    """
    changes = given.model_dump(exclude_unset=True)
    if (others := changes.keys() - set(_APP_SETTINGS)) and not caller.has("operator"):
        raise NotAllowed(f"setting {min(others)} takes a key with the operator role; this one has the app role")
    # A shared space shows in this one's prompts, so the key must be allowed to see it.
    for shared in set(given.reads or ()) - set(memory.settings().reads):
        if not may_share(caller.key, shared):
            raise NotAllowed(f"this key may not share the space {shared!r:.210}: name it with --shared")
    return once.on(memory).changes(lambda memory: memory.configure(**changes)).settings()
