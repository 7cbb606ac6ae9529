import pytest
import toktok
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto.models import o200k

FRAGMENTS = [
    *"aZ9'/.,{}\"_-é字😀\n\r\t \x1c\x85\u00a0\u2028\u0301ǅ",
    "  ",
    "'LL",
    "n't",
    "Hello",
    "ERR_4012",
    "<|endoftext|>",
]


@pytest.fixture(scope="module")
def vocabulary():
    opened = o200k.Vocabulary(o200k._cached_vocabulary())
    yield opened
    opened.close()


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, "x" * 150]) | st.text(st.characters(max_codepoint=0x52F), max_size=4)))
def test_the_quick_start_counts_exactly_as_toktok_does(vocabulary, parts):
    text = "".join(parts)
    assert [vocabulary.count(text)] == toktok.batch_count([text], "o200k_base")


@pytest.mark.parametrize("broken", ["hitherto", "hitherto/o200k_base.db"])
def test_counting_needs_no_usable_cache(tmp_path, monkeypatch, broken):
    monkeypatch.setattr(o200k, "user_cache_path", lambda name: tmp_path / name)
    (tmp_path / broken).parent.mkdir(exist_ok=True)
    (tmp_path / broken).write_text("neither a folder nor a database")
    assert o200k.Counter().count(["hello world"]) == [2]
