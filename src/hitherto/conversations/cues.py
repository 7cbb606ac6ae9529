"""Recognises two kinds of turn by their likeness to a few examples: a question about earlier talk, and a goodbye."""

import re
from collections.abc import Sequence

import numpy as np

from hitherto.context.summaries.gist import substance
from hitherto.errors import ModelError
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.text.filler import is_filler
from hitherto.text.sentences import sentences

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
    "Perfect, much appreciated. Must dash, speak soon.",
    "Take care, and have a great day.",
)
_ASKS, _LEAVES = 0.58, 0.45
"""The cosines that are needed."""
_BESIDES = 4
"""A turn counts as a goodbye only if its other sentences have a `substance` score below this."""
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
        if len(text) > _LONGEST or _SPECIFIC.search(text):
            return False
        said = sentences(text)
        rest = [each for each in said if not self._is_like(each, _GOODBYES, _LEAVES)]
        return len(rest) < len(said) and substance(" ".join(rest)) < _BESIDES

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
