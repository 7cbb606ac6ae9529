"""Files are judged and priced by what they hold, not by their label or their size."""

import base64
import io

import pytest
from PIL import Image

from hitherto import Memory
from tests.support import files
from tests.support.scripted import assistant, chatter, user


@pytest.fixture
def thread(sqlite_store):
    with Memory(sqlite_store) as memory:
        yield memory.thread("main")


def shown(thread, data, label="image/png"):
    [entry] = thread.add(user([{"type": "image_url", "image_url": {"url": files.data_url(data, label)}}]))
    assert thread.entries()[0].message == entry.message
    return thread.context().to_anthropic()["messages"][0]["content"][0]


@pytest.mark.parametrize(("kind", "label"), [("PNG", "image/jpeg"), ("JPEG", "image/jpg"), ("WEBP", "text/plain")])
def test_a_wrong_label_is_corrected(thread, kind, label):
    data = files.image(kind=kind)
    source = shown(thread, data, label)["source"]
    assert (source["media_type"], source["data"]) == (f"image/{kind.lower()}", files.encoded(data))


@pytest.mark.parametrize(("width", "height", "kind"), [(20, 9000, "PNG"), (1200, 1200, "PNG"), (40, 40, "BMP")])
def test_an_image_that_would_be_refused_is_shrunk_or_converted(thread, width, height, kind):
    source = shown(thread, files.image(width, height, kind))["source"]
    sent = Image.open(io.BytesIO(base64.b64decode(source["data"])))
    assert (sent.format, source["media_type"]) == ("PNG", "image/png")
    assert max(sent.size) <= 8000 and len(source["data"]) <= 5 * 2**20
    assert sent.width / sent.height == pytest.approx(width / height, rel=0.1)


@pytest.mark.parametrize(
    "data", [b"<html>403 Forbidden</html>", files.image()[:900], b""], ids=["html", "cut", "empty"]
)
def test_what_is_no_image_is_a_placeholder(thread, data):
    assert shown(thread, data)["text"].startswith("[image not shown: open entry")


def document(data):
    return {
        "type": "document",
        "source": {"type": "base64", "media_type": "application/pdf", "data": files.encoded(data)},
    }


PDF = files.pdf(pages=2, padding=30_000)
PDF_URL = files.data_url(PDF, "application/pdf")


@pytest.mark.parametrize(
    ("part", "render"),
    [
        (document(PDF), "to_anthropic"),
        ({"type": "file", "file": {"filename": "a.pdf", "file_data": PDF_URL}}, "to_openai"),
        ({"type": "input_file", "filename": "a.pdf", "file_data": PDF_URL}, "to_responses"),
    ],
    ids=["anthropic", "openai", "responses"],
)
def test_a_pdf_in_the_current_turn_reaches_the_model_and_is_priced_by_the_page(thread, part, render):
    thread.add([*chatter(60), user([part, {"type": "text", "text": "Summarise it"}])])
    context = thread.context()
    assert files.encoded(PDF) in str(getattr(context, render)())
    assert 4000 < context.tokens <= 8000


@pytest.mark.parametrize("data", [files.pdf(pages=50), b"<html>Sign in</html>"], ids=["long", "html"])
def test_a_pdf_that_is_too_long_or_is_none_is_a_placeholder(thread, data):
    thread.add(user([document(data)]))
    assert "[document not shown: open entry" in str(thread.context().to_anthropic())


def test_a_recording_is_priced_by_its_length(thread):
    part = {"type": "input_audio", "input_audio": {"format": "wav", "data": files.encoded(files.recording(30))}}
    thread.add(user([part]))
    context = thread.context()
    assert context.to_openai() == [user([part])] and 960 < context.tokens < 1200


def test_encoded_data_in_a_reply_comes_back_whole(thread):
    data = files.encoded(files.image())
    reply = [
        {"type": "redacted_thinking", "data": data},
        {"type": "tool_use", "id": "c", "name": "f", "input": {"data": data}},
    ]
    thread.add([user("Go"), assistant(reply)])
    assert thread.context(30_000).to_anthropic()["messages"][1]["content"] == reply
