"""Every kind of item that the installed SDKs take goes back unchanged, so that a new kind fails here first.

The items are built from the SDKs' own types, with their optional fields chosen at random.
"""

import os
import random
from collections.abc import Mapping
from itertools import count
from types import NoneType, UnionType
from typing import Annotated, Literal, Required, Union, get_args, get_origin

import pytest
from anthropic.types import ContentBlockParam
from anthropic.types.beta import BetaContentBlockParam
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from typing_extensions import get_type_hints, is_typeddict

from hitherto import Memory
from tests.support import files
from tests.support.scripted import assistant, user

SEEDS = range(int(os.environ.get("HITHERTO_TEST_SEEDS", "4")))
BUDGET = 200_000
PNG, PDF = files.image(), files.pdf()

# hitherto places the cache marks itself.
NEVER_BUILT = ("cache_control", "prompt_cache_breakpoint")


def variants(hint):
    if get_origin(hint) in (Required, Annotated):
        return variants(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [each for part in get_args(hint) for each in variants(part)]
    # A reply's own classes are allowed too, and are the same data.
    return [] if hint is NoneType or hasattr(hint, "model_fields") else [hint]


def build(hint, rng, name="", depth=0):
    options = variants(hint)
    hint = str if name == "data" else rng.choice(options)
    if is_typeddict(hint):
        fields = get_type_hints(hint, include_extras=True)
        wanted = {
            key: field
            for key, field in fields.items()
            if get_origin(field) is Required
            or key == "type"
            or (key not in NEVER_BUILT and depth < 4 and rng.random() < 0.7)
        }
        built = {key: build(field, rng, key, depth + 1) for key, field in wanted.items()}
        if built.get("type") == "base64":
            is_pdf = built["media_type"] == "application/pdf"
            built |= {"data": files.encoded(PDF)} if is_pdf else {"data": files.encoded(PNG), "media_type": "image/png"}
        if "image_url" in fields and isinstance(built.get("image_url", ""), str) and "file_id" in fields:
            built.pop("file_id" if "image_url" in built else "image_url", None)
            built |= {} if "image_url" in built else {"file_id": "file_1"}
        return built
    origin = get_origin(hint)
    if origin is Literal:
        return rng.choice(get_args(hint))
    if hint is object or (isinstance(origin, type) and issubclass(origin, Mapping)):
        return {"key": "value"}
    if origin:
        return [build(get_args(hint)[0], rng, name, depth + 1)] if variants(get_args(hint)[0]) else []
    if hint is not str:
        return {bool: True, int: 0, float: 0.5}[hint]
    return {"arguments": '{"a": 1}', "url": "https://example.com/a", "image_url": files.data_url(PNG)}.get(
        name, f"{name}_1"
    )


def bare(value):
    """Without cache marks and defaults, and with a lone text part as its text, which means the same."""
    match value:
        case [{"type": "text" | "input_text", "text": text, **rest}] if not bare(rest):
            return text
        case list():
            return [bare(item) for item in value]
        case dict():
            kept = {key: item for key, item in value.items() if key != "cache_control"}
            return {key: bare(item) for key, item in kept.items() if (key, item) != ("detail", "auto")}
    return value


@pytest.fixture(scope="module")
def prompt(tmp_path_factory):
    numbers = count()
    with Memory(tmp_path_factory.mktemp("types") / "store.db") as memory:

        def make(messages):
            thread = memory.thread(f"t{next(numbers)}")
            thread.add([message | {"recall": False} for message in messages])
            return thread.context(BUDGET, preview=True)

        yield make
        assert memory.check() == []


def cases(*unions):
    return pytest.mark.parametrize(
        "hint", [each for union in unions for each in variants(union)], ids=lambda h: h.__name__
    )


def type_of(hint):
    return get_args(variants(get_type_hints(hint, include_extras=True)["type"])[0])[0]


ITEMS = {type_of(hint): hint for hint in reversed(variants(ResponseInputItemParam))}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
REPLY = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
REPLY["content"] = [{"type": "output_text", "text": "Done.", "annotations": []}]
PAIRS = [(kind, f"{kind}_output") for kind in ITEMS if f"{kind}_output" in ITEMS]
PAIRS += [("tool_search_call", "tool_search_output"), ("mcp_approval_request", "mcp_approval_response")]


def exchange(item, rng):
    """The item with what it needs around it to be valid."""
    if item.get("role") == "user":
        return [item]
    pair = next((pair for pair in PAIRS if item["type"] in pair), [item["type"]])
    items = [item if kind == item["type"] else build(ITEMS[kind], rng) for kind in pair]
    if len(items) == 2:
        first, second = items
        if "approval_request_id" in second:
            second["approval_request_id"] = first["id"]
        else:
            first["call_id"] = second["id" if first["type"] == "local_shell_call" else "call_id"] = "call_1"
    program = [{"type": "program", "id": "p", "call_id": "caller_id_1", "code": "f()", "fingerprint": "f"}]
    # Ids go back only after reasoning, which they refer to.
    lead = [REASONING, *program * any("caller_id" in each.get("caller", {}) for each in items)]
    if item["type"] == "reasoning":
        item.pop("status", None)  # Replies have it, and requests are refused for it.
        return [user("Go"), item, REPLY, user("Next")]
    if item["type"] == "compaction_trigger":
        return [user("Go"), item]
    return [user("Go"), *lead, *([] if "id" in items[0] or len(lead) > 1 else [REPLY]), *items]


@cases(ResponseInputItemParam)
def test_responses(prompt, hint):
    for seed in SEEDS:
        item = build(hint, rng := random.Random(seed))
        if item["type"] == "message" and "id" not in item:
            # Instructions and text alone are covered elsewhere. These fields say nothing about a user's message.
            item = {"role": "user", "content": item["content"]}
        given = exchange(item, rng)
        assert bare(prompt(given).to_responses()[: len(given)]) == bare(given), seed


def test_an_images_original_detail_is_kept(prompt):
    url = files.data_url(PNG)
    context = prompt([user([{"type": "input_image", "image_url": url, "detail": "original"}])])
    assert context.to_responses()[0]["content"][0]["detail"] == "original"
    assert context.to_openai()[0]["content"][0]["image_url"] == {"url": url, "detail": "original"}


USERS_BLOCKS = ("image", "document", "search_result", "container_upload", "tool_result")
SERVER_USE = {"type": "server_tool_use", "id": "tool_use_id_1", "name": "web_search", "input": {}}
CITED = [
    {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Soup"}},
    {"type": "search_result", "source": "s", "title": "t", "content": [{"type": "text", "text": "Soup"}]},
]
DONE = {"type": "text", "text": "Done."}


@cases(ContentBlockParam, BetaContentBlockParam)
def test_anthropic(prompt, hint):
    for seed in SEEDS:
        block = build(hint, random.Random(seed))
        kind = block["type"]
        if kind == "tool_result":
            use = {"type": "tool_use", "id": block["tool_use_id"], "name": "f", "input": {}}
            use |= {key: block[key] for key in block.keys() & {"toolset_name"}}
            block["is_error"] = True
            block.setdefault("content", "Failed")
            for part in block["content"] if isinstance(block["content"], list) else []:
                part.pop("citations" if part["type"] == "text" else "", None)  # Only a reply cites.
            given = [user("Go"), assistant([use]), user([block])]
        elif kind in USERS_BLOCKS:
            given = [user([block, DONE])]
        elif kind.endswith("_tool_result"):
            given = [user("Go"), assistant([SERVER_USE, block, DONE]), user("Next")]
        elif kind == "tool_use":
            answer = {"type": "tool_result", "tool_use_id": block["id"], "content": "Ok"}
            answer |= {key: block[key] for key in block.keys() & {"toolset_name"}}
            given = [user("Go"), assistant([SERVER_USE | {"id": "tool_id_1"}, block]), user([answer])]
        elif kind.endswith("_tool_use"):  # As in a paused turn.
            given = [user("Go"), assistant([DONE, block])]
        else:
            given = [user(CITED), assistant([block, DONE]), user("Next")]
        assert bare(prompt(given).to_anthropic()["messages"]) == bare(given), seed


@cases(ChatCompletionMessageParam)
def test_chat_completions(prompt, hint):
    for seed in SEEDS:
        message = build(hint, random.Random(seed))
        role = message["role"]
        if role == "function":  # Providers have replaced it with `tool`.
            call = assistant(None, function_call={"name": message["name"], "arguments": "{}"})
            assert prompt([user("Go"), call, message]).to_openai()[-1]["content"] == message["content"]
            continue
        # A speaker's name, a refusal and a spoken reply go back as text: see test_protocols.
        message = {
            key: value for key, value in message.items() if key not in ("name", "refusal", "audio", "function_call")
        }
        if role == "assistant":
            content = message.get("content", "Words")
            message["content"] = content if isinstance(content, str) or "text" in content[0] else "Words"
            answers = [
                {"role": "tool", "tool_call_id": call["id"], "content": "Ok"} for call in message.get("tool_calls", [])
            ]
            given = [user("Go"), message, *(answers or [user("Next")])]
        elif role == "tool":
            call = {"id": message["tool_call_id"], "type": "function", "function": {"name": "f", "arguments": "{}"}}
            given = [user("Go"), assistant(None, tool_calls=[call]), message]
        elif role == "user":
            for part in message["content"] if isinstance(message["content"], list) else []:
                part.get("file", {}).setdefault("file_id", "file_1")
            given = [message]
        else:
            given = [message | {"role": "system"}, user("Go")]
        assert bare(prompt(given).to_openai()) == bare(given), seed
