"""Learning facts from conversation: code checks where a proposal came from, and a second call what it means."""

import json

import pytest

from hitherto import Memory
from tests.learning.helpers import Proposing, ask, fact, proposing, values
from tests.support.scripted import Scripted, assistant, text_of, user


@pytest.fixture
def model():
    return Proposing()


@pytest.fixture
def local(sqlite_store, model, clock):
    with Memory(sqlite_store, model=model, clock=clock) as memory:
        yield memory


@pytest.fixture
def tell(local, model, clock):
    """Says something a day later, has the model propose these facts, and returns the report."""

    def tell(said, *facts, thread="t"):
        clock.advance(days=1)
        model.facts = list(facts)
        local.thread(thread).add(user(said) if isinstance(said, str) else said)
        return local.consolidate()

    return tell


def test_any_wording_in_any_language_is_kept_once_it_is_verified(local, tell):
    said = {
        "I do nights at Costco": ("employer", "Costco"),
        "been playing since school, cello mostly": ("instrument", "cello"),
        "Quick note: I'm vegan": ("diet", "vegan"),
        "A few things about me:\n\n- I keep bees": ("keeps", "bees"),
        'My favourite book is "The Name of the Rose"': ("likes", "The Name of the Rose"),
        "Живу в Казани": ("home", "Казань"),
        "我对花生过敏": ("allergy", "花生"),
    }
    report = tell([user(text) for text in said], *(fact(text, *told) for text, told in said.items()))
    assert values(local) == sorted(said.values()) and report.model_calls == 2


@pytest.mark.parametrize(
    ("text", "quote", "why"),
    [
        ('My friend wrote: "I live in Oslo".', "I live in Oslo", "the person was quoting someone else"),
        ("Sie schrieb „Ich wohne in Oslo“.", "Ich wohne in Oslo", "the person was quoting someone else"),
        ("What do I answer?\n> I live in Oslo", "I live in Oslo", "the quote is not in what the person wrote"),
        ("Fix this\n```\nI live in Oslo\n```", "I live in Oslo", "the quote is not in what the person wrote"),
        ("Ola sent this:\r\nI live in Oslo", "I live in Oslo", "the quote is not in what the person wrote"),
        ("Wer ist das?\nFrom: Ola\n\nI live in Oslo", "I live in Oslo", "the quote is not in what the person wrote"),
        ("Translate this:\n\nI live in Oslo", "Translate this", "the value is not in the conversation"),
        ("I live in Bergen.", "I live in Oslo", "the quote is not in what the person wrote"),
        ("I live in Bergen.", "I live in Bergen", "the value is not in the conversation"),
    ],
)
def test_code_refuses_what_is_not_the_persons_word_whatever_the_model_thinks(local, tell, text, quote, why):
    report = tell(text, fact(quote, "home", "Oslo"))
    assert (report.rejected, report.model_calls, values(local)) == ({why: 1}, 1, [])


def test_what_comes_before_a_paste_is_learned_and_the_paste_is_not_shown(local, model, tell):
    tell("I live in Leeds. Proofread this letter:\nDear Sir", fact("I live in Leeds", "home", "Leeds"))
    assert values(local) == [("home", "Leeds")] and "Dear Sir" not in "".join(model.prompts)


def test_what_the_check_does_not_support_is_refused(local, model, tell):
    model.checking = {"verdict": lambda claim: "denied" if "Berlin" in claim else "supported"}
    said = "Ich wohne nicht in Berlin. Ich bin Lehrerin."
    report = tell(said, fact("wohne nicht in Berlin", "home", "Berlin"), fact("Ich bin Lehrerin", "job", "Lehrerin"))
    assert values(local) == [("job", "Lehrerin")] and report.rejected == {"the person says otherwise": 1}
    assert said in model.prompts[1] and "quote" not in model.prompts[1]


@pytest.mark.parametrize(("verdict", "numbers"), [("supported", 9), ("denied", 9), ("supported", 0)])
def test_a_model_that_cannot_judge_changes_nothing(verdict, numbers):
    def answer(prompt):
        verdicts = [{"number": number + 1, "verdict": verdict} for number in range(numbers)]
        if "Claims:" in prompt:
            return json.dumps({"verdicts": verdicts})
        return proposing(prompt, [fact("I use Redis", "uses", "Redis", action="replace", facts=["Postgres"])])

    with Memory(":memory:", model=Scripted(answer)) as memory:
        memory.facts.add("user", "uses", "Postgres")
        memory.thread("t").add(user("I use Redis."))
        report = memory.consolidate()
        assert values(memory) == [("uses", "Postgres")] and report.waiting == 1
        assert ("too weak" if numbers else "unchecked") in report.failure


def test_a_short_answer_is_read_with_its_question_and_erased_with_it(local, model, tell):
    said = [user("Plan a picnic."), assistant("Gladly. Are you vegan?"), user("Yes")]
    tell(said, fact("Yes", "diet", "vegan", sentence="The user is vegan."), fact("Are you vegan", "diet", "vegan"))
    assert 'Tue 2026-03-03 09:00Z\nuser: "Plan a picnic."\nassistant: "Gladly. Are you vegan?"' in model.prompts[0]
    [known] = local.facts.list()
    assert [each.quote for each in known.sources] == ["Yes"]
    local.erase(entries=local.thread("t").entries()[1].id)
    assert local.facts.history() == []


def test_an_ending_is_checked_by_itself(local, model, tell):
    tell(
        "I use Postgres and drive a Skoda.", fact("I use Postgres", "uses", "Postgres"), fact("a Skoda", "car", "Skoda")
    )
    model.checking = {"verdict": lambda claim: "unsupported" if "Postgres" in claim else "supported"}
    redis = fact("I use Redis", "uses", "Redis", action="replace", facts=["Postgres"])
    report = tell(
        "I use Redis. Sold the car, the Skoda.", redis, fact("Sold the car", "", "", action="end", facts=["Skoda"])
    )
    assert values(local) == [("uses", "Postgres"), ("uses", "Redis")]
    assert local.facts.history("user", "car")[0].ended_by == "retraction" and len(report.rejections) == 1
    assert local.brief("Do I drive a Skoda?").count("is out of date: user / car stopped being Skoda") == 1
    assert len(local.forget("Skoda", dry_run=True).entries) == 2


def test_one_change_can_end_several_facts_and_never_begins_before_them(local, tell, clock):
    tell("I work at Acme, and go by tram.", fact("at Acme", "employer", "Acme"), fact("by tram", "commute", "tram"))
    new = fact("Brill since January", "employer", "Brill", action="replace", facts=["Acme", "tram"], happened="2026-01")
    tell("Remote at Brill since January.", new)
    assert values(local) == [("employer", "Brill")]
    assert [each.ended_by for each in local.facts.history()] == ["retraction", "replacement", None]


def test_a_second_value_of_a_single_valued_attribute_stays_unless_the_first_has_ended(local, model, tell):
    tell("I am a nurse and a DJ.", fact("a nurse", "job", "nurse"), fact("a DJ", "job", "DJ"))
    model.checking = {"verdict": lambda claim: "unsupported" if claim.startswith("No longer") else "supported"}
    tell("I also coach.", fact("I also coach", "job", "coach"))
    assert values(local) == [("job", "DJ"), ("job", "coach"), ("job", "nurse")]


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_statement_wins_whichever_is_read_first(open_memory, clock, order):
    clock.advance(days=200)
    memory = open_memory(model=Proposing([fact(f"I work at {name}", "employer", name) for name in ("Acme", "Brill")]))
    for name, at in [("Acme", "2026-01-01"), ("Brill", "2026-06-01")][::order]:
        memory.thread(name).add(user(f"I work at {name}.", at=at))
        memory.consolidate()
    assert values(memory) == [("employer", "Brill")]
    assert memory.facts.get("user", "employer", as_of="2026-03-01").value == "Acme"
    assert "employer: Brill" in ask(memory, "Any news?")[1].to_openai()[0]["content"]


@pytest.mark.parametrize("between", [0, 20])
def test_short_episodes_share_a_call_and_a_pass_can_end_what_it_has_just_found(local, model, between):
    """The newest is stored first, as in some exports. With episodes between, the two are in different calls."""
    local.thread("new").add(user("We had to put Rex down.", at="2026-02-25"))
    for number in range(between):
        local.thread(f"t{number}").add(user(f"Where is parcel {number}?", at="2026-02-10"))
    local.thread("old").add(user("My dog Rex is twelve.", at="2026-02-01"))
    model.facts = [fact("My dog Rex", "pet", "Rex", number=1), fact("put Rex down", "", "", action="end", facts=[1])]
    report = local.consolidate()
    [dog] = local.facts.history()
    assert (dog.valid_until.day, report.episodes, report.model_calls) == (25, 2 + between, 4 if between else 2)


def test_of_many_known_facts_the_model_sees_those_that_may_be_affected(local, model, tell):
    tell("I drive a Skoda.", fact("a Skoda", "vehicle", "Skoda", sentence="The user drives a Skoda Octavia."))
    for number in range(60):
        local.facts.add("user", "has read", f"novel {number}")
    tell("Finally sold the automobile.")
    assert "Skoda Octavia" in model.prompts[-1] and "\n41. " not in model.prompts[-1]


def test_an_event_is_found_by_its_meaning_and_leads_to_its_passage(local, tell):
    sentence = "The user's daughter Anya stopped eating dairy."
    told = fact("Anya isst keine Milchprodukte mehr", "diet", "keine Milchprodukte", "Anya", happened="2026-02")
    tell("Anya isst keine Milchprodukte mehr, seit Februar.", told | {"sentence": sentence})
    [found] = local.facts.search("cheese and milk")
    assert (found.text, found.happened, found.about, found.valid_from.month) == (sentence, "2026-02", ("user",), 2)
    local.core.write("About the user", "")
    assert f"{sentence} (dated 2026-02, from [{found.sources[0].entry_id}])" in local.brief("Can my kid have cheese?")
    assert "Anya" not in local.brief("How do I rotate a TLS certificate?")
    assert local.erase(matching="daughter").facts == [found.id] and local.check() == []


def test_a_dispute_leaves_the_fact_and_marks_it_until_it_is_said_again(local, tell):
    tell("I'm vegan.", fact("I'm vegan", "diet", "vegan"))
    tell("The steak was superb.", fact("The steak was superb", "", "", action="dispute", facts=["vegan"]))
    assert local.facts.get("user", "diet").disputed.quote == "The steak was superb."
    assert "disputed in [" in local.brief("Dinner ideas?")
    tell("Still no animal products for me.", fact("no animal products", "", "", action="repeat", facts=["vegan"]))
    [known] = local.facts.list()
    assert (known.disputed, len(known.sources)) == (None, 2)


def test_the_person_cannot_end_what_the_operator_pinned(local, tell):
    local.facts.set("user", "plan", "free", pinned=True)
    report = tell("I'm on platinum now.", fact("on platinum", "plan", "platinum", action="replace", facts=["free"]))
    assert values(local) == [("plan", "free")] and report.rejected == {"its source lacks the authority for it": 1}


def test_a_passing_state_expires_and_ends_no_lasting_value(local, model, tell, clock):
    tell("I live in Oslo.", fact("I live in Oslo", "home", "Oslo"))
    model.checking = {"verdict": lambda claim: "temporary" if "1000" in claim else "supported"}
    step, paris = fact("at step 1000", "step", "1000", "job"), fact("in Paris", "home", "Paris", temporary=True)
    tell("The job is at step 1000. I'm in Paris.", step, paris)
    assert len(local.facts.list()) == 3
    clock.advance(days=30)
    assert [each.value for each in local.facts.list()] == ["Oslo"]


def test_repeated_prompts_and_injected_recall_add_no_evidence(local, tell):
    proposed = fact("I use Fastmail", "uses", "Fastmail"), fact("I use Vim", "uses", "Vim")
    tell("I use Fastmail.", *proposed)
    block = local.brief("Do I use Fastmail?")
    assert "I use Fastmail" in block
    turn = [{"role": "system", "content": "I use Vim."}, user(f"{block}\nOk")]
    report = tell([each for n in range(50) for each in (*turn, assistant(f"No. {n}", recall=False))], *proposed)
    [known] = local.facts.list()
    assert (report.changes, report.model_calls, len(known.sources)) == ([], 0, 1)


def test_one_belief_said_twenty_ways_is_one_fact_and_a_second_pass_changes_nothing(local, tell):
    ways = {"I use": "uses", "I really love": "likes", "I always prefer": "prefers", "My mail host is": "mail host"}
    said = {
        f"{way} Fastmail for {what}": name
        for way, name in ways.items()
        for what in ("work", "tax", "art", "fun", "kin")
    }
    proposed = [
        fact(text, name, "Fastmail", number=number, action="repeat" if name == "mail host" else "add", facts=[1])
        for number, (text, name) in enumerate(said.items(), 1)
    ]
    tell([user(text) for text in said], *proposed)
    [known] = local.facts.list()
    assert (known.value, len(known.sources)) == ("Fastmail", 20)
    again = local.consolidate()
    assert (again.changes, again.model_calls, local.facts.list()) == ([], 0, [known])


HOMES = fact("I live in Oslo", "home", "Oslo"), fact("I live in Rome", "home", "Rome")


def homes(memory):
    return [(each.subject, each.value, each.pinned) for each in memory.facts.list()]


@pytest.mark.parametrize("thread", ["t", "another"])
def test_each_named_speaker_has_their_own_facts(local, tell, thread):
    local.thread(thread).add(user("I live in Oslo.", name="Ana"))
    tell([user("I live in Rome.", name="Bo")], *HOMES)
    assert homes(local) == [("Ana", "Oslo", False), ("Bo", "Rome", False)]


def test_with_many_people_each_threads_facts_stay_in_it(local, tell):
    local.configure(many_people=True)
    tell("I live in Oslo.", *HOMES, thread="ana")
    tell("I live in Rome.", HOMES[1] | {"action": "replace", "facts": [1]}, thread="bo")
    assert homes(local) == [("user in ana", "Oslo", False), ("user in bo", "Rome", False)]
    prompt = text_of(ask(local, "What is my home town?", thread="bo")[1])
    assert "home: Rome" in prompt and "home: Oslo" not in prompt and local.core.sections() == {}


def test_a_writer_who_is_clearly_someone_else_is_kept_apart_from_then_on(local, model, tell):
    tell("I'm Ana.", fact("I'm Ana", "name", "Ana"), thread="a")
    model.checking = {"strangers": [1]}
    report = tell("I'm Bo.", fact("I'm Bo", "name", "Bo", action="replace", facts=["Ana"]), thread="b")
    assert "not the space's person" in str(report)
    model.checking = {}
    tell("I live in Rome.", *HOMES, thread="b")
    assert values(local) == [("name", "Ana")] and values(local, "user in b") == [("home", "Rome"), ("name", "Bo")]
