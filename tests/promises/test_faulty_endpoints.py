"""A model endpoint that hangs, refuses or talks nonsense, reached over HTTP through the provider's real client."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic_ai import models

from hitherto.consolidation import learner
from hitherto.context import builder
from tests.support import wire
from tests.support.marks import sqlite_only
from tests.support.scripted import chatter, text_of, user


def completion(content, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": content}}
    return json.dumps({"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]})


FAULTS = {
    "hangs": (None, "", "did not answer within"),
    "rate-limits": (429, json.dumps({"error": {"message": "Too many requests: Gibberish"}}), "status 429"),
    "refuses the key": (401, json.dumps({"error": {"message": "Bad key: Gibberish"}}), "status 401"),
    "is a web page": (200, "<html>Gibberish</html>", "model"),
    "has no choices": (200, json.dumps({"choices": [], "note": "Gibberish"}), "model"),
    "is cut off": (200, completion('{"facts": [{"quote": "Gibberish', "length"), "cut off"),
    "loops": (200, completion("Gibberish and more. " * 200), "model's"),
}


@pytest.fixture
def endpoint(fault, monkeypatch):
    status, body, _ = FAULTS[fault]
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            if status is None:
                over.wait()
                return
            self.send_response(status)
            self.send_header("content-type", "text/html" if body.startswith("<") else "application/json")
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            """Quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        monkeypatch.setattr(models, "ALLOW_MODEL_REQUESTS", True)
        if status is None:
            monkeypatch.setattr(builder, "SUMMARY_SECONDS", 0.5)
            monkeypatch.setattr(learner, "CALL_SECONDS", 0.5)
        yield "openai-chat:m"
        over.set()
        server.shutdown()


@sqlite_only
@pytest.mark.parametrize("fault", FAULTS)
def test_the_prompt_is_built_the_failure_shows_and_none_of_the_answer_is_kept(open_memory, endpoint, fault, tmp_path):
    memory = open_memory(model=endpoint)
    thread = memory.thread("main")
    thread.add([user("I use Fastmail."), *chatter(40)])
    context = wire.check(thread.context(1200), 1200)
    assert "<mem:summary>" in text_of(context)
    assert FAULTS[fault][2] in str(context.explain())
    report = memory.consolidate()
    assert FAULTS[fault][2] in report.failure
    assert (report.changes, report.waiting) == ([], 1)
    memory.export(tmp_path / "export.jsonl")
    assert "Gibberish" not in (tmp_path / "export.jsonl").read_text("utf-8")
