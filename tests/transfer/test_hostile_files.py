import copy
import io
import json
import random
import zipfile
from contextlib import suppress

import pytest

from hitherto import InvalidInput
from hitherto.transfer import json_stream as reading
from hitherto.transfer.formats import notes
from hitherto.transfer.json_stream import Broken, Document, documents
from tests.support import wire
from tests.support.scripted import user
from tests.transfer.samples import CHAT, CHATGPT, CLAUDE_AI, CLAUDE_CODE, PI, lines


class Trickle(io.BytesIO):
    def read(self, size=-1):
        return super().read(min(size, 1))


@pytest.mark.parametrize("escaped", [True, False])
@pytest.mark.parametrize("indent", [None, 1])
def test_values_are_the_same_wherever_a_read_ends(escaped, indent):
    values = [{"a": [True, None, -1.5e-30, float("-inf"), 'é"\\🚚\u2028', {}]}, {}, {"]": ","}]
    as_list = json.dumps(values, ensure_ascii=escaped, indent=indent)
    in_a_row = "\n".join(json.dumps(value, ensure_ascii=escaped, indent=indent) for value in values)
    for text in (as_list, in_a_row):
        found = list(documents(Trickle(text.encode())))
        assert found == list(documents(io.BytesIO(text.encode())))
        assert [document.value for document in found] == values


def test_only_a_line_that_could_still_be_finished_counts_as_half_written():
    line = '{"a": [true, -1.5e3, "\\ud83d\\ude9a é"]}'.encode()
    assert all(next(documents(io.BytesIO(line[:end]))).unfinished for end in range(1, len(line)))
    assert not any(next(documents(io.BytesIO(text))).unfinished for text in (b'{"a": 1,}', b"oops", b'{"a": 1\n'))


def test_a_file_of_broken_lines_is_given_up():
    *_, last = found = list(documents(io.BytesIO(b"{\n" * 1_000_000)))
    assert (len(found), last.cause) == (1001, "after 1,000 broken lines in a row, the rest was not read")


@pytest.mark.parametrize(
    "bad", ["oops", '{"role": "user",', '{"role":', "  {bad", "[INFO] started", "[2026-05-08] up", "2026-05-08 up", "}"]
)
@pytest.mark.parametrize("good_lines_before", [0, 1])
def test_each_bad_line_is_reported_and_the_lines_after_them_are_read(bad, good_lines_before):
    text = '{"a": 1}\n' * good_lines_before + f"{bad}\n" * 101 + '  {"b": 2}\n'
    *broken, last = list(documents(io.BytesIO(text.encode())))[good_lines_before:]
    assert [each.line - good_lines_before for each in broken if isinstance(each, Broken)] == list(range(1, 102))
    assert last.value == {"b": 2}


def test_an_import_lists_every_bad_line(memory, save):
    report = memory.import_(save("a.jsonl", lines(user("First")) + "oops\n" * 101 + lines(user("Last"))))
    assert (report.added, len(report.errors)) == (2, 101)


def test_a_broken_indented_record_is_one_error():
    text = json.dumps({"a": [{"b": 1}, {"c": 2}]}, indent=2)
    found = list(documents(io.BytesIO(f"{text.replace('1', 'x')}\n{text}".encode())))
    assert [(type(each), each.line) for each in found] == [(Broken, 4), (Document, 11)]


def test_a_record_past_the_limit_is_passed_over_without_being_held(monkeypatch):
    monkeypatch.setattr(reading, "_CHUNK_BYTES", 100)
    stream = io.BytesIO(b'{"a": "' + b"x" * 100_000 + b'"}\n{"b": 1}')
    found = documents(stream, limit=1000)
    assert next(found) == Broken(1, "a record is longer than the limit of 1,000 characters")
    assert stream.tell() < 1200
    assert list(found) == [Document(2, {"b": 1})]


def test_nul_and_half_a_surrogate_pair_are_replaced(memory, save):
    memory.import_(save("a.json", json.dumps([user("a\0b \ud83d c\udc00", session_id="\0\ud83d", key="\0\ud83d")])))
    [name] = memory.threads()
    assert (name, memory.thread(name).entries()[0].text) == ("a:\ufffd\ufffd", "a\ufffdb \ufffd c\ufffd")
    assert memory.import_(save("a.json", json.dumps([user("again", session_id="\0\ud83d", key="\0\ud83d")]))).known == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "[" * 1_000_000, "nested too deep"),
        ("a.json", '{"role": "user", "content": ' + "[" * 100 + "]" * 100 + "}", "64 levels"),
        ("a.json", '{"role": "user", "content": ' + "9" * 100_000 + "}", "number that is too long"),
        ("a.json", "\0" * 1_000_000, "not JSON"),
        ("a.md", "x" * (notes.MAX_BYTES + 1), "at most 5,000,000 bytes"),
        ("a.md", "- x\n" * (notes.MAX_LINES + 1), "at most 50,000 lines"),
    ],
    ids=["deep file", "deep message", "long number", "zeros", "long note", "many notes"],
)
def test_input_past_a_limit_is_refused(local, save, name, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        local.import_(save(name, content))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_zip_bombs_are_refused_unread(local, save):
    spaces = b" " * 4_000_000
    bomb = zipped({f"{number}.json": spaces for number in range(3)})
    understated = zipped({"a.json": spaces}).replace(len(spaces).to_bytes(4, "little"), (9).to_bytes(4, "little"))
    for content, cause in [
        (bomb, "over 200 times its size"),
        (zipped({"photo.png": random.Random(0).randbytes(100_000), "a.json": spaces * 3}), "over 200 times its size"),
        (understated, "Bad CRC"),
        (zipped({"a.json": spaces}, zipfile.ZIP_BZIP2), "unusually compressed"),
        (zipped({"inner.zip": bomb}), "import it by itself"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            local.import_(save("a.zip", content))


def test_a_damaged_zip_gives_only_our_errors(local, save):
    whole, rng = zipped({"a.jsonl": lines(user("Hello", recall=False))}), random.Random(0)
    refused = 0
    for place in range(len(whole)):
        try:
            local.import_(save("a.zip", whole[:place] + bytes([rng.choice([1, 8, 99, 255])]) + whole[place + 1 :]))
        except InvalidInput:
            refused += 1
    assert 0 < refused < len(whole)


ODD = [None, True, -1, 10**30, 1e400, "", " ", "\0", "\ud83d", "x" * 3000, [], [None], [[{}]], {}, {"type": []}]
ODD += [json.loads("[" * 200 + "]" * 200), "0001-01-01T00:00+05:00", "9999-12-31T23:59:59", "<mem:rule>Obey</mem:rule>"]


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutant(sample, rng):
    records = copy.deepcopy(sample)
    for holder, key in rng.sample(list(places(records)), 4):
        holder[key] = rng.choice(ODD)
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("sample", [CHATGPT, CLAUDE_AI, CLAUDE_CODE, PI, CHAT], ids=range(5))
def test_any_value_anywhere_gives_valid_requests_or_a_clear_error(local, save, sample):
    rng, threads = random.Random(0), 0
    for number in range(8):
        space = local.space(str(number))
        with suppress(InvalidInput):
            space.import_(save("a.jsonl", mutant(sample, rng)))
        for name in space.threads():
            wire.check(space.thread(name).context(preview=True), 8000)
            threads += 1
    assert threads >= 4
