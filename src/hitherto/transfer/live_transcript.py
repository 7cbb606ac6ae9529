"""Keeps a thread up to date with a Claude Code transcript that is still being written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hitherto.kinds import Kind
from hitherto.log import Entry, entries, threads
from hitherto.store import Space
from hitherto.transfer.formats import claude_code
from hitherto.transfer.loader import Loader


@dataclass(frozen=True)
class Followed:
    entries: list[Entry]
    """Those that this call stored."""
    errors: list[str]


def follow(space: Space, kinds: Sequence[Kind], path: Path, session_id: str) -> Followed:
    """Store the transcript's new messages, reading from the last stored turn on. It embeds nothing."""
    with space.read() as tx:
        last = entries.latest(tx, threads.find(tx, claude_code.thread_of(session_id)), "message")
    loader = Loader(space, kinds, "user")
    found = claude_code.tail(path, session_id, last.data.get("resume") if last else None)
    added = [entry for batch in loader.load(str(path), found, in_runs=True) for entry in batch]
    return Followed(added + loader.flush(), loader.report.errors)
