"""What a kind of memory provides in order to learn during consolidation, and what the pass gives it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from hitherto.consolidation import backlog
from hitherto.kinds import Kind
from hitherto.models.llm import Llm
from hitherto.store import Space, Tx

T = TypeVar("T")

CALL_SECONDS = 180.0
ANSWER_TOKENS = 2_000

Event = Literal["held", "approved", "applied", "undone"]
"""What has just happened to a changeset. Its rows are void while it is held, and once it is undone."""


class Refused(Exception):
    """Why a proposal is not accepted. The message never quotes the proposal, so it is safe to store."""


@dataclass(frozen=True)
class Rejection:
    """Something that the model proposed and code refused."""

    proposal: str
    why: str


@dataclass
class Finding:
    """What one task found. Each learner adds fields of its own."""

    task: backlog.Task
    read: set[int]
    """The entries and rows that it was made from. If one is withdrawn before the commit, the task is done again."""
    rejections: list[Rejection] = field(default_factory=list)
    follow_up: backlog.Task | None = None
    """A task for the model that this one has shown to be worth doing."""


F = TypeVar("F", bound=Finding)


@dataclass
class Pass:
    """One consolidation, as its learners see it."""

    space: Space
    llm: Llm | None
    cursor: int
    """Earlier passes have read the log up to this id."""
    erasures: int
    """The space's count of withdrawals when the pass began."""
    renew_lease: Callable[[], None]
    calls: int = 0
    failure: str | None = None

    def ask(self, purpose: str, instructions: str, prompt: str, output: type[T], tokens: int = ANSWER_TOKENS) -> T:
        """Only for a task that needs the model. May raise `ModelError`."""
        assert self.llm is not None
        self.renew_lease()
        self.calls += 1
        return self.llm.ask(
            self.space, purpose, instructions, prompt, max_tokens=tokens, seconds=CALL_SECONDS, output=output
        )


class Learner(ABC, Generic[F]):
    """A kind's part in one pass. `prepare` and `examine` run outside any transaction, and `write` in the last."""

    @abstractmethod
    def tasks(self, tx: Tx) -> list[backlog.Task]:
        """What the entries after the pass's cursor call for."""

    def prepare(self, tasks: Sequence[backlog.Task]) -> None:
        """Called once, with all of this kind's tasks. A `ModelError` is reported, and the pass goes on."""

    @abstractmethod
    def examine(self, task: backlog.Task) -> F:
        """Do one task. After a `ModelError` it waits for a later pass."""

    @abstractmethod
    def write(self, tx: Tx, found: Sequence[F], changeset_id: int) -> list[Rejection]:
        """Store the findings as part of the changeset. Returns those that had to be refused after all."""

    def finish(self) -> None:
        """Called after the commit, for slow work on what was written."""


class LearningKind(Kind, ABC):
    code_tasks: Sequence[str] = ()
    """The names of its tasks that need no model. They are done first."""
    model_tasks: Sequence[str] = ()

    @abstractmethod
    def learner(self, tx: Tx, current: Pass) -> Learner[Any]:
        """`tx` is the snapshot that the pass begins from."""

    def on_changeset(self, tx: Tx, changeset_id: int, event: Event) -> None:
        """Update whatever is worked out from the changeset's rows."""


def learning(kinds: Sequence[Kind]) -> list[LearningKind]:
    return [kind for kind in kinds if isinstance(kind, LearningKind)]
