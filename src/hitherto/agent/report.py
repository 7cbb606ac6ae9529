"""The report of a wake-up, and its exit code."""

from dataclasses import dataclass, field
from typing import Literal

from hitherto.log import Entry

Status = Literal["done", "idle", "busy", "waiting", "limit", "outage", "failed"]

EXIT_CODES: dict[Status, int] = {"done": 0, "idle": 0, "busy": 0, "failed": 1, "waiting": 3, "limit": 4, "outage": 75}
"""2 is a mistake on the command line, and 75 is the customary code for "try again later"."""


@dataclass
class WakeUp:
    status: Status = "done"
    run_id: int | None = None
    reply: str = ""
    tool_calls: list[str] = field(default_factory=list)
    """The tool calls that the model asked for."""
    model_calls: int = 0
    tokens: int = 0
    error: str = ""
    approvals: list[Entry] = field(default_factory=list)
    """The requests for approval that this run made."""
    alerts: list[Entry] = field(default_factory=list)
    """The alerts that this run raised."""
    reason: str = ""
    """With `[wake]` in the file, why the model was called."""

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]
