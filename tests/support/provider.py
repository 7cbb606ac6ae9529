"""A model provider that speaks Chat Completions, Responses and Anthropic Messages, and gives scripted replies."""

import asyncio
import json
import re
import threading
from dataclasses import dataclass, field
from itertools import count

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from tests.support import wire


@dataclass
class Says:
    text: str = ""
    calls: list = field(default_factory=list)
    """Each is an id, a name and arguments as JSON text."""
    pause_after: str | None = None
    """A stream waits after this word until `resume` is set, or the client leaves."""
    breaks_after: str | None = None


@dataclass
class Seen:
    path: str
    query: str
    headers: dict
    body: dict | bytes

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class Provider:
    """Answers with the next of `script`, which holds texts, `Says` and whole responses, or else with a number."""

    def __init__(self):
        self.script, self.seen, self.invalid = [], [], []
        self.resume, self.hung_up = threading.Event(), threading.Event()
        self._numbers = count(1)
        self.app = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request):
        body = await request.body()
        body = json.loads(body) if request.headers.get("content-type") == "application/json" else body
        self.seen.append(Seen(request.url.path, request.url.query, dict(request.headers), body))
        kind = re.search(r"/v1/(chat/completions|responses|messages)$|$", request.url.path)[1]
        if not kind:
            return JSONResponse({"object": "list", "data": [{"id": "m", "object": "model"}], "input_tokens": 7})
        check, whole, events = PROTOCOLS[kind]
        try:
            check(body)
        except wire.Invalid as error:
            self.invalid.append(str(error))
        number = next(self._numbers)
        says = self.script.pop(0) if self.script else f"Reply number {number}."
        if isinstance(says, Response):
            return says
        says = Says(says) if isinstance(says, str) else says
        reply = whole(says, number)
        if not body.get("stream"):
            return JSONResponse(reply)
        return StreamingResponse(self._stream(events(reply), says), media_type="text/event-stream")

    async def _stream(self, events, says):
        try:
            for event in events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                yield (text := f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
                while says.pause_after and says.pause_after in text and not self.resume.is_set():
                    await asyncio.sleep(0.01)
                if says.breaks_after and says.breaks_after in text:
                    raise ConnectionError("the scripted stream breaks here")
        except asyncio.CancelledError:
            self.hung_up.set()
            raise


def _words(text):
    return re.findall(r"\S+\s*|\s+", text)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(says, number):
    calls = [{"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in says.calls]
    message = {"role": "assistant", "content": says.text or None} | ({"tool_calls": calls} if calls else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    head = {"id": f"chat_{number}", "object": "chat.completion", "created": 1, "model": "m"}
    return head | {"choices": [choice], "usage": usage}


def _chat_events(reply):
    [choice] = reply["choices"]
    deltas = [{"role": "assistant"}, *({"content": word} for word in _words(choice["message"]["content"] or ""))]
    if choice["message"].get("tool_calls"):
        deltas.append({"role": "assistant"})  # Ollama repeats it.
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        first, rest = _halves(call["function"]["arguments"])
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": first}}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": rest}}]})
    head = reply | {"object": "chat.completion.chunk", "usage": None}
    yield from (head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield head | {"choices": [], "usage": reply["usage"]}
    yield "[DONE]"


def _response(says, number):
    content = [{"type": "output_text", "text": says.text, "annotations": []}]
    output = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}] * bool(says.text)
    for call_id, name, arguments in says.calls:
        call = {"call_id": call_id, "name": name, "arguments": arguments}
        output.append({"type": "function_call", "id": f"fc_{call_id}", **call})
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, "input_tokens_details": {}}
    head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return head | {"output": [item | {"status": "completed"} for item in output], "usage": usage}


def _response_events(reply):
    yield {"type": "response.created", "response": reply | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(reply["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        is_text = item["type"] == "message"
        empty = {"content": []} if is_text else {"arguments": ""}
        yield {"type": "response.output_item.added", "item": item | empty, **place}
        if is_text:
            [part], place = item["content"], place | {"content_index": 0}
            yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
            for word in _words(part["text"]):
                yield {"type": "response.output_text.delta", "delta": word, "logprobs": [], **place}
        for half in () if is_text else _halves(item["arguments"]):
            yield {"type": "response.function_call_arguments.delta", "delta": half, **place}
        yield {"type": "response.output_item.done", "item": item, **place}
    yield {"type": "response.completed", "response": reply}


def _message(says, number):
    content = [{"type": "text", "text": says.text}] * bool(says.text)
    content += [{"type": "tool_use", "id": i, "name": n, "input": json.loads(a)} for i, n, a in says.calls]
    if says.calls:
        content.insert(0, {"type": "thinking", "thinking": "A tool can tell.", "signature": f"signed_{number}"})
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "m", "content": content}
    usage = {"input_tokens": 100, "output_tokens": 10}
    return head | {"stop_reason": "tool_use" if says.calls else "end_turn", "stop_sequence": None, "usage": usage}


def _message_events(reply):
    start = reply | {"content": [], "stop_reason": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": start}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": word} for word in _words(block["text"])]
        elif block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(block["thinking"])]
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        else:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": h} for h in _halves(json.dumps(block["input"]))]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


PROTOCOLS = {
    "chat/completions": (lambda body: wire.check_openai(body["messages"]), _chat, _chat_events),
    "responses": (lambda body: wire.check_responses(body["input"]), _response, _response_events),
    "messages": (lambda body: wire.check_anthropic({"system": ""} | body), _message, _message_events),
}
