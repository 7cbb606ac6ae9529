"""What Claude Code tells a hook. Reading it needs no store, so a hook with nothing to do can leave at once."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hitherto.errors import InvalidInput


@dataclass(frozen=True)
class Event:
    name: str
    session_id: str
    transcript: Path
    folder: Path
    source: str
    prompt: str
    tool: str = ""
    tool_input: object = None
    error: str = ""
    """Empty if the user interrupted the tool, which is no failure of its own."""
    is_subagent: bool = False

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
        failure = "" if given.get("is_interrupt") else fields.get("error", "")
        tool = (fields.get("tool_name", ""), given.get("tool_input"), failure, "agent_id" in fields)
        return cls(fields["hook_event_name"], fields["session_id"], path, folder, source, prompt, *tool)

    @property
    def file(self) -> str:
        """The file that the tool was given, if any."""
        path = self.tool_input.get("file_path") if isinstance(self.tool_input, dict) else None
        return path if isinstance(path, str) else ""

    @property
    def needs_memory(self) -> bool:
        match self.name:
            case "UserPromptSubmit":
                return bool(self.prompt.strip())
            case "PostToolUseFailure":
                return bool(self.error.strip())
            case "PostToolUse":
                # What a subagent is shown would count as shown to the session, which never sees it.
                return bool(self.file) and not self.is_subagent
        return self.name in ("SessionStart", "Stop", "SessionEnd")
