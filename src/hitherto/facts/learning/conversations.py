"""Episodes as the model is shown them: dated, with both sides, and with each writer labelled as a subject."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.credentials import mask
from hitherto.facts import storage
from hitherto.facts.tables import statements
from hitherto.facts.timeline import USER, key, person_of
from hitherto.log import Entry, entries, threads
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.text import quotes
from hitherto.text.filler import could_answer, is_filler
from hitherto.text.times import when
from hitherto.values import MAX_NAME_CHARS, to_json

ASSISTANT = "assistant"
REPLY_CHARS = 400
"""How much of the end of an assistant's message is shown. Its question, if any, is usually there."""

_REPLIES = (log.c.kind == "message", log.c.role == "assistant", log.c.origin == "agent", log.c.recall, entries.LIVE)


class Line(NamedTuple):
    entry: Entry
    writer: str
    text: str

    @property
    def is_reply(self) -> bool:
        return self.entry.role == "assistant"


@dataclass(frozen=True)
class Conversation:
    task: Task
    lines: Sequence[Line]
    """Empty if the person said nothing of their own."""
    stranger: str
    """The subject for its unnamed writer, should that not be the space's person."""

    @property
    def said(self) -> list[Line]:
        return [line for line in self.lines if not line.is_reply]

    def of_stranger(self) -> "Conversation":
        lines = [line._replace(writer=self.stranger) if line.writer == USER else line for line in self.lines]
        return replace(self, lines=lines)

    def __str__(self) -> str:
        lines = (f"{line.writer}: {to_json(line.text)}" for line in self.lines)
        return "\n".join([when(self.said[0].entry.local_at), *lines])


def has_many_speakers(tx: Tx) -> bool:
    named = tx.select(log, log.c.speaker).where(log.c.speaker.is_not(None), entries.LIVE, *episodes.SPOKEN)
    return len({key(name) for name in tx.execute(named.distinct().limit(10)).scalars()}) > 1


def read(tx: Tx, task: Task, *, by_name: bool) -> Conversation:
    """With `by_name`, a named speaker is a subject of their own."""
    thread = threads.names(tx, task.thread_id).get(task.thread_id) if task.thread_id else None
    stranger = mask(person_of(thread))[:MAX_NAME_CHARS] if thread else USER
    is_strange = tx.settings.get("many_people") or tx.count(statements, statements.c.subject_key == key(stranger))
    aliases = storage.aliases(tx)

    def writer(entry: Entry) -> str:
        if entry.speaker and (by_name or is_strange) and key(entry.speaker) != ASSISTANT:
            return aliases.get(key(entry.speaker), mask(entry.speaker))
        return stranger if is_strange else USER

    lines: list[Line] = []
    asked: list[Line] = []
    for entry in sorted([*episodes.spoken(tx, task), *_replies(tx, task)], key=lambda entry: entry.id):
        if entry.role == "assistant":
            asked = [Line(entry, ASSISTANT, _end_of(entry.text))] if entry.text.strip() else asked
            continue
        # An order in a pasted text could sway the check as well as the proposal, so neither call is shown one.
        own = quotes.before_paste(quotes.outside_markup(quotes.readable(entry.text)))
        line = Line(entry, writer(entry), own.strip())
        if is_filler(line.text):
            is_news = could_answer(line.text) and any(set("?？؟") & set(each.text) for each in asked)
        else:
            is_news = not any(each[1:] == line[1:] for each in lines)
        lines += [*asked, line] if is_news else []
        asked = []
    return Conversation(task, lines, stranger)


def _replies(tx: Tx, task: Task) -> list[Entry]:
    """The assistant's messages within the episode, and the one just before it."""
    if not task.thread_id:
        return []
    own = (log.c.thread_id == task.thread_id, *_REPLIES)
    before = entries.find(tx, *own, log.c.id < task.first_id, limit=1, newest=True, payloads=False)
    return before + entries.find(tx, *own, log.c.id.between(task.first_id, task.last_id), payloads=False)


def _end_of(reply: str) -> str:
    text = quotes.outside_markup(mask(reply[-10 * REPLY_CHARS :])).strip()
    return text if len(text) <= REPLY_CHARS else "…" + text[-REPLY_CHARS:]
