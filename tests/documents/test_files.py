"""Cutting documents into passages, reading files, and keeping a folder in step."""

import base64
import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from hitherto import InvalidInput, Memory
from hitherto.cli import main
from hitherto.documents.formats import read
from hitherto.documents.passages import cut
from hitherto.recall.index.passages import split
from hitherto.server import Keys, create_app
from tests.documents.articles import HELP, PASSWORD, REFUNDS
from tests.recall.embedders import Hashed

PAGE = """<!doctype html><meta charset="windows-1252"><title>Café hours | Acme</title><script>track()</script>
<body><nav><a href="/">Home</a></nav><main><h1>Café hours</h1><p>We open at <b>nine</b>.</p><!-- draft -->
<h2>Holidays</h2><table><tr><td>Day</td><td>Hours</td></tr><tr><td>1 May</td><td>closed</td></tr></table></main>
<footer>© Acme</footer></body>"""


@pytest.fixture
def memory(sqlite_store):
    with Memory(sqlite_store, embedder=Hashed()) as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "help").mkdir()
    for name, text in HELP.items():
        (tmp_path / "help" / name).write_text(text)
    return tmp_path / "help"


def texts(text):
    return [passage.text for passage in cut("name", text)[1]]


def word_file(*paragraphs):
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'
        for style, text in paragraphs
    )
    schema = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f'<w:document xmlns:w="{schema}"><w:body>{body}</w:body></w:document>')
    return content.getvalue()


def pdf_file(text):
    from matplotlib.figure import Figure

    (figure := Figure()).text(0.1, 0.5, text)
    figure.savefig(content := io.BytesIO(), format="pdf", metadata={"Title": "Manual"})
    return content.getvalue()


def test_a_passage_has_the_headings_above_it():
    text = "# Shop\n\n## Pay\n\n### By card {#card}\nTap.\n```sh\n# no heading\n```\n\n"
    text += "Ship\n----\n<!-- todo -->\n\nFast.\n## Soon"
    assert texts(text) == ["Shop > Pay > By card\nTap.\n\n```sh\n# no heading\n```", "Shop > Ship\nFast.", "Shop\nSoon"]
    assert texts("No title. ![logo](data:image/png;base64,AAAA)") == ["name\nNo title. ![logo]()"]
    assert texts(PASSWORD)[0].count("\n") == 3


def test_comments_are_left_out_wherever_they_stand_and_nothing_else_is():
    text = "---\n# Generated\ntitle: Help\n---\nUse [the form][1].<!-- VIPs\n\nonly -->\n\n- Sign it.<!-- soon -->\n\n"
    text += "[//]: # (draft)\n\n[1]: https://example.com/form"
    assert texts(text) == ["Help\nUse [the form][1].\n\n- Sign it.\n\n[1]: https://example.com/form"]
    for kept in ("Write `<!-- a -->`.", "```html\n<!-- a -->\n```", "<!-- opens a comment.\n\nThat is all."):
        assert texts(kept) == [f"name\n{kept}"]


def test_html_may_leave_out_its_optional_end_tags():
    whole = "<html><head><title>Hours</title></head><body><p>One</p><p>Two</p><ul><li>a<ul><li>b</li><li>c</li></ul>"
    whole += "</li><li>d</li></ul><table><thead><tr><th>x</th><th>y</th></tr></thead><tbody><tr><td>1</td><td>2</td>"
    whole += "</tr><tr><td>3</td><td>4</td></tr></tbody></table></body></html>"
    minified = re.sub(r"</(head|body|html|p|li|thead|tbody|tr|th|td)>", "", whole)
    text = "# Hours\n\nOne\n\nTwo\n\n- a\n  - b\n  - c\n- d\n\n| x | y |\n| --- | --- |\n| 1 | 2 |\n| 3 | 4 |"
    assert read("a.html", minified.encode()) == read("a.html", whole.encode()) == text
    assert read("a.html", b"<p>Menu<main><p>One<ul><li><p>a</ul></main>") == "One\n\n- a"


def test_a_pages_folded_questions_and_answers_are_read():
    page = b"""<h1>FAQ</h1><h2><button>Can I cancel?</button></h2><div role="region" hidden>At any time.</div>
    <details><summary>Is it free?</summary>For a month.</details><button>Print</button><p hidden>Thank you!</p>"""
    assert texts(read("faq.html", page)) == ["FAQ > Can I cancel?\nAt any time.\n\nIs it free?\n\nFor a month."]


def test_a_line_of_a_pdf_is_no_heading():
    [passage] = texts(read("a.pdf", pdf_file("Hold reset\n# of tries: three\nThen wait")))
    assert passage == "Manual > Page 1\nHold reset\n\\# of tries: three\nThen wait"


def test_each_piece_of_a_long_table_has_its_header():
    rows = [f"| Country {n:<20} | {n} days |" for n in range(120)]
    pieces = texts("\n".join(["# Delivery", "| Country | Time |", "|-----------|------|", *rows]))
    assert len(pieces) > 2 and all(each.startswith("Delivery\n| Country | Time |\n|---|---|\n| C") for each in pieces)
    assert sum(each.count(" days |") for each in pieces) == 120


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "# ", "### ", "- ", "> ", "| "]), st.sampled_from("aя字"), st.integers(1, 300))
    )
)
def test_no_word_is_lost_and_every_passage_can_be_embedded_whole(lines):
    words = [[f"{letter}{line}w{n}" for n in range(count)] for line, (_, letter, count) in enumerate(lines)]
    found = texts("\n".join(mark + " ".join(each) for (mark, _, _), each in zip(lines, words, strict=True)))
    body = {word for (mark, _, _), each in zip(lines, words, strict=True) if "#" not in mark for word in each}
    assert body <= set(" ".join(found).split()) and all(len(split(each)) == 1 for each in found)


def test_html_word_and_pdf_become_markdown(memory, tmp_path):
    (page := tmp_path / "hours.HTML").write_bytes(PAGE.encode("cp1252"))
    assert memory.documents.put(page).text == (
        "# Café hours\n\nWe open at **nine**.\n\n## Holidays\n\n| Day | Hours |\n| --- | --- |\n| 1 May | closed |"
    )
    assert memory.documents.put("hours", page).title == "Café hours" and memory.documents.get("hours.HTML")
    word = word_file(("Heading1", "Leave"), ("Heading2", "Sickness"), ("Normal", "Call by ten."))
    assert memory.documents.put("leave.docx", word).text == "# Leave\n\n## Sickness\n\nCall by ten."
    memory.documents.put("manual.pdf", pdf_file("Hold reset for ten seconds"))
    assert memory.recall("reset")[0].text == "Manual > Page 1\nHold reset for ten seconds"


def test_a_file_saved_on_windows_gives_the_same_document(memory):
    assert memory.documents.put("a.md", REFUNDS.replace("\n", "\r\n").encode("utf-8-sig")).text == REFUNDS
    assert texts(REFUNDS.replace("\n", "\r\n")) == texts(REFUNDS)


def test_a_file_that_cannot_be_read_says_why(memory):
    (writer := PdfWriter()).add_blank_page(100, 100)
    writer.write(scan := io.BytesIO())
    writer.encrypt("secret")
    writer.write(locked := io.BytesIO())
    for name, content, cause in [
        ("a.txt", "Hello\nCafé".encode("cp1252"), "a.txt: line 2 is not UTF-8"),
        ("a.txt", b"Hello\nOslo\0\0", "a.txt: line 2 holds a NUL"),
        ("a.xlsx", b"PK\x03\x04\x00\xff", "or as HTML, PDF or .docx"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "cannot be read as a .docx file"),
        ("a.pdf", scan.getvalue(), "OCR"),
        ("a.pdf", locked.getvalue(), "decrypted"),
        ("a.html", b"<script>render()</script>", "has no text"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            memory.documents.put(name, content)


def test_a_folder_is_kept_in_step(memory, folder, tmp_path):
    sync, documents = memory.documents.sync_folder, memory.documents
    documents.put("help/by-hand", "Not from a file.")
    assert sync(folder).added == sorted(f"help/{name}" for name in HELP)
    assert len(sync(folder, prefix="help/copy/").added) == len(sync(folder).unchanged) == 3

    (folder / "export.md").unlink()
    (folder / "refunds.md").write_text(REFUNDS.replace("30", "14"))
    (folder / "password.md").write_bytes(b"\xff broken")
    (folder / "tax").mkdir()
    for name in ("tax/cafe\u0301.txt", ".hidden.md", "logo.png", "../outside.md"):
        (folder / name).write_text("VAT is added.")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    before, planned = documents.list(), sync(folder, dry_run=True)
    assert documents.list() == before and sync(folder) == planned

    assert (planned.added, planned.replaced) == (["help/tax/café.txt"], ["help/refunds.md"])
    assert (planned.deleted, planned.ignored) == (["help/export.md"], ["help/link.md", "help/logo.png"])
    assert "line 1 is not UTF-8" in planned.failed["help/password.md"]
    assert documents.get("help/password.md").text == PASSWORD and len(documents.list()) == 7 and memory.check() == []
    (tmp_path / "empty").mkdir()
    with pytest.raises(InvalidInput, match="nothing was changed"):
        sync(tmp_path / "empty", prefix="help/")


def test_a_sync_does_not_bring_back_what_was_erased(memory, folder):
    memory.documents.sync_folder(folder)
    memory.erase(matching="spam folder")
    assert memory.documents.sync_folder(folder).replaced == []
    assert "spam" not in memory.documents.get("help/password.md").text


def test_the_command(sqlite_store, folder, capsys, monkeypatch):
    def run(*words):
        with pytest.raises(SystemExit) as ended:
            main([*words, "--store", sqlite_store])
        return f"{''.join(capsys.readouterr())}exit {ended.value.code}"

    monkeypatch.chdir(folder)
    assert run("documents", "sync", ".").endswith("added    help/refunds.md\n3 added.\nexit 0")
    Path("bad.pdf").write_text("Not a PDF")
    assert "3 unchanged, 1 failed." in (out := run("documents", "sync", ".")) and out.endswith("exit 1")
    assert "export.md is at version 1" in run("documents", "put", "export.md", "--metadata", "public=true")
    assert json.loads(run("documents", "--metadata", "public=true", "--json")[:-6])[0]["name"] == "export.md"
    assert run("documents", "get", "help/password.md") == f"{PASSWORD}exit 0"
    for search in (["recall"], ["documents", "search"]):
        assert "help/refunds.md" in run(*search, "money back", "--limit", "1")
    assert "Deleted" in run("documents", "delete", "export.md") and "no document" in run(
        "documents", "get", "export.md"
    )


def test_a_file_goes_over_http_in_base64(memory):
    key = Keys(memory).create("test", "agent", spaces=["default"])[1]
    headers, url = {"Authorization": f"Bearer {key}"}, "/v1/spaces/default/documents"
    with TestClient(create_app(memory), base_url="http://localhost", headers=headers) as api:
        file = base64.b64encode(PAGE.encode("cp1252")).decode()
        assert api.post(f"{url}/put", json={"name": "a/hours.html", "file": file}).json()["title"] == "Café hours"
        assert "Base64" in api.post(f"{url}/put", json={"name": "b", "file": "not!"}).text
        assert api.post(f"{url}/put", json={"name": "a/hours.html", "text": "x", "if_version": 0}).status_code == 409
        assert [each["name"] for each in api.get(url, params={"prefix": "a/"}).json()["items"]] == ["a/hours.html"]
        assert api.post(f"{url}/search", json={"query": "nine"}).json()["hits"][0]["document"] == "a/hours.html"


def test_restructuredtext_is_cut_at_its_own_headings():
    text = "=====\nGuide\n=====\n\nSetup\n=====\n\nLinux\n~~~~~\nUse apt::\n\n    Steps\n    -----\n\n"
    text += "macOS\n~~~~~\n\n.. py:function:: brew()\n\n----\n\nUsage\n=====\n\nRun it."
    assert texts(read("a.rst", text.encode())) == [
        "Guide > Setup > Linux\nUse apt::\n\n    Steps\n    -----",
        "Guide > Setup > macOS\n.. py:function:: brew()",
        "Guide > Usage\nRun it.",
    ]
