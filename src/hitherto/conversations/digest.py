"""What a prompt says of one conversation: when it was, what it was about, what was settled and what is open.

Each line is an item of its own, with the id of the entry or summary that it quotes, so that erasure finds it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hitherto.context.summaries import extractive
from hitherto.context.summaries.gist import gist, shortened, substance
from hitherto.context.summaries.tree import Node
from hitherto.conversations import CONVERSATIONS
from hitherto.credentials import mask
from hitherto.kinds import Item, Quote
from hitherto.log import Entry
from hitherto.log.parts import Call
from hitherto.text.filler import could_answer, is_filler
from hitherto.text.sentences import sentences
from hitherto.text.times import when

_ENOUGH = 4
"""The `substance` score that a message needs to be shown as the conversation's opening."""
_EMPTY, _SLIGHT = 8, 20
"""`substance` scores. An exchange below `_EMPTY` is skipped if it has no reply; below `_SLIGHT`, one more is shown."""


@dataclass(frozen=True)
class Record:
    """What was read of a conversation."""

    said: Sequence[Entry]
    ending: Sequence[Entry]
    waiting: Sequence[Entry]
    """Its thread's decisions, approvals and alerts that are still open."""
    summary: Node | None
    """A model's summary that reaches to its end."""


class Line(NamedTuple):
    item: Item
    quote: Quote | None = None
    """With it, the packer leaves the line out when recall shows the same words."""


def _line(text: str, source_id: int, quote: Quote | None = None) -> Line:
    return Line(Item(CONVERSATIONS, text, source_id, "a recent conversation"), quote)


def _quoted(label: str, entry: Entry, limit: int, text: str = "") -> Line:
    who, words = " ".join((entry.speaker or entry.role).split()), gist(text or entry.text, limit)
    quote = Quote(entry.id, entry.speaker, entry.origin, words.removesuffix("…"))
    return _line(f'{label} [{entry.id}] {who}: "{words}"', entry.id, quote)


def _opening(said: Sequence[Entry]) -> Entry:
    spoken = [entry for entry in said if not is_filler(entry.text)][:4]
    return next((entry for entry in spoken if _has_subject(entry.text[:500])), spoken[0])


def _has_subject(text: str) -> bool:
    """A question needs fewer words than a statement to say what a conversation is about."""
    return substance(text) >= (_ENOUGH / 2 if _asks(text) else _ENOUGH)


def _asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def heading(record: Record, limit: int) -> Line:
    """The one line that an older conversation gets."""
    time = when(record.said[-1].local_at)
    if record.summary and (goals := [line.text for line in record.summary.body.lines if line.label == "Goal"]):
        return _line(f"- {time}, summary {record.summary.id}: {shortened(goals[0], limit)}", record.summary.id)
    return _quoted(f"- {time}, began with", _opening(record.said), limit)


def details(record: Record, is_goodbye: Callable[[str], bool]) -> Iterator[Line]:
    """How the conversation ended, and what it left open."""
    for entry in record.waiting[-2:]:
        yield _line(f"  Still open [{entry.id}]: {shortened(' '.join(mask(entry.text).split()), 140)}", entry.id)
    if node := record.summary:
        settled = [
            line.text for label in ("Decisions", "Progress") for line in node.body.lines[::-1] if line.label == label
        ]
        yield from (
            _line(f"  Still open: {shortened(text, 140)}", node.id) for text in (node.body.still_open or ())[:2]
        )
        yield from (_line(f"  Settled: {shortened(text, 160)}", node.id) for text in settled[:2])
        return
    yield from _last_exchange(record, is_goodbye)
    for entry in [e for e in record.ending if e.kind == "decision" and e not in record.waiting][-1:]:
        yield _line(f"  Settled [{entry.id}]: {shortened(' '.join(mask(entry.text).split()), 140)}", entry.id)


def _last_exchange(record: Record, is_goodbye: Callable[[str], bool]) -> list[Line]:
    """The last exchange that says something, and the question that it leaves unanswered."""
    exchanges = list(extractive.exchanges(entry for entry in record.ending if entry.kind == "message"))
    shown: list[Line] = []
    for number, (request, *rest) in reversed(list(enumerate(exchanges))):
        replies = [e for e in rest if not is_filler(e.text) and not any(isinstance(p, Call) for p in e.parts)][-1:]
        is_answer = could_answer(request.text) and number and _question(exchanges[number - 1][-1]) and replies
        said = sum(substance(entry.text[:500]) for entry in (request, *replies))
        asks = _asks(request.text)
        if (is_goodbye(request.text) and not is_answer) or (said < _EMPTY and not replies and not asks):
            continue
        is_last, had_one = number == len(exchanges) - 1, bool(shown)
        label = "  Unanswered" if is_last and not rest and asks else "  Later"
        opening = _opening(record.said)
        if request.id < opening.id:
            break
        lines = [] if request.id == opening.id else [_quoted(label, request, 130)]
        for reply in replies:
            question = _question(reply) if is_last else ""
            statement = reply.text.rstrip().removesuffix(question).strip()
            lines += [_quoted("  Reply", reply, 170, statement)] if statement else []
            lines += [_quoted("  Unanswered", reply, 110, question)] if question else []
        shown = lines + shown
        # A slight exchange says little alone, and may be a goodbye in a language that the embedder does not know.
        if had_one or said >= _SLIGHT:
            break
    return shown


def _question(reply: Entry) -> str:
    """The question that a reply ends on, unless it only offers more help."""
    last = "".join(sentences(reply.text[-400:])[-1:])
    return last if _asks(last) and not is_filler(last) else ""
