"""Turning the recent turns into a query, since "update that file" says little by itself."""

import logging
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from hitherto.credentials import mask
from hitherto.errors import ModelError
from hitherto.log import Entry
from hitherto.models.llm import Llm
from hitherto.recall.index import cards
from hitherto.store import Space
from hitherto.text import filler, terms
from hitherto.text.sentences import sentences
from hitherto.values import to_json

REWRITE_SECONDS = 3.0
_TURN_CHARS = 4000
_BACKGROUND_CHARS = 320
_BACKGROUND_TURNS = 4
_MOST_REQUESTS = 3
_POINTS_BACK = re.compile(
    r"\b(?:it|that|this|those|these|them|they|he|she|him|her|same|again|one)\b|^(?:and|what about)\b"
)

logger = logging.getLogger("hitherto")


class Request(NamedTuple):
    text: str
    background: str = ""
    """What was being talked about, if the text cannot be understood without it."""
    observed: bool = False

    @property
    def said(self) -> list[str]:
        """Its sentences, less the filler. An observation has none."""
        return [] if self.observed else [each for each in sentences(self.text) if not filler.is_filler(each)]

    @property
    def only_asks(self) -> bool:
        """A turn that also tells something is more often a task than a question about the past."""
        return bool(said := self.said) and all(map(cards.asks, said))


def requests_in(conversation: Sequence[Entry]) -> list[Request]:
    """The latest requests, without filler such as "ok". A person's message is listed before an observation.

    Each is searched separately, or a page of JSON would outweigh a one-line question.
    """
    turns = [turn for turn in conversation if turn.text.strip() and turn.role != "system"]
    if not turns:
        return []
    end = start = next((place for place in reversed(range(len(turns))) if turns[place].role == "user"), len(turns) - 1)
    # Of consecutive entries of one kind, only the last is a request. Earlier ones serve as background.
    while start and turns[start - 1].role == "user" and turns[start - 1].kind not in _kinds(turns[start : end + 1]):
        start -= 1
    requests = []
    for turn in turns[start : end + 1][-_MOST_REQUESTS:]:
        if not filler.is_filler(turn.text):
            text, observed = _clipped(turn.text), turn.kind == "observation"
            background = _background(turns[:start]) if not observed and _leans_on_context(text) else ""
            requests.append(Request(text, background, observed))
    return sorted(requests, key=lambda request: request.observed)


def with_its_questions(request: Request) -> list[Request]:
    """The request and, if it asks a few things, each of them. One passage seldom matches them all."""
    asked = [each for each in request.said if cards.asks(each) and terms.analyse(each)]
    return [request, *map(Request, asked)] if 1 < len(asked) <= _MOST_REQUESTS else [request]


def _kinds(turns: Sequence[Entry]) -> set[str]:
    return {turn.kind for turn in turns}


def _clipped(text: str) -> str:
    half = _TURN_CHARS // 2
    if len(text) > 10 * _TURN_CHARS:
        text = f"{text[: 5 * _TURN_CHARS]}\n{text[-5 * _TURN_CHARS :]}"
    text = mask(text)
    return text if len(text) <= _TURN_CHARS else f"{text[:half]}\n{text[-half:]}"


def _leans_on_context(text: str) -> bool:
    folded = terms.fold(text)
    own = [terms[0] for _, _, terms in terms.words(folded) if terms]
    if any(terms.is_identifier(term) for term in own):
        return False
    return len(own) <= (4 if _POINTS_BACK.search(folded) else 1)


def _background(turns: Sequence[Entry]) -> str:
    """The latest sentences, those that name a file or an id before the others."""
    said = [turn for turn in turns if turn.role != "tool" and not filler.is_filler(turn.text)]
    latest = [
        sentence[:_BACKGROUND_CHARS]
        for turn in reversed(said[-_BACKGROUND_TURNS:])
        for sentence in sentences(_clipped(turn.text))[:6]
    ]
    latest.sort(key=lambda each: not any(map(terms.is_identifier, terms.analyse(each))))
    return " ".join(latest)[:_BACKGROUND_CHARS]


def rewritten(space: Space, llm: Llm, conversation: Sequence[Entry], request: Request) -> Request:
    """The request, rewritten by the model to make sense without the earlier turns. Unchanged if that fails."""
    recent = [{"role": turn.role, "text": _clipped(turn.text)[:500]} for turn in conversation[-6:]]
    instructions = files(__package__).joinpath("rewrite.md").read_text(encoding="utf-8")
    try:
        answer = llm.ask(space, "rewrite", instructions, to_json(recent), max_tokens=60, seconds=REWRITE_SECONDS)
    except ModelError as error:
        logger.warning("the query was not rewritten: %s", error)
        return request
    text = mask(answer).strip().partition("\n")[0].strip("\"'` ")
    # Reject a rewrite that adds no term from the earlier turns, since it has resolved no reference.
    earlier = {term for turn in recent for term in terms.analyse(turn["text"])}
    if not set(terms.analyse(text)) & earlier - set(terms.analyse(request.text)):
        return request
    return request._replace(text=text, background="")
