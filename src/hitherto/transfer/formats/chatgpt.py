"""ChatGPT's export: a list of conversations, each a tree of messages."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from hitherto.errors import InvalidInput
from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Message, Note, Omitted, Record, record, records, string

DO_NOT_REMEMBER = "a conversation marked as not to be remembered"
HIDDEN = "hidden by ChatGPT"
MEDIA = "an image, recording or file that the export only points to"

_TEXT_FIELDS = ("title", "url", "text", "result", "summary")
_CANVAS = "canmore."
_FILE_READERS = ("myfiles_browser", "file_search")
_NO_TEXT = "(The export does not hold this result.)"
_ONLY_MEDIA = "(The result was an image or a file, which the export only points to.)"

# What ChatGPT draws in place of these is a link or a widget. Plain 【brackets】 are ordinary punctuation in Chinese.
_MARKER = re.compile(
    r"""(?x)(?P<space>[ ]?)(?:
        \ue200 (?P<fields>[^\ue200\ue201]*) \ue201
      | (?:&\#8203;``)? 【(?: [^【】\n†]{0,80}†[^【】\n]{0,500} | oaicite:\d+ | turn\d+[a-z]+\d[\w,]* )】
        (?:``&\#8203;)?
      | :?contentReference\[oaicite:\d+\]\{index=\d+\}
    )"""
)
_STRAY_MARK = re.compile("[\ue200-\ue206]")


def recognises(conversation: Record) -> bool:
    return isinstance(conversation.get("mapping"), dict)


def read(file: File) -> Iterator[Finding]:
    return found.read_records(file.documents(), _read, title="title")


def _read(line: int, conversation: Record) -> Iterator[Finding]:
    if conversation.get("is_do_not_remember"):
        yield Omitted(line, DO_NOT_REMEMBER)
        return
    if not recognises(conversation):
        raise InvalidInput("this conversation has no `mapping` of messages")
    nodes = {id_: record(node) for id_, node in conversation["mapping"].items()}
    messages = {id_: record(node["message"]) for id_, node in nodes.items() if node.get("message")}
    parents = {id_: string(node.get("parent")) for id_, node in nodes.items()}
    path = found.path_to(parents, _leaf(conversation, parents, messages))
    id_ = string(conversation.get("conversation_id")) or string(conversation.get("id")) or found.digest(path[:3])
    at = conversation.get("create_time")
    reader = _Reader()
    for node in path:
        if message := messages.pop(node, None):
            at = message.get("create_time") or at
            yield from _custom_instructions(line, record(message.get("content")), at)
            yield from found.with_keys(line, found.thread_name("chatgpt", id_), node, at, reader.read(node, message))
    yield from [Omitted(line, found.ABANDONED)] * len(messages)


def _leaf(conversation: Record, parents: dict[str, str], messages: dict[str, Record]) -> str:
    """The current branch's last message, or else the newest that has no reply."""
    if (current := string(conversation.get("current_node"))) in parents:
        return current
    answered = set(parents.values())
    times = {id_: at for id_, each in messages.items() if isinstance(at := each.get("create_time"), int | float)}
    return max((id_ for id_ in parents if id_ not in answered), key=lambda id_: times.get(id_, 0), default="")


def _custom_instructions(line: int, content: Record, at: object) -> Iterator[Note]:
    """Every conversation repeats them, so they are stored once, as notes. They do not become rules."""
    if content.get("content_type") == "user_editable_context":
        for field, label in (("user_profile", "About me"), ("user_instructions", "How I like replies")):
            # The user's words come fenced, after a preamble of OpenAI's.
            preamble, _, fenced = string(content.get(field)).partition("```")
            if text := (fenced.rpartition("```")[0] or fenced or preamble).strip():
                yield Note(line, f"{label}: {text}", "user", found.parse_time(at), {"source": "ChatGPT"})


@dataclass
class _Reader:
    call_id: str = ""
    """A tool's message does not say which call it answers: it is the last one."""
    is_answered: bool = True
    gave_media: bool = False
    """Whether the call's result was an image. The tool's text after one is only an instruction to the model."""

    def read(self, id_: str, message: Record) -> list[Message | str]:
        role, content = record(message.get("author")).get("role"), record(message.get("content"))
        if content.get("content_type") in ("thoughts", "reasoning_recap"):
            return [found.REASONING]
        text, left_out = _text(message)
        if role == "system":
            return [found.SYSTEM if text else found.BOOKKEEPING]
        if role != "user":
            text = without_markers(text)
        if role == "tool":
            return [*self._result(id_, message, text, has_media=bool(left_out)), *left_out]
        tool = string(message.get("recipient")) if role == "assistant" else ""
        if _is_hidden(message) and not tool.startswith(_CANVAS):
            return [HIDDEN]
        if not text or role not in ("user", "assistant"):
            return [found.UNKNOWN] if text else [*left_out]
        self.gave_media = False
        if tool not in ("", "all"):
            self.call_id, self.is_answered = id_, False
            return [found.tool_call(id_, tool, _arguments(text), document=tool.startswith(_CANVAS)), *left_out]
        is_quoted = role == "user" and content.get("content_type") not in ("text", "multimodal_text", None)
        return [found.external_message(text, document=True) if is_quoted else found.chat_message(role, text), *left_out]

    def _result(self, id_: str, message: Record, text: str, *, has_media: bool) -> list[Message | str]:
        """A call's first result is always stored, even without text, or its outcome would read as unknown."""
        is_first, self.is_answered = not self.is_answered, True
        is_hidden = _is_hidden(message) or (self.gave_media and not has_media)
        self.gave_media |= has_media and not text
        if text and not is_hidden:
            is_file = record(message.get("author")).get("name") in _FILE_READERS
            return [found.tool_result(self.call_id or id_, text, document=is_file)]
        if is_first:
            return [found.tool_result(self.call_id, text or (_ONLY_MEDIA if has_media else _NO_TEXT), recall=False)]
        return [HIDDEN] if text else []


def _is_hidden(message: Record) -> bool:
    return bool(record(message.get("metadata")).get("is_visually_hidden_from_conversation"))


def without_markers(text: str) -> str:
    """Drop citations and widgets. A marker that stands for a name or a link's label leaves those words."""

    def shown(marker: re.Match[str]) -> str:
        kind, *fields = (marker["fields"] or "").split("\ue202")
        if not fields or not (kind.endswith("entity") or kind in ("url", "link_title", "video")):
            return ""
        with suppress(ValueError, RecursionError):
            match json.loads(fields[0]):
                case [_, str(name), *_]:
                    return marker["space"] + name
        return marker["space"] + fields[0]

    if any(sign in text for sign in ("\ue200", "【", "oaicite")):  # The pattern is slow on a long page.
        text = _MARKER.sub(shown, text)
    return _STRAY_MARK.sub("", text)


def _text(message: Record) -> tuple[str, list[str]]:
    """The message's text, and a reason for each part or attachment that is left out."""
    content = record(message.get("content"))
    parts = content.get("parts")
    if not isinstance(parts, list):
        parts = [string(content.get(field)) for field in _TEXT_FIELDS]
    texts = [string(part.get("text")) if isinstance(part, dict) else string(part) for part in parts]
    media: list[Record] = [part for part, text in zip(parts, texts, strict=True) if isinstance(part, dict) and not text]
    # An uploaded image is both a part and an attachment.
    ids = {string(part.get("asset_pointer")).rpartition("/")[2] for part in media} - {""}
    attached = records(record(message.get("metadata")).get("attachments"))
    media += [each for each in attached if string(each.get("id")) not in ids]
    return "\n".join(text for text in texts if text.strip()), [MEDIA] * len(media)


def _arguments(text: str) -> object:
    """Some tools take JSON, and others code or prose."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(text), dict):
            return arguments
    return text
