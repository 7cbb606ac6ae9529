"""The tools themselves. Each is a class whose fields are its arguments and whose docstring the model reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

from pydantic import Field, StringConstraints

from hitherto.api import person
from hitherto.api.collections.things import Thing, described
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.context.costs import TokenCosts
from hitherto.conversations import digest, finder
from hitherto.conversations.kind import read as read_conversation
from hitherto.credentials import mask
from hitherto.errors import Conflict, InvalidInput, NotFound
from hitherto.facts import wording
from hitherto.log import Entry, entries, threads
from hitherto.log.parts import Image, Part, Result
from hitherto.oversight import decisions
from hitherto.text.times import when
from hitherto.things.history import dated
from hitherto.tools import series
from hitherto.tools.reasons import Reason
from hitherto.tools.schemas import Arguments, ToolDefinition
from hitherto.values import end_of_day, storable

_WAIT_SECONDS = 5
_MOST_THINGS = 100
_FACTS_FOUND = 3
_CHARS_PER_TOKEN = 4
_MOST_DECISIONS = 200
_MOST_CONVERSATIONS = 20
_SCENE = 2
"""How many messages on each side of an opened one are shown with it."""


@dataclass
class Scope:
    """What one call works on."""

    memory: Memory
    """Limited to the agent's authority."""
    thread: str
    run_id: int | None
    max_tokens: int
    quoted: list[int] = field(default_factory=list)
    """The ids of what the result quotes, so that it is erased with them."""
    images: list[str] = field(default_factory=list)

    @property
    def costs(self) -> TokenCosts:
        return self.memory._view.costs

    @contextmanager
    def run(self) -> Iterator[Run]:
        """The caller's run, or a new one that lasts for this call."""
        if self.run_id is not None:
            yield self.memory.run(self.run_id)
        else:
            with self.memory.thread(self.thread).run(wait=_WAIT_SECONDS) as run:
                yield run

    def page(self, text: str, offset: int) -> str:
        """The part of `text` from `offset` that fits in one result, with a note on how to get the rest."""
        if offset and offset >= len(text):
            raise InvalidInput(f"the offset is past the end: there are {len(text)} characters")
        size = self.max_tokens * _CHARS_PER_TOKEN
        while self.costs.text(text[offset : offset + size]) > self.max_tokens - 60:
            size = size * 3 // 4
        end = offset + size
        more = f"\n[{len(text) - end} more characters: call again with offset={end}]" if end < len(text) else ""
        return text[offset:end] + more

    def document(self, name: str) -> str | None:
        """Its text, noted as quoted. A shared space's id is negated, as in prompts."""
        if (found := self.memory.documents.get(name)) is None or not found.recall:
            return None
        self.quoted.append(-found.id if found.space else found.id)
        return found.text

    def line(self, id: int, text: str) -> str:
        self.quoted.append(id)
        # Indented, so that one item's text cannot pass for the next item.
        return f"[{id}] " + "\n  ".join(mask(text).splitlines())


class Tool(Arguments):
    name: ClassVar[str]
    read_only: ClassVar[bool] = False

    @classmethod
    def definition(cls) -> ToolDefinition:
        return ToolDefinition(cls.name, " ".join(str(cls.__doc__).split()), cls.parameters(), cls.read_only)

    def act(self, scope: Scope) -> str:
        raise NotImplementedError


def _who(speaker: str | None, role: str, kind: str, origin: str) -> str:
    return (speaker or (role if kind == "message" else kind)) + (" (external)" if origin == "external" else "")


def _said(entry: Entry, most_chars: int | None = None) -> str:
    """Masked before it is cut, because part of a credential is not recognised."""
    line = f"{when(entry.local_at)} {_who(entry.speaker, entry.role, entry.kind, entry.origin)}: {entry.text}"
    return mask(line) if most_chars is None else mask(line[: 10 * most_chars])[:most_chars]


def _images(parts: Iterable[Part]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Image):
            yield part.url
        elif isinstance(part, Result):
            yield from _images(part.parts)


class Search(Tool):
    """Search everything said, seen, decided or noted before, and documents."""

    name = "memory_search"
    read_only = True

    query: str
    since: str = ""
    """ISO date."""
    until: str = ""
    """Inclusive."""

    def act(self, scope: Scope) -> str:
        until = end_of_day(self.until) or self.until or None
        hits = scope.memory.recall(self.query, budget=scope.max_tokens * 2 // 3, since=self.since or None, until=until)
        with scope.memory._view.space.read() as tx:
            times = entries.local_times(tx, (hit.entry_id for hit in hits))
        lines = []
        for hit in hits:
            if hit.document:
                lines.append(f"[{hit.document}] document: " + "\n  ".join(hit.text.splitlines()))
                continue
            who = _who(hit.speaker, hit.role, hit.kind, hit.origin)
            asked = f", answering {hit.question!r}" if hit.question else ""
            lines.append(scope.line(hit.entry_id, f"{when(times.get(hit.entry_id, hit.at))} {who}{asked}: {hit.text}"))
            if hit.question_id:
                scope.quoted.append(hit.question_id)
        for name in dict.fromkeys(hit.document for hit in hits if hit.document):
            scope.document(name)
        if not (self.since or self.until):
            lines += [
                scope.line(f.id, f"fact: {wording.line(f)}")
                for f in scope.memory.facts.search(self.query, limit=_FACTS_FOUND)
            ]
        caveat = [f"(Searched by keyword only: {hits.degraded})"] if hits.degraded else []
        return "\n".join((lines or ["Nothing found."]) + caveat)


class Open(Tool):
    """Read an entry with its scene or what a summary stands for, by id, or a document, by name."""

    name = "memory_open"
    read_only = True

    id: int | str
    offset: int = Field(0, ge=0)

    def act(self, scope: Scope) -> str:
        if isinstance(self.id, int):
            return self._open(scope, self.id)
        if (text := scope.document(self.id)) is not None:
            return scope.page(mask(text), self.offset)
        if self.id.isdecimal():
            return self._open(scope, int(self.id))
        raise NotFound(f"there is no document {self.id!r}")

    def _open(self, scope: Scope, id: int) -> str:
        memory = scope.memory
        with suppress(NotFound):  # Entries and summaries share one sequence of ids.
            if not (entry := memory.entry(id)).withdrawn:
                scope.quoted.append(entry.id)
                if not self.offset:
                    scope.images += _images(entry.parts)
                with memory._view.space.read() as tx:
                    scene = [scope.line(e.id, _said(e, 400)) for e in finder.around(tx, entry, _SCENE)]
                around = ["", "The messages around it:", *scene] if scene else []
                return scope.page("\n".join([_said(entry), *around]), self.offset)
        try:
            summary = memory.summary(id)
        except NotFound:
            raise NotFound(f"there is no entry or summary with id {id}") from None
        lines = [scope.line(id_, f"summary: {memory.summary(id_).text}") for id_ in summary.children] or [
            scope.line(entry.id, _said(entry, 2_000))
            for entry in memory.expand(summary.id)
            if entry.kind not in ("instructions", "rule", "revocation")
        ]
        return scope.page("\n".join(lines) or "Nothing is left of it.", self.offset)


def _decisions(memory: Memory) -> list[decisions.Decision]:
    """Of every thread, as in a search: the due ones, the open ones and then the rest, each newest first."""
    with memory._view.space.read() as tx:
        statuses: tuple[decisions.Status | None, ...] = ("due", "open", None)
        found = (decisions.find(tx, None, status, limit=_MOST_DECISIONS, newest=True) for status in statuses)
        return list({each.id: each for group in found for each in reversed(group)}.values())


def _decision_text(decision: decisions.Decision) -> str:
    made = f"{when(decision.at)} in {decision.thread}, {decision.status}: {decision.what}. Because: {decision.because}."
    return f"{made} Expected: {decision.expect}" if decision.expect else made


class List(Tool):
    """List what is known. The profile is what you know of the user."""

    name = "memory_list"
    read_only = True

    what: Literal["facts", "profile", "lessons", "decisions", "rules", "core", "threads", "documents"] = "facts"
    subject: str = ""
    """Only facts about this, or documents named so."""
    offset: int = Field(0, ge=0)

    def act(self, scope: Scope) -> str:
        if self.what == "documents":
            return self._documents(scope)
        lines = [scope.line(id_, text) for id_, text in self._known(scope.memory, scope.thread)]
        about = f" about {self.subject!r}" if self.subject else ""
        heading, empty = {
            "facts": (f"Facts that hold now{about}:", f"No facts hold now{about}."),
            "profile": ("What is known of the user:", "Nothing is known of the user yet."),
            "lessons": ("Lessons in use:", "No lessons are in use."),
            "decisions": (
                f"Decisions still to check, then the latest others (up to {_MOST_DECISIONS}):",
                "No decisions.",
            ),
            "rules": ("Standing instructions for this thread:", "No standing instructions apply to this thread."),
            "core": ("Sections of core:", "No core."),
            "threads": ("The latest conversations, newest first:", "No conversations."),
        }[self.what]
        return scope.page("\n".join([heading, *lines]) if lines else empty, self.offset)

    def _documents(self, scope: Scope) -> str:
        found = [each for each in scope.memory.documents.list(self.subject, shared=True) if each.recall]
        scope.quoted += [-each.id if each.space else each.id for each in found]
        lines = [f"[{each.name}] {each.title.removeprefix(each.name)}".rstrip() for each in found]
        return scope.page("\n".join(lines) or "No documents.", self.offset)

    def _known(self, memory: Memory, thread: str) -> list[tuple[int, str]]:
        match self.what:
            case "facts":
                found = memory.facts.list(self.subject or None)
                return [(f.id, f"{f.subject}, {f.attribute}: {f.value} (since {when(f.valid_from)})") for f in found]
            case "profile":
                known = memory.profile()
                said = [(each.entry_id, f"they said: {each.quote}") for each in known.remarks]
                return [(fact.id, wording.line(fact)) for fact in known.facts] + said
            case "lessons":
                return [(e.id, f"{e.text} ({e.status})") for e in memory.lessons.list() if e.status != "retired"]
            case "decisions":
                return [(each.id, _decision_text(each)) for each in _decisions(memory)]
            case "rules":
                return [(rule.id, rule.text) for rule in memory.rules.list(thread)]
            case "core":
                latest = {edit.section: edit for edit in memory.core.history()}
                return [(edit.id, f"{edit.section}: {edit.text}") for edit in latest.values() if edit.text]
            case _:
                with memory._view.space.read() as tx:
                    talks = finder.latest(tx, _MOST_CONVERSATIONS, asked_in=threads.find(tx, thread))
                    headings = [
                        (each.said[-1].thread, digest.heading(read_conversation(tx, each), 150).item) for each in talks
                    ]
                return [(item.source_id or 0, f"in {name}, {item.text.removeprefix('- ')}") for name, item in headings]


class History(Tool):
    """The history of a host, job, ticket, file or test. Without a name, what is in trouble now."""

    name = "memory_history"
    read_only = True

    thing: str = ""
    offset: int = Field(0, ge=0)

    def act(self, scope: Scope) -> str:
        things = scope.memory.things
        if self.thing.strip() and (found := things.get(self.thing)):
            lines = [_quoted(scope, found, text) for text in described(found)]
            lines += [scope.line(step.entry_id, dated(step)) for step in reversed(found.history)]
            scope.quoted += [fact.id for fact in (*found.facts, *scope.memory.facts.list(found.name))]
            return scope.page("\n".join(lines), self.offset)
        listed = things.list(self.thing.strip(), troubled=not self.thing.strip(), limit=_MOST_THINGS)
        lines = [_quoted(scope, each, described(each)[0]) for each in listed]
        return scope.page("\n".join(lines) or "Nothing found.", self.offset)


def _quoted(scope: Scope, thing: Thing, text: str) -> str:
    scope.quoted += [step.entry_id for step in thing.history if step.kind == "state" and step.until is None]
    scope.quoted.append(thing.history[-1].entry_id)
    return "\n  ".join(mask(text).splitlines())


class Series(Tool):
    """Read the history of a number in the observations. Without a path, list them."""

    name = "memory_series"
    read_only = True

    path: str = ""
    since: str = ""
    """ISO time."""
    until: str = ""
    every: str = ""
    """Such as 1h, day, week."""

    def act(self, scope: Scope) -> str:
        text, thread_ids = series.described(scope.memory, scope.thread, self.path, self.since, self.until, self.every)
        scope.quoted += thread_ids
        return text


class Note(Tool):
    """Keep a note for later searches."""

    name = "memory_note"

    text: str = Field(max_length=10_000)

    def act(self, scope: Scope) -> str:
        return f"Noted as entry {scope.memory.remember(self.text).id}."


class SetFact(Tool):
    """Set an exact fact about a thing, replacing its old value. Not for facts about the user."""

    name = "memory_set_fact"

    subject: str
    attribute: str
    value: str

    def act(self, scope: Scope) -> str:
        return f"Set as fact {scope.memory.facts.set(self.subject, self.attribute, self.value).id}."


class ProposeCore(Tool):
    """Propose new text for a section of core, which every prompt holds. The operator decides."""

    name = "memory_propose_core"

    section: str
    text: str
    because: str

    def act(self, scope: Scope) -> str:
        proposed = scope.memory.core.propose(self.section, self.text, self.because)
        return f"Proposed as changeset {proposed.id}. Core stays as it is until the operator approves."


class Forget(Tool):
    """Ask to erase all about a name or subject. Lists what would go, for a person to confirm."""

    name = "memory_forget"

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=3, max_length=1000)]

    def act(self, scope: Scope) -> str:
        found = person.find(scope.memory._view, storable(self.text))
        with scope.run() as run, run._fenced() as (tx, thread_id):
            [asked] = run._append(tx, thread_id, [person.request(tx, found)])
        scope.quoted.append(asked.id)  # So that this result is erased with the request.
        return f"Request {asked.id} waits for a yes. Nothing is erased yet.\n{asked.text}"


class Decide(Tool, Reason):
    """Record a decision that no other tool recorded, such as to wait."""

    name = "memory_decide"

    what: str

    def act(self, scope: Scope) -> str:
        with scope.run() as run:
            decision = self.record(run, self.what)
        due = f" It is due at {when(decision.check_at)}." if decision.check_at else ""
        return f"Recorded as decision {decision.id}.{due}"


class Resolve(Tool):
    """Close a due decision: was its expectation met?"""

    name = "memory_resolve"

    id: int
    met: bool
    evidence: str = ""
    """Quote what you observed."""

    def act(self, scope: Scope) -> str:
        status = scope.memory.decision(self.id).status
        if status in ("met", "missed"):
            raise Conflict(f"decision {self.id} is already closed as {status}")
        if status == "recorded":
            raise Conflict(f"decision {self.id} has nothing to check")
        closed = scope.memory.resolve(self.id, met=self.met, note=self.evidence)
        return f"Decision {closed.id} is closed as {closed.status}."


class Alert(Tool):
    """Tell your operator about something that needs a person."""

    name = "memory_alert"

    text: str

    def act(self, scope: Scope) -> str:
        with scope.run() as run:
            return f"Alert {run.alert(self.text).id} is open until the operator acknowledges it."


TOOLS = {
    tool.name: tool
    for tool in (Search, Open, List, History, Series, Note, SetFact, ProposeCore, Decide, Resolve, Forget, Alert)
}


def tool_named(name: str) -> type[Tool]:
    if name not in TOOLS:
        raise InvalidInput(f"there is no memory tool {name!r:.80}: they are {', '.join(TOOLS)}")
    return TOOLS[name]
