"""A space as Markdown pages to read."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hitherto.kinds import Kind
from hitherto.log import Entry, entries, threads
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.text.markdown import block, inline


def pages(tx: Tx, kinds: Sequence[Kind]) -> Iterator[tuple[str, Iterable[str]]]:
    """Each page's path, and its text in pieces."""
    names = threads.names(tx)
    # The id keeps apart names that a file system would not.
    files = {id_: f"threads/{id_}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}.md" for id_, name in names.items()}
    titled = {title: page for kind in kinds for title, page in kind.pages(tx).items()}
    titled["notes"] = _entries("Notes", entries.scan(tx, log.c.thread_id.is_(None), log.c.kind == "note", entries.LIVE))
    yield "README.md", _contents(titled, names, files)
    yield from ((f"{title}.md", page) for title, page in titled.items())
    for id_, name in names.items():
        yield files[id_], _entries(name, entries.scan(tx, log.c.thread_id == id_, entries.LIVE))


def _contents(titles: Iterable[str], names: Mapping[int, str], files: dict[int, str]) -> Iterator[str]:
    yield "# Memory\n\n"
    yield from (f"- [{page.capitalize()}]({page}.md)\n" for page in titles)
    yield "\n## Threads\n\n"
    yield from (f"- [{inline(name)}]({files[id_]})\n" for id_, name in names.items())


def _entries(title: str, found: Iterable[Entry]) -> Iterator[str]:
    yield f"# {inline(title)}\n\n"
    for entry in found:
        who = entry.speaker or (entry.role if entry.kind == "message" else entry.kind)
        yield f"**{inline(who)}** ({entry.origin}), {entry.at:%Y-%m-%d %H:%M} UTC, entry {entry.id}\n\n"
        yield block(entry.text or "(no text)")
        if entry.kind not in ("message", "observation") and entry.data:
            yield block("\n".join(f"{name}: {value}" for name, value in entry.data.items() if value))
