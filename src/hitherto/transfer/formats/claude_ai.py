"""Claude.ai's export: a list of conversations, whose replies hold both tool calls and their results."""

from collections.abc import Iterator
from itertools import groupby

from hitherto.errors import InvalidInput
from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Message, Omitted, Record, block_text, records, string

NAMED_FILE = "a file that the export only names"


def recognises(conversation: Record) -> bool:
    return isinstance(conversation.get("chat_messages"), list)


def read(file: File) -> Iterator[Finding]:
    return found.read_records(file.documents(), _read, title="name")


def _read(line: int, conversation: Record) -> Iterator[Finding]:
    if not recognises(conversation):
        raise InvalidInput("this conversation has no list of `chat_messages`")
    keys = found.Keys()
    messages = {string(each.get("uuid")) or keys.of(each): each for each in records(conversation["chat_messages"])}
    path = _current_branch(conversation, messages)
    thread = found.thread_name("claude", string(conversation.get("uuid")) or found.digest(path[:1]))
    at = conversation.get("created_at")
    for key in path:
        at = messages[key].get("created_at") or at
        yield from found.with_keys(line, thread, key, at, _messages(key, messages[key]))
    yield from [Omitted(line, found.ABANDONED)] * (len(messages) - len(path))


def _current_branch(conversation: Record, messages: dict[str, Record]) -> list[str]:
    """Newer exports hold every branch, and link each message to its parent. Older ones are a plain list."""
    parents = {key: string(message.get("parent_message_uuid")) for key, message in messages.items()}
    if not all(parents.values()) or not any(parent in messages for parent in parents.values()):
        return list(messages)
    leaf = string(conversation.get("current_leaf_message_uuid"))
    return found.path_to(parents, leaf if leaf in messages else next(reversed(messages)))


def _messages(key: str, message: Record) -> list[Message | str]:
    # `text` repeats the blocks, with reasoning mixed in and a notice in place of each tool call.
    content = records(message.get("content")) or found.blocks(message.get("text"))
    if message.get("sender") == "assistant":
        return list(_reply(key, content))
    if message.get("sender") != "human":
        return [found.UNKNOWN]
    made: list[Message | str] = [found.chat_message("user", text)] if (text := block_text(content)) else []
    attached = records(message.get("attachments"))
    for attachment in attached:
        title, body = string(attachment.get("file_name")) or "pasted text", string(attachment.get("extracted_content"))
        made.append(found.external_message(f"Attached {title}:\n{body}") if body.strip() else NAMED_FILE)
    names = {string(attachment.get("file_name")) for attachment in attached}
    return made + [NAMED_FILE for file in records(message.get("files")) if string(file.get("file_name")) not in names]


def _reply(key: str, content: list[Record]) -> Iterator[Message | str]:
    unanswered: list[str] = []  # Older exports give calls no ids, and answer them in order.
    for kind, group in groupby(enumerate(content), lambda pair: pair[1].get("type")):
        if kind == "text":
            if text := block_text([block for _, block in group]):
                yield found.chat_message("assistant", text)
            continue
        for number, block in group:
            if kind == "tool_use":
                if not (id_ := string(block.get("id"))):
                    unanswered.insert(0, id_ := found.digest(key, number))
                yield found.tool_call(id_, string(block.get("name")), block.get("input") or {})
            elif kind == "tool_result":
                id_ = string(block.get("tool_use_id")) or (unanswered.pop() if unanswered else key)
                yield found.tool_result(id_, _result(block), failed=block.get("is_error") is True)
            else:
                yield found.REASONING if kind == "thinking" else found.UNKNOWN


def _result(block: Record) -> str:
    texts = (string(part.get(name)) for part in found.blocks(block.get("content")) for name in ("title", "url", "text"))
    return "\n".join(text for text in texts if text)
