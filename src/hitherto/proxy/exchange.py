"""One call to a model: log what is new in its request, build the prompt, and log the reply."""

import logging
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from hitherto.api.conversation import Conversation
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.view import checked_budget
from hitherto.errors import InvalidInput
from hitherto.forgetting import rewind
from hitherto.log import Entry, entries, intake, runs, threads
from hitherto.log.tables import entries as log
from hitherto.models import usage as meter
from hitherto.proxy import matching, protocols
from hitherto.proxy.protocols import Protocol
from hitherto.proxy.replies import Body, Reply
from hitherto.store import Tx
from hitherto.values import checked_name

THREAD_HEADER = "Hitherto-Thread"
BUDGET_HEADER = "Hitherto-Budget"
INCOMPLETE = "incomplete"
"""The metadata that marks a reply whose stream broke off."""

logger = logging.getLogger("hitherto")


class Exchange:
    """Making one logs the request. Send `content` to the model, and pass the response through `take` and `finish`."""

    def __init__(
        self,
        memory: Memory,
        protocol: Protocol,
        content: bytes,
        headers: Mapping[str, str],
        *,
        budget: int,
        thread: str | Run | None = None,
    ) -> None:
        if named := headers.get(THREAD_HEADER):
            thread = checked_name(unquote(named), "a thread's name")
        if asked := headers.get(BUDGET_HEADER):
            budget = checked_budget(int(asked) if asked.isdecimal() and len(asked) < 20 else asked)
        self._memory, self._view, self._protocol, self._is_named = memory, memory._view, protocol, thread is not None
        self._body: Body | None = None
        request = protocols.read(protocol, content)
        instructions = self._log_request(request, thread)
        context = self._conversation.context(budget, instructions=instructions, tools=request.tools)
        self.content = protocols.write(request, context)
        self.headers = {THREAD_HEADER: quote(self._conversation._thread, safe="")}
        """For the response."""

    def _log_request(self, request: protocols.Request, thread: str | Run | None) -> str:
        """Returns the request's system text, which is this prompt's instructions and is not logged."""
        view = self._view
        now = view.space.now()
        drafts = intake.drafts(request.messages, now=now, authority=view.authority)
        said = [entries.changed(draft, key=None) for draft in drafts if draft.kind == "message"]
        if not said:
            raise InvalidInput("the request has instructions, but no message to answer")
        run = thread if isinstance(thread, Run) else None
        name = thread.thread if isinstance(thread, Run) else thread
        # One transaction finds the thread and writes to it, so that two requests cannot both take it for theirs.
        with view.write_transaction() as tx:
            said = view.masked(tx, said)
            if request.previous_response:
                match = matching.after_response(tx, request.previous_response, said)
            else:
                match = matching.find(tx, matching.with_references_resolved(tx, said, now), now, name)
            self._conversation: Conversation = run or self._memory.thread(match.thread)
            thread_id = threads.find_or_create(tx, match.thread)
            runs.admit(tx, thread_id, self._conversation._run_id)
            rewind.withdraw(tx, view.kinds, match.replaced)
            # Only the model's own replies have keys.
            added = self._conversation._append(tx, thread_id, [entries.changed(new, key=None) for new in match.new])
            last = added or matching.live_messages(tx, thread_id, last=1)
        self._asked = last[-1].id if last else 0
        return "\n\n".join(draft.text for draft in drafts if draft.kind == "instructions" and draft.text.strip())

    def start(self, status: int, content_type: str) -> None:
        """The response has begun. An error holds no reply."""
        self._body = Body(self._protocol, content_type) if 200 <= status < 300 else None

    @property
    def is_open(self) -> bool:
        """Whether a reply has begun and is not yet logged."""
        return self._body is not None

    def take(self, chunk: bytes) -> bool:
        """Returns whether to `finish` before passing the chunk on, so that the next request finds the reply."""
        return self._body is not None and self._body.take(chunk)

    def finish(self) -> None:
        """Log as much of the reply as has passed. Only the first call does anything."""
        body, self._body = self._body, None
        try:
            if body is not None:
                self._log_reply(body.reply())
        except Exception:
            # The reply is paid for, so the client still gets it. It is logged from the client's next request.
            logger.exception("a reply was passed on, but could not be logged")

    def _log_reply(self, reply: Reply) -> None:
        view, conversation = self._view, self._conversation
        drafts = []
        for draft in intake.drafts(reply.messages, now=view.space.now(), authority=view.authority):
            ids = [reply.response_id, draft.message.get("id")]
            metadata = {matching.RESPONSE_IDS: ids} if reply.response_id else {}
            drafts.append(entries.changed(draft, metadata=metadata if reply.is_complete else {INCOMPLETE: True}))
        with conversation._fenced() as (tx, thread_id):
            if reply.usage:
                meter.record(tx, meter.AGENT, meter.read_usage(reply.usage), run_id=conversation._run_id)
            since = matching.live_messages(tx, thread_id, log.c.id >= self._asked)
            if not drafts or (self._asked and self._asked not in (entry.id for entry in since[:1])):
                return  # What it answers was edited or erased meanwhile.
            later = since[1:]
            if reply.is_complete and all(entry.metadata.get(INCOMPLETE) for entry in later):
                rewind.withdraw(tx, view.kinds, later)
            elif later and not self._is_one_of_several(reply, drafts, later):
                return
            conversation._append(tx, thread_id, _keyed(tx, thread_id, view.masked(tx, drafts)))

    def _is_one_of_several(self, reply: Reply, drafts: Sequence[Entry], later: Sequence[Entry]) -> bool:
        """Several clients may talk in a named thread at once. Otherwise, a reply that was overtaken is stale."""
        is_logged = matching.reply_key(drafts[-1]) in map(matching.reply_key, later)
        return self._is_named and reply.is_complete and not is_logged


def _keyed(tx: Tx, thread_id: int, drafts: Sequence[Entry]) -> list[Entry]:
    """A key is unique in its thread. A reply that repeats an earlier one takes that one's digest instead."""
    keys = [matching.reply_key(draft) for draft in drafts]
    taken = matching.known_replies(tx, keys)[thread_id].live
    keyed = []
    for draft, key in zip(drafts, keys, strict=True):
        keyed.append(entries.changed(draft, digest=taken[key]) if key in taken else entries.changed(draft, key=key))
        if key:
            taken.setdefault(key, str(draft.digest))
    return keyed
