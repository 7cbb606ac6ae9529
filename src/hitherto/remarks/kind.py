"""Remarks as a kind of memory."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from hitherto.errors import ModelError, StoreError
from hitherto.kinds import Item, Kind, Offer, Progress, Quote, Section, Turn, Withdrawal, section, tables_in
from hitherto.lazy import np
from hitherto.log import Entry, entries
from hitherto.recall import Index
from hitherto.recall.index import cards, legibility
from hitherto.recall.kind import RECALL
from hitherto.recall.search import query, requests
from hitherto.remarks import records as recorded
from hitherto.remarks import selection, storage, tables
from hitherto.store import Space, Tx
from hitherto.text import dates, person, scripts, terms
from hitherto.text.times import day

if TYPE_CHECKING:
    from numpy.typing import NDArray

SAID = section(
    "said",
    Section(
        90,
        "said",
        "What the user has said of themselves, quoted. Where two disagree, the later holds.",
        is_excerpt=True,
    ),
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
        self._index = index

    @cached_property
    def _reader(self) -> storage.Reader:
        return storage.Reader(self._index.encoder)

    @cached_property
    def _cache(self) -> storage.Cache:
        return storage.Cache()

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        try:
            return self._reader.read(space, progress=progress)
        except ModelError as error:
            logger.warning("remarks will be read when the embedder works again: %s", error)
            return 0

    def is_behind(self, tx: Tx) -> bool:
        try:
            return bool(storage.unread(tx, self._index.encoder, 1))
        except ModelError:  # `catch_up` has reported it.
            return True

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        self._reader.read(space)
        return 0  # The messages were counted as passages.

    def rebuild(self, space: Space, progress: Progress | None = None) -> None:
        with space.write() as tx:
            storage.clear(tx)
        self.catch_up(space)

    def offer(self, turn: Turn) -> list[Offer]:
        request = next((each for each in requests.requests_in(turn.conversation) if not each.observed), None)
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
        if records is None or not len(records) or state.embedder != storage.version(self._index.encoder):
            return []
        embedded = query.embedded_text(text, background)
        embedding = self._index.encoder.embed_query(embedded)
        if len(embedding.vector) != len(state.fitted().centre):
            return []  # Recall reports that the embedder has changed.
        if not (theirs := _of_the_person(records, turn, text, many_people=bool(many_people))).all():
            records = records.compress(theirs)
        known = legibility.known_share([legibility.letters_known(embedded, embedding.tokens)])
        asked_at = turn.conversation[-1].local_at
        periods = [mention.period for mention in dates.mentions(terms.fold(query.embedded_text(text)), asked_at)]
        sources = _Sources(turn.space, records)
        choices = selection.choose(
            records, state.fitted(), selection.Query(text, embedding.vector, known, periods), sources.texts
        )

        # Remarks already shown are dropped after choosing, so a second turn on a subject does not get weaker ones.
        held = [*(entry.text for entry in turn.conversation), *(item.text for item in turn.shown)]
        return [
            _offer(turn, entry, sentence, int(records["start"][choice.place]), choice)
            for choice, sentence in zip(choices, sources.texts([choice.place for choice in choices]), strict=True)
            if (entry := sources.entry(choice.place)) and entry.id not in turn.in_prompt
            if not any(sentence in each for each in held)
        ]

    def _read_backlog(self, turn: Turn) -> None:
        """Messages are read when a prompt first lacks them, so that no write waits for it."""
        with turn.space.read() as tx:
            unread = storage.unread(tx, self._index.encoder, BACKLOG + 1)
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


class _Sources:
    """The messages behind some records, read when they are first needed."""

    def __init__(self, space: Space, records: recorded.Records) -> None:
        self._space, self._records = space, records
        self._entries: dict[int, Entry] = {}

    def entry(self, place: int) -> Entry | None:
        """None if it has been withdrawn since the records were read."""
        return self._entries.get(int(self._records["entry"][place]))

    def texts(self, places: Sequence[int]) -> list[str]:
        if missing := set(self._records["entry"][list(places)].tolist()) - self._entries.keys():
            with self._space.read() as tx:
                self._entries |= {e.id: e for e in entries.by_ids(tx, missing, payloads=False) if not e.withdrawn}
        starts, ends = self._records["start"], self._records["end"]
        return [entry.text[starts[place] : ends[place]] if (entry := self.entry(place)) else "" for place in places]


def _of_the_person(records: recorded.Records, turn: Turn, text: str, *, many_people: bool) -> NDArray[np.bool_]:
    """The earlier remarks of whoever is speaking. If the turn has no speaker, that may be anybody."""
    asker = turn.request
    theirs: NDArray[np.bool_] = records["entry"] != (asker.id if asker else 0)
    if many_people:
        theirs &= (records["thread"] == turn.thread_id) & (turn.thread_id != 0)
    if asker and asker.speaker:
        theirs &= np.isin(records["speaker"], [0, cards.speaker_code(asker.speaker)])
    elif not person.is_first_person(text):
        # A question about someone by name is a search, which passages answer with more of the context.
        theirs &= not np.isin(records["speaker"], list(map(cards.speaker_code, scripts.words(text)))).any()
    return theirs


def _offer(turn: Turn, entry: Entry, sentence: str, start: int, choice: selection.Choice) -> Offer:
    """An instance joins the passages, so that a question about the past is given one list in order of time."""
    who = " ".join((entry.speaker or (entry.role if choice.is_instance else "")).split())
    text = f"[{entry.id}] {who}: {sentence}" if who else f"[{entry.id}] {sentence}"
    item = Item(RECALL if choice.is_instance else SAID, text, entry.id, choice.why, heading=day(entry.local_at))
    quote = Quote(entry.id, entry.speaker, entry.origin, sentence)
    return Offer([*turn.today, item], choice.worth, quote, order=(entry.at.timestamp(), entry.id, start))
