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
