"""OpenAI-style JSON and JSON Lines: messages as `add` takes them, loose or in conversations."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from hitherto.errors import InvalidInput
from hitherto.log.messages import of_reply
from hitherto.log.messages import read as read_message
from hitherto.log.parts import text_of
from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Omitted, Record, ThreadMessage
from hitherto.transfer.json_stream import Broken, Document

_IDS = ("thread", "thread_id", "conversation_id", "session_id")
_TIMES = ("at", "timestamp", "created_at", "create_time", "created", "time", "date")
_BODIES = ("content", "tool_calls", "function_call", "refusal")
_ITEMS = ("function_call", "function_call_output", "reasoning")


def messages_in(value: Any) -> list[Any] | None:
    """The messages of a list, a request or a provider's reply. None for anything else, such as one message."""
    match value:
        case list() as messages:
            return messages
        case {"messages": list(messages)}:
            return messages
        case {"choices": _} | {"object": "response"}:  # An Anthropic reply is itself one message.
            return of_reply(value)
    return None


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or value.get("type") in _ITEMS)


def recognises(value: Record) -> bool:
    messages = messages_in(value) or [value]
    return any(_is_message(each) and any(field in each for field in (*_BODIES, "call_id")) for each in messages)


def read(file: File) -> Iterator[Finding]:
    reader = _Reader(str(PurePosixPath(file.name).with_suffix("")).replace("/", ":"))
    return found.read_records(map(_as_record, file.documents()), reader.read)


def _as_record(document: Document | Broken) -> Document | Broken:
    is_list = isinstance(document, Document) and isinstance(document.value, list)
    return Document(document.line, {"messages": document[1]}) if is_list else document


def _first(value: Record, fields: tuple[str, ...]) -> Any:
    return next((value[field] for field in fields if value.get(field) not in (None, "")), None)


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._openings, self._keys = found.Keys(), found.Keys()

    def read(self, line: int, value: Record) -> Iterator[Finding]:
        if (messages := messages_in(value)) is None:
            yield self._message(line, self._thread(_first(value, _IDS)), value, None)
            return
        # A conversation without an id is identified by its first user message, which stays the same as it grows.
        opening = next((each for each in found.records(messages) if each.get("role") == "user"), None)
        id_ = _first(value, (*_IDS, "id")) or self._openings.of(opening)[16:]
        start = _first(value, _TIMES)
        for number, message in enumerate(messages, 1):
            try:
                yield self._message(line, self._thread(id_), message, start)
            except InvalidInput as error:
                yield Broken(line, f"message {number}: {error}")

    def _thread(self, id_: object) -> str:
        return found.thread_name(self._name) if id_ is None else found.thread_name(self._name, id_)

    def _message(self, line: int, thread: str, message: Any, start: object) -> Finding:
        if not isinstance(message, dict) or ("role" not in message and "type" not in message):
            raise InvalidInput('a message needs a role, as in {"role": "user", "content": "Hi"}')
        if "role" in message and not any(field in message for field in _BODIES):
            raise InvalidInput("a message needs content")
        said = {field: value for field, value in message.items() if field not in (*_TIMES, *_IDS)}
        if isinstance(said.get("role"), str):
            said["role"] = said["role"].strip().lower()
        if "speaker" in said and not said.get("name"):
            said["name"] = said.pop("speaker")
        role, parts = read_message(said)
        if not parts:
            return Omitted(line, found.EMPTY)
        at = found.parse_time(_first(message, _TIMES))
        if said.get("key") in (None, ""):
            said["key"] = self._keys.of(thread, role, said.get("name"), at, text_of(parts))
        return ThreadMessage(line, thread, said | {"at": at or found.parse_time(start)})
