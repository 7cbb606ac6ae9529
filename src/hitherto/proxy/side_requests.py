"""Recognises a request that a chat app makes about a conversation, such as for its title or for follow-ups.

Logged, it would put a copy of the conversation into memory as the user's own words, where no edit would reach it.
"""

from collections import defaultdict
from datetime import datetime, timedelta

from sqlalchemy import bindparam

from hitherto.log.entries import LIVE
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.space import prepared

WINDOW = timedelta(minutes=2)
"""How soon after a reply such a request comes."""
RECENT_IDS = 500
QUOTED_CHARS = 60
MIN_REPLY_CHARS = 20
"""A shorter reply could be in a message by chance."""

_RECENT = prepared(log, *log.c["thread_id", "role", "at", "text"]).where(
    log.c.id > bindparam("after"),
    log.c.role.in_(("user", "assistant")),
    log.c.key.is_not(None) | (log.c.role == "user"),
    LIVE,
)


def quotes_recent_exchange(tx: Tx, text: str, now: datetime) -> bool:
    """Whether `text` quotes both a reply that was just given and a user's message of the same thread."""
    asked, answered = defaultdict(list), set()
    for thread_id, role, at, said in tx.run(_RECENT, after=tx.counter - RECENT_IDS):
        # Apps shorten what they quote, escape its line breaks, and drop the reasoning that a reply begins with.
        lines = [line.strip()[:QUOTED_CHARS] for line in said.strip().splitlines()] or [""]
        if role == "user":
            asked[thread_id].append(lines[0])
        elif now - at < WINDOW and any(len(line) >= MIN_REPLY_CHARS and line in text for line in (lines[0], lines[-1])):
            answered.add(thread_id)
    # A text that begins as the earlier one did is the next turn of an app that writes its history into one message.
    return any(text.lstrip().find(opening) > 0 for thread_id in answered for opening in asked[thread_id])
