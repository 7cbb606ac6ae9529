"""Recognises two kinds of turn by their likeness to a few examples: a question about earlier talk, and a goodbye."""

import re
from collections.abc import Sequence

import numpy as np

from hitherto.errors import ModelError
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.text.filler import could_answer, is_filler

_ABOUT_TALK = (
    "What did we talk about last time?",
    "What were we discussing?",
    "Let's continue where we left off.",
    "Remind me what we were working on.",
    "Summarise our previous conversation.",
    "What did I ask you about?",
    "What did we decide?",
    "Where were we? Pick up from last time.",
    "Give me a recap of our last chat.",
)
_GOODBYES = (
    "Thanks, that is all I needed.",
    "I have to go now, talk to you later!",
    "That was really helpful, thank you so much.",
    "Good night, see you tomorrow.",
    "Cheers, catch you later.",
    "Sounds good, I will give it a try.",
)
_ASKS, _LEAVES, _LEAVES_POLITELY = 0.58, 0.45, 0.33
"""The cosines that are needed. A turn that has a clause such as "Thanks" needs less to count as a goodbye."""
_LONGEST = 160
"""A longer turn says more than the examples do, whatever its cosine."""
_SPECIFIC = re.compile(r"[\d?？]")


class Cues:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._examples: dict[Sequence[str], Floats] = {}

    def asks_about_talk(self, text: str) -> bool:
        return self._is_like(text, _ABOUT_TALK, _ASKS)

    def is_goodbye(self, text: str) -> bool:
        if is_filler(text):
            return True
        is_polite = any(
            is_filler(clause) and not could_answer(clause) for clause in re.findall(r"\w[^,.!]*", text[:_LONGEST])
        )
        return not _SPECIFIC.search(text) and self._is_like(text, _GOODBYES, _LEAVES_POLITELY if is_polite else _LEAVES)

    def _is_like(self, text: str, examples: Sequence[str], enough: float) -> bool:
        if len(text) > _LONGEST:
            return False
        try:
            if examples not in self._examples:
                self._examples[examples] = self._index.vectors(examples)
            cosine, floor = np.vecdot(self._examples[examples], self._index.vectors([text])[0]).max(), self._index.floor
        except ModelError:
            return False  # Recall reports the embedder's failure for this prompt.
        return bool(cosine >= floor + enough * (1 - floor))
