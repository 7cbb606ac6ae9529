"""Recent conversations, as a kind of memory. It has no tables: the log and the summaries hold all that it needs."""

from __future__ import annotations

from datetime import datetime
from functools import cached_property

from hitherto.context.summaries import gist, tree
from hitherto.context.summaries.tables import summaries
from hitherto.conversations import cues, digest, finder
from hitherto.kinds import Kind, Offer, Turn
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.oversight import settings
from hitherto.recall import Index
from hitherto.recall.index import cards
from hitherto.store import Tx
from hitherto.text import dates, filler, terms

ON_FIRST_TURN, WHEN_ASKED = 3, 5
"""How many conversations a digest covers. Unasked, only the newest gets more than a line."""
_LAST_EXCHANGES = 4
_SUBJECT = 4
"""The `substance` score at which a question counts as having its own subject, unlike a greeting."""


class Conversations(Kind):
    name = "conversations"
    floor = 0.3

    def __init__(self, index: Index) -> None:
        self._index = index

    @cached_property
    def _cues(self) -> cues.Cues:
        return cues.Cues(self._index)

    def offer(self, turn: Turn) -> list[Offer]:
        request = turn.conversation[-1] if turn.conversation else None
        if turn.is_mid_run or (request and request.kind != "message"):
            return []
        period, words = _period_in(request) if request else (None, "")
        is_asked = bool(request) and self._cues.asks_about_talk(words)
        if not is_asked and not turn.is_first:
            return []
        with turn.space.read() as tx:
            if not settings.read(tx).recent_conversations:
                return []
            count, during = (WHEN_ASKED, period) if is_asked and period else (ON_FIRST_TURN, None)
            if request and not is_asked and _has_own_subject(request):
                count = 1
            latest = finder.latest(tx, count + 1, asked_in=turn.thread_id, during=during, skip=turn.in_prompt)
            found = [read(tx, each) for each in latest]
        # A conversation that only asked about earlier ones is not where things were left.
        found = [record for record in found if not self._only_looks_back(record)][:count]
        offers = []
        for age, record in enumerate(found):
            is_detailed = age == 0 or during is not None
            heading = digest.heading(record, 150 if is_detailed else 80)
            details = digest.details(record, self._cues.is_goodbye) if is_detailed else ()
            worth = (0.9 if is_asked else 0.3) / (age + 1)
            # Each line comes with the heading, in case that is all that fits. The packer shows it once.
            offers.append(Offer([*turn.today, heading.item], worth, heading.quote, (-age,)))
            offers += [Offer([*turn.today, heading.item, line.item], worth, line.quote, (-age,)) for line in details]
        return offers

    def _only_looks_back(self, record: digest.Record) -> bool:
        said = [entry for entry in record.said if not filler.is_filler(entry.text)]
        return len(said) == 1 and self._cues.asks_about_talk(_period_in(said[0])[1])


def _has_own_subject(request: Entry) -> bool:
    """Such a question is better served by passages than by the openings of older conversations."""
    return cards.asks(request.text) and gist.substance(request.text[:1000]) >= _SUBJECT


def _period_in(request: Entry) -> tuple[dates.Period | None, str]:
    """The past period that the request names, and its other words."""
    folded = terms.fold(request.text[:1000])
    for period, (start, end), _ in dates.mentions(folded, request.local_at):
        if period.start <= request.at:
            return period, f"{folded[:start].rstrip()}{folded[end:]}"
    return None, request.text[:1000]


def read(tx: Tx, conversation: finder.Conversation) -> digest.Record:
    thread_id, said = conversation.thread_id, conversation.said
    # "+ 0" keeps the planner on the small index of what is open.
    waiting = entries.find(
        tx, log.c.due_at.is_not(None), log.c.thread_id + 0 == thread_id, entries.LIVE, payloads=False
    )
    ending = conversation.ending(tx, _LAST_EXCHANGES)
    covering = (summaries.c.first_id <= ending[-1].id, summaries.c.last_id >= ending[-1].id, summaries.c.level == 0)
    written = tree.find(tx, summaries.c.thread_id == thread_id, summaries.c.author == "model", *covering)
    # A summary that runs on into a later conversation would tell of that one too.
    own = [node for node in written if datetime.fromisoformat(node.body.end) < conversation.ends]
    return digest.Record(said, ending, waiting, own[0] if own else None)
