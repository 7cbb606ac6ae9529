from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto.recall.index import passages
from hitherto.text import dates, filler
from hitherto.text.terms import analyse

NOW = datetime(2023, 5, 17, 15, 0, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("Zürich", "zurich"),
        ("STRASSE", "Straße"),
        ("Łódź", "lodz"),
        ("ＡＢＣ１２３", "abc123"),
        ("she painted it", "paintings"),
        ("Anna’s", "anna"),
        ("我对花生过敏", "过敏"),
        ("東京タワーに行った", "東京"),
        ("서울에서 만나요", "서울"),
        ("मुझे किताब चाहिए", "किताब"),
        ("see infra/k8s/deploy.yaml.", "deploy.yaml"),
        ("getUserDetails()", "user details"),
        ("raised ERR_4012:", "err_4012"),
        ("**bold**, (i-0af3)", "i-0af3"),
    ],
)
def test_a_word_is_found_however_it_was_written(written, asked):
    assert analyse(asked)
    assert set(analyse(asked)) <= set(analyse(written))


def test_numbers_of_a_similar_size_share_a_term_under_the_same_key():
    def shared(a, b):
        return {term for term in set(analyse(a)) & set(analyse(b)) if "=" in term}

    assert shared('{"queue": 500}', '{"queue": 530}')
    assert not shared('{"queue": 500}', '{"queue": 5}')
    assert not shared('{"queue": 500}', '{"workers": 500}')


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "字", "x" * 90, '{"a": 1}, ', " " * 40]), max_size=900)
)
def test_passages_are_verbatim_bounded_and_cover_the_text(parts):
    text = "".join(parts) * 5
    pieces = passages.split(text)
    assert all(piece in text and 0 < len(piece) <= passages.WHOLE for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("phrase", "start", "end"),
    [
        ("yesterday", "2023-05-16", "2023-05-17"),
        ("the day before yesterday", "2023-05-15", "2023-05-16"),
        ("this morning", "2023-05-17", "2023-05-18"),
        ("last week", "2023-05-08", "2023-05-15"),
        ("last weekend", "2023-05-13", "2023-05-15"),
        ("last wednesday", "2023-05-10", "2023-05-11"),
        ("next friday", "2023-05-19", "2023-05-20"),
        ("next month", "2023-06-01", "2023-07-01"),
        ("last summer", "2022-06-01", "2022-09-01"),
        ("3 days ago", "2023-05-14", "2023-05-15"),
        ("two weeks ago", "2023-04-30T03:00", "2023-05-07T03:00"),
        ("in the past two weeks", "2023-05-03T15:00", "2023-05-17T15:00"),
        ("in the last hour", "2023-05-17T14:00", "2023-05-17T15:00"),
        ("in november", "2022-11-01", "2022-12-01"),
        ("in 2021", "2021-01-01", "2022-01-01"),
        ("may 2022", "2022-05-01", "2022-06-01"),
        ("on the 3rd of june, 2022", "2022-06-03", "2022-06-04"),
        ("oct. 13, 2022", "2022-10-13", "2022-10-14"),
        ("2023-04-05t10:00:00z", "2023-04-05", "2023-04-06"),
        ("2023年4月5日", "2023-04-05", "2023-04-06"),
    ],
)
def test_a_phrase_names_its_period(phrase, start, end):
    (mention,) = dates.mentions(f"it was {phrase}.", NOW)
    assert mention.period == tuple(datetime.fromisoformat(each).replace(tzinfo=UTC) for each in (start, end))


@pytest.mark.parametrize(
    "text", ["you may go", "march on", "port 2022", "31 february 2023", "v2023-14-99", "the last one"]
)
def test_what_only_looks_like_a_date_is_none(text):
    assert dates.mentions(text, NOW) == []


@pytest.mark.parametrize(
    "text",
    [
        "Hi",
        "Thanks!",
        "ok",
        "👍",
        "Got it, thank you so much",
        "Thank you for your help. That's all for now.",
        "Hi there! How can I assist you today?",
        "You're welcome! Let me know if you need anything else.",
    ],
)
def test_courtesies_are_filler(text):
    assert filler.is_filler(text)


@pytest.mark.parametrize(
    "text",
    [
        *("42", "Oslo", "Thanks, use Redis", "It was me", "Hi, I'm Sam", "I am not fine"),
        *(
            "Hey, I will be out all day today",
            "Thanks I'll be out today",
            "Hi, I don't feel safe",
            "Yes, I have a problem",
        ),
        *(
            "Hello, I have been out all morning",
            "Sorry, I take it all day",
            "Hey, I need more time",
            "Hi, I can't help today",
        ),
    ],
)
def test_a_short_text_that_says_something_is_not_filler(text):
    assert not filler.is_filler(text)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        *(
            (text, [])
            for text in ("step 3 may fail", "node 12 may be down", "only 2 may enter", "version 1.3 may work")
        ),
        *(
            (text, [])
            for text in ("logging in may fail", "the next may fail", "room 12 march off", "the first 3 may need it")
        ),
        *(
            (text, [3])
            for text in ("3 may", "on 3 may anna left", "3 may was wet", "3 may at noon", "the 3rd may release")
        ),
        *(
            (text, [3])
            for text in ("my 3 may flights", "due 3 may, sharp", "at 10:30 may 3", "step 2 may fail on 3 may")
        ),
        ("in may anna left", [1]),
    ],
)
def test_may_is_a_month_only_where_it_is_no_verb(text, days):
    assert [each.period.start.day for each in dates.mentions(text, NOW)] == days
