"""Turning the recent turns into a query, since "update that file" says little by itself."""

import logging
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple, Protocol

from hitherto.credentials import mask
from hitherto.errors import ModelError
from hitherto.models.llm import Llm
from hitherto.recall import analyser, filler
from hitherto.store import Space
from hitherto.values import to_json

REWRITE_SECONDS = 3.0
_TURN_CHARS = 4000
_BACKGROUND_CHARS = 320
_BACKGROUND_TURNS = 4
_POINTS_BACK = re.compile(
    r"\b(?:it|that|this|those|these|them|they|he|she|him|her|same|again|one)\b|^(?:and|what about)\b"
)

logger = logging.getLogger("hitherto")


class Turn(Protocol):
    @property
    def role(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def speaker(self) -> str | None: ...


class Request(NamedTuple):
    text: str
    background: str = ""
    """What was being talked about, if the text cannot be understood without it."""
    turns: tuple[str, ...] = ()
    """The turns that the text was made of."""
    observed: bool = False


def request_in(conversation: Sequence[Turn]) -> Request | None:
    """What the agent has been told since it last spoke. None if that is only filler."""
    turns = [turn for turn in conversation if turn.text.strip() and turn.role != "system"]
    told = [place for place, turn in enumerate(turns) if turn.role == "user"] or [len(turns) - 1]
    if not turns:
        return None
    start = end = told[-1]
    # An observation and a word from the operator may arrive together. Of two alike, the later stands.
    while start - 1 in told[-3:] and turns[start - 1].kind not in {turn.kind for turn in turns[start : end + 1]}:
        start -= 1
    if filler.is_filler(turns[end].text):
        return None
    asking = turns[start : end + 1]
    texts = tuple(_clipped(turn.text) for turn in asking)
    text = "\n".join(texts)
    observed = turns[end].kind == "observation"
    background = _background(turns[:start]) if not observed and _leans_on_context(text) else ""
    return Request(text, background, tuple(mask(turn.text[:_TURN_CHARS]).strip() for turn in asking), observed)


def _clipped(text: str) -> str:
    half = _TURN_CHARS // 2
    if len(text) > 10 * _TURN_CHARS:
        text = f"{text[: 5 * _TURN_CHARS]}\n{text[-5 * _TURN_CHARS :]}"
    text = mask(text)
    return text if len(text) <= _TURN_CHARS else f"{text[:half]}\n{text[-half:]}"


def _leans_on_context(text: str) -> bool:
    folded = analyser.fold(text)
    own = [terms[0] for _, _, terms in analyser.words(folded) if terms]
    if any(analyser.is_identifier(term) for term in own):
        return False
    return len(own) <= (4 if _POINTS_BACK.search(folded) else 1)


def _background(turns: Sequence[Turn]) -> str:
    """The latest sentences, those that name a file or an id before the others."""
    said = [turn for turn in turns if turn.role != "tool" and not filler.is_filler(turn.text)]
    sentences = [
        sentence[:_BACKGROUND_CHARS]
        for turn in reversed(said[-_BACKGROUND_TURNS:])
        for sentence in re.split(r"(?<=[.!?。])\s+|\n+", _clipped(turn.text))[:6]
    ]
    sentences.sort(key=lambda each: not any(map(analyser.is_identifier, analyser.analyse(each))))
    return " ".join(sentences)[:_BACKGROUND_CHARS]


def rewritten(space: Space, llm: Llm, conversation: Sequence[Turn], request: Request) -> Request:
    """The model's wording of a request that leans on its context; the request itself if the model fails."""
    recent = [{"role": turn.role, "text": _clipped(turn.text)[:500]} for turn in conversation[-6:]]
    instructions = files(__package__).joinpath("prompts", "rewrite.md").read_text(encoding="utf-8")
    try:
        answer = llm.ask(space, "rewrite", instructions, to_json(recent), max_tokens=60, seconds=REWRITE_SECONDS)
    except ModelError as error:
        logger.warning("the query was not rewritten: %s", error)
        return request
    text = mask(answer).strip().partition("\n")[0].strip("\"'` ")
    # It is only a proposal: a rewrite that takes nothing from the earlier turns has resolved nothing.
    earlier = {term for turn in recent for term in analyser.analyse(turn["text"])}
    if not set(analyser.analyse(text)) & earlier - set(analyser.analyse(request.text)):
        return request
    return request._replace(text=text, background="")
