"""A clock and a model that tests control, and shorthand for messages."""

import json
from datetime import UTC, datetime, timedelta

from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


class Scripted(FunctionModel):
    """Answers each prompt with `answer(prompt)`: text or a `ModelResponse`. `prompts` keeps what it was asked."""

    def __init__(self, answer):
        self.answer, self.prompts = answer, []

        def respond(messages, _info):
            self.prompts.append(messages[-1].parts[-1].content)
            reply = self.answer(self.prompts[-1])
            return reply if isinstance(reply, ModelResponse) else ModelResponse(parts=[TextPart(reply)])

        super().__init__(respond)


def user(text, **more):
    return {"role": "user", "content": text, **more}


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


def calls(*ids, name="lookup", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return assistant(None, tool_calls=[{"id": id_, "type": "function", "function": function} for id_ in ids])


def result(call_id, text, **more):
    return {"role": "tool", "tool_call_id": call_id, "content": text, **more}


def chatter(count, start=0):
    """Exchanges of about 40 tokens that fill a prompt without costing the embedder anything."""
    for n in range(start, start + count):
        yield user(f"Please look at ticket T{n} and tell me what the customer reported there.", recall=False)
        yield assistant(f"Ticket T{n} is about a delayed parcel, which the courier has now found.", recall=False)


def text_of(context):
    """Everything that a prompt says, as one string."""
    return "\n".join(
        each["content"] if isinstance(each["content"], str) and len(each) == 2 else json.dumps(each, ensure_ascii=False)
        for each in context.to_openai()
    )
