"""The default embedder reads English. Text that it cannot read must be neither lost nor injected at random."""

import pytest

from tests.support.marks import sqlite_only
from tests.support.scripted import user

THAI_ALLERGIES = ["ฉันแพ้ถั่วลิสง", "ฉันแพ้กุ้ง", "ฉันแพ้นมวัว", "ฉันแพ้ไข่ไก่"]
THAI_OTHERS = ["พรุ่งนี้ประชุมตอนเก้าโมง", "รถของพ่อจอดอยู่หน้าบ้าน", "แมวชอบนอนบนโซฟา"]
GERMAN = [
    "Die Datenbank läuft seit Montag auf dem neuen Server in Frankfurt.",
    "Das Zertifikat für den Lastverteiler läuft im Juni ab.",
    "Die Sicherung wird jede Nacht um drei Uhr erstellt.",
    "Der Kunde hat die Rechnung noch nicht bezahlt.",
    "Wir haben die Besprechung auf Donnerstag verschoben.",
    "Die neue Kollegin übernimmt ab Mai die Buchhaltung.",
    "Der Drucker im zweiten Stock ist schon wieder kaputt.",
    "Das Angebot muss bis Freitag beim Einkauf sein.",
]
RUSSIAN = [
    "Моя сестра работает врачом в Казани.",
    "Резервная копия создаётся каждую ночь.",
    "Мы купили новую стиральную машину.",
    "Поезд отправляется в семь утра.",
]


def fill(memory, notes):
    memory.configure(recent_conversations=False)
    for note in notes:
        memory.remember(note)
    return memory


def shown(memory, turn, notes):
    brief = fill(memory, notes).brief(turn)
    return [note for note in notes if note in brief]


@pytest.mark.parametrize("others", [THAI_OTHERS, ["รถของฉันสีแดง"]])
def test_unlike_texts_with_the_same_vector_are_not_copies(memory, others):
    assert shown(memory, "ฉันแพ้อะไรบ้าง?", THAI_ALLERGIES + others) == THAI_ALLERGIES


def test_the_note_with_the_word_comes_first(memory):
    assert fill(memory, THAI_ALLERGIES + THAI_OTHERS).recall("กุ้ง")[0].text == "ฉันแพ้กุ้ง"


@sqlite_only
@pytest.mark.parametrize(
    ("notes", "turn"),
    [
        (GERMAN, "Welcher Belag schmeckt auf einer Pizza am besten?"),
        (RUSSIAN, "Какая начинка для пиццы самая вкусная?"),
        (THAI_OTHERS, "พิซซ่าหน้าไหนอร่อยที่สุด?"),
    ],
)
def test_an_off_topic_question_gets_nothing(memory, notes, turn):
    assert shown(memory, turn, notes) == []


@sqlite_only
@pytest.mark.parametrize(
    ("notes", "turn", "wanted"),
    [
        (GERMAN, "Wann wird die Sicherung erstellt?", 2),
        (GERMAN, "Wo läuft die Datenbank?", 0),
        (RUSSIAN, "Когда создаются резервные копии?", 1),
        (RUSSIAN, "Где работает моя сестра?", 0),
    ],
)
def test_an_on_topic_question_gets_its_answer_and_little_else(memory, notes, turn, wanted):
    found = shown(memory, turn, notes)
    assert notes[wanted] in found
    assert len(found) <= 2


@pytest.mark.parametrize("offset", ["-10:00", "+13:00"])
def test_yesterday_is_the_asker_s_own(memory, clock, offset):
    memory.configure(recent_conversations=False)
    for day, dish in ((26, "risotto"), (27, "goulash"), (28, "paella")):
        memory.thread(dish).add(user(f"The canteen served {dish} for lunch.", at=f"2026-02-{day}T12:00{offset}"))
    thread = memory.thread("asks")
    thread.add(user("What did the canteen serve yesterday?", at=f"2026-02-28T20:00{offset}", recall=False))
    clock.now = thread.entries()[-1].at
    dated = {each.source_id for each in thread.context().explain().included if "date +0.18" in each.why}
    assert [memory.entry(id_).text for id_ in dated] == ["The canteen served goulash for lunch."]
