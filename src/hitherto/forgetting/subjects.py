"""Finds what is about a subject that someone wants forgotten: by its words, by its meaning, and by what answered it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from hitherto.credentials import mask
from hitherto.errors import ModelError
from hitherto.log import Entry, entries
from hitherto.log.needle import Needle
from hitherto.log.tables import entries as log
from hitherto.models.llm import Llm
from hitherto.recall import Index
from hitherto.recall.index import legibility
from hitherto.recall.search.filters import Filters
from hitherto.store import Space, Tx
from hitherto.store.space import batches
from hitherto.text import scripts
from hitherto.text.filler import could_answer, is_filler
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse
from hitherto.values import to_json

ABOUT, BESIDE = 0.4, 0.3
"""The cosine at which a sentence is about the subject. The lower one is for a message whose reply is about it."""
MOST_CANDIDATES = 300
"""Of the passages that recall finds. Entries that hold the subject's own words have no limit."""
MOST_JUDGED, JUDGED_AT_ONCE, JUDGED_CHARS = 120, 40, 400
_LONGEST_TURN = 200
_SHORTEST_SPELLING, _SHORTEST_ROOT = 3, 6


@dataclass
class Chosen:
    numbers: list[int]


@dataclass
class Subject:
    """Tells which texts are about it. What the embedder or the model could not do is noted in `degraded`."""

    text: str
    space: Space
    index: Index
    llm: Llm | None
    is_name: bool = False
    """Names have near vectors whoever they belong to, so a name is matched only by its words."""
    degraded: list[str] = field(default_factory=list)

    @property
    def needle(self) -> Needle:
        return Needle(self.text, whole_words=True)

    def among(self, texts: Mapping[int, str], threshold: float = ABOUT) -> set[int]:
        """The ids of the texts that are about it. They come likeliest first, since the model sees only so many."""
        needle = self.needle
        pieces = [(id_, each) for id_, text in texts.items() for each in sentences(text)]
        found = {id_ for id_, each in pieces if needle.in_text(each) or self._has_its_words(each)}
        try:
            found |= self._near([pair for pair in pieces if pair[0] not in found], threshold)
        except ModelError as error:
            self.degraded.append(f"not searched by meaning: {error}")
        try:
            return found | self._judged([pair for pair in texts.items() if pair[0] not in found][:MOST_JUDGED])
        except ModelError as error:
            self.degraded.append(f"not checked by the model: {error}")
            return found

    def _has_its_words(self, text: str) -> bool:
        """In any order, and in any form: "pregnant" has the word of "my pregnancy"."""
        own, said = set(analyse(self.text)), set(analyse(text))
        return bool(own) and all(
            term in said or (not self.is_name and any(_share_a_root(term, each) for each in said)) for term in own
        )

    def _near(self, pieces: Sequence[tuple[int, str]], threshold: float) -> set[int]:
        if self.is_name or not pieces:
            return set()
        asked, *said = self.index.encoder.embed([self.text, *(self._without_lookalikes(text) for _, text in pieces)])
        if legibility.trust(legibility.known_share([legibility.letters_known(self.text, asked.tokens)])) < 1:
            self.degraded.append("not searched by meaning: the embedder cannot read the subject's words")
            return set()
        cosines = (np.array([each.vector for each in said]) @ asked.vector - self.index.floor) / (1 - self.index.floor)
        return {id_ for (id_, _), cosine in zip(pieces, cosines, strict=True) if cosine >= threshold}

    def _without_lookalikes(self, text: str) -> str:
        """Without the words that merely contain one of the subject's, as "Miami" does "Mia"."""
        own = [word for word in analyse(self.text) if len(word) >= _SHORTEST_SPELLING]

        def unless_lookalike(word: re.Match[str]) -> str:
            is_longer = any(each in term and len(term) > len(each) + 1 for term in analyse(word[0]) for each in own)
            return "" if is_longer else word[0]

        return re.sub(scripts.WORD, unless_lookalike, text)

    def _judged(self, texts: Sequence[tuple[int, str]]) -> set[int]:
        """The texts that the model finds to be about it. It only adds matches, so a weak model cannot cause misses."""
        found: set[int] = set()
        instructions = files(__package__).joinpath("subjects.md").read_text(encoding="utf-8")
        for batch in batches(texts, JUDGED_AT_ONCE) if self.llm else ():
            lines = (f"{number}. {to_json(mask(text)[:JUDGED_CHARS])}" for number, (_, text) in enumerate(batch, 1))
            prompt = "\n".join([f"Subject: {to_json(mask(self.text))}", "", *lines])
            assert self.llm is not None
            answer = self.llm.ask(
                self.space, "forgetting", instructions, prompt, max_tokens=2_000, seconds=60, output=Chosen
            )
            found.update(id_ for number, (id_, _) in enumerate(batch, 1) if number in answer.numbers)
        return found


def _share_a_root(one: str, other: str) -> bool:
    root = len(os.path.commonprefix([one, other]))  # noqa: RUF071 - letters are what it compares
    return root >= max(_SHORTEST_ROOT, 0.7 * len(one), 0.7 * len(other)) and (one + other).isalpha()


def entries_about(subject: Subject) -> list[Entry]:
    """It also settles whether the subject is a name."""
    space, needle = subject.space, subject.needle
    with space.read() as tx:
        literal = list(filter(needle.in_entry, entries.scan(tx)))
    subject.is_name = _is_name(subject.text, [entry.text for entry in literal])
    hits = subject.index.search(space, subject.text, Filters(), limit=MOST_CANDIDATES, budget=None)
    known, passages = {entry.id for entry in literal}, dict[int, str]()
    for hit in (hit for hit in hits if hit.entry_id not in known):
        passages[hit.entry_id] = f"{passages.get(hit.entry_id, '')}\n{hit.text}".strip()
    near = subject.among(passages)
    if len(hits) == MOST_CANDIDATES and len(near) > len(passages) / 2:
        subject.degraded.append("there may be more: ask again once this is erased")
    with space.read() as tx:
        found = [*literal, *entries.by_ids(tx, near, payloads=False)]
        prompting = {each.id: each for entry in found for each in _prompting(tx, entry) if each not in found}
    texts = {id_: entry.text[: 10 * JUDGED_CHARS] for id_, entry in prompting.items()}
    return found + [prompting[id_] for id_ in subject.among(texts, BESIDE)]


def _prompting(tx: Tx, entry: Entry) -> list[Entry]:
    """The message that an assistant's reply answers."""
    if entry.kind != "message" or entry.role != "assistant":
        return []
    before = (log.c.thread_id == entry.thread_id, log.c.id < entry.id, log.c.kind == "message", log.c.role == "user")
    return entries.find(tx, *before, limit=1, newest=True, payloads=False)


def _is_name(subject: str, holding: Iterable[str]) -> bool:
    """Whether it is an identifier, or is in the space and always written with a capital."""
    if any(map(str.isdigit, subject)) and len(subject.split()) == 1:
        return True
    pattern = re.compile(rf"\b{re.escape(subject)}\b", re.IGNORECASE)
    spellings = {found for text in holding for found in pattern.findall(text)}
    return bool(spellings) and all(each.istitle() for each in spellings)


def answers(tx: Tx, entry: Entry) -> list[Entry]:
    """What the assistant said and did in reply to a person's message, or the bare yes or no to its own question."""
    if entry.kind != "message" or not entry.thread_id or entry.role not in ("user", "assistant"):
        return []
    later = (log.c.thread_id == entry.thread_id, log.c.id > entry.id, log.c.kind == "message")
    first = entries.find(tx, *later, limit=1, payloads=False)
    if entry.role == "assistant":
        return [each for each in first if each.role == "user" and is_filler(each.text) and could_answer(each.text)]
    next_turn = entries.find(tx, *later, log.c.role == "user", limit=1, payloads=False)
    return entries.find(tx, *later, *(log.c.id < each.id for each in next_turn), limit=_LONGEST_TURN, payloads=False)
