"""Remarks as a kind of memory."""

import logging
from collections.abc import Iterable

import numpy as np

from hitherto.errors import ModelError, StoreError
from hitherto.kinds import Item, Kind, Offer, Progress, Quote, Section, Turn, Withdrawal, section, tables_in
from hitherto.log import Entry, entries
from hitherto.recall import Index
from hitherto.recall.index import cards, legibility
from hitherto.recall.search.query import embedded_text
from hitherto.recall.search.requests import requests_in
from hitherto.remarks import selection, storage, tables
from hitherto.remarks.records import Records
from hitherto.store import Space, Tx
from hitherto.text import dates, scripts
from hitherto.text.person import is_first_person
from hitherto.text.terms import fold
from hitherto.text.times import day

SAID = section(
    "said",
    Section(90, "said", "What the user has said of themselves, quoted. Where two disagree, the later holds."),
)
BACKLOG = 1_000
"""A prompt finishes reading a backlog of up to this many messages. A longer one is the worker's job."""
SENTENCES_TO_FINISH, SENTENCES_TO_KEEP_UP = 2_500, 24

logger = logging.getLogger("hitherto")


class Remarks(Kind):
    name = "remarks"
    tables = tables_in(tables)
    floor = 0.4
    is_deferred = True

    def __init__(self, index: Index) -> None:
        self._encoder = index.encoder
        self._reader = storage.Reader(index.encoder)
        self._cache = storage.Cache()

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        try:
            return self._reader.read(space, progress=progress)
        except ModelError as error:
            logger.warning("remarks will be read when the embedder works again: %s", error)
            return 0

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        self._reader.read(space)
        return 0  # The messages were counted as passages.

    def rebuild(self, space: Space, progress: Progress | None = None) -> None:
        with space.write() as tx:
            storage.clear(tx)
        self.catch_up(space)

    def offer(self, turn: Turn) -> list[Offer]:
        request = next((each for each in requests_in(turn.conversation) if not each.observed), None)
        if turn.is_mid_run or request is None:
            return []
        try:
            return self._offers(turn, request.text, request.background)
        except ModelError as error:
            turn.left_out.append((self.name, str(error)))
            return []

    def _offers(self, turn: Turn, text: str, background: str) -> list[Offer]:
        self._read_backlog(turn)
        with turn.space.read() as tx:
            state = storage.read_state(tx)
            records = self._cache.records(tx, state) if state.batch else None
            many_people = tx.settings.get("many_people")
        if records is None or not len(records) or state.embedder != self._encoder.id:
            return []
        query = embedded_text(text, background)
        embedding = self._encoder.embed_query(query)
        if len(embedding.vector) != len(state.fitted().centre):
            return []  # Recall reports that the embedder has changed.
        asker = turn.request
        records = records[records["entry"] != asker.id] if asker else records
        records = records[(records["thread"] == turn.thread_id) & (turn.thread_id != 0)] if many_people else records
        records = _of_whom(records, text, asker.speaker if asker else None)
        known = legibility.known_share([legibility.letters_known(query, embedding.tokens)])
        periods = [mention.period for mention in dates.mentions(fold(embedded_text(text)), turn.space.now())]
        choices = selection.choose(records, state.fitted(), embedding.vector, known, periods)

        # What the prompt holds took its place among the choices, so a second turn on a subject adds nothing weaker.
        places = {place for choice in choices for place in (choice.place, choice.later) if place is not None}
        wanted = {int(records["entry"][place]) for place in places} - set(turn.in_prompt)
        with turn.space.read() as tx:
            found = {entry.id: entry for entry in entries.by_ids(tx, wanted, payloads=False) if not entry.withdrawn}
        offers: dict[int, Offer] = {}
        for choice in choices:
            # The later remark is offered first, so that a tight budget never keeps the earlier one alone.
            for place, why in ((choice.later, "said later on the same subject"), (choice.place, choice.why)):
                if place is not None and (entry := found.get(int(records["entry"][place]))):
                    offers.setdefault(place, _offer(entry, records[place], choice.worth, why))
        held = [text, *(item.text for item in turn.shown)]
        return [
            offer for offer in offers.values() if offer.quote and not any(offer.quote.text in each for each in held)
        ]

    def _read_backlog(self, turn: Turn) -> None:
        """Messages are read when a prompt first lacks them, so that no write waits for it."""
        with turn.space.read() as tx:
            unread = storage.unread(tx, self._encoder, BACKLOG + 1)
        if set(unread) <= set(turn.in_prompt):
            return
        is_long = len(unread) > BACKLOG
        try:
            done = self._reader.read(turn.space, SENTENCES_TO_KEEP_UP if is_long else SENTENCES_TO_FINISH)
        except StoreError as error:
            turn.left_out.append(("the newest remarks", str(error)))
            return
        if done < len(unread):
            turn.left_out.append(("older remarks", "not read yet: the worker or `hitherto consolidate` reads them"))

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        storage.remove(tx, withdrawal.entry_ids)

    def problems(self, tx: Tx) -> Iterable[str]:
        return [f"{count:,} messages' remarks are unreadable"] if (count := storage.damaged(tx)) else []


def _of_whom(records: Records, text: str, speaker: str | None) -> Records:
    """The remarks of the one who is speaking. If the turn has no speaker, that may be anybody."""
    if speaker:
        return records[np.isin(records["speaker"], [0, cards.speaker_code(speaker)])]
    # A question about someone by name is a search, which passages answer with more of the context.
    named = [cards.speaker_code(word) for word in scripts.words(text)]
    return records[:0] if not is_first_person(text) and np.isin(records["speaker"], named).any() else records


def _offer(entry: Entry, record: np.void, worth: float, why: str) -> Offer:
    sentence = entry.text[record["start"] : record["end"]]
    who = f"{' '.join(entry.speaker.split())}: " if entry.speaker else ""
    item = Item(SAID, f"[{entry.id}] {who}{sentence}", entry.id, why, heading=day(entry.at))
    order = (entry.at.timestamp(), entry.id, int(record["start"]))
    return Offer([item], worth, Quote(entry.id, entry.speaker, entry.origin, sentence), order)
