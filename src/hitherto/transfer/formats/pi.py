"""The Pi coding agent's sessions: JSON Lines under a header. Version 1 is a list, and later ones are trees."""

from collections.abc import Iterator

from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Message, Omitted, Record, block_text, blocks, record, string
from hitherto.transfer.json_stream import Document

EXTENSION = "written by an extension, not by the user"
PRIVATE = "a command that the user kept from the model"

_REASONS = {"compaction": found.SUMMARY, "branch_summary": found.SUMMARY, "custom_message": EXTENSION}
_FILE_TOOLS = {"read", "write", "edit", "grep", "find", "ls"}


def recognises(line: Record) -> bool:
    return line.get("type") == "session" and isinstance(line.get("id"), str) and "timestamp" in line


def read(file: File) -> Iterator[Finding]:
    session, abandoned = _outline(file)
    thread, keys = found.thread_name("pi", session), found.Keys()

    def read_line(number: int, line: Record) -> Iterator[Finding]:
        message, at = record(line.get("message")), line.get("timestamp")
        if line.get("type") != "message":
            other = found.UNKNOWN if message else found.BOOKKEEPING
            yield Omitted(number, _REASONS.get(string(line.get("type")), other))
            return
        made: list[Message | str] = [found.ABANDONED] if string(line.get("id")) in abandoned else _messages(message)
        # Keyed by content, since Pi gives lines new ids when it upgrades a version 1 file in place.
        key = keys.of(found.parse_time(at), message.get("role"), message.get("content"), message.get("command"))
        yield from found.with_keys(number, thread, key, at, made)

    return found.read_records(file.documents(), read_line)


def _outline(file: File) -> tuple[str, set[str]]:
    """The session's id, and the ids of the lines that do not lead to its last one."""
    session, parents = "", dict[str, str]()
    for document in file.documents():
        line = record(document.value) if isinstance(document, Document) else {}
        if recognises(line):
            session = session or line["id"]
        elif id_ := string(line.get("id")):
            # A parent that was lost with a broken line must not cut off everything before it.
            parent, previous = string(line.get("parentId")), next(reversed(parents), "")
            is_root = "parentId" in line and not parent
            parents[id_] = parent if is_root or parent in parents else previous
    return session, set(parents) - set(found.path_to(parents, next(reversed(parents), "")))


def _messages(message: Record) -> list[Message | str]:
    content = blocks(message.get("content"))
    text, images = block_text(content), _images(content)
    match message.get("role"):
        case "user":
            return [found.chat_message("user", text, images)] if text or images else []
        case "assistant":
            return [made for block in content if (made := _reply(block))]
        case "toolResult":
            id_, failed = string(message.get("toolCallId")), message.get("isError") is True
            recall = string(message.get("toolName")) not in _FILE_TOOLS
            return [found.tool_result(id_, text, images, failed=failed, recall=recall)]
        case "bashExecution" if message.get("excludeFromContext"):
            return [PRIVATE]
        case "bashExecution":
            return [found.external_message(f"$ {string(message.get('command'))}\n{string(message.get('output'))}")]
        case "custom" | "hookMessage":
            return [EXTENSION]
        case "branchSummary" | "compactionSummary":
            return [found.SUMMARY]
    return [found.UNKNOWN]


def _reply(block: Record) -> Message | str | None:
    match block.get("type"):
        case "text":
            return found.chat_message("assistant", text) if (text := block_text([block])) else None
        case "toolCall":
            id_, name = string(block.get("id")), string(block.get("name"))
            return found.tool_call(id_, name, block.get("arguments") or {}, recall=name not in ("write", "edit"))
        case "thinking":
            return found.REASONING
    return found.UNKNOWN


def _images(content: list[Record]) -> list[Record]:
    return [
        {"type": "image_url", "image_url": {"url": f"data:{block['mimeType']};base64,{block['data']}"}}
        for block in content
        if block.get("type") == "image" and string(block.get("mimeType")) and string(block.get("data"))
    ]
