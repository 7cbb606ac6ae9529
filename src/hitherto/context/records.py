"""Stores each prompt as a step of its frame, and reads frames back."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from sqlalchemy import bindparam

from hitherto.context.display import has_media
from hitherto.context.frame import Frame, Layout, Step
from hitherto.context.media import MAX_IMAGES
from hitherto.context.tables import prompt_items, prompts
from hitherto.kinds import Item, Shared
from hitherto.log import Entry, attachments, entries
from hitherto.log.parts import Part, Result, Text
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import batches, prepared

_SHARED_WHY = re.compile(
    r"""(?P<why>.*), shared by (?P<space>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*") at revision (?P<revision>\d+)""",
    re.DOTALL,
)
_LATEST = (
    prepared(prompts, prompts.c.id, prompts.c.stale)
    .where(prompts.c.thread_id == bindparam("thread"))
    .order_by(prompts.c.id.desc())
    .limit(1)
)
_FRAME_OF = prepared(prompts, prompts.c.frame_id).where(prompts.c.id == bindparam("prompt"))
_IN_FRAME = (prompts.c.frame_id == bindparam("frame"), prompts.c.id.between(bindparam("start"), bindparam("prompt")))
_STEPS = prepared(prompts).where(*_IN_FRAME).order_by(prompts.c.id)
_ITEMS = (
    prepared(prompt_items)
    .where(prompt_items.c.prompt_id.in_(prepared(prompts, prompts.c.id).where(*_IN_FRAME)))
    .order_by(prompt_items.c.prompt_id, prompt_items.c.position)
)


@cached(prompts)
def latest(tx: Tx, thread_id: int) -> tuple[int, bool]:
    """The id of the thread's latest prompt, or 0, and whether it is stale."""
    row = tx.run(_LATEST, thread=thread_id).first()
    return (row.id, row.stale) if row else (0, False)


def latest_id(tx: Tx, thread_id: int) -> int:
    return latest(tx, thread_id)[0]


def steps(tx: Tx, prompt_id: int, known: Sequence[Step] = ()) -> list[Step]:
    """That prompt's frame, up to and including it. `known` steps are not read again, if they are of that frame."""
    if not (frame_id := prompt_id and tx.run(_FRAME_OF, prompt=prompt_id).scalar()):
        return []
    # The last known step is read again, because `restart` may have marked it stale.
    known = known if known and known[0].id == frame_id else ()
    wanted = {"frame": frame_id, "start": known[-1].id if known else 0, "prompt": prompt_id}
    rows, item_rows = tx.run(_STEPS, **wanted).all(), tx.run(_ITEMS, **wanted)
    items = {owner: list(map(_item, group)) for owner, group in groupby(item_rows, lambda row: row.prompt_id)}
    return list(known[:-1]) + [
        Step(
            row.last_entry_id,
            row.budget,
            _layout(row.layout),
            items.get(row.id, []),
            row.id,
            row.run_id,
            row.stale,
            [(what, why) for what, why in row.bill["left_out"]],
        )
        for row in rows
    ]


def _layout(stored: dict[str, Any]) -> Layout:
    moved, clips, since = ({int(k): v for k, v in stored.get(name, {}).items()} for name in ("moved", "clips", "since"))
    return replace(Layout(**stored), moved=moved, clips=clips, since=since)


def save(tx: Tx, thread_id: int, frame: Frame, tiers: dict[str, int]) -> None:
    """Store the frame's last step, and give it its id."""
    step = frame.steps[-1]
    step.id = tx.new_id()
    row = {
        "id": step.id,
        "thread_id": thread_id,
        "run_id": step.run_id,
        "frame_id": frame.steps[0].id,
        "at": tx.now,
        "last_entry_id": step.last_entry_id,
        "budget": step.budget,
        "stale": False,
        "layout": vars(step.layout),
        "bill": {"tiers": tiers, "left_out": step.left_out},
    }
    tx.insert(prompts, [row])
    tx.insert(prompt_items, [_row(item) | {"prompt_id": step.id, "position": n} for n, item in enumerate(step.items)])
    latest.put(tx, (step.id, False), thread_id)


def shared_label(space: str) -> str:
    return f", shared by {space!r} at revision "


def full_why(item: Item) -> str:
    """The `why` that is stored and explained. It ends with the item's shared space, which has no column."""
    return f"{item.why}{shared_label(item.shared.space)}{item.shared.revision}" if item.shared else item.why


def _row(item: Item) -> dict[str, Any]:
    return {
        "kind": item.section,
        "text": item.text,
        "source_id": item.source_id,
        "why": full_why(item),
        "frozen": item.frozen,
        "heading": item.heading or None,
    }


def _item(row: Any) -> Item:
    item = Item(row.kind, row.text, row.source_id, row.why, row.frozen, heading=row.heading or "")
    if (row.source_id or 0) < 0 and (found := _SHARED_WHY.fullmatch(row.why)):
        return replace(item, why=found["why"], shared=Shared(ast.literal_eval(found["space"]), int(found["revision"])))
    return item


def load_media(tx: Tx, shown: Sequence[Entry], bare: Iterable[int]) -> list[int]:
    """Load the images and files of the newest entries that have any. Returns the ids of those past the limit."""
    without = set(bare)
    wanted = [entry for entry in shown if entry.id not in without and has_media(entry)]
    # A reply's signed thinking, or a page that the provider fetched, can hold encoded data too.
    replies = [entry for entry in shown if not has_media(entry) and not all(map(_is_text, entry.parts))]
    loading = {entry.id: entry for entry in (*wanted[-MAX_IMAGES:], *replies)}
    for id_ in attachments.attach(tx, {id_: entry.message for id_, entry in loading.items()}):
        del loading[id_].__dict__["parts"]  # They were read before the payloads were.
    return [entry.id for entry in wanted[:-MAX_IMAGES]]


def _is_text(part: Part) -> bool:
    if not isinstance(part, Result):
        return isinstance(part, Text)
    return all(map(_is_text, part.parts)) and not (part.source and isinstance(part.source.item.get("output"), dict))


def replay(tx: Tx, prompt_id: int) -> Frame:
    """A past prompt as it was sent, less whatever has been erased since. A rewind does not change it."""
    found = steps(tx, prompt_id)
    thread_id = tx.execute(tx.select(prompts, prompts.c.thread_id).where(prompts.c.id == prompt_id)).scalar_one()
    layout = found[0].layout
    in_range = (log.c.thread_id == thread_id, log.c.id > layout.cut, log.c.id <= found[-1].last_entry_id)
    was_live = entries.LIVE | (log.c.withdrawn_after >= prompt_id)
    shown = entries.by_ids(tx, layout.kept, payloads=False) + entries.find(tx, *in_range, was_live, payloads=False)
    load_media(tx, shown, Frame(found).bare)
    return Frame(found, shown)


def replay_run(tx: Tx, run_id: int, wanted: slice) -> list[Frame]:
    """Some of the run's prompts. Those of one frame share its steps and entries, which are read once."""
    query = tx.select(prompts, prompts.c.id, prompts.c.frame_id).where(prompts.c.run_id == run_id)
    found = []
    for _, rows in groupby(tx.execute(query.order_by(prompts.c.id)).all()[wanted], lambda row: row.frame_id):
        ids = {row.id for row in rows}
        whole = replay(tx, max(ids))
        found += [Frame(whole.steps[: n + 1], whole.entries) for n, step in enumerate(whole.steps) if step.id in ids]
    return found


def withdraw(tx: Tx, source_ids: Iterable[int]) -> None:
    """Make every thread whose prompt shows one of these start a new frame, and void the prompts being built."""
    tx.count_erasure()
    for ids in batches(source_ids):
        showing = tx.select(prompt_items, prompt_items.c.prompt_id).where(prompt_items.c.source_id.in_(ids))
        tx.update(prompts, prompts.c.id.in_(showing), stale=True)


def restart(tx: Tx, thread_id: int) -> None:
    """Make the thread's next prompt start a new frame."""
    tx.update(prompts, prompts.c.id == latest_id(tx, thread_id), stale=True)
