"""What a format yields for a file (messages, notes, omissions and errors), and helpers to build those."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

from hitherto.errors import InvalidInput
from hitherto.log import Origin
from hitherto.transfer.json_stream import Broken, Document
from hitherto.values import MAX_NAME_CHARS, checked_local_time

Message: TypeAlias = dict[str, Any]
Record: TypeAlias = Mapping[str, Any]

MAX_RECALLED_OUTPUT = 2000
"""A tool's output or input of more characters than this is a dump: kept in the log, and out of recall."""
MAX_RECALLED_DOCUMENT = 1_000_000
"""The same limit for what a person attached or had written: an attachment, an artifact or a canvas."""

EARLIEST = datetime.min.replace(tzinfo=UTC)
_LAST_SECOND = 1e11  # The year 5138 in seconds, and 1973 in milliseconds.

REASONING = "a model's reasoning"
ABANDONED = "on a branch that was edited, regenerated or left"
SYSTEM = "a system prompt"
EMPTY = "an empty or aborted message"
SUMMARY = "another tool's summary of the messages before it"
UNKNOWN = "of an unknown type or sender"
BOOKKEEPING = "not a message"
LONG_OUTPUT = f"stored, but not searchable: a tool's call or output of over {MAX_RECALLED_OUTPUT:,} characters"
LONG_DOCUMENT = f"stored, but not searchable: a document of over {MAX_RECALLED_DOCUMENT:,} characters"


class ThreadMessage(NamedTuple):
    """A message as `add` takes it, with a `key`."""

    line: int
    thread: str
    message: Message
    resume: Record | None = None
    """Where a later reading of the same file can start, once this is stored."""
    is_copy: bool = False
    """Whether the file only repeats it from `thread`, as a forked session does."""


class Note(NamedTuple):
    line: int
    text: str
    origin: Origin
    at: datetime | None
    metadata: dict[str, Any]
    is_dated: bool = False
    """Whether `at` is a date that the note states. The same text under another date is then another note."""


class Omitted(NamedTuple):
    """Something that is left out on purpose."""

    line: int
    reason: str


Finding: TypeAlias = ThreadMessage | Note | Omitted | Broken


def read_records(
    found: Iterator[Document | Broken], read: Callable[[int, Record], Iterator[Finding]], *, title: str = ""
) -> Iterator[Finding]:
    """Call `read` on each record. An error in one is yielded, and the rest are still read.

    `title` names the field that holds a conversation's title, which goes into its first message's metadata.
    """
    for document in found:
        if isinstance(document, Broken):
            yield document
        elif not isinstance(document.value, dict):
            yield Broken(document.line, "a record must be a JSON object")
        else:
            try:
                yield from _with_title(read(document.line, document.value), document.value.get(title))
            except InvalidInput as error:
                yield Broken(document.line, str(error))
            except RecursionError:
                yield Broken(document.line, "this JSON is nested too deep")


# No format here has a published schema, so a field of an unexpected type reads as absent.


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def records(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def blocks(content: object) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else records(content)


def block_text(content: object) -> str:
    texts = (string(block.get("text")) for block in blocks(content) if block.get("type") == "text")
    return "\n\n".join(text for text in texts if text.strip())


def parse_time(value: object) -> datetime | None:
    """An ISO 8601 time, or Unix time in seconds or milliseconds."""
    if value in (None, "", 0):
        return None
    if isinstance(value, int | float | str) and re.fullmatch(r"\d{9,13}(\.\d+)?", str(value).strip()):
        with suppress(ValueError, OverflowError, OSError):
            number = float(value)
            return datetime.fromtimestamp(number / 1000 if number > _LAST_SECOND else number, UTC)
    return checked_local_time(value, "a message's time")


def sort_time(value: object) -> datetime | None:
    """A time to order records by. A malformed one is reported when its record is read."""
    with suppress(InvalidInput):
        return parse_time(value)
    return None


def path_to(parents: Mapping[str, str], leaf: str) -> list[str]:
    """The ids from the root of a tree down to `leaf`."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(path)[::-1]


def digest(*values: object) -> str:
    """Stored keys are made of these, so it must never change. Accents count the same however they are encoded."""
    text = unicodedata.normalize("NFC", json.dumps(values, sort_keys=True, ensure_ascii=False, default=str))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]


class Keys:
    """Keys for records that have no id: a digest of the content, numbered when it repeats."""

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def of(self, *values: object) -> str:
        key = digest(*values)
        self._seen[short := int(key[:15], 16)] += 1
        return key if self._seen[short] == 1 else f"{key}-{self._seen[short]}"


def thread_name(*parts: object) -> str:
    name = re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", ":".join(map(str, parts)))
    return name if len(name) <= MAX_NAME_CHARS else f"{name[: MAX_NAME_CHARS - 25]}-{digest(name)}"


def chat_message(role: str, text: str, media: list[Record] | None = None) -> Message:
    """`media` are image or document blocks, in any provider's form."""
    if not media:
        return {"role": role, "content": text}
    return {"role": role, "content": [*([{"type": "text", "text": text}] if text else []), *media]}


def _recalled(text: str, *, wanted: bool = True, document: bool) -> Message:
    """A message's `recall` field. If only its length keeps it out, `with_keys` reports the reason in `unindexed`."""
    limit, reason = (MAX_RECALLED_DOCUMENT, LONG_DOCUMENT) if document else (MAX_RECALLED_OUTPUT, LONG_OUTPUT)
    return {"recall": False, "unindexed": reason} if wanted and len(text) > limit else {"recall": wanted}


def external_message(text: str, *, document: bool = False) -> Message:
    """A user turn that the user did not write: an attached `document`, or a command's output."""
    return chat_message("user", text) | {"origin": "external"} | _recalled(text, document=document)


def tool_call(id_: str, name: str, arguments: object, *, recall: bool = True, document: bool = False) -> Message:
    text = json.dumps(arguments if isinstance(arguments, dict) else {"input": arguments}, ensure_ascii=False)
    call = {"id": id_, "type": "function", "function": {"name": name, "arguments": text}}
    return {"role": "assistant", "tool_calls": [call]} | _recalled(text, wanted=recall, document=document)


def tool_result(
    call_id: str,
    text: str,
    media: list[Record] | None = None,
    *,
    failed: bool = False,
    recall: bool = True,
    document: bool = False,
) -> Message:
    marks = {"tool_call_id": call_id} | _recalled(text, wanted=recall, document=document)
    return chat_message("tool", text, media) | marks | ({"is_error": True} if failed else {})


def _with_title(found: Iterable[Finding], title: object) -> Iterator[Finding]:
    for finding in found:
        if isinstance(finding, ThreadMessage) and string(title):
            finding.message["metadata"], title = {"title": title}, None
        yield finding


def with_keys(line: int, thread: str, key: str, at: object, made: list[Message | str]) -> Iterator[Finding]:
    """Give one record's messages their keys and time. A string in `made` is the reason for leaving a part out."""
    messages = [message for message in made if isinstance(message, dict)]
    for number, message in enumerate(messages):
        if unindexed := message.pop("unindexed", None):
            yield Omitted(line, unindexed)
        numbered = f"{key}/{number}" if number else key
        yield ThreadMessage(line, thread, {"at": parse_time(at), **message, "key": numbered})
    for reason in made or [EMPTY]:
        if isinstance(reason, str):
            yield Omitted(line, reason)
