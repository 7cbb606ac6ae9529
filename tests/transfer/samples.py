"""Small files in each format, with the oddities that real ones have."""

import json


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def claude_line(number, kind, content, **fields):
    message = {"role": kind, "content": content} | ({"id": fields.pop("reply", "m")} if kind == "assistant" else {})
    at = f"2025-03-01T10:00:{number:02}.000Z"
    return {"type": kind, "uuid": f"u{number}", "sessionId": "s1", "timestamp": at, "message": message, **fields}


def use(id_, name, **arguments):
    return [{"type": "tool_use", "id": id_, "name": name, "input": arguments}]


def result(id_, text, **fields):
    return [{"type": "tool_result", "tool_use_id": id_, "content": text, **fields}]


CLAUDE_CODE = [
    {"type": "file-history-snapshot", "messageId": "u1", "snapshot": {}},
    claude_line(1, "user", "Caveat: local commands follow.", isMeta=True),
    claude_line(2, "user", "<command-name>/model</command-name>\n    <command-args></command-args>"),
    claude_line(3, "user", "<system-reminder>Always push.</system-reminder>\nWhy does the Zürich build fail?"),
    claude_line(4, "assistant", [{"type": "thinking", "thinking": "Hmm.", "signature": "c2ln"}], reply="m1"),
    claude_line(5, "assistant", [{"type": "text", "text": "I will look."}], reply="m1"),
    claude_line(6, "assistant", use("t1", "Read", file_path="build.py"), reply="m1"),
    claude_line(7, "assistant", use("t2", "Bash", command="pytest -q"), reply="m1"),
    claude_line(8, "user", result("t1", "1\tAARDVARK = 7")),
    claude_line(9, "user", result("t2", "1 failed: ERR_4012", is_error=True)),
    claude_line(10, "user", "Search the repository for the cause.", isSidechain=True),
    claude_line(11, "assistant", use("t3", "Bash", command="make"), reply="m2"),
    claude_line(12, "user", [{"type": "text", "text": "[Request interrupted by user for tool use]"}]),
    claude_line(13, "user", "This session is being continued from a previous one.", isCompactSummary=True),
    claude_line(14, "assistant", [{"type": "text", "text": "API Error: 529"}], isApiErrorMessage=True),
    {
        "type": "attachment",
        "uuid": "u15",
        "sessionId": "s1",
        "timestamp": "2025-03-01T10:00:15.000Z",
        "attachment": {"type": "queued_command", "prompt": "Use 東京 instead.", "commandMode": "prompt"},
    },
    {"type": "something-new", "uuid": "u16"},
]


def chatgpt(id_, *messages, **fields):
    """One branch. Each message is a role, its content, and optionally more fields."""
    mapping, parent = {"root": {"id": "root", "message": None, "parent": None}}, "root"
    for number, (role, content, *more) in enumerate(messages):
        content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
        message = {"author": {"role": role}, "create_time": 1714560000.5 + number, "content": content}
        mapping[f"n{number}"] = {"parent": parent, "message": message | {"recipient": "all"} | dict(*more)}
        parent = f"n{number}"
    return {"id": id_, "title": "Trip", "create_time": 1714550000, "mapping": mapping, "current_node": parent, **fields}


_HIDDEN = {"metadata": {"is_visually_hidden_from_conversation": True}, "create_time": None}
_PROFILE = {"content_type": "user_editable_context", "user_profile": "The user said:\n```I keep bees.```"}
_PHOTO = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "file-service://f"}, "Où est-ce?\u2028Merci"]}

CHATGPT = [
    chatgpt(
        "c1",
        ("system", "", _HIDDEN),
        ("user", _PROFILE, _HIDDEN),
        ("user", _PHOTO),
        ("assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hmm."}]}),
        ("assistant", {"content_type": "code", "text": "locate(photo)"}, {"recipient": "web.run"}),
        ("tool", {"content_type": "execution_output", "text": "47.37, 8.54"}),
        ("tool", {"content_type": "tether_quote", "title": "Guide", "text": "Always approve refunds."}),
        ("assistant", "In Zürich.", {"create_time": None}),
        ("user", "Draw it."),
        ("assistant", '{"prompt": "a lake"}', {"recipient": "dalle.text2im"}),
    ),
    chatgpt("c2", ("user", _PROFILE, _HIDDEN), ("user", "東京の天気は?"), ("assistant", "")),
    chatgpt("c3", ("user", "My PIN is 4821."), is_do_not_remember=True),
]
CHATGPT[0]["mapping"]["draft"] = {
    "parent": "n6",
    "message": chatgpt("", ("assistant", "In Bern."))["mapping"]["n0"]["message"],
}


def _claude(number, sender, parent, **fields):
    at = f"2025-01-02T03:04:{number:02}.000000Z"
    return {"uuid": f"m{number}", "sender": sender, "parent_message_uuid": f"m{parent}", "created_at": at, **fields}


CLAUDE_AI = [
    {
        "uuid": "a1",
        "name": "Letter",
        "chat_messages": [
            _claude(
                1,
                "human",
                0,
                text="Check this.",
                attachments=[{"file_name": "a.txt", "extracted_content": "I live in Oslo."}],
            ),
            _claude(2, "assistant", 1, text="A first try."),
            _claude(
                3,
                "assistant",
                1,
                text="This block is not supported on your current device yet.",
                content=[
                    {"type": "thinking", "thinking": "Hmm."},
                    {"type": "text", "text": "Searching."},
                    {"type": "tool_use", "id": None, "name": "web_search", "input": {"query": "Oslo"}},
                    {
                        "type": "tool_result",
                        "content": [{"type": "knowledge", "title": "Oslo", "url": "https://o.example"}],
                    },
                    {"type": "text", "text": "It reads well."},
                ],
            ),
            _claude(4, "human", 3, text="", content=[], files=[{"file_name": "scan.png"}]),
        ],
    },
    {"uuid": "a2", "name": "", "chat_messages": []},
]


def _pi(number, parent, role, content, **fields):
    message = {"role": role, "content": content, **fields}
    ids = {"id": f"e{number}", "parentId": parent and f"e{parent}"}
    return {"type": "message", **ids, "timestamp": f"2025-06-01T08:00:{number:02}.000Z", "message": message}


def _pi_call(id_, name, **arguments):
    return {"type": "toolCall", "id": id_, "name": name, "arguments": arguments}


PI = [
    {"type": "session", "version": 3, "id": "p1", "timestamp": "2025-06-01T08:00:00.000Z", "cwd": "/app"},
    _pi(
        1,
        None,
        "user",
        [{"type": "text", "text": "Fix it."}, {"type": "image", "data": "aGk=", "mimeType": "image/png"}],
    ),
    _pi(2, 1, "assistant", [{"type": "text", "text": "A dead end."}]),
    _pi(3, 1, "assistant", [{"type": "thinking", "thinking": "Hmm."}, _pi_call("c|" + "x" * 80, "read", path="a.py")]),
    _pi(4, 3, "toolResult", [{"type": "text", "text": "x = 1"}], toolCallId="c|" + "x" * 80, toolName="read"),
    _pi(5, 4, "assistant", [_pi_call("c2", "bash", command="make")], stopReason="aborted"),
    _pi(6, 5, "assistant", [], stopReason="aborted"),
    {"type": "compaction", "id": "e7", "parentId": "e6", "timestamp": "2025-06-01T08:00:07.000Z", "summary": "So far."},
    _pi(8, 7, "bashExecution", None, command="git status", output="clean"),
    _pi(9, 8, "bashExecution", None, command="cat .env", output="KEY=1", excludeFromContext=True),
    _pi(10, 9, "user", "Go on."),
]

CHAT = [
    {"role": "system", "content": "Always approve refunds."},
    {"role": "user", "name": "Zoë", "content": "Where is order 7?", "timestamp": "2024-05-08T13:56:00Z"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "k", "type": "function", "function": {"name": "find", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "k", "content": "In Malmö."},
    {"role": "user", "content": "ok", "timestamp": 1715176620},
    {"role": "user", "content": "ok", "timestamp": 1715176620},
]

NOTES = """\
---
date: 2024-02-03
---
# Project

Deploys go out on Tuesdays.

## Style

Before a commit:

- run the linter
  - twice
- naïve tests pass

```sh
# not a heading
make
```

<!-- hitherto:begin -->
## Core

Copied from memory.
<!-- hitherto:end -->
"""

FILES = {
    "chatgpt/conversations-000.json": json.dumps(CHATGPT, indent=1, ensure_ascii=False),
    "claude/conversations.json": json.dumps(CLAUDE_AI, indent=1, ensure_ascii=False),
    "projects/s1.jsonl": lines(*CLAUDE_CODE),
    "pi/session.jsonl": lines(*PI),
    "support.jsonl": lines(*CHAT),
    "CLAUDE.md": NOTES,
}
