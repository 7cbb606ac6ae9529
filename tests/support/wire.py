"""The providers' rules for a request, and its size in tokens. Shares no code with what it checks."""

import functools
import json
import re
from itertools import pairwise

import toktok

IMAGE_TOKENS = 1600
_IMAGES = ("image_url", "input_image", "image")
_FRAMING_KEYS = ("type", "cache_control", "status", "is_error")


class Invalid(AssertionError):
    pass


def need(condition, rule):
    if not condition:
        raise Invalid(rule)


def _says_something(content):
    if isinstance(content, str):
        return need(content.strip(), "blank text")
    need(isinstance(content, list) and content, "empty content")
    for block in content:
        need(block["type"] not in ("text", "input_text", "output_text") or block["text"].strip(), "blank text")
    return None


def _only(content, *kinds):
    need(isinstance(content, str) or all(block["type"] in kinds for block in content), "a part of the wrong type")


def _call(name, arguments):
    need(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), "a bad tool name")
    need(isinstance(arguments, dict), "arguments that are no object")
    json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()


def _after_system(messages):
    body = messages[1:] if messages and messages[0].get("role") in ("system", "developer") else messages
    need(body and body[0].get("role") == "user", "the first turn is not the user's")
    need(all(message.get("role") not in ("system", "developer") for message in body), "a second system message")
    return body


def check_openai(messages):
    body, owed, used = _after_system(messages), [], set()
    for message in body:
        if message["role"] == "tool":
            need(message["tool_call_id"] in owed, "a result without its call")
            owed.remove(message["tool_call_id"])
            _only(message["content"], "text")
        else:
            need(not owed, "a call without its result")
            _only(
                message["content"] or "", "text", *(("image_url", "file", "input_audio") * (message["role"] == "user"))
            )
        need(message.get("tool_calls", True), "an empty list of calls")
        for call in message.get("tool_calls", []):
            need(0 < len(call["id"]) <= 40 and call["id"] not in used, "a bad or reused call id")
            _call(call[call["type"]]["name"], json.loads(call.get("function", {}).get("arguments", "{}")))
            used.add(call["id"])
            owed.append(call["id"])
        if message["content"] is not None or not message.get("tool_calls"):
            _says_something(message["content"])
    need(not owed and body[-1]["role"] != "assistant", "it ends on the assistant's turn")
    need(all(a["role"] != b["role"] or a["role"] == "tool" for a, b in pairwise(body)), "roles do not alternate")


def check_responses(items):
    body, owed, used = _after_system(items), [], set()
    answering = False
    for item, following in zip(body, [*body[1:], None], strict=True):
        kind = item.get("type", "message")
        if kind.endswith("_output") and "call_id" in item:
            need(item["call_id"] in owed, "a result without its call")
            owed.remove(item["call_id"])
            answering = bool(owed)
            if kind == "function_call_output":
                _says_something(item["output"])
            continue
        need(not answering and not (owed and item.get("role") == "user"), "a call without its result")
        if "call_id" in item:
            need(0 < len(item["call_id"]) <= 64 and item["call_id"] not in used, "a bad or reused call id")
            used.add(item["call_id"])
            owed.append(item["call_id"])
        if kind == "function_call":
            _call(item["name"], json.loads(item["arguments"]))
        elif kind == "reasoning":
            need(following and following.get("id") and following.get("role") != "user", "reasoning on its own")
        elif kind == "message":
            _says_something(item["content"])
            own = ("input_text", "input_image", "input_file") if item["role"] == "user" else ("output_text",)
            _only(item["content"], *own)
            need(item["role"] != "user" or not following or following.get("role") != "user", "two user turns")
    need(
        not owed and (body[-1].get("role") == "user" or body[-1]["type"].endswith("_output")),
        "it ends on the assistant's turn",
    )


def check_anthropic(request):
    messages, owed, used = request["messages"], [], set()
    need(len(messages) % 2 == 1, "it ends on the assistant's turn")
    need(json.dumps(request).count('"cache_control": {') <= 4, "more than four cache marks")
    if request["system"]:
        _says_something(request["system"])
    every = [block for message in messages for block in message["content"]]
    begun = {block["id"] for block in every if block["type"].endswith("_tool_use")}
    ended = {block["tool_use_id"] for block in every if block["type"].endswith("_tool_result")}
    may_wait = messages[-2]["content"] if messages[-1]["content"][0]["type"] == "tool_result" else []
    callers = [each.get("tool_id") for block in may_wait if isinstance(each := block.get("caller"), dict)]
    waiting = {str(each) for each in (*callers, *(block.get("id") for block in may_wait))}
    need(ended <= begun <= ended | waiting, "half of a server's tool step")
    for number, message in enumerate(messages):
        need(message["role"] == ("user", "assistant")[number % 2], "roles do not alternate")
        blocks = message["content"]
        _says_something(blocks)
        results = [block for block in blocks if block["type"] == "tool_result"]
        need(blocks[: len(results)] == results, "results do not come first")
        need(sorted(block["tool_use_id"] for block in results) == sorted(owed), "calls and results do not match")
        for block in results:
            _says_something(block["content"])
            _only(block["content"], "text", "image", "document", "search_result")
        if message["role"] == "user":
            _only(blocks, "text", "image", "document", "search_result", "tool_result")
        else:
            need(not any(block["type"] in ("image", "tool_result") for block in blocks), "a part of the wrong type")
            need(blocks[-1]["type"] not in ("thinking", "redacted_thinking"), "thinking on its own")
        owed = []
        for block in (block for block in blocks if block["type"] == "tool_use"):
            need(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", block["id"]) and block["id"] not in used, "a bad call id")
            _call(block["name"], block["input"])
            used.add(block["id"])
            owed.append(block["id"])


@functools.lru_cache(maxsize=4096)
def _count(text):
    return toktok.batch_count([text], "o200k_base", 1)[0]


def tokens(value):
    """Every string that the model reads, with three tokens of framing for each message and each call."""
    if isinstance(value, list):
        return sum(map(tokens, value))
    if not isinstance(value, dict):
        return _count(value) if isinstance(value, str) else 0
    if value.get("type") in _IMAGES:
        return IMAGE_TOKENS
    if value.get("type") == "tool_use":
        value = value | {"input": json.dumps(value["input"], ensure_ascii=False)}
    framing = 3 * ("role" in value or "name" in value)
    return framing + sum(tokens(item) for key, item in value.items() if key not in _FRAMING_KEYS)


def check(context, budget, tools=()):
    """All three renderings are valid, and within both the budget and the context's own count."""
    for rendering, rules in (
        (context.to_openai(), check_openai),
        (context.to_responses(), check_responses),
        (context.to_anthropic(), check_anthropic),
    ):
        rules(rendering)
        json.dumps(rendering, ensure_ascii=False, allow_nan=False).encode()
        size = tokens(rendering) + sum(tokens(json.dumps(tool)) for tool in tools)
        need(size <= context.tokens <= budget, f"{size} tokens, counted as {context.tokens}, for a budget of {budget}")
    return context


def extends(later, earlier):
    """Whether one Chat Completions request begins with the whole of another."""
    return later[: len(earlier)] == earlier
