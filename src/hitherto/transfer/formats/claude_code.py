"""Claude Code's transcripts: JSON Lines, with a line for each content block, read in the file's order."""

import io
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import (
    Finding,
    Message,
    Omitted,
    Record,
    ThreadMessage,
    block_text,
    blocks,
    record,
    string,
)
from hitherto.transfer.json_stream import Document, documents

INJECTED = "written by Claude Code, not by the user"

# These tools' calls and results only repeat files, the request or memory, so they are not indexed.
_FILE_TOOLS = {"Read", "NotebookRead", "Grep", "Glob", "LS", "Write", "Edit", "MultiEdit", "NotebookEdit"}
_TO_DO_TOOLS = {"TodoWrite", "TodoRead"}
_MEMORY_TOOLS = "mcp__hitherto__"

_TAGS = (
    r"system-reminder|ide_[a-z_]{1,30}|[a-z-]{1,30}-hook|task-notification|teammate-message"
    r"|(?:local-)?command-[a-z]{1,20}|bash-(?:input|stdout|stderr)"
)
_WRAPPED = re.compile(rf"(?:^[ \t]{{0,40}}|(?<=>))<({_TAGS})(?: [^>\n]{{0,500}})?>.*?(?:</\1>|\Z)", re.S | re.M)
_NOTICES = ("[Request interrupted by user", "Caveat: The messages below were generated", "<mem:")


def recognises(line: Record) -> bool:
    is_turn = line.get("type") in ("user", "assistant") and "message" in line
    return is_turn and ("uuid" in line or "sessionId" in line)


def thread_of(session_id: str) -> str:
    return found.thread_name("claude-code", session_id)


def read(file: File) -> Iterator[Finding]:
    return found.read_records(file.documents(), _Session(Path(file.name).stem).read)


def started(file: File) -> datetime:
    """When the session's own first line was written. Imported in this order, a session comes before its forks."""
    for document in file.documents():
        line = record(document.value) if isinstance(document, Document) else {}
        if recognises(line) and not _origin(line):
            return found.sort_time(line.get("timestamp")) or found.EARLIEST
    return datetime.max.replace(tzinfo=UTC)


def forked_from(path: Path) -> str | None:
    """The id of the session that this transcript's was forked from, if it was."""
    with path.open("rb") as stream:
        lines = (record(each.value) for each in islice(documents(stream), 50) if isinstance(each, Document))
        origin = _origin(next(filter(recognises, lines), {}))
    return origin[0] if origin else None


def _origin(line: Record) -> tuple[str, str] | None:
    """The session and the id of the line that this one is a copy of. A fork starts with a copy of its history."""
    origin = record(line.get("forkedFrom"))
    session = string(origin.get("sessionId"))
    return (session, string(origin.get("messageUuid")) or string(line.get("uuid"))) if session else None


def tail(path: Path, session_id: str, resume: Record | None) -> Iterator[Finding]:
    """Reads on from a message's `resume`: the start of its turn, so that a result is always seen with its call."""
    session = _Session(session_id, always=True)
    with path.open("rb") as stream:
        stream.seek(resume["byte"] if resume else 0)
        if resume and zlib.crc32(stream.readline().rstrip()) != resume["checksum"]:
            resume = None  # The file was rewritten.
        position = stream.seek(resume["byte"] if resume else 0)
        for number, line in enumerate(stream, resume["line"] if resume else 1):
            for finding in found.read_records(documents(io.BytesIO(line)), session.read):
                if isinstance(finding, ThreadMessage) and not finding.is_copy:
                    if finding.message["role"] == "user" and not session.awaits_results:
                        resume = {"byte": position, "line": number, "checksum": zlib.crc32(line.rstrip())}
                    finding = finding._replace(resume=resume)
                yield finding._replace(line=number)
            position += len(line)


class _Session:
    def __init__(self, id_: str, *, always: bool = False) -> None:
        """`id_` is the session of lines that name none. With `always`, it is the session of every line."""
        self._id, self._always = id_, always
        self._open_calls: dict[str, str] = {}
        self._reply_id: object = None

    @property
    def awaits_results(self) -> bool:
        return bool(self._open_calls)

    def read(self, number: int, line: Record) -> Iterator[Finding]:
        if line.get("isSidechain"):
            yield Omitted(number, "a subagent's own steps")
            return
        own_session = self._id if self._always else string(line.get("sessionId")) or self._id
        session, key = (origin := _origin(line)) or (own_session, string(line.get("uuid")))
        key, at = key or found.digest(line), line.get("timestamp")
        for finding in found.with_keys(number, thread_of(session), key, at, self._messages(line)):
            yield finding._replace(is_copy=True) if origin and isinstance(finding, ThreadMessage) else finding

    def _messages(self, line: Record) -> list[Message | str]:
        message = record(line.get("message"))
        match line:
            case {"isCompactSummary": True}:
                return [found.SUMMARY]
            case {"isMeta": True} | {"isApiErrorMessage": True} | {"message": {"model": "<synthetic>"}}:
                return [INJECTED]
            case {"type": "assistant"}:
                if message.get("id") != self._reply_id:
                    self._open_calls, self._reply_id = {}, message.get("id")
                return [made for block in blocks(message.get("content")) if (made := self._reply(block))]
            case {"type": "user"}:
                content = blocks(message.get("content"))
                results = [self._result(block) for block in content if block.get("type") == "tool_result"]
                return [*results, *_prompt(content, line)]
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt} as queued}:
                # What the user types while a turn is running is recorded nowhere else.
                is_typed = queued.get("commandMode", "prompt") == "prompt" and not queued.get("isMeta")
                return _prompt(blocks(prompt), queued) if is_typed else [INJECTED]
        return [found.UNKNOWN if "role" in message else found.BOOKKEEPING]

    def _reply(self, block: Record) -> Message | str | None:
        if block.get("type") in ("thinking", "redacted_thinking"):
            return found.REASONING
        if block.get("type") == "tool_use":
            id_, name = string(block.get("id")), string(block.get("name"))
            self._open_calls[id_] = name
            return found.tool_call(id_, name, block.get("input", {}), recall=not _repeats(name))
        if block.get("type") != "text":
            return found.UNKNOWN
        return found.chat_message("assistant", text) if (text := block_text([block])) else None

    def _result(self, block: Record) -> Message:
        id_, content = string(block.get("tool_use_id")), blocks(block.get("content"))
        name = self._open_calls.pop(id_, None)
        repeats = name is None or _repeats(name)
        failed = block.get("is_error") is True
        return found.tool_result(id_, block_text(content), _media(content), failed=failed, recall=not repeats)


def _repeats(tool: str) -> bool:
    return tool in _FILE_TOOLS | _TO_DO_TOOLS or tool.startswith(_MEMORY_TOOLS)


def _media(content: list[Record]) -> list[Record]:
    return [block for block in content if block.get("type") in ("image", "document")]


def _prompt(content: list[Record], line: Record) -> list[Message | str]:
    """What the person typed, without what Claude Code wrapped around it."""
    texts = [text for block in content if (text := block_text([block]))]
    pieces = [_WRAPPED.split(text)[::2] for text in texts if not text.startswith(_NOTICES)]
    typed = "\n\n".join(text for each in pieces if (text := "".join(each).strip()))
    media = _media(content)
    if not typed and not media:
        return [INJECTED] if texts else []
    # A file quoted in a reminder can hold the closing tag, so text between two tags may not be the user's.
    in_doubt = any("".join(each[1:-1]).strip() for each in pieces) or re.search(rf"</(?:{_TAGS})>", typed)
    by_another = record(line.get("origin")).get("kind", "human") != "human"
    return [found.chat_message("user", typed, media) | ({"origin": "external"} if in_doubt or by_another else {})]
