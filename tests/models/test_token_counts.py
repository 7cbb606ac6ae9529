import re

import toktok
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto.models.tokenizer import COMMON_WORDS, O200k, _o200k, _UpperBound

FRAGMENTS = [*"aZ9'/.,{}\"_-é字😀\n\r\t \x1c\x85\u00a0\u2028\u0301ǅ", "  ", "'LL", "n't", "ERR_4012", "<|endoftext|>"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, "x" * 150]) | st.text(st.characters(max_codepoint=0x52F), max_size=4)))
def test_counts_agree_with_another_implementation_of_o200k(parts):
    text = "".join(parts)
    assert O200k().count([text]) == toktok.batch_count([text], "o200k_base")


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, " the", " The", " people", " because", "'s", "ing"])))
def test_the_upper_bound_is_never_below_the_count(parts):
    texts = ["".join(parts)]
    assert _UpperBound().count(texts) >= O200k().count(texts)


def test_each_common_word_is_one_token():
    text = "".join(f" {word}" for word in common_words())
    assert _UpperBound().count([text]) == O200k().count([text]) == [len(COMMON_WORDS.read_text().split())]


def common_words():
    tokens = (_o200k().decode_lossy([rank]) for rank in range(30_000))
    return [token[1:] for token in tokens if re.fullmatch(" [A-Z]?[a-z]+", token)]


if __name__ == "__main__":
    COMMON_WORDS.write_text(" ".join(common_words()) + "\n")
