"""The checker that the other tests rely on does refuse what providers refuse."""

import pytest

from tests.support import wire
from tests.support.scripted import assistant, calls, result, user

USE = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
TEXT = {"type": "text", "text": "hi"}
DONE = {"type": "tool_result", "tool_use_id": "a", "content": [TEXT]}


@pytest.mark.parametrize(
    ("rules", "request_"),
    [
        (wire.check_openai, [assistant("hi"), user("hi")]),
        (wire.check_openai, [user("hi"), user("hi")]),
        (wire.check_openai, [user(" ")]),
        (wire.check_openai, [user("hi"), calls("a"), user("hi")]),
        (wire.check_openai, [user("hi"), result("a", "ok")]),
        (wire.check_openai, [user("hi"), calls("a" * 41), result("a" * 41, "ok")]),
        (wire.check_responses, [user("hi"), {"type": "reasoning", "id": "rs", "summary": []}, user("hi")]),
        (wire.check_responses, [user("hi"), {"type": "function_call_output", "call_id": "a", "output": "ok"}]),
        (wire.check_anthropic, {"system": "", "messages": [user([TEXT]), assistant([USE]), user([TEXT, DONE])]}),
        (wire.check_anthropic, {"system": "", "messages": [user([TEXT]), assistant([USE]), user([TEXT])]}),
    ],
)
def test_it_refuses(rules, request_):
    with pytest.raises(wire.Invalid):
        rules(request_)
