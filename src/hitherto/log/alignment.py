"""Compares a caller's list of messages with a thread's: which are new, and which of the thread's they replace.

A list can be new messages, the whole history, or a window of it, and the caller may have edited it. Taking new messages
for an edit would withdraw part of the thread, so that needs more evidence than skipping a repeated message does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise, takewhile

CERTAIN = 4
"""When this many messages match, the match is taken to be no coincidence."""
MAX_STARTS = 50


@dataclass(frozen=True)
class Message:
    """As much of a message as comparing needs."""

    digest: str
    role: str
    at: datetime | None = None
    """None if the caller gave no time. The same words at another time are another message."""
    is_blank: bool = False
    is_step: bool = False
    """A tool call, its result or reasoning. Many clients leave these out of their history."""
    is_erased: bool = False

    def repeats(self, held: "Message") -> bool:
        return self.digest == held.digest and self.at in (None, held.at)


@dataclass(frozen=True)
class Alignment:
    new: list[int]
    """Positions in the caller's list."""
    replaces: int | None = None
    """The position in the thread from which its messages are replaced."""
    is_recognised: bool = True


@dataclass
class _Match:
    """How far the two lists agree, from the caller's first message and the thread's at `start`."""

    start: int
    given: int = 0
    held: int = 0
    size: int = 0
    known: set[int] = field(default_factory=set)
    """Tool results past `given` that the thread holds, in another order."""
    diverges: bool = False


def align(given: Sequence[Message], held: Sequence[Message], *, is_whole: bool = False) -> Alignment:
    """With `is_whole`, the caller has said that `given` is the whole conversation, and nothing is guessed."""
    given, held = _with_steps(given), _with_steps(held)
    if is_whole:
        match = _match(given, held, 0, over_gaps=False)
        replaces = match.diverges
    else:
        has_turns = any(a.role != "user" and b.role == "user" for a, b in pairwise(given))
        matches = (_match(given, held, start, over_gaps=has_turns) for start in _starts(given, held))
        likely = [match for match in matches if _is_likely(match, given, held, has_turns)]
        if not likely:
            return Alignment([i for i, message in enumerate(given) if not message.is_erased], is_recognised=False)
        # If the list matches the thread in several places, prefer the match that withdraws nothing.
        match = max(likely, key=lambda match: (match.size - 2 * match.diverges, not match.diverges))
        # An old copy of the history, such as a file that is added again, ends with a reply and asks for nothing.
        replaces = match.diverges and (match.given < len(given) or given[-1].role != "assistant")
    # Words that were erased once, and said again since, move to the new branch like any others.
    said_again = {message.digest for message in held[match.held :]}
    rest = (i for i in range(match.given, len(given)) if i not in match.known)
    new = [i for i in rest if not given[i].is_erased or given[i].digest in said_again]
    return Alignment(new, match.held if replaces else None)


def _with_steps(messages: Sequence[Message]) -> list[Message]:
    marked, before_result = [], False
    for message in reversed(messages):
        before_result = message.role == "tool" or (before_result and message.role == "assistant")
        is_step = before_result or (message.role == "assistant" and message.is_blank)
        marked.append(replace(message, is_step=True) if is_step else message)
    return marked[::-1]


def _starts(given: Sequence[Message], held: Sequence[Message]) -> list[int]:
    """Where the list may begin: at the thread's start, or as a window, which is most likely near its end."""
    firsts = given[: len(list(takewhile(lambda message: message.is_erased, given))) + 1]
    digests = {message.digest for message in firsts}
    found = [start for start, message in enumerate(held) if start and message.digest in digests]
    return [0, *sorted(found, key=lambda start: abs(len(held) - len(given) - start))[:MAX_STARTS]]


def _match(given: Sequence[Message], held: Sequence[Message], start: int, *, over_gaps: bool) -> _Match:
    match = _Match(start, held=start)
    while match.given < len(given):
        message, at = given[match.given], match.held
        if at < len(held) and message.role == held[at].role == "tool":
            if not _match_results(match, given, held):
                break
            continue
        found = at if at < len(held) and message.repeats(held[at]) else None
        if found is None and match.given:
            found = next(_past_gap(given[match.given : match.given + 2], held, at, over_gaps), None)
        if found is not None:
            match.held, match.size = found + 1, match.size + 1
        elif not message.is_erased:
            break
        match.given += 1
    # Tool steps that the client lacks are not a divergence, unless its list continues with different steps.
    has_own_steps = match.given < len(given) and given[match.given].is_step
    match.diverges = any(has_own_steps or not message.is_step for message in held[match.held :])
    return match


def _past_gap(wanted: Sequence[Message], held: Sequence[Message], at: int, over_gaps: bool) -> Iterator[int]:
    """Where the list goes on, after tool steps that it lacks, or after a stretch that the client trimmed."""
    only_steps = True
    for position in range(at + 1, len(held)):
        only_steps = only_steps and held[position - 1].is_step
        if not only_steps and (not over_gaps or wanted[0].is_erased):
            return
        if wanted[0].repeats(held[position]) and (only_steps or _agreeing(wanted, held[position : position + 2]) == 2):
            yield position


def _match_results(match: _Match, given: Sequence[Message], held: Sequence[Message]) -> bool:
    """Pass one batch of tool results, which can come in any order. Returns whether the lists may agree further."""
    ours, theirs = _results(held, match.held), _results(given, match.given)
    after_ours, after_theirs = ours.stop, theirs.stop
    known = {i for i in theirs if any(given[i].repeats(held[j]) for j in ours)}
    # Clients shorten old results. That is no edit if the conversation goes on as before.
    goes_on = _agreeing(given[after_theirs : after_theirs + 1], held[after_ours : after_ours + 1])
    if all(i in known or given[i].is_erased for i in theirs) or (goes_on and match.size):
        match.given, match.held, match.size = after_theirs, after_ours, match.size + len(known)
        return True
    if len(known) == len(ours):
        match.held, match.known, match.size = after_ours, known, match.size + len(known)
    return False


def _results(messages: Sequence[Message], start: int) -> range:
    return range(start, next((i for i in range(start, len(messages)) if messages[i].role != "tool"), len(messages)))


def _agreeing(given: Sequence[Message], held: Sequence[Message]) -> int:
    return sum(1 for _ in takewhile(bool, map(Message.repeats, given, held)))


def _turns(messages: Sequence[Message]) -> int:
    return sum(message.role == "user" and not message.is_erased for message in messages)


def _is_likely(match: _Match, given: Sequence[Message], held: Sequence[Message], has_turns: bool) -> bool:
    """Whether the list is the thread's history. One without `has_turns` is a single exchange, which may well be new."""
    rest, replaced = given[match.given :], held[match.held :]
    if not match.diverges:
        return match.size > 0 and (not match.start or bool(rest) or (has_turns and match.size >= CERTAIN))
    if not has_turns:
        is_old_copy = not rest and not match.start and given[-1].role == "assistant"
        return match.size >= CERTAIN and (is_old_copy or (not _turns(replaced) and (bool(rest) or not match.start)))
    # After a message that was edited in place, the lists agree again.
    again = _agreeing(rest[1:], replaced[1:])
    evidence = match.size + again + sum(message.is_erased for message in given[: match.given])
    if evidence >= CERTAIN:
        return True
    # With less, it must also look like an edit: little is new, and it is of the whole thread or of its last turn.
    new_turns = _turns(rest[again + 1 :] if again else rest)
    hints = (not match.start) + (match.size > 0 and _turns(replaced) <= 1)
    return new_turns <= min(evidence, 2) and evidence + hints >= 3
