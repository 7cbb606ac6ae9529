"""What the hooks put into Claude Code's context, within its limit on a hook's output.

Each injection is stored as a prompt of the session's thread. That record keeps anything from being shown twice before
Claude Code next compacts, lets outcomes credit the lessons that were shown, and lets erasure find the text.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, func

from hitherto.api.view import View
from hitherto.context import markup, records
from hitherto.context.frame import Frame, Layout, Step
from hitherto.context.items import head, packer
from hitherto.context.tables import prompts
from hitherto.conversations.kind import Conversations
from hitherto.integrations.coding.settings import CORE_PAGES
from hitherto.kinds import Item, Kind, Turn
from hitherto.log import entries, intake, threads
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.things.kind import Things

MAX_CHARS = 10_000
"""Past this, Claude Code puts a hook's output in a file and shows the model only its start."""
RECALL_TOKENS = 1500
_PINNED_TOKENS = 600
_QUERY_CHARS = 20_000
_SHORTEST_PART = 200
_OVERFLOW = Item("core", "(There is more that did not fit here. Tell the user to shorten hitherto's rules or core.)")


def fits(items: Sequence[Item]) -> bool:
    """Characters are counted as JavaScript counts them, so an emoji is two."""
    return len(markup.sections(items).encode("utf-16-le")) <= 2 * MAX_CHARS


def _longest_start(item: Item, page: Sequence[Item]) -> int:
    def overflows(size: int) -> bool:
        return not fits([*page, replace(item, text=item.text[:size])])

    return bisect_left(range(1, len(item.text) + 1), True, key=overflows)


def _split(section: Item, page: Sequence[Item]) -> tuple[list[Item], Item]:
    """As much of a core section as the page has room for, up to the end of a line or a word, and the rest."""
    text, size = section.text, _longest_start(section, page)
    heading = text.partition("\n")[0]
    if size < len(heading) + _SHORTEST_PART:
        return [], section
    cut = next((end for end in (text.rfind(gap, size // 2, size) for gap in "\n ") if end > len(heading)), size)
    return [replace(section, text=text[:cut])], replace(section, text=f"{heading} (continued)\n{text[cut:].lstrip()}")


def paginate(items: Sequence[Item]) -> list[list[Item]]:
    """`CORE_PAGES` pages that each fit. If that is not all, the last says so."""
    pages, waiting = [], list(items)
    for number in range(1, CORE_PAGES + 1):
        page: list[Item] = []
        notice = [_OVERFLOW] if number == CORE_PAGES and not fits(waiting) else []
        while waiting and fits([*page, waiting[0], *notice]):
            page.append(waiting.pop(0))
        if waiting and waiting[0].section == "core":
            start, waiting[0] = _split(waiting[0], [*page, *notice])
            page += start
        pages.append(page + notice)
    return pages


def _always_loaded(view: View, tx: Tx, thread_id: int) -> list[Item]:
    """Rules come first, since what does not fit is dropped from the end."""
    items = sorted(head.always_loaded(tx, thread_id), key=lambda item: item.section != "rule")
    return items + head.pinned(tx, view.kinds).within(_PINNED_TOKENS, view.costs, [])


def _record(tx: Tx, thread: str, earlier: Sequence[Step], items: list[Item]) -> None:
    thread_id = threads.find_or_create(tx, thread)
    records.save(tx, thread_id, Frame([*earlier, Step(0, RECALL_TOKENS, Layout(), items)]), {})
    records.restart(tx, thread_id)  # It shows no entries, so `thread.context` must not build on it.


def core_page(view: View, thread: str, page: int, *, fresh: bool, is_new: bool = False) -> str:
    """A page of what is always loaded. A `fresh` context holds nothing that was injected before.

    A new session's first page also tells of the latest ones, if it has room. If not, its first prompt does.
    """
    with view.space.read() as tx:
        thread_id = threads.find(tx, thread)
        items, erasures = [item for item in _always_loaded(view, tx, thread_id) if item.text], tx.erasures
    shown, digest = paginate(items)[page - 1], []
    if page == 1 and is_new:
        turn = Turn(space=view.space, thread_id=thread_id, conversation=(), new=(), limit=RECALL_TOKENS, is_first=True)
        digest = packer.for_turn([kind for kind in view.kinds if isinstance(kind, Conversations)], turn, view.costs)
        digest = digest if fits([*shown, *digest]) else []
    if page == 1 and fresh:
        with view.space.write(read_at=erasures) as tx:
            _record(tx, thread, [], [*(replace(item, frozen=True) for item in items), *digest])
    return markup.sections([*shown, *digest])


def _inherited(tx: Tx, thread_id: int, parent: str, frame_id: int | None) -> set[int]:
    """The parent session's entries that a fork's context holds, which it does until Claude Code first compacts it."""
    own = tx.select(prompts, func.min(prompts.c.id)).where(prompts.c.thread_id == thread_id)
    if (forked_at := tx.execute(own).scalar()) != frame_id:
        return set()
    parent_id, before = threads.find(tx, parent), forked_at or tx.counter + 1
    frames = tx.select(prompts, func.max(prompts.c.frame_id)).where(prompts.c.thread_id == parent_id)
    start = tx.execute(frames.where(prompts.c.id < before)).scalar() or 0
    held = (log.c.thread_id == parent_id, log.c.id > start, log.c.id < before)
    return set(tx.execute(tx.select(log, log.c.id).where(*held)).scalars())


def for_prompt(view: View, thread: str, prompt: str, parent: str | None = None) -> str:
    """What has changed in core, and what memory has on the prompt that the context does not already hold.

    `parent` is the thread of the session that this one was forked from.
    """
    with view.space.read() as tx:
        thread_id, erasures = threads.find(tx, thread), tx.erasures
        steps = records.steps(tx, records.latest_id(tx, thread_id))
        held = _held(thread_id, steps)
        in_context = set(tx.execute(tx.select(log, log.c.id).where(*held)).scalars())
        if parent:
            in_context |= _inherited(tx, thread_id, parent, steps[0].id if steps else None)
        said = (*held, log.c.kind == "message")
        recent = entries.find(tx, *said, limit=packer.TURNS_IN_QUERY - 1, newest=True, payloads=False)
        shown = Frame(steps).items
        changes = head.changes(_always_loaded(view, tx, thread_id), shown)
    request = intake.drafts({"role": "user", "content": prompt[:_QUERY_CHARS]}, now=view.space.now(), authority="user")
    turn = Turn(
        space=view.space,
        thread_id=thread_id,
        conversation=[*recent, *request],
        new=request,
        shown=shown,
        in_prompt=in_context,
        limit=RECALL_TOKENS,
        is_first=not recent and not parent and len(steps) <= 1,
    )
    return _inject(view, thread, steps, erasures, [*changes, *packer.for_turn(view.kinds, turn, view.costs)])


def for_error(view: View, thread: str, tool: str, arguments: object, error: str) -> str:
    """What memory has on a tool's error, such as what fixed it before, that the context does not already hold."""
    result = {"role": "tool", "tool_call_id": "c", "content": error, "is_error": True}
    return _for_step(view, thread, view.kinds, [_call(tool, arguments), result])


def for_file(view: View, thread: str, names: Sequence[str]) -> str:
    """What happened before to a file, under any of its names. Only things are asked, which needs no embedder."""
    kinds = [kind for kind in view.kinds if isinstance(kind, Things)]
    return _for_step(view, thread, kinds, [_call("Read", {"file_path": list(names)})])


def _call(tool: str, arguments: object) -> dict[str, object]:
    return {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": tool, "input": arguments or {}}]}


def _for_step(view: View, thread: str, kinds: Sequence[Kind], messages: Sequence[object]) -> str:
    with view.space.read() as tx:
        thread_id, erasures = threads.find(tx, thread), tx.erasures
        steps = records.steps(tx, records.latest_id(tx, thread_id))
        in_context = set(tx.execute(tx.select(log, log.c.id).where(*_held(thread_id, steps))).scalars())
    turn = Turn(
        space=view.space,
        thread_id=thread_id,
        conversation=[],
        new=intake.drafts(messages, now=view.space.now(), authority="user"),
        is_mid_run=True,
        shown=Frame(steps).items,
        in_prompt=in_context,
        limit=RECALL_TOKENS,
    )
    found = packer.for_turn(kinds, turn, view.costs)
    return _inject(view, thread, steps, erasures, found) if found else ""


def _held(thread_id: int, steps: Sequence[Step]) -> tuple[ColumnElement[bool], ...]:
    """The session's entries since Claude Code last compacted it."""
    return log.c.thread_id == thread_id, log.c.id > (steps[0].id if steps else 0), entries.LIVE


def _inject(view: View, thread: str, steps: Sequence[Step], erasures: int, offered: Sequence[Item]) -> str:
    items: list[Item] = []
    for item in offered:
        if fits([*items, item]):
            items.append(item)
    with view.space.write(read_at=erasures) as tx:
        if not steps:
            _record(tx, thread, [], [])
            steps = records.steps(tx, records.latest_id(tx, threads.find(tx, thread)))
        _record(tx, thread, steps, items)
    return markup.sections(items)
