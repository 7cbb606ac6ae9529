import json
import re
import signal
import socket
import subprocess
import sys

import httpx2
import pytest

from hitherto.cli import main


@pytest.fixture
def hitherto(sqlite_store, monkeypatch, capsys):
    monkeypatch.setenv("HITHERTO_STORE", sqlite_store)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exited:
            main(list(arguments))
        printed = capsys.readouterr()
        assert exited.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


@pytest.mark.own_schema
def test_with_no_set_up_it_serves_loopback_and_prints_a_link(hitherto):
    command = [sys.executable, "-m", "hitherto", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            announced = server.stdout.readline() + server.stdout.readline()
            link, url = re.search(r"((http://127\.0\.0\.1:\d+)/login\S+)", announced).groups()
            with httpx2.Client(base_url=url, trust_env=False, timeout=30) as client:
                assert client.get("/").headers["location"] == "/login"
                assert client.get(link).headers["location"] == "/"
                bearer = {"Authorization": "Bearer " + hitherto("keys", "create", "mine").strip()}
                assert client.post("/v1/spaces/default/remember", json={"text": "Hi"}, headers=bearer).is_success
                hitherto("keys", "revoke", json.loads(hitherto("keys", "list", "--json"))[0]["id"])
                assert client.get("/v1/spaces", headers=bearer).status_code == 401
        finally:
            server.send_signal(signal.SIGINT)


def test_a_taken_port_is_a_plain_error(hitherto):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"cannot listen on 127.0.0.1, port {port}" in hitherto("serve", "--port", port, status=1)


def test_a_key_opens_the_current_space_unless_told_otherwise(hitherto, monkeypatch):
    def spaces(*flags):
        return json.loads(hitherto("keys", "create", "test", "--json", *flags))["spaces"]

    monkeypatch.setenv("HITHERTO_SPACE", "team one")
    assert [spaces(), spaces("--space", "b", "--space", "a"), spaces("--all-spaces")] == [
        ["team one"],
        ["a", "b"],
        None,
    ]
    assert "either" in hitherto("keys", "create", "test", "--space", "a", "--all-spaces", status=1)
    assert "team one" in hitherto("keys", "list")


def test_a_key_takes_a_prefix_and_shared_spaces(hitherto):
    hitherto("keys", "create", "shop", "--role", "app", "--space", "user-*", "--shared", "help")
    assert "user-*, sharing help" in hitherto("keys", "list", "--space", "user-42")
    assert json.loads(hitherto("keys", "list", "--space", "help", "--json")) == []
    assert "app role" in hitherto("keys", "create", "bot", "--shared", "help", status=1)
