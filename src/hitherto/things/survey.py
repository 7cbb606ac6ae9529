"""Answers a question about trouble that names no thing, such as "Which hosts were down last week?"."""

import re
from datetime import datetime

from hitherto.log import Entry
from hitherto.store import Tx
from hitherto.text import dates, names
from hitherto.text.health import Health, health
from hitherto.text.terms import fold
from hitherto.things import storage
from hitherto.things.events import Event
from hitherto.things.tables import thing_events as table

MOST = 500
_LONGEST_QUESTION = 300
_ASKS = re.compile(r"\b(?:which|what|any|anything|how many|list)\b")
_OF_THINGS = re.compile(rf"\b(?:(?:{names.NOUNS})s|anything)\b")
_C = table.c


def troubles(tx: Tx, request: Entry) -> list[Event]:
    """Those of the period that it names, or else the present ones, newest first."""
    is_said = request.role == "user" and request.kind in ("message", "feedback")
    if not is_said or len(request.text) > _LONGEST_QUESTION or names.mentions(request.text):
        return []
    text = fold(request.text)
    if not _ASKS.search(text) or not ("wrong" in text or health(text) is Health.TROUBLED):
        return []
    lasts = (_C.kind == "state") & _C.ended_id.is_(None)
    if periods := dates.mentions(text, request.local_at):
        start, end = periods[0].period
        when = (_C.at < end) & ((_C.at >= start) | lasts | ((_C.kind == "state") & (_C.ended_at > start)))
    elif _OF_THINGS.search(text):
        when = lasts
    else:
        return []
    query = tx.select(table).where(_C.signature.is_not(None), _C.health == int(Health.TROUBLED), _C.is_subject, when)
    found = list(map(Event.of_row, tx.execute(query.order_by(_C.entry_id.desc(), _C.position).limit(MOST)).mappings()))
    # A later thread may have ended a state that is stored as lasting, or carried it on.
    lasting = {event.key for event in found if event.is_current}
    own = [each for each in storage.named(tx, lasting) if each.key in lasting and each.is_subject and each.is_trouble]
    found = [event for event in found if event.key not in lasting] + [
        each
        for each in own
        if each.is_seen
        and (each.at < end and (each.is_current or _end_of(each) >= start) if periods else each.is_current)
    ]
    return sorted(found, key=lambda event: (-event.entry_id, event.position))[:MOST]


def _end_of(event: Event) -> datetime:
    return event.ended_at if event.kind == "state" and event.ended_at else event.at
