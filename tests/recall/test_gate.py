from hitherto import ModelError
from tests.recall.embedders import Flaky, Hashed
from tests.support.scripted import Scripted, assistant, text_of, user

ENGINEERING = [
    "deploy.yaml pins the API image to 4.2, because 4.3 leaks memory.",
    "settings.toml holds the feature flags.",
    "The staging database runs PostgreSQL 16 in Frankfurt.",
    "Rollbacks go through the release channel, never by hand.",
]
ABOUT_THE_FILE = [
    user("Can you have a look at deploy.yaml?"),
    assistant("I have it open. It defines three replicas."),
    user("Please update that file"),
]


def fill(memory):
    for note in ENGINEERING:
        memory.remember(note)
    return memory


def test_an_off_topic_turn_gets_nothing_but_an_explicit_recall_gets_its_best(memory):
    fill(memory)
    for turn in ["What is the best pizza topping?", "Thanks!", "You too! Thanks again for your patience."]:
        assert memory.brief(turn) == ""
    assert len(memory.recall("What is the best pizza topping?")) == len(ENGINEERING)


def test_an_on_topic_turn_gets_only_what_is_on_topic(memory):
    brief = fill(memory).brief("Where does the staging database run?")
    assert [note for note in ENGINEERING if note in brief] == [ENGINEERING[2]]


def test_only_a_turn_that_only_asks_gets_many_passages(memory):
    towns = "Oslo Bern Rome Lima Kyiv Riga Doha Baku Cairo Delhi Paris Porto Quito Seoul Tokyo Tunis Sofia Accra"
    for town in towns.split():
        memory.remember(f"We cancelled the flight to {town}.")
    asked = memory.brief("Hi! Which flights did we cancel?", budget=8000)
    told = memory.brief("I need to cancel a flight. Can you do that?", budget=8000)
    assert asked.count("We cancelled") == 18 and told.partition("<mem:recall>")[2].count("We cancelled") in range(1, 13)


def test_a_new_user_s_one_remark_comes_back_in_other_words(memory):
    memory.thread("monday").add(user("My sister Lena is getting married in June in Porto."))
    assert "Porto" in memory.brief("What should I wear to the wedding?")
    assert memory.brief("What's a good pasta recipe?") == ""


def test_a_question_that_names_only_a_time_gets_what_is_about_that_time(memory, clock):
    memory.configure(recent_conversations=False)
    clock.advance(days=20)
    memory.thread("a").add(user("The boiler gets serviced tomorrow.", at="2026-03-10T09:00Z"))
    memory.thread("b").add(user("The lilies have been ordered.", at="2026-03-21T09:00Z"))
    for turn, expected in {
        "What did I have on 11 March?": ["boiler"],
        "What did I do yesterday?": ["lilies"],
        "What did I have on 2 February?": [],
        "I did that yesterday.": [],
        "Who won the football on 11 March?": [],
    }.items():
        assert [word for word in ("boiler", "lilies") if word in memory.brief(turn)] == expected, turn


def test_the_gate_works_on_keywords_alone(open_memory):
    memory = fill(open_memory(embedder=Flaky(calls_left=0)))
    assert "Frankfurt" in memory.brief("Where does the staging database run?")
    assert memory.brief("What is the best pizza topping in Frankfurt this season?") == ""


def test_the_gate_allows_for_an_embedder_that_finds_everything_alike(open_memory):
    memory = fill(open_memory(embedder=Hashed(offset=2.0)))
    assert "Frankfurt" in memory.brief("Where does the staging database run?")
    assert memory.brief("What is the best pizza topping?") == ""


def test_that_file_is_understood_from_the_turns_before(memory, thread):
    fill(memory)
    thread.add(ABOUT_THE_FILE)
    prompt = text_of(thread.context(budget=4000))
    assert "4.3 leaks memory" in prompt
    assert "Frankfurt" not in prompt


def test_a_change_of_subject_leaves_the_earlier_turns_out_of_the_query(memory):
    assert fill(memory).brief([*ABOUT_THE_FILE[:2], user("What is the best pizza topping?")]) == ""


def test_nothing_in_the_prompt_is_injected_again(memory, thread):
    fill(memory)
    memory.configure(recent_conversations=False)
    memory.thread("earlier").add(user("Where does the staging database run?"))
    thread.add(user("The staging database was resized on Monday."))
    for _ in range(2):
        thread.add(user("Where does the staging database run?"))
        prompt = text_of(thread.context(budget=4000))
        thread.add(assistant("One moment."))
    assert prompt.count("Frankfurt") == prompt.count("resized on Monday") == 1
    assert prompt.count("Where does the staging database run?") == 2


def test_an_observation_finds_the_last_time_things_looked_like_this(memory, clock):
    history = [(395, "Launch three workers"), (4, "Leave it"), (430, "Restart the consumer"), (7, "Stop one worker")]
    for depth, action in history:
        with memory.thread("last month").run() as run:
            run.observe({"queue": depth, "workers": 3})
            run.decide(action, because="it seemed best")
        clock.advance(days=1)
    with memory.thread("today").run() as run:
        run.observe({"queue": 412, "workers": 3})
        prompt = text_of(run.context(budget=4000))
    assert "430" in prompt
    assert [action for _, action in history if action in prompt] == ["Restart the consumer"]


def test_a_question_is_not_drowned_by_the_observation_beside_it(memory, thread):
    fill(memory)
    thread.feedback("Where does the staging database run?")
    with thread.run() as run:
        run.observe({f"host h-{n}": {"load": n, "state": "healthy"} for n in range(30)})
        assert "Frankfurt" in text_of(run.context(budget=8000))


def relevant(memory, turns):
    memory.configure(rewrite_queries=True)
    with memory.thread(f"asked {len(memory.threads())}").run() as run:
        run.add([turn | {"recall": False} for turn in turns])
        return [memory.entry(each.source_id) for each in run.context().explain().included if each.tier == "recall"]


def test_a_model_rewrites_only_a_turn_that_leans_on_its_context(open_memory):
    model = Scripted(lambda _: "update settings.toml")
    memory = fill(open_memory(model=model))
    turns = [user("Compare deploy.yaml with settings.toml"), assistant("The second is stale."), user("Update that one")]
    memory.thread("by default").add([turn | {"recall": False} for turn in turns])
    memory.thread("by default").context()
    assert model.prompts == []
    assert relevant(memory, turns)[0].text == ENGINEERING[1]
    relevant(memory, [user("Where does the staging database run?")])
    assert len(model.prompts) == 1


def test_a_failed_or_baseless_rewrite_falls_back_to_the_conversation(open_memory):
    def fail(_):
        raise ModelError("overloaded")

    for space, answer in {"failed": fail, "baseless": lambda _: "the best pizza topping"}.items():
        memory = fill(open_memory(model=Scripted(answer), space=space))
        assert relevant(memory, ABOUT_THE_FILE)[0].text == ENGINEERING[0]


def test_a_question_that_is_already_stored_does_not_hide_what_answers_it(memory, thread):
    question = "Where does the staging database run?"
    thread.add([user(question), assistant("Nobody has told me yet.")])
    fill(memory).thread("again").add(user(question))
    for block in (memory.brief(question), text_of(memory.thread("again").context())):
        assert ENGINEERING[2] in block
