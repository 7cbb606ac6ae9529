"""Stores the messages of one Pydantic AI run, each of them once, although every request repeats the earlier ones."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import messages as ai

from hitherto.api.history import History
from hitherto.integrations.pydantic_ai.messages import Message, from_messages, from_response
from hitherto.log import Entry
from hitherto.log.digests import digest_of
from hitherto.log.parts import Result
from hitherto.models.llm import usage_of

LOOK_BACK = 100
"""How many of a thread's last entries a caller's own history may repeat."""


class Transcript:
    def __init__(self, history: History, recent: Sequence[Entry], *, has_prompt: bool) -> None:
        """`recent` is the thread's last `LOOK_BACK` entries."""
        self._history, self._has_prompt = history, has_prompt
        self._takes_history = len(recent) < LOOK_BACK and not any(entry.kind == "message" for entry in recent)
        live = (entry for entry in reversed(recent) if not entry.withdrawn)
        since_reply = list(takewhile(lambda entry: (entry.kind, entry.role) != ("message", "assistant"), live))
        self._waiting = {entry.digest for entry in since_reply if entry.role == "user"}
        """What an earlier run was asked, and failed to answer."""
        self._answered = {part.call_id for entry in since_reply for part in entry.parts if isinstance(part, Result)}
        """The calls of the latest reply whose results are stored."""
        self._replies: set[datetime] = set()
        """The times of this run's replies that are stored."""
        self._sent: list[ai.ModelRequestPart] = []
        """The parts of requests that are stored, since the last reply that was accepted."""
        self._step: int | None = None
        self._context: RunContext[Any] | None = None

    async def catch_up(
        self, ctx: RunContext[Any], messages: Sequence[ai.ModelMessage], but: Sequence[ai.ModelRequestPart] = ()
    ) -> None:
        """Store what is new in a step's messages. A step may take several attempts, and the first one counts."""
        self._context = ctx
        if self._step != ctx.run_step:
            await self._add_new(ctx, messages, but)

    async def add_interrupted(self) -> None:
        """Store as much of a cancelled or failed stream as the user saw."""
        match self._context.messages[-1:] if self._context else []:
            case [ai.ModelResponse(state="interrupted") as reply] if (
                reply.timestamp not in self._replies and reply.text
            ):
                await self.add_reply(reply)

    async def add_reply(self, response: ai.ModelResponse) -> None:
        await self._add([from_response(response)], usage_of(response))
        self._replies.add(response.timestamp)
        self._sent = []

    def expect_result(self, call_id: str) -> None:
        self._answered.discard(call_id)  # An approved call may share its id with a later one.

    async def add_result(self, messages: Iterable[Message]) -> None:
        if not self._takes_history:  # Otherwise its call is still to be stored, and the result will follow it.
            await self._add(messages)

    async def close(self, ctx: RunContext[Any], messages: Sequence[ai.ModelMessage]) -> None:
        """Store what never went to the model: an output tool's result, or a reply that a hook gave in its place."""
        closing = self._unstored(ctx, messages)
        if any(isinstance(message, ai.ModelResponse) for message in closing):
            await self._add_new(ctx, messages, ())
        elif self._replies:
            await self._add(message for message in from_messages(closing) if message["role"] == "tool")

    def _unstored(self, ctx: RunContext[Any], messages: Sequence[ai.ModelMessage]) -> list[ai.ModelMessage]:
        """What follows the last reply that the thread holds: an earlier run's, or one that this run stored."""

        def is_new(message: ai.ModelMessage) -> bool:
            is_request = isinstance(message, ai.ModelRequest)
            return is_request or (message.run_id == ctx.run_id and message.timestamp not in self._replies)

        return list(takewhile(is_new, reversed(messages)))[::-1]

    async def _add_new(
        self, ctx: RunContext[Any], messages: Sequence[ai.ModelMessage], but: Sequence[ai.ModelRequestPart]
    ) -> None:
        unstored = self._unstored(ctx, messages)
        new = from_messages(_without([*self._sent, *but], message) for message in unstored)
        if self._step is None:
            new = await self._open(from_messages(messages[: len(messages) - len(unstored)]), new)
        await self._add(new)
        self._step, self._takes_history = ctx.run_step, False
        for message in unstored:
            if isinstance(message, ai.ModelResponse):  # One that a hook rejected.
                self._replies.add(message.timestamp)
            else:
                self._sent += message.parts

    async def _open(self, earlier: list[Message], new: list[Message]) -> list[Message]:
        """Bring the thread in step with the caller's own history. Returns what is still to be stored of `new`."""
        asked = [message for message in new if message["role"] == "user"]
        prompt = asked.pop() if asked and self._has_prompt else {}
        prompt.pop("origin", None)  # It is the user's, even beside the results of deferred calls.
        whole, has_turn = [*earlier, *new], any(message["role"] == "user" for message in earlier)
        if (earlier and self._takes_history) or (has_turn and await asyncio.to_thread(self._history.overlaps, whole)):
            await asyncio.to_thread(self._history.conversation.add, whole)
            self._answered = {message["tool_call_id"] for message in new if message["role"] == "tool"}
            return []
        # A failed run that is resumed brings its request again.
        repeats = [message for message in asked if digest_of(message) in self._waiting]
        return [message for message in new if message is prompt or message not in repeats]

    async def _add(self, messages: Iterable[Message], usage: object = None) -> None:
        for message in messages:
            if message["role"] == "assistant":
                self._answered = set()
            elif message["role"] == "tool":
                if message["tool_call_id"] in self._answered:
                    continue
                self._answered.add(message["tool_call_id"])
            await asyncio.to_thread(self._history.conversation.add, message, usage)


def _without(parts: Sequence[ai.ModelRequestPart], message: ai.ModelMessage) -> ai.ModelMessage:
    if not parts or isinstance(message, ai.ModelResponse):
        return message
    return replace(message, parts=[part for part in message.parts if part not in parts])
