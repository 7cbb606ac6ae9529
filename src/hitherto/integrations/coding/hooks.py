"""Answers Claude Code's hook events."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass, field

from hitherto import files
from hitherto.api.memory import Memory
from hitherto.errors import HithertoError
from hitherto.integrations.coding import agents_md, injection, repository, transcript
from hitherto.integrations.coding.events import Event
from hitherto.integrations.coding.repository import Repository
from hitherto.integrations.coding.settings import Location
from hitherto.models.embedder import embedder_for
from hitherto.recall.index import backlog
from hitherto.transfer.formats import claude_code

EMBEDDER_SECONDS = 5
"""How long a hook that Claude Code waits for gives a hosted embedder, out of its own 20 seconds."""
_UNSEEN_EVENTS = ("Stop", "SessionEnd")
"""Claude Code shows nobody these hooks' errors: one runs in the background, and the other as the session closes."""


@dataclass
class Answer:
    context: str = ""
    warnings: list[str] = field(default_factory=list)
    """For the user, not the model."""

    def to_json(self, event: Event) -> str:
        output: dict[str, object] = {}
        if self.context:
            output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": self.context}
        if self.warnings:
            output["systemMessage"] = "\n".join(f"hitherto: {each:.600}" for each in self.warnings)
        return json.dumps(output) if output else ""


def respond(location: Location, event: Event, page: int) -> Answer:
    """Open the store and answer. What goes wrong where the user cannot see it is kept for their next prompt."""
    name = hashlib.sha256(os.fsencode(f"{location.store}\n{location.space}")).hexdigest()[:32]
    unseen = repository.data_folder() / "warnings" / name
    embedder = embedder_for(location.embedder, seconds=None if event.name == "Stop" else EMBEDDER_SECONDS)
    warnings = _Warnings()
    logging.getLogger("hitherto").addHandler(warnings)
    try:
        with Memory(location.store, space=location.space, embedder=embedder, create=False) as memory:
            made = answer(memory, event, page)
        made.warnings = warnings.lines = made.warnings + warnings.lines
    except Exception as error:
        warnings.lines.append(str(error) if isinstance(error, HithertoError | OSError) else repr(error))
        raise
    finally:
        logging.getLogger("hitherto").removeHandler(warnings)
        if warnings.lines and event.name in _UNSEEN_EVENTS:
            unseen.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write(unseen, f"the last {event.name} hook reported: {'; '.join(warnings.lines)}")
    if event.name not in _UNSEEN_EVENTS and page == 1 and (earlier := files.read(unseen)):
        unseen.unlink(missing_ok=True)
        made.warnings.append(earlier)
    return made


class _Warnings(logging.Handler):
    """Collects what the library logs, such as an embedder's failure. A hook's standard error is not shown."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


def answer(memory: Memory, event: Event, page: int) -> Answer:
    view, thread = memory._view, claude_code.thread_of(event.session_id)

    def log_transcript(*, finished: bool) -> list[str]:
        # There is no file before the first message, nor in a session that is not saved.
        if not event.transcript.is_file():
            return []
        errors = transcript.log_new(view, event.session_id, event.transcript, finished=finished)
        backlog.finish_all(view.space)
        return [f"skipped {len(errors)} of a transcript's lines: {errors[0]}"] if errors else []

    if not event.needs_memory:
        return Answer()
    match event.name:
        case "SessionStart":
            # The messages that Claude Code has just compacted are logged first, so that recall can bring them back.
            errors = log_transcript(finished=False) if event.source == "compact" and page == 1 else []
            is_new = event.source in ("startup", "clear")
            return Answer(
                injection.core_page(view, thread, page, fresh=event.source != "resume", is_new=is_new), errors
            )
        case "UserPromptSubmit":
            parent = claude_code.forked_from(event.transcript) if event.transcript.is_file() else None
            return Answer(injection.for_prompt(view, thread, event.prompt, parent and claude_code.thread_of(parent)))
        case "PostToolUseFailure":
            return Answer(injection.for_error(view, thread, event.tool, event.tool_input, event.error))
        case "PostToolUse":
            return Answer(injection.for_file(view, thread, Repository.around(event.folder).names_of(event.file)))
        case "Stop" | "SessionEnd":
            errors = log_transcript(finished=True)
            view.catch_up()
            agents_md.refresh(Repository.around(event.folder).checkout / agents_md.NAME, memory)
            return Answer(warnings=errors)
    return Answer()
