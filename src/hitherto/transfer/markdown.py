"""A space as pages to read. Stored text that could pass for markup is fenced, so it is shown and never run."""

import re
from collections.abc import Iterable, Iterator

from hitherto.facts import storage as facts
from hitherto.lessons import cache
from hitherto.log import Entry, entries, threads
from hitherto.log.tables import entries as log
from hitherto.oversight import core, rules
from hitherto.store import Tx

_MARKUP = re.compile(r"[\\`*_<\[|~&#]|^[ \t]|^[-+=>]|^\d+[.)]", re.M)
_PUNCTUATION = re.compile(r"[\\`*_<>\[\]|~&#]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def pages(tx: Tx) -> Iterator[tuple[str, Iterable[str]]]:
    """Each page's path, and its text in pieces."""
    names = threads.names(tx)
    # The id keeps apart names that a file system would not.
    files = {id_: f"threads/{id_}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}.md" for id_, name in names.items()}
    yield "README.md", _contents(names, files)
    yield "core.md", _core(tx)
    yield "rules.md", _rules(tx)
    yield "facts.md", _facts(tx)
    yield "lessons.md", _lessons(tx)
    yield "notes.md", _entries("Notes", entries.scan(tx, log.c.thread_id.is_(None), log.c.kind == "note", entries.LIVE))
    for id_, name in names.items():
        yield files[id_], _entries(name, entries.scan(tx, log.c.thread_id == id_, entries.LIVE))


def _inline(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _CONTROL.sub("\ufffd", " ".join(text.split())))


def _block(text: str) -> str:
    text = _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))
    if not _MARKUP.search(text):
        return f"{text}\n\n"
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}\n\n"


def _contents(names: dict[int, str], files: dict[int, str]) -> Iterator[str]:
    yield "# Memory\n\n"
    yield from (f"- [{page.capitalize()}]({page}.md)\n" for page in ("core", "rules", "facts", "lessons", "notes"))
    yield "\n## Threads\n\n"
    yield from (f"- [{_inline(name)}]({files[id_]})\n" for id_, name in names.items())


def _core(tx: Tx) -> Iterator[str]:
    yield "# Core\n\n"
    for section, text in core.texts(core.current(tx)).items():
        yield f"## {_inline(section)}\n\n{_block(text)}"


def _rules(tx: Tx) -> Iterator[str]:
    yield "# Standing instructions\n\n"
    for rule in map(rules.describe, rules.in_force(tx)):
        yield f"## {rule.at:%Y-%m-%d}, for {_inline(rule.thread or 'every thread')}\n\n{_block(rule.text)}"


def _facts(tx: Tx) -> Iterator[str]:
    yield "# Facts\n\n| Subject | Attribute | Value | From | Until | Origin |\n| --- | --- | --- | --- | --- | --- |\n"
    for fact in facts.history(tx):
        until = fact.valid_until.date() if fact.valid_until else ""
        cells = (fact.subject, fact.attribute, fact.value, fact.valid_from.date(), until, fact.origin)
        yield f"| {' | '.join(_inline(str(cell)) for cell in cells)} |\n"


def _lessons(tx: Tx) -> Iterator[str]:
    with cache.current(tx) as held:
        lessons = list(held.book.lessons())
    yield "# Lessons\n\n"
    for lesson in lessons:
        yield f"## Lesson {lesson.id}: {lesson.status}, {lesson.wins:.1f} for and {lesson.losses:.1f} against\n\n"
        yield _block(lesson.text)
        yield from (_block(f"When: {situation.text}") for situation in lesson.situations)


def _entries(title: str, found: Iterable[Entry]) -> Iterator[str]:
    yield f"# {_inline(title)}\n\n"
    for entry in found:
        who = entry.speaker or (entry.role if entry.kind == "message" else entry.kind)
        yield f"**{_inline(who)}** ({entry.origin}), {entry.at:%Y-%m-%d %H:%M} UTC, entry {entry.id}\n\n"
        yield _block(entry.text or "(no text)")
        if entry.kind not in ("message", "observation") and entry.data:
            yield _block("\n".join(f"{name}: {value}" for name, value in entry.data.items() if value))
