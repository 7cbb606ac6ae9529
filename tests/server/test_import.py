import io
import json
import tempfile
import zipfile

import pytest

from hitherto.server.gate import MAX_BODY_BYTES, MAX_IMPORT_BYTES
from tests.server.calls import SECRET
from tests.support.marks import sqlite_only
from tests.support.scripted import assistant, user

CHAT = "\n".join(map(json.dumps, [user("I moved to Lisbon in May."), assistant("How nice.")])).encode()


@pytest.fixture(autouse=True)
def uploads(tmp_path, monkeypatch):
    (folder := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


def upload(client, name, content, **options):
    return client.post("/import", params={"name": name}, content=content, **options)


def test_a_file_is_imported_once_however_often_it_is_sent(memory, connect):
    agent = connect("agent")
    first, again = (upload(agent, "café chat.jsonl", CHAT).json() for _ in range(2))
    assert (first["added"], again["added"], again["known"]) == (2, 0, 2)
    assert [memory.recall("Where do I live?")[0].thread] == first["threads"] and "café chat" in first["threads"][0]


@sqlite_only
def test_a_zip_may_be_larger_than_other_bodies_and_its_report_hides_the_servers_folder(api):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("chat.jsonl", CHAT + b"\n{oops}\n")
        archive.writestr("photo.png", bytes(MAX_BODY_BYTES))
    report = upload(api, "export.zip", packed.getvalue()).json()
    assert report["added"] == 2 and report["errors"][0].startswith("export.zip/chat.jsonl, line 3")
    assert [each["first"] for each in report["skipped"].values()] == ["export.zip/photo.png"]
    assert upload(api, "a.zip", b"", headers={"Content-Length": str(MAX_IMPORT_BYTES + 1)}).status_code == 413


@sqlite_only
def test_what_cannot_be_imported_is_refused_with_its_cause(api):
    for name in ("", "..", "../chat.jsonl", "folder/chat.jsonl", "folder\\chat.jsonl", "é" * 128, "a\x00.jsonl"):
        assert "name" in upload(api, name, CHAT).json()["error"]["message"], name
    assert upload(api, "a.zip", CHAT).json()["error"]["message"].startswith("a.zip is not a whole zip")
    assert upload(api, "a.json", b"").json()["error"]["message"].startswith("a.json holds nothing")
    assert "not a form" in api.post("/import?name=a.jsonl", files={"file": CHAT}).text


@sqlite_only
def test_only_an_operator_of_all_spaces_restores_an_export(memory, connect, tmp_path):
    memory.space("old").remember(SECRET)
    memory.space("old").configure(reads=["team"])
    memory.space("old").export(export := tmp_path / "old.jsonl")
    for client in (connect("operator"), connect("app", None)):
        assert "for all spaces" in upload(client, "old.jsonl", export.read_bytes()).json()["error"]["message"]
    assert upload(connect("operator", None), "old.jsonl", export.read_bytes()).json()["added"] == 1
    assert memory.settings().reads == ("team",)
