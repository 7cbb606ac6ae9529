"""What the server's proxy lets through, in each direction."""

import socket

import httpx2
import pytest
from fastapi.testclient import TestClient
from starlette.responses import JSONResponse, RedirectResponse

from hitherto import InvalidInput
from hitherto.server import Keys, create_app
from tests.support.scripted import user

BODY = {"model": "m", "messages": [user("Hi")]}


@pytest.fixture
def client(base_url, key):
    with httpx2.Client(base_url=base_url, headers={"Authorization": f"Bearer {key}"}, timeout=60) as client:
        yield client


def test_only_the_operators_key_reaches_the_upstream(client, provider, key):
    headers = {"x-api-key": key, "api-key": key, "Cookie": f"a={key}", "OpenAI-Project": "p", "anthropic-beta": "b"}
    for path in ("chat/completions", "v1/chat/completions", "messages", "v1/messages"):
        assert client.post(path, json=BODY, headers=headers, params={"beta": "true", "key": key}).is_success
    assert [seen.path for seen in provider.seen] == ["/v1/chat/completions"] * 2 + ["/v1/messages"] * 2
    assert all(key not in repr(seen) and seen.query == "beta=true" for seen in provider.seen)
    chat, messages = provider.seen[0].headers, provider.seen[-1].headers
    assert chat["authorization"] == "Bearer sk-upstream" and not chat.keys() & {"x-api-key", "openai-project"}
    assert (messages["x-api-key"], messages["anthropic-beta"]) == ("sk-upstream", "b")
    assert "authorization" not in messages


def test_the_upstreams_key_cookies_and_redirects_stop_at_the_proxy(client, provider):
    refusal = JSONResponse({"error": "sk-upstream is wrong"}, 401, {"Set-Cookie": "a=b", "x-request-id": "r1"})
    provider.script = [refusal, RedirectResponse("/v1/files")]
    response = client.post("chat/completions", json=BODY)
    assert (response.status_code, response.json()) == (401, {"error": "[key] is wrong"})
    assert response.headers["x-request-id"] == "r1" and "set-cookie" not in response.headers
    assert "location" not in client.post("chat/completions", json=BODY).headers
    assert len(provider.seen) == 2 and "cookie" not in provider.seen[1].headers


def test_only_the_listed_paths_go_through(client, provider):
    for path in ("files", "responses/resp_1", "models/%2E%2E/files", "models/%2e%2e%2ffiles", "chat/completions"):
        assert client.get(path).json()["error"]["type"] == "NotFound", path
    assert not provider.seen
    assert client.get("models/org/m:1").is_success and client.post("v1/messages/count_tokens", json=BODY).is_success
    assert [seen.path for seen in provider.seen] == ["/v1/models/org/m:1", "/v1/messages/count_tokens"]


def test_it_takes_an_agents_key_for_that_space(client, provider, memory, key, base_url):
    for role, space in (("reader", "default"), ("operator", "other")):
        headers = {"Authorization": f"Bearer {Keys(memory).create('k', role, spaces=[space])[1]}"}
        assert client.post("chat/completions", json=BODY, headers=headers).status_code == 403
        assert client.get("models", headers=headers).status_code == 403
    assert httpx2.get(base_url.replace("proxy", "threads"), headers={"x-api-key": key}).status_code == 401
    assert not provider.seen


@pytest.mark.parametrize("content", [b"", b"\xff{", b"[]", b'{"messages": []}', b'{"messages": [7]}', b"[" * 100_000])
def test_a_bad_body_is_refused_and_nothing_is_sent(memory, provider, key, content):
    client = TestClient(create_app(memory, upstream=provider.url), "http://127.0.0.1/v1/spaces/default/proxy")
    response = client.post("chat/completions", content=content, headers={"x-api-key": key})
    assert response.json()["error"]["type"] == "InvalidInput"
    assert not provider.seen and not memory.threads()


def test_an_upstream_that_is_down_or_was_never_named(memory, key):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for upstream, status in ((f"http://127.0.0.1:{closed.getsockname()[1]}", 502), (None, 404)):
            with TestClient(create_app(memory, upstream=upstream), "http://127.0.0.1") as client:
                response = client.post("/v1/spaces/default/proxy/messages", json=BODY, headers={"x-api-key": key})
            assert response.status_code == status and "upstream" in response.json()["error"]["message"]


@pytest.mark.parametrize("url", ["example.test", "ftp://a.test", "http://k:s@a.test", "http://a.test/v1/responses"])
def test_a_mistyped_upstream_is_refused_at_the_start(memory, url):
    with pytest.raises(InvalidInput, match="upstream"):
        create_app(memory, upstream=url)


def test_an_upload_passes_through_with_its_type(client, provider):
    assert client.post("audio/transcriptions", files={"file": ("a.wav", b"RIFF\xff")}).is_success
    [seen] = provider.seen
    assert seen.headers["content-type"].startswith("multipart/form-data; boundary=") and b"RIFF\xff" in seen.body
