"""Claude.ai's export: a list of conversations, whose replies hold both tool calls and their results."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from hitherto.errors import InvalidInput
from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Message, Omitted, Record, block_text, records, string

NAMED_FILE = "a file that the export only names"

_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_DOCUMENT_TOOLS = ("artifacts", "Artifact", "create_file")


def recognises(conversation: Record) -> bool:
    return isinstance(conversation.get("chat_messages"), list)


def manifest_advice(value: Record) -> str | None:
    """What to do with the list of downloads that a newer export starts as. Its links are secret, so none is shown."""
    if not (downloads := [each for each in records(value.get("data_files")) if "export_url" in each]):
        return None
    names = [string(each.get("filename")) for each in downloads if each.get("category") == "conversations"]
    wanted = ", ".join(filter(None, names)) or "the zip of conversations"
    return f"only the manifest of a Claude.ai export: download {wanted:.200} from its export_url there, and import that"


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


def _in_time_order(messages: dict[str, Record]) -> list[str]:
    """The export's own order is arbitrary. Messages of the same time take turns, starting with the human."""
    at, same_time, order = found.EARLIEST, Counter[object](), {}
    for key, message in messages.items():
        at = found.sort_time(message.get("created_at")) or at
        is_reply = message.get("sender") != "human"
        same_time[at, is_reply] += 1
        order[key] = (at, same_time[at, is_reply], is_reply)
    is_timed = any(at != found.EARLIEST for at, *_ in order.values())
    return sorted(messages, key=order.__getitem__) if is_timed else list(messages)


def _current_branch(conversation: Record, messages: dict[str, Record]) -> list[str]:
    """Newer exports hold every branch, and link each message to its parent. Older ones have no links."""
    ordered = _in_time_order(messages)
    links = {key: string(messages[key].get("parent_message_uuid")) for key in ordered}
    if not any(link in messages for link in links.values()):
        return ordered
    unlinked = [key for key in ordered if links[key] not in messages]
    # An edited first message is a second root. But a reply cannot be a root: then the links are only incomplete.
    has_roots = all(messages[key].get("sender") == "human" for key in unlinked)
    roots = {_NO_PARENT, *(links[key] for key in unlinked[:1])} if has_roots else set()
    parents = {
        key: links[key] if links[key] in messages or links[key] in roots else previous
        for previous, key in zip(["", *ordered], ordered, strict=False)
    }
    if (leaf := string(conversation.get("current_leaf_message_uuid"))) not in messages:
        answered = set(parents.values())
        leaf = next((key for key in reversed(ordered) if key not in answered), ordered[-1])
    return found.path_to(parents, leaf)


def _as_text(block: Record) -> Record:
    """A voice note is text under a title."""
    if block.get("type") != "voice_note":
        return block
    return {"type": "text", "text": "\n".join(filter(None, [string(block.get("title")), string(block.get("text"))]))}


def _messages(key: str, message: Record) -> list[Message | str]:
    # `text` repeats the blocks, with reasoning mixed in and a notice in place of each tool call.
    content = [_as_text(block) for block in records(message.get("content"))] or found.blocks(message.get("text"))
    if message.get("sender") == "assistant":
        return list(_reply(key, content))
    if message.get("sender") != "human":
        return [found.UNKNOWN]
    made: list[Message | str] = [found.chat_message("user", text)] if (text := block_text(content)) else []
    made += [found.UNKNOWN for block in content if block.get("type") != "text"]
    attached = records(message.get("attachments"))
    for attachment in attached:
        title, body = string(attachment.get("file_name")) or "pasted text", string(attachment.get("extracted_content"))
        made.append(found.external_message(f"Attached {title}:\n{body}", document=True) if body.strip() else NAMED_FILE)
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
                name = string(block.get("name"))
                yield found.tool_call(id_, name, block.get("input") or {}, document=name in _DOCUMENT_TOOLS)
            elif kind == "tool_result":
                id_ = string(block.get("tool_use_id")) or (unanswered.pop() if unanswered else key)
                yield found.tool_result(id_, _result(block), failed=block.get("is_error") is True)
            else:
                yield found.REASONING if kind == "thinking" else found.UNKNOWN


def _result(block: Record) -> str:
    texts = (string(part.get(name)) for part in found.blocks(block.get("content")) for name in ("title", "url", "text"))
    return "\n".join(text for text in texts if text)
