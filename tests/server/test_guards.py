from datetime import timedelta
from pathlib import Path

import pytest

from hitherto import InvalidInput, NotAllowed, NotFound
from hitherto.server import create_app, guards, rate
from hitherto.server.gate import MAX_BODY_BYTES, MAX_PUBLIC_BODY_BYTES
from hitherto.server.keys import Keys
from hitherto.server.sessions import Sessions
from tests.support.marks import sqlite_only

OWN = {"Origin": "http://127.0.0.1"}


def is_signed_in(browser):
    return browser.get("/no-such-page").status_code == 404


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:8765", "[::1]:8765", "memory.test.:443"])
def test_addresses_and_named_hosts_are_answered(host):
    assert guards.is_own_host(host, {"memory.test"})


@pytest.mark.parametrize("host", ["", "other.test", "127.0.0.1.other.test", "localhost.other.test", "x@localhost"])
def test_other_hosts_are_not(host):
    assert not guards.is_own_host(host, {"memory.test"})


@sqlite_only
def test_a_foreign_host_is_refused_even_with_a_key(memory, api, connect):
    refused = api.get("/threads", headers={"Host": "memory.test"})
    assert refused.status_code == 421 and "--allow-host" in refused.text
    named = connect(app=create_app(memory, hosts=["Memory.Test"]))
    assert named.get("/threads", headers={"Host": "memory.test:443"}).is_success


def test_a_link_signs_one_browser_in_once(keys, visitor):
    link = f"/login?code={keys.link()}"
    cookie = visitor.get(link).headers["set-cookie"].lower()
    assert is_signed_in(visitor) and "httponly" in cookie and "samesite=lax" in cookie
    assert visitor.get(link).headers["location"] == "/"
    visitor.cookies.clear()
    assert visitor.get(link).status_code == 401 and not is_signed_in(visitor)


def test_links_sessions_and_keys_expire(memory, keys, visitor, clock):
    link, (_, secret) = keys.link(), keys.create("guest", "reader", spaces=None, expires_in=timedelta(days=2))
    visitor.post("/login", data={"key": f" {secret}\n"}, headers=OWN)
    clock.advance(hours=25)
    assert is_signed_in(visitor) and Sessions(memory).open(link, "link") is None
    clock.advance(hours=25)
    assert not is_signed_in(visitor) and keys.find(secret) is None


def test_revoking_a_key_ends_it_and_its_sessions(keys, visitor):
    key, secret = keys.create("ops", "operator", spaces=None)
    bearer = {"Authorization": f"Bearer {secret}"}
    visitor.post("/login", data={"key": secret}, headers=OWN)
    assert is_signed_in(visitor) and visitor.get("/v1/spaces", headers=bearer).is_success
    keys.revoke(key.id)
    assert not is_signed_in(visitor) and visitor.get("/v1/spaces", headers=bearer).status_code == 401
    assert keys.list()[0].revoked_at is not None


@sqlite_only
def test_signing_out_ends_the_session_itself(memory, keys, visitor):
    session = visitor.get(f"/login?code={keys.link()}").cookies["hitherto"]
    visitor.post("/logout", headers=OWN)
    assert Sessions(memory).find(session) is None


@sqlite_only
def test_a_session_or_a_link_is_no_api_key(keys, visitor):
    session = visitor.get(f"/login?code={keys.link()}").cookies["hitherto"]
    assert visitor.get("/v1/spaces").status_code == 401
    for secret in (session, keys.link()):
        assert visitor.get("/v1/spaces", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


@sqlite_only
def test_only_the_servers_own_pages_can_post_with_its_cookie(keys, visitor):
    visitor.get(f"/login?code={keys.link()}")
    foreign = [{"Origin": origin} for origin in ("http://other.test", "http://127.0.0.1:3000", "null")]
    for headers in [{}, *foreign, {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site", **OWN}]:
        assert visitor.post("/logout", headers=headers).status_code == 403, headers
    assert is_signed_in(visitor)
    assert "frame-ancestors 'none'" in visitor.get("/").headers["content-security-policy"]


@sqlite_only
def test_no_secret_is_stored(memory, keys, store):
    secrets = [keys.create("agent", "agent", spaces=["a"])[1], keys.link(), Sessions(memory).open(keys.link(), "link")]
    stored = b"".join(file.read_bytes() for file in Path(store).parent.iterdir())
    assert b"sign-in link" in stored and not any(secret[-32:].encode() in stored for secret in secrets)


@sqlite_only
def test_a_key_that_makes_no_sense_is_refused(memory, keys):
    for role, spaces in [("admin", None), ("agent", []), ("agent", [" "])]:
        with pytest.raises(InvalidInput):
            keys.create("name", role, spaces=spaces)
    for lasts in (30, timedelta(0), timedelta.max):
        with pytest.raises(InvalidInput, match="expires_in"):
            keys.create("name", "agent", spaces=None, expires_in=lasts)
    with pytest.raises(NotFound):
        keys.revoke("nothing")
    with pytest.raises(NotAllowed):
        Keys(memory.acting_as("user"))


@sqlite_only
def test_a_body_past_the_limit_is_refused_however_it_is_sent(api, visitor):
    declared = api.post("/remember", content=b"{}", headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
    chunked = api.post("/remember", content=(b" " * 2**20 for _ in range(17)))
    for response in (declared, chunked):
        assert (response.status_code, response.json()["error"]["type"]) == (413, "TooLarge")
    assert visitor.post("/login", data={"key": "k" * MAX_PUBLIC_BODY_BYTES}).status_code == 413


@sqlite_only
def test_one_keys_rate_does_not_slow_another(memory, connect):
    app = create_app(memory, rate=0.001)
    eager, calm = connect(app=app), connect(app=app)
    assert eager.get("/threads").is_success
    refused = eager.get("/threads")
    assert refused.status_code == 429 and 900 < int(refused.headers["retry-after"]) <= 1000
    assert calm.get("/threads").is_success


def test_a_bucket_holds_a_burst_and_refills(monkeypatch):
    monkeypatch.setattr(rate, "MOST_BUCKETS", 5)
    limit = rate.RateLimit(2)
    assert [limit.wait("a", 0) for _ in range(22)] == [0] * 20 + [0.5, 0.5]
    assert [limit.wait("a", 1) for _ in range(3)] == [0, 0, 0.5]
    for caller in range(50):
        limit.wait(str(caller), 1)
    assert limit._buckets.size == 5
