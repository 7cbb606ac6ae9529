"""Approvals and alerts."""

from contextlib import suppress

from hitherto.errors import NotAllowed, NotFound
from hitherto.log import Entry
from hitherto.server.access import CurrentCaller, ManagedMemory, SpaceMemory
from hitherto.server.idempotency import Once, first_logged
from hitherto.server.routes import schemas
from hitherto.server.routes.common import NO_RETRY, Arguments, Id, PathId, Routes, Text
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("operating")


class RequestApproval(Arguments):
    call_id: Text


class Approve(Arguments):
    id: Id
    approved: bool = True
    note: str = ""


class Forget(Arguments):
    subject: Text
    keep: list[Id] | None = None
    """Entries and facts that an earlier preview listed wrongly."""
    dry_run: bool = False


class Forgetting(schemas.Answer):
    id: int
    """For `approve`. It is 0 after a dry run."""
    subject: str
    entries: list[schemas.Entry]
    facts: list[schemas.Fact]
    kept: list[schemas.Fact]
    """Facts from those entries that are about something else, and stay."""
    others: dict[str, int]
    degraded: str | None


class Alert(Arguments):
    text: Text


class Acknowledge(Arguments):
    id: Id
    note: str = ""


@router.call("/runs/{id}/request_approval", "agent", response_model=schemas.Entry)
def run_request_approval(id: PathId, given: RequestApproval, once: Once) -> Entry:
    """Mark a tool call of this run as waiting for `approve`."""
    return once.adds(lambda memory: memory.run(id).request_approval(given.call_id), first_logged)


@router.call("/forget", "agent", extra=NO_RETRY, response_model=Forgetting)
def forget(given: Forget, memory: SpaceMemory) -> object:
    """Find the entries and facts about a subject, and ask to erase them. Nothing goes until `approve`."""
    return memory.forget(**dict(given))


@router.read("/approvals", response_model=Page[schemas.Entry])
def approvals(memory: SpaceMemory, page: Paging, thread: str | None = None, after: Cursor = None) -> Page[Entry]:
    """What waits for `approve`, in any thread or in one."""
    return page.forwards(memory.approvals(thread), after)


@router.call("/approve", "app", response_model=schemas.Entry)
def approve(given: Approve, caller: CurrentCaller, memory: ManagedMemory, once: Once) -> Entry:
    """Answer a request for approval, once. An app may answer only requests to forget, and without a note."""
    if not caller.has("operator"):
        if given.note:
            raise NotAllowed("a note counts as the operator's word, so it takes a key with the operator role")
        with suppress(NotFound):  # A yes erases the request, and its retry must still reach the receipt.
            if (asked := memory.entry(given.id)).kind == "approval" and "forget" not in asked.data:
                raise NotAllowed(f"request {given.id} is for a tool call, which takes a key with the operator role")
    return once.on(memory).adds(lambda memory: memory.approve(**dict(given)), first_logged)


@router.call("/runs/{id}/take_approved", "agent", response_model=schemas.Entry | None)
def run_take_approved(id: PathId, once: Once) -> Entry | None:
    """The thread's next approved call, to be made now, or null. Each is handed out once."""
    return once.adds(
        lambda memory: memory.run(id).take_approved(),
        lambda memory, ids: memory.entry(first_logged(memory, ids).about_id or 0),
    )


@router.call("/runs/{id}/alert", "agent", response_model=schemas.Entry)
def run_alert(id: PathId, given: Alert, once: Once) -> Entry:
    """Ask for the operator's attention."""
    return once.adds(lambda memory: memory.run(id).alert(given.text), first_logged)


@router.read("/alerts", response_model=Page[schemas.Entry])
def alerts(memory: SpaceMemory, page: Paging, thread: str | None = None, after: Cursor = None) -> Page[Entry]:
    """The alerts that nobody has acknowledged."""
    return page.forwards(memory.alerts(thread), after)


@router.call("/acknowledge", "operator", response_model=schemas.Entry)
def acknowledge(given: Acknowledge, once: Once) -> Entry:
    """Close an alert. The note reaches the agent as feedback."""
    return once.adds(lambda memory: memory.acknowledge(**dict(given)), first_logged)
