"""One call to a model: log what is new in its request, build the prompt, and log the reply."""

import logging
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from urllib.parse import quote, unquote

from hitherto import telemetry
from hitherto.api.context import Context
from hitherto.api.conversation import Conversation
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.view import checked_budget
from hitherto.errors import InvalidInput
from hitherto.forgetting import rewind
from hitherto.log import Entry, entries, intake, messages, runs, threads
from hitherto.log.parts import text_of
from hitherto.log.tables import entries as log
from hitherto.models import usage as meter
from hitherto.proxy import matching, protocols, references, side_requests
from hitherto.proxy.protocols import Protocol
from hitherto.proxy.replies import Body, Reply
from hitherto.store import Tx
from hitherto.values import checked_name, glimpse

THREAD_HEADER = "Hitherto-Thread"
BUDGET_HEADER = "Hitherto-Budget"
MEMORY_HEADER = "Hitherto-Memory"
INCOMPLETE = "incomplete"
"""The metadata that marks a reply whose stream broke off."""

logger = logging.getLogger("hitherto")


def begin(
    memory: Memory,
    protocol: Protocol,
    content: bytes,
    headers: Mapping[str, str],
    *,
    budget: int,
    thread: str | Run | None = None,
) -> "Exchange | None":
    """Log the request and build its prompt. None for a request that is no turn of a conversation: send it as it is."""
    if (wanted := headers.get(MEMORY_HEADER, "").lower()) not in ("", "on", "off"):
        raise InvalidInput(f'the {MEMORY_HEADER} header is "on" or "off", not {glimpse(wanted)}')
    if wanted == "off":
        return None
    if named := headers.get(THREAD_HEADER):
        thread = checked_name(unquote(named), "a thread's name")
    if asked := headers.get(BUDGET_HEADER):
        budget = checked_budget(int(asked) if asked.isdecimal() and len(asked) < 20 else asked)
    request, view = protocols.read(protocol, content), memory._view
    now = view.space.now()
    drafts = intake.drafts(request.messages, now=now, authority=view.authority)
    said = [entries.changed(draft, key=None) for draft in drafts if draft.kind == "message"]
    if not said:
        return None
    if len(said) == 1 and not (wanted or thread or request.previous_response):
        with view.space.read() as tx:
            if side_requests.quotes_recent_exchange(tx, said[0].text, now):
                return None
    # The system text belongs to this one prompt, and is not logged.
    instructions = "\n\n".join(draft.text for draft in drafts if draft.kind == "instructions" and draft.text.strip())
    conversation, asked_id = _log_request(memory, request, said, now, thread, instructions)
    context = conversation.context(budget, instructions=instructions, tools=request.tools)
    return Exchange(conversation, request, context, asked_id, is_named=thread is not None)


def _log_request(
    memory: Memory,
    request: protocols.Request,
    said: Sequence[Entry],
    now: datetime,
    thread: str | Run | None,
    instructions: str,
) -> tuple[Conversation, int]:
    """Returns the request's thread or run, and the id of the message that the model is to answer."""
    view = memory._view
    run = thread if isinstance(thread, Run) else None
    name = thread.thread if isinstance(thread, Run) else thread
    # One transaction finds the thread and writes to it, so that two requests cannot both take it for theirs.
    with telemetry.operation("add", view.space.name) as span, view.write_transaction() as tx:
        said = view.masked(tx, said)
        if request.previous_response:
            match = references.after_response(tx, request.previous_response, said, now)
        else:
            match = matching.find(tx, references.resolved(tx, said, now), now, name, instructions)
        conversation = run if run and run.thread == match.thread else memory.thread(match.thread)
        thread_id = threads.find_or_create(tx, match.thread)
        runs.admit(tx, thread_id, conversation._run_id)
        rewind.withdraw(tx, view.kinds, match.replaced)
        # Only the replies that the model gave in this thread have keys, not examples that the client wrote.
        own = {*match.known.live, *match.known.withdrawn}
        added = conversation._append(tx, thread_id, _keyed(tx, thread_id, match.new, only=own))
        last = added or matching.live_messages(tx, thread_id, last=1)
        span.set({"gen_ai.conversation.id": match.thread})
        span.records((entry.id, entry.text) for entry in added)
    return conversation, last[-1].id if last else 0


class Exchange:
    """Send `content` to the model while `sending`, and pass the response through `start`, `take` and `finish`."""

    def __init__(
        self, conversation: Conversation, request: protocols.Request, context: Context, asked: int, *, is_named: bool
    ) -> None:
        self._conversation, self._view, self._protocol = conversation, conversation._view, request.protocol
        self._asked, self._is_named = asked, is_named
        self._body: Body | None = None
        self.content = protocols.write(request, context)
        self.headers = {THREAD_HEADER: quote(conversation._thread, safe="")}
        """For the response."""
        provider, model = "anthropic" if request.protocol == "anthropic" else "openai", request.body.get("model")
        self._span = telemetry.model_call(provider, model and f"{model!s:.200}", meter.AGENT, conversation._thread)
        self._span.messages("gen_ai.input.messages", lambda: _texts(context))

    @contextmanager
    def sending(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._fail(type(error).__name__)
            raise

    def _fail(self, kind: str) -> None:
        self._span.fail(kind)
        self._span.end()

    def start(self, status: int, content_type: str) -> None:
        """The response has begun."""
        if 200 <= status < 300:
            self._body = Body(self._protocol, content_type)
        else:
            self._fail(str(status))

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
        if body is None:
            return
        try:
            with self._span.current():
                reply = body.reply()
                drafts, used = self._read(reply)
            with self._conversation._traced("add") as span:
                span.records((entry.id, entry.text) for entry in self._log_reply(reply, drafts, used))
        except Exception:
            # The reply is paid for, so the client still gets it. It is logged from the client's next request.
            logger.exception("a reply was passed on, but could not be logged")

    def _read(self, reply: Reply) -> tuple[list[Entry], meter.Usage | None]:
        drafts = []
        for draft in intake.drafts(reply.messages, now=self._view.space.now(), authority=self._view.authority):
            ids = [reply.response_id, draft.message.get("id")]
            metadata = {references.RESPONSE_IDS: ids} if reply.response_id else {}
            drafts.append(entries.changed(draft, metadata=metadata if reply.is_complete else {INCOMPLETE: True}))
        self._span.messages("gen_ai.output.messages", lambda: ((draft.role, draft.text) for draft in drafts))
        if not reply.is_complete:
            self._span.fail(INCOMPLETE)
        if used := meter.read_usage(reply.usage) if reply.usage else None:
            self._span.usage([used])
        return drafts, used

    def _log_reply(self, reply: Reply, drafts: Sequence[Entry], used: meter.Usage | None) -> list[Entry]:
        view, conversation = self._view, self._conversation
        with conversation._fenced() as (tx, thread_id):
            if used:
                meter.record(tx, meter.AGENT, used, run_id=conversation._run_id)
            since = matching.live_messages(tx, thread_id, log.c.id >= self._asked)
            if not drafts or (self._asked and self._asked not in (entry.id for entry in since[:1])):
                return []  # What it answers was edited or erased meanwhile.
            later = since[1:]
            if reply.is_complete and all(entry.metadata.get(INCOMPLETE) for entry in later):
                rewind.withdraw(tx, view.kinds, later)
            elif later and not self._is_one_of_several(reply, drafts, later):
                return []
            return conversation._append(tx, thread_id, _keyed(tx, thread_id, view.masked(tx, drafts)))

    def _is_one_of_several(self, reply: Reply, drafts: Sequence[Entry], later: Sequence[Entry]) -> bool:
        """Several clients may talk in a named thread at once. Elsewhere, newer messages make a reply stale."""
        is_logged = matching.reply_key(drafts[-1]) in map(matching.reply_key, later)
        return self._is_named and reply.is_complete and not is_logged


def _texts(context: Context) -> list[tuple[str, str]]:
    return [(role, text_of(parts)) for role, parts in map(messages.read, context.to_openai())]


def _keyed(tx: Tx, thread_id: int, drafts: Sequence[Entry], only: Container[str | None] | None = None) -> list[Entry]:
    """A key is unique in its thread. A reply that repeats an earlier one takes that one's digest instead."""
    keys = [key if only is None or key in only else None for key in map(matching.reply_key, drafts)]
    taken = matching.known_replies(tx, keys)[thread_id].live
    keyed = []
    for draft, key in zip(drafts, keys, strict=True):
        keyed.append(
            entries.changed(draft, key=None, digest=taken[key]) if key in taken else entries.changed(draft, key=key)
        )
        if key:
            taken.setdefault(key, str(draft.digest))
    return keyed
