"""Answers Claude Code's hook events."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput
from hitherto.integrations.coding import agents_md, injection, transcript
from hitherto.integrations.coding.repository import Repository
from hitherto.transfer.formats.claude_code import thread_of


@dataclass(frozen=True)
class Event:
    name: str
    session_id: str
    transcript: Path
    folder: Path
    source: str
    prompt: str

    @classmethod
    def read(cls, text: str) -> Self:
        try:
            given = json.loads(text)
        except json.JSONDecodeError as error:
            raise InvalidInput(f"a hook's input must be JSON: {error}") from error
        fields = {k: v for k, v in given.items() if isinstance(v, str)} if isinstance(given, dict) else {}
        if not fields.get("hook_event_name") or not fields.get("session_id"):
            raise InvalidInput("a hook's input must have a hook_event_name and a session_id")
        path, folder = (Path(fields.get(key, "")).expanduser() for key in ("transcript_path", "cwd"))
        source, prompt = fields.get("source", ""), fields.get("prompt", "")
        return cls(fields["hook_event_name"], fields["session_id"], path, folder, source, prompt)


@dataclass
class Answer:
    context: str = ""
    errors: list[str] = field(default_factory=list)

    def to_json(self, event: Event) -> str:
        output: dict[str, object] = {}
        if self.context:
            output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": self.context}
        if self.errors:
            output["systemMessage"] = (
                f"hitherto skipped {len(self.errors)} of a transcript's lines: {self.errors[0]:.500}"
            )
        return json.dumps(output) if output else ""


def answer(memory: Memory, event: Event, page: int) -> Answer:
    view, thread = memory._view, thread_of(event.session_id)

    def log_transcript(*, finished: bool) -> list[str]:
        # There is no file before the first message, nor in a session that is not saved.
        exists = event.transcript.is_file()
        return transcript.log_new(view, event.session_id, event.transcript, finished=finished) if exists else []

    match event.name:
        case "SessionStart":
            # The messages that Claude Code has just compacted are logged first, so that recall can bring it back.
            errors = log_transcript(finished=False) if event.source == "compact" and page == 1 else []
            return Answer(injection.core_page(view, thread, page, fresh=event.source != "resume"), errors)
        case "UserPromptSubmit" if event.prompt.strip():
            return Answer(injection.for_prompt(view, thread, event.prompt))
        case "Stop" | "SessionEnd":
            errors = log_transcript(finished=True)
            view.catch_up()
            agents_md.refresh(Repository.around(event.folder).checkout / agents_md.NAME, memory)
            return Answer(errors=errors)
    return Answer()
