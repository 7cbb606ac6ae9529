"""A Responses request may name an earlier response or item by its id, in place of what that holds."""

import json
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from sqlalchemy import String, cast

from hitherto.errors import NotFound
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.proxy.matching import Match, live_messages
from hitherto.store import Tx

RESPONSE_IDS = "response_ids"
"""The metadata that holds a reply's ids: its response's, and its own."""


def after_response(tx: Tx, response_id: str, said: Sequence[Entry], now: datetime) -> Match:
    """For a request that names the response it follows, and holds only what comes after that."""
    reply = _referred_to(tx, response_id)
    if reply is None or reply.thread is None or reply.thread_id is None:
        raise NotFound(f"this space holds no response {response_id!r:.100}: send the conversation itself as 'input'")
    later = live_messages(tx, reply.thread_id, log.c.id > reply.id)
    if reply.withdrawn:
        # The client returns to a branch that it had left: the messages that still stood when the reply came.
        stood = (log.c.id <= reply.id, log.c.withdrawn_after >= reply.id, log.c.kind == "message")
        branch = entries.find(tx, log.c.thread_id == reply.thread_id, *stood)
        return Match(reply.thread, [*(_as_draft(entry, now) for entry in branch), *said], later)
    same = len(list(takewhile(lambda pair: pair[0].digest == pair[1].digest, zip(said, later, strict=False))))
    return Match(reply.thread, list(said[same:]), later[same:])


def resolved(tx: Tx, said: Sequence[Entry], now: datetime) -> list[Entry]:
    """The history with each `item_reference` replaced by its item."""
    ids = [str(draft.message.get("id")) if draft.message.get("type") == "item_reference" else "" for draft in said]
    references = [each for each in ids if each]
    last = next(filter(None, (_referred_to(tx, each) for each in references[:-4:-1])), None)
    if last is None:
        return list(said)
    replies = entries.find(tx, log.c.thread_id == last.thread_id, log.c.role == "assistant")
    items = {entry.message.get("id"): entry for entry in replies if RESPONSE_IDS in entry.metadata}
    # A reference to an item that was erased is dropped, or the provider would put the item back.
    return [
        _as_draft(items[each], now) if each else draft
        for draft, each in zip(said, ids, strict=True)
        if not each or each in items
    ]


def _referred_to(tx: Tx, reference: str) -> Entry | None:
    """The last entry of the response with this id, or the entry of the item with it."""
    holds_it = cast(log.c.metadata, String).contains(json.dumps(reference), autoescape=True)
    found = entries.find(tx, log.c.role == "assistant", holds_it, limit=1, newest=True, payloads=False)
    return next((entry for entry in found if reference in entry.metadata.get(RESPONSE_IDS, ())), None)


def _as_draft(entry: Entry, now: datetime) -> Entry:
    return entries.changed(entry, id=0, at=now, withdrawn=False)
