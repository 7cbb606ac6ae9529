"""Which thread a history belongs to."""

import json

import pytest

from hitherto import ThreadBusy
from hitherto.proxy import exchange as exchanges
from tests.support.marks import both_databases
from tests.support.provider import PROTOCOLS, Says
from tests.support.scripted import user


def history(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def begin(memory, messages, thread=None):
    return exchanges.begin(
        memory, "openai", json.dumps({"messages": messages}).encode(), {}, budget=8000, thread=thread
    )


def answer(exchange, says, path="chat/completions", number=1):
    reply = PROTOCOLS[path][1](Says(says) if isinstance(says, str) else says, number)
    exchange.start(200, "application/json")
    exchange.take(json.dumps(reply).encode())
    exchange.finish()
    return exchange.content.decode()


def talk(memory, *texts, thread=None):
    """The last text is the model's reply to the others. Returns the request that the model got."""
    return answer(begin(memory, history(*texts[:-1]), thread), texts[-1])


def converse(memory, *texts, thread=None):
    for end in range(2, len(texts) + 1, 2):
        talk(memory, *texts[:end], thread=thread)


def live(memory):
    return [[e.text for e in memory.thread(name).entries() if not e.withdrawn] for name in memory.threads()]


def withdrawn(memory):
    return [e.text for name in memory.threads() for e in memory.thread(name).entries() if e.withdrawn]


@both_databases
@pytest.mark.parametrize("thread", [None, "main"])
def test_edits_and_regenerations_replace_their_branch(memory, thread):
    talk(memory, "u1", "first try", thread=thread)
    converse(memory, "u1", "a1", "I live in Oslo", "a2", "u3", "a3", thread=thread)
    assert "a3" not in talk(memory, "u1", "a1", "I live in Oslo", "a2", "u3", "a3 again", thread=thread)
    assert "Oslo" not in talk(memory, "u1", "a1", "I live in Rome", "b2", thread=thread)
    assert live(memory) == [["u1", "a1", "I live in Rome", "b2"]]
    talk(memory, "u1", "a1", "I live in Oslo", "a2", "u4", "a4", thread=thread)
    assert live(memory) == [["u1", "a1", "I live in Oslo", "a2", "u4", "a4"]]
    assert memory.check() == []


@pytest.mark.parametrize("greeting", ["Hello!", "Hey."])
@pytest.mark.parametrize("at_once", [False, True])
def test_conversations_that_begin_alike_stay_apart(memory, greeting, at_once):
    one, two = ["Hi", "Hello!", "x1", "y1", "x2", "y2"], ["Hi", greeting, "p1", "q1", "p2", "q2"]
    steps = [(one, 2), (two, 2), (one, 4), (two, 4)] if at_once else [(one, 2), (one, 4), (two, 2), (two, 4)]
    for texts, end in [*steps, (one, 6), (two, 6)]:
        talk(memory, *texts[:end])
    assert sorted(live(memory)) == sorted([one, two])


def test_the_same_question_later_is_another_conversation(memory, clock):
    talk(memory, "Any news?", "None.")
    clock.advance(hours=1)
    talk(memory, "Any news?", "Yes, one thing.")
    assert live(memory) == [["Any news?", "None."], ["Any news?", "Yes, one thing."]]


def test_examples_before_every_question_are_not_an_edit(memory):
    examples = ["2+2", "4", "3+3", "6"]
    talk(memory, *examples, "4+4", "8")
    talk(memory, *examples, "5+5", "10")
    assert live(memory) == [[*examples, "4+4", "8"], [*examples, "5+5", "10"]]


def test_a_client_may_send_a_window_of_its_history(memory):
    texts = [f"{who}{n}" for n in range(5) for who in "ua"]
    for end in range(2, 11, 2):
        sent = talk(memory, *texts[max(end - 4, 0) : end])
    assert live(memory) == [texts] and "u0" in sent


def test_a_named_thread_takes_new_messages_alone_and_a_retry_once(memory):
    talk(memory, "u1", "a1", thread="main")
    begin(memory, history("u2"), "main")
    talk(memory, "u2", "a2", thread="main")
    talk(memory, "u2", "a2", thread="main")
    assert live(memory) == [["u1", "a1", "u2", "a2", "u2", "a2"]]


def test_a_reply_that_the_client_reformats_is_still_that_reply(memory):
    answer(begin(memory, history("u1")), Says("Looking. \n", [("c1", "find", '{"a": 1, "b": 2}')]))
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"b":2,"a":1,"limit":10}'}}
    sent = [user("u1"), {"role": "assistant", "content": "Looking.", "tool_calls": [call]}]
    sent.append({"role": "tool", "tool_call_id": "c1", "content": "found"})
    answer(begin(memory, sent), "a1\n")
    answer(begin(memory, [*sent, {"role": "assistant", "content": "a1"}, user("u2")]), "a2")
    assert [len(thread) for thread in live(memory)] == [6] and not withdrawn(memory)


def test_a_reply_that_the_client_rewrites_is_replaced_by_its_version(memory):
    talk(memory, "u1", "<think>hm</think>a1")
    talk(memory, "u1", "a1", "u2", "<think>hm</think>a2")
    talk(memory, "u1", "a1", "u2", "a2", "u3", "a3")
    assert live(memory) == [["u1", "a1", "u2", "a2", "u3", "a3"]]


def test_a_tool_call_can_be_regenerated(memory):
    talk(memory, "u1", "a1")
    answer(begin(memory, history("u1", "a1", "u2")), Says(calls=[("c1", "find", "{}")]))
    assert "find" not in talk(memory, "u1", "a1", "u2", "a2")
    assert live(memory) == [["u1", "a1", "u2", "a2"]]


def test_a_reply_to_a_message_that_was_edited_meanwhile_is_not_logged(memory):
    talk(memory, "u1", "a1")
    slow = begin(memory, history("u1", "a1", "typo"))
    talk(memory, "u1", "a1", "u2", "a2")
    answer(slow, "about the typo")
    assert live(memory) == [["u1", "a1", "u2", "a2"]]


def test_the_start_of_a_reply_is_sent_last_and_not_logged(memory):
    sent = json.loads(begin(memory, history("A colour, as JSON", "{")).content)
    assert sent["messages"][-2:] == history("A colour, as JSON", "{")
    assert live(memory) == [["A colour, as JSON"]]


@both_databases
@pytest.mark.parametrize("earlier", [[], ["u0", "a0"]])
def test_the_clients_history_brings_back_nothing_that_was_erased(memory, earlier):
    converse(memory, *earlier, "My code is zebra42", "Got it: zebra42.\n")
    memory.erase("zebra42")
    assert "zebra42" not in talk(memory, *earlier, "My code is zebra42", "Got it: zebra42.", "u2", "a2")
    assert "zebra42" not in talk(memory, *earlier, "My code is zebra42", "Got it: zebra42.", "u2", "a2", "u3", "a3")
    assert live(memory) == [[*earlier, "u2", "a2", "u3", "a3"]]


@both_databases
def test_a_responses_client_may_refer_to_replies_by_id(memory):
    def respond(number, **body):
        exchange = exchanges.begin(memory, "responses", json.dumps(body).encode(), {}, budget=8000)
        return json.loads(answer(exchange, f"a{number}", "responses", number))

    respond(1, input="u1")
    respond(2, input="typo", previous_response_id="resp_1")
    sent = respond(3, input="u2", previous_response_id="resp_1")
    assert sent == {"input": history("u1", "a1", "u2")}
    first, third = ({"type": "item_reference", "id": f"msg_{number}"} for number in (1, 3))
    sent = respond(4, input=[user("u1"), first, user("u2"), third, user("u3")])
    assert sent == {"input": history("u1", "a1", "u2", "a3", "u3")}
    assert live(memory) == [["u1", "a1", "u2", "a3", "u3", "a4"]]


def test_a_run_holds_its_thread(memory):
    with memory.thread("main").run() as run:
        with pytest.raises(ThreadBusy):
            talk(memory, "u1", "a1", thread="main")
        talk(memory, "u1", "a1", thread=run)
    assert [entry.text for entry in run.entries()] == ["u1", "a1"] and len(run.prompts()) == 1


def test_a_responses_client_may_return_to_a_branch_that_it_left(memory):
    def respond(number, text, previous=None):
        body = {"input": text, "previous_response_id": previous and f"resp_{previous}"}
        exchange = exchanges.begin(memory, "responses", json.dumps(body).encode(), {}, budget=8000)
        return json.loads(answer(exchange, f"a{number}", "responses", number))["input"]

    respond(1, "u1")
    respond(2, "typo", 1)
    respond(3, "left", 1)
    respond(4, "right", 1)
    assert respond(5, "on", 3) == history("u1", "a1", "left", "a3", "on")
    assert respond(6, "back", 4) == history("u1", "a1", "right", "a4", "back")
    assert memory.check() == []


@pytest.mark.parametrize("thread", [None, "main"])
@pytest.mark.parametrize("window", [3, 99])
def test_text_that_an_app_adds_to_the_newest_message_only_does_not_stay(memory, thread, window):
    texts = []
    for n in range(4):
        sent = talk(memory, *[*texts, f"Found: page{n}\n\nu{n}"][-window:], f"a{n}", thread=thread)
        texts += [f"u{n}", f"a{n}"]
    assert sent.count("page") == 1
    assert live(memory) == [[*texts[:6], "Found: page3\n\nu3", "a3"]]
    if window > len(texts):
        talk(memory, *texts[:6], "Found: page9\n\nedited", "b3", thread=thread)
        assert live(memory) == [[*texts[:6], "Found: page9\n\nedited", "b3"]]
    assert memory.check() == []


def test_the_same_message_under_other_instructions_is_no_regeneration(memory):
    def ask(instructions):
        return begin(memory, [{"role": "system", "content": instructions}, user("u1")])

    chat, title = ask("Be kind. It is 09:15."), ask("Write a title.")
    answer(title, "A title")
    answer(chat, "a1")
    answer(ask("Be kind. It is 09:16."), "a1 again")
    assert live(memory) == [["u1", "a1 again"], ["u1", "A title"]]


@both_databases
def test_a_request_about_a_conversation_is_no_part_of_memory(memory, clock):
    asked, reply = "Plan a week in Rome.\nNo museums.", "Start at the Forum on Monday.\nThen walk to Trastevere."
    talk(memory, asked, reply)
    quoted = (f"USER: {asked}\nASSISTANT: {reply}", json.dumps(history(asked, reply)))
    assert [begin(memory, history(f"Give this chat a title.\n{each}")) for each in quoted] == [None, None]
    assert begin(memory, [{"role": "system", "content": "Write a greeting."}]) is None
    assert live(memory) == [[asked, reply]]

    assert begin(memory, history(f"{asked}\nAI: {reply}\nHuman: And Tuesday?"))
    assert begin(memory, history(f"Is this good advice? {reply}"))
    assert begin(memory, history(f"Thanks!\n> {quoted[0]}"), "mail")
    clock.advance(minutes=3)
    assert begin(memory, history(f"What do you make of this?\n{quoted[0]}"))


def test_a_title_that_is_asked_for_in_the_conversation_goes_at_the_next_turn(memory):
    talk(memory, "u1", "a1")
    talk(memory, "u1", "a1", "Title this chat.", "A title")
    assert "title" not in talk(memory, "u1", "a1", "u2", "a2").lower()
    assert live(memory) == [["u1", "a1", "u2", "a2"]]


def test_reasoning_is_known_by_its_id_and_goes_back_whole(memory):
    def respond(items, output):
        exchange = exchanges.begin(memory, "responses", json.dumps({"input": items}).encode(), {}, budget=8000)
        exchange.start(200, "application/json")
        exchange.take(json.dumps({"id": f"resp_{len(items)}", "output": output}).encode())
        exchange.finish()
        return json.loads(exchange.content)["input"]

    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "call_id": "c1", "name": "find", "arguments": "{}"}
    respond([user("u1")], [thought | {"content": []}, call | {"id": "fc_1"}])
    result = {"type": "function_call_output", "call_id": "c1", "output": "found"}
    sent = respond([user("u1"), thought | {"status": None}, call, result], [])
    assert sent[1:] == [thought | {"content": []}, call | {"id": "fc_1"}, result]
    assert [len(thread) for thread in live(memory)] == [4] and not withdrawn(memory)
