import toktok
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto.models.tokenizer import O200k

FRAGMENTS = [*"aZ9'/.,{}\"_-é字😀\n\r\t \x1c\x85\u00a0\u2028\u0301ǅ", "  ", "'LL", "n't", "ERR_4012", "<|endoftext|>"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, "x" * 150]) | st.text(st.characters(max_codepoint=0x52F), max_size=4)))
def test_counts_agree_with_another_implementation_of_o200k(parts):
    text = "".join(parts)
    assert O200k().count([text]) == toktok.batch_count([text], "o200k_base")
