"""Recognises each file of an import, and hands it to its format."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hitherto.errors import InvalidInput
from hitherto.kinds import Kind, Progress
from hitherto.log import Origin, origins
from hitherto.store import Space
from hitherto.transfer import archive, restoring
from hitherto.transfer.files import NOTE_SUFFIXES, File, Listing, listing
from hitherto.transfer.findings import EARLIEST, Finding, Record
from hitherto.transfer.formats import chat, chatgpt, claude_ai, claude_code, notes, pi
from hitherto.transfer.json_stream import Broken
from hitherto.transfer.loader import Loader
from hitherto.transfer.report import ImportReport, fail, skip

RECORDS_TO_RECOGNISE = 2000

UNKNOWN_FORMAT = "not in a format that hitherto reads"
NESTED_EXPORT = "a hitherto export, which is restored only when it is imported by itself"


class Format(NamedTuple):
    name: str
    recognises: Callable[[Record], bool]
    read: Callable[[File], Iterator[Finding]]
    in_runs: bool = False
    order: Callable[[File], datetime] = lambda _: EARLIEST
    """Files are read in this order, and otherwise by name."""


_FORMATS = [
    Format("ChatGPT", chatgpt.recognises, chatgpt.read),
    Format("Claude.ai", claude_ai.recognises, claude_ai.read),
    Format("Claude Code", claude_code.recognises, claude_code.read, in_runs=True, order=claude_code.started),
    Format("Pi", pi.recognises, pi.read, in_runs=True),
    Format("chat messages", chat.recognises, chat.read),
]
_NOTES = Format("Markdown", lambda _: False, notes.read)


def import_path(space: Space, kinds: Sequence[Kind], authority: Origin, path: Path, progress: Progress) -> ImportReport:
    with listing(path) as found:
        # Only by itself: a file that was slipped into a folder must not gain the operator's authority.
        if found.is_one_file and _format_of(found.files[0]) == NESTED_EXPORT:
            origins.require(authority, "operator", "restore an export")
            return restoring.restore(space, kinds, found.files[0], progress)
        report = _load(
            Loader(space, kinds, authority), found, lambda: [kind.catch_up(space) for kind in kinds], progress
        )
    if report.errors and not (report.added or report.known):
        more = f" (and {len(report.errors) - 1:,} more errors)" if report.errors[1:] else ""
        raise InvalidInput(f"{report.errors[0]}{more}; nothing was imported")
    if not report.formats:
        names = ", ".join(each.name for each in [*_FORMATS, _NOTES])
        seen = "".join(f"; {each.first} is {reason}" for reason, each in list(report.skipped.items())[-3:])
        raise InvalidInput(f"{path} holds nothing to import (the formats are {names}){seen}")
    return report


def _load(loader: Loader, found: Listing, embed: Callable[[], object], progress: Progress) -> ImportReport:
    """Vectors are made batch by batch, or the next write of an agent would have to make them all."""
    report, done, total = loader.report, 0, sum(file.size for file in found.files)
    for where, reason in found.omitted:
        skip(report, reason, where)
    for where, message in found.errors:
        fail(report, where, message)
    for file, format_ in _recognised(found.files, report):
        report.formats[format_.name] = report.formats.get(format_.name, 0) + 1
        try:
            for _ in loader.load(file.location, format_.read(file), in_runs=format_.in_runs):
                embed()
                progress(done + min(file.position, file.size), total)
        except InvalidInput as error:
            fail(report, file.location, str(error))
        done += file.size
    loader.flush()
    embed()
    progress(total, total)
    return report


def _recognised(files: list[File], report: ImportReport) -> list[tuple[File, Format]]:
    """The files that have a format, in the order to read them. The others are noted in the report."""
    found = []
    for file in files:
        try:
            if isinstance(format_ := _format_of(file), str):
                skip(report, format_, file.location)
            else:
                found.append((format_.order(file), file, format_))
        except InvalidInput as error:
            fail(report, file.location, str(error))
    return [(file, format_) for _, file, format_ in sorted(found, key=lambda each: each[0])]


def _format_of(file: File) -> Format | str:
    """The format of the first record that has one, or the reason to skip the file."""
    if file.name.lower().endswith(NOTE_SUFFIXES):
        return _NOTES
    broken = []
    for document in islice(file.documents(), RECORDS_TO_RECOGNISE):
        if isinstance(document, Broken):
            broken.append(document)
            continue
        value = {"messages": document.value} if isinstance(document.value, list) else document.value
        if isinstance(value, dict):
            if archive.recognises(value):
                return NESTED_EXPORT
            if format_ := next((each for each in _FORMATS if each.recognises(value)), None):
                return format_
            if advice := claude_ai.manifest_advice(value):
                return advice
    if broken:
        more = f" ({len(broken) - 1:,} later lines cannot be read either)" if broken[1:] else ""
        raise InvalidInput(f"{file.location}, line {broken[0].line}: {broken[0].cause}{more}")
    return UNKNOWN_FORMAT
