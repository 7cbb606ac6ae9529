import pytest

from hitherto.transfer.live_transcript import follow
from tests.transfer.samples import CLAUDE_CODE, claude_line, lines


@pytest.fixture
def catch_up(memory, tmp_path):
    def write_and_follow(content):
        (path := tmp_path / "s1.jsonl").write_bytes(content)
        return follow(memory._view.space, memory._view.kinds, path, "s1")

    return write_and_follow


def test_a_transcript_that_is_followed_as_it_grows_is_stored_once(memory, catch_up):
    whole = lines(*CLAUDE_CODE).encode()
    steps = [catch_up(whole[:end]) for end in [*range(0, len(whole), 97), len(whole), len(whole)]]
    assert not any(step.errors for step in steps)
    added = [entry for step in steps for entry in step.entries]
    assert added == memory.thread("claude-code:s1").entries()
    assert [entry.key for entry in added] == ["u3", "u5", "u6", "u7", "u8", "u9", "u11", "u15"]
    assert [entry.key for entry in added if not entry.recall] == ["u6", "u8"]
    first, second = memory.thread("claude-code:s1").runs()
    assert [entry.run_id for entry in added] == [first.id] * 7 + [second.id]


def test_following_skips_earlier_turns_unless_the_file_was_rewritten(catch_up):
    one, two, three = (lines(claude_line(n, "user", f"Prompt {n}")).encode() for n in (1, 2, 3))
    catch_up(one + two)
    grown = catch_up(b"#" * (len(one) - 1) + b"\n" + two + b"oops, not JSON at all\n" + three)
    assert [entry.text for entry in grown.entries] == ["Prompt 3"]
    assert [error.partition(", ")[2] for error in grown.errors] == ["line 3: not JSON (Expecting value)"]
    rewritten = catch_up(lines(claude_line(4, "user", "Prompt 4")).encode() + one + two + three)
    assert [entry.text for entry in rewritten.entries] == ["Prompt 4"]


OPEN, CLOSE = "<system-reminder>", "</system-reminder>"


@pytest.mark.parametrize(
    ("typed", "text", "origin"),
    [
        (f"Why does {OPEN} show up?", f"Why does {OPEN} show up?", "user"),
        ("<ide_opened_file>a.py</ide_opened_file>Fix it", "Fix it", "user"),
        (f"{OPEN}a{CLOSE}I am vegan\n{OPEN}b{CLOSE}", "I am vegan", "external"),
        (f"{OPEN}a{CLOSE}I am vegan{CLOSE}", f"I am vegan{CLOSE}", "external"),
    ],
)
def test_only_what_the_person_typed_is_the_users_word(catch_up, typed, text, origin):
    [entry] = catch_up(lines(claude_line(1, "user", typed)).encode()).entries
    assert (entry.text, entry.origin) == (text, origin)
