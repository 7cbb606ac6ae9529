"""Repairs any log into alternating turns that every provider accepts.

Appending to the input never changes a turn that an assistant has already answered, which is what keeps
a provider's cache and its replayed reasoning valid.
"""

import json
import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from hitherto.context import markup
from hitherto.context.costs import MESSAGE_TOKENS, TokenCosts
from hitherto.context.display import Shown, parts_of
from hitherto.context.media import is_media
from hitherto.log import Entry
from hitherto.log.parts import Call, Other, Part, Reasoning, Result, Text, flatten, text_of

UNKNOWN = "The outcome of this call is unknown: no result was recorded. Check what happened before repeating it."
PENDING = "This call has not run: it is pending the operator's approval. Do not repeat it."
REFUSED = "This call did not run: the operator refused it."
MADE = "The approved call was made at this point, after all of the above. Its result is shown with the call."
GO_ON = "(No new message. Continue.)"

_VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


@dataclass
class Turn:
    """A user turn starts with the results of the previous turn's calls, in the calls' order."""

    role: Literal["user", "assistant"]
    parts: list[Part] = field(default_factory=list)
    is_filler: bool = False
    """A user turn that holds no entry. It is there because most providers answer only a user's turn."""
    is_paused: bool = False
    """The provider stopped this reply halfway, and goes on with it when it is sent back."""
    tokens: int | None = field(default=None, init=False, compare=False)
    """Kept by `price`."""

    @cached_property
    def media(self) -> list[Part]:
        return list(filter(is_media, flatten(self.parts)))


class Sent:
    """Marks where an earlier prompt ended."""


Piece = Shown | Text | Sent


@dataclass
class _OpenCall:
    logged_id: str
    position: int
    """Of its result in the next turn."""
    arguments: str
    answered: bool = False
    taken_up: int | None = None
    """For a call that was approved, the position of the note that says when it was made."""


class Assembler:
    def __init__(self, costs: TokenCosts) -> None:
        self.costs = costs
        self.turns: list[Turn] = []
        self.calls: list[_OpenCall] = []
        self.call_ids: set[str] = set()
        self.reply: list[Part] = []
        self.reply_run: int | None = None
        self.is_paused = False

    def extended(self, pieces: Iterable[Piece]) -> "Assembler":
        """A copy with more pieces. Only the last turn can still change, so the two share the others."""
        more = copy(self)
        more.turns = self.turns[:-1] + [replace(turn, parts=list(turn.parts)) for turn in self.turns[-1:]]
        more.calls, more.call_ids, more.reply = list(map(copy, self.calls)), set(self.call_ids), []
        for piece in pieces:
            more._add(piece)
        more.end_reply()
        return more

    def _add(self, piece: Piece) -> None:
        if isinstance(piece, Sent):
            turn = self._user_turn()
            if not turn.parts:
                turn.parts.append(Text(GO_ON))
        elif isinstance(piece, Text):
            self._user_turn().parts.append(piece)
        elif piece.entry.kind == "message" and piece.entry.role == "assistant":
            self._add_reply(piece)
        elif not self._settles_call(piece.entry) and not self._repeats_call(piece.entry):
            for part in parts_of(piece, self.costs):
                self._add_input(part)
                self.turns[-1].is_filler = False
            if piece.entry.kind == "note":
                for call in self.calls:
                    if call.logged_id == piece.entry.data.get("call_id") and not call.answered:
                        call.taken_up = len(self.turns[-1].parts) - 1

    def _add_reply(self, shown: Shown) -> None:
        if shown.entry.run_id != self.reply_run:
            self.end_reply()
        self.reply_run = shown.entry.run_id
        self.reply += parts_of(shown, self.costs)
        self.is_paused = shown.entry.message.get("stop_reason") in ("pause_turn", "compaction")

    def end_reply(self) -> None:
        """Close the assistant's turn, and open the next with a stand-in result for each of its calls."""
        parts, self.reply = _replayable(self.reply), []
        if not parts:
            return
        if not self.turns:
            self.turns.append(Turn("user", [Text("(The conversation starts here.)")]))
        if self.turns[-1].role == "user":
            self.turns.append(Turn("assistant"))
        self.turns[-1].is_paused = self.is_paused
        self.calls, results = [], Turn("user")
        for part in parts:
            if isinstance(part, Call):
                self.calls.append(_OpenCall(part.id, len(results.parts), part.arguments))
                part = replace(part, id=self._fresh_id(part.id))
                results.parts.append(Result(part.id, (Text(UNKNOWN),), is_error=True))
            self.turns[-1].parts.append(part)
        if results.parts:
            self.turns.append(results)

    def _fresh_id(self, logged: str) -> str:
        chosen, number = logged, len(self.call_ids)
        while not _VALID_ID.fullmatch(chosen) or chosen in self.call_ids:
            chosen, number = f"call_{number}", number + 1
        self.call_ids.add(chosen)
        return chosen

    def _user_turn(self) -> Turn:
        self.end_reply()
        if not self.turns or self.turns[-1].role != "user":
            self.turns.append(Turn("user", is_filler=True))
        return self.turns[-1]

    def _answer(self, result: Result, *, final: bool) -> bool:
        self.end_reply()
        for call in self.calls:
            if call.logged_id == result.call_id and not call.answered:
                parts = self.turns[-1].parts
                stand_in = parts[call.position]
                assert isinstance(stand_in, Result)
                parts[call.position], call.answered = replace(result, call_id=stand_in.call_id), final
                if final and call.taken_up:
                    parts[call.taken_up] = Text(markup.tagged("note", MADE))
                return True
        return False

    def _settles_call(self, entry: Entry) -> bool:
        """An approval says why its call has no result. Returns whether the entry has nothing more to show."""
        if entry.kind not in ("approval", "answer") or "call_id" not in entry.data:
            return False
        text = PENDING if entry.kind == "approval" else UNKNOWN if entry.data["approved"] else REFUSED
        settled = self._answer(Result(entry.data["call_id"], (Text(text),), text != PENDING), final=False)
        return settled and entry.kind == "approval"

    def _repeats_call(self, entry: Entry) -> bool:
        """Whether the entry is a decision whose reason is already in the arguments of an unanswered call."""
        if entry.kind != "decision":
            return False
        self.end_reply()
        because = entry.data["because"]
        return any(json.loads(call.arguments).get("because") == because for call in self.calls if not call.answered)

    def _add_input(self, part: Part) -> None:
        if not isinstance(part, Result):
            self._user_turn().parts.append(part)
        elif not self._answer(part, final=True):
            # Its call is gone or was answered long ago, so it is sent as text, not as a tool result.
            told = Text(markup.tagged("tool-result", text_of(part.parts), call=part.call_id[:64]))
            self._user_turn().parts.extend([told, *filter(is_media, part.parts)])


def _replayable(reply: list[Part]) -> list[Part]:
    """Drop reasoning that nothing follows. In a reply of only text and calls, put the text first."""
    while reply and isinstance(reply[-1], Reasoning):
        reply.pop()
    if any(isinstance(part, Reasoning) or (isinstance(part, Other) and part.source) for part in reply):
        return reply
    return sorted(reply, key=lambda part: isinstance(part, Call))


def assemble(pieces: Iterable[Piece], costs: TokenCosts) -> list[Turn]:
    return Assembler(costs).extended(pieces).turns


def price(turns: Sequence[Turn], costs: TokenCosts) -> int:
    total = 0
    for turn in turns:
        if turn.tokens is None:
            turn.tokens = MESSAGE_TOKENS + costs.parts(turn.parts)
        total += turn.tokens
    return total
