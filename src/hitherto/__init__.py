"""Memory for long-lived LLM agents: what goes into the next prompt, within a token budget."""

from hitherto.api.aio import AsyncMemory, AsyncRun, AsyncThread
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.thread import Compaction, Summary, Thread
from hitherto.context.prompt import Context, Explanation
from hitherto.errors import (
    BudgetTooSmall,
    Conflict,
    CoreFull,
    HithertoError,
    InvalidInput,
    LeaseLost,
    MissingExtra,
    ModelError,
    NotAllowed,
    NotFound,
    StoreError,
    ThreadBusy,
)
from hitherto.knowledge.core import CoreEdit
from hitherto.knowledge.decisions import Decision
from hitherto.knowledge.rules import Rule
from hitherto.log import Entry
from hitherto.log.runs import RunRecord
from hitherto.models.tokenizer import Tokenizer

__all__ = [
    "AsyncMemory",
    "AsyncRun",
    "AsyncThread",
    "BudgetTooSmall",
    "Compaction",
    "Conflict",
    "Context",
    "CoreEdit",
    "CoreFull",
    "Decision",
    "Entry",
    "Explanation",
    "HithertoError",
    "InvalidInput",
    "LeaseLost",
    "Memory",
    "MissingExtra",
    "ModelError",
    "NotAllowed",
    "NotFound",
    "Rule",
    "Run",
    "RunRecord",
    "StoreError",
    "Summary",
    "Thread",
    "ThreadBusy",
    "Tokenizer",
]
