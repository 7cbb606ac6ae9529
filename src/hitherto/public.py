"""What `import hitherto` offers. The package loads this when one of the names is first used."""

from hitherto.api.aio import AsyncMemory, AsyncRun, AsyncThread
from hitherto.api.collections.things import Thing
from hitherto.api.context import Context
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.thread import Compaction, Summary, Thread
from hitherto.api.upkeep import Receipt
from hitherto.consolidation.changesets import Changeset
from hitherto.context.prompt import Explanation
from hitherto.documents.folders import SyncReport
from hitherto.documents.storage import Document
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
from hitherto.facts.timeline import Fact
from hitherto.lessons.storage import Lesson
from hitherto.log import Entry
from hitherto.log.runs import RunRecord
from hitherto.models.embedder import Embedder, Embedding, OnnxEmbedder
from hitherto.models.reranker import OnnxReranker, Reranker
from hitherto.models.tokenizer import Tokenizer
from hitherto.oversight.core import CoreEdit
from hitherto.oversight.decisions import Decision
from hitherto.oversight.rules import Rule
from hitherto.oversight.settings import Settings
from hitherto.proxy.wrapper import wrap
from hitherto.recall.search.episodes import Episode
from hitherto.recall.search.hits import Hit, Hits
from hitherto.series.history import Number, Point
from hitherto.series.judging import Range, Reading
from hitherto.things.history import ThingEvent
from hitherto.transfer.report import ImportReport
from hitherto.upkeep.stats import Stats

__all__ = [
    "AsyncMemory",
    "AsyncRun",
    "AsyncThread",
    "BudgetTooSmall",
    "Changeset",
    "Compaction",
    "Conflict",
    "Context",
    "CoreEdit",
    "CoreFull",
    "Decision",
    "Document",
    "Embedder",
    "Embedding",
    "Entry",
    "Episode",
    "Explanation",
    "Fact",
    "Hit",
    "HithertoError",
    "Hits",
    "ImportReport",
    "InvalidInput",
    "LeaseLost",
    "Lesson",
    "Memory",
    "MissingExtra",
    "ModelError",
    "NotAllowed",
    "NotFound",
    "Number",
    "OnnxEmbedder",
    "OnnxReranker",
    "Point",
    "Range",
    "Reading",
    "Receipt",
    "Reranker",
    "Rule",
    "Run",
    "RunRecord",
    "Settings",
    "Stats",
    "StoreError",
    "Summary",
    "SyncReport",
    "Thing",
    "ThingEvent",
    "Thread",
    "ThreadBusy",
    "Tokenizer",
    "wrap",
]
