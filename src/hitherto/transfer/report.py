"""What an import did, and what it left out."""

from dataclasses import dataclass, field

MAX_ERRORS = 1000

ERASED = "erased from this space before"


@dataclass
class Skipped:
    count: int
    first: str
    """The file and line of the first one."""


@dataclass
class ImportReport:
    """What `memory.import_` added, and what it left out."""

    added: int = 0
    known: int = 0
    """Messages and notes that the space already held."""
    threads: list[str] = field(default_factory=list)
    """The threads that something was added to."""
    formats: dict[str, int] = field(default_factory=dict)
    """How many files of each format were read."""
    skipped: dict[str, Skipped] = field(default_factory=dict)
    """What was left out on purpose, grouped by reason."""
    errors: list[str] = field(default_factory=list)
    """What could not be read, each with its file, line and cause. Everything else was imported."""


def skip(report: ImportReport, reason: str, where: str) -> None:
    report.skipped.setdefault(reason, Skipped(0, where)).count += 1


def fail(report: ImportReport, where: str, message: str) -> None:
    if len(report.errors) < MAX_ERRORS:
        report.errors.append(message)
    else:
        skip(report, f"unreadable, after the first {MAX_ERRORS:,} errors", where)
