import pytest

from hitherto.transfer.formats.claude_code import tail
from tests.transfer.samples import CLAUDE_CODE, claude_line, lines


def test_reading_a_transcript_as_it_grows_gives_what_reading_it_whole_does(tmp_path):
    path, whole = tmp_path / "s1.jsonl", lines(*CLAUDE_CODE).encode()
    seen, offset = {}, 0
    for end in [*range(0, len(whole), 37), len(whole)]:
        path.write_bytes(whole[:end])
        new = tail(path, offset)
        assert new.errors == []
        for message in new.messages:
            assert seen.setdefault(message["key"], message) == message
        offset = new.offset
    assert list(seen.values()) == tail(path).messages
    assert list(seen) == ["u3", "u5", "u6", "u7", "u8", "u9", "u11", "u15"]
    assert offset > 0


@pytest.mark.parametrize(
    ("typed", "text", "origin"),
    [
        ("Why does <system-reminder> show up?", "Why does <system-reminder> show up?", None),
        ("<ide_opened_file>a.py</ide_opened_file>Fix it", "Fix it", None),
        (
            "<system-reminder>a</system-reminder>I am vegan\n<system-reminder>b</system-reminder>",
            "I am vegan",
            "external",
        ),
        (
            "<system-reminder>a</system-reminder>I am vegan</system-reminder>",
            "I am vegan</system-reminder>",
            "external",
        ),
    ],
)
def test_only_what_the_person_typed_is_the_users_word(tmp_path, typed, text, origin):
    (path := tmp_path / "s1.jsonl").write_text(lines(claude_line(1, "user", typed)))
    [message] = tail(path).messages
    assert (message["content"], message.get("origin")) == (text, origin)
