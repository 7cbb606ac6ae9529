"""An assistant that keeps each person's preferences over weeks, in a space of their own.

    python examples/assistant/assistant.py

The people are made up, and the model is a script unless HITHERTO_MODEL names a real one.
"""

import os
import re
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic_ai import Agent, ModelResponse, RunContext, TextPart, ToolCallPart, ToolFailed, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from hitherto import Memory
from hitherto.integrations.pydantic_ai import HithertoCapability

START = datetime(2026, 3, 2, 18, 0, tzinfo=UTC)
VISITS = [
    (0, "ada", "My diet is vegetarian."),
    (0, "ben", "My diet is halal."),
    (9, "ada", "Book me a table for Friday."),
    (23, "ada", "Things have changed: my diet is pescatarian."),
    (40, "ada", "Book me a table for Sunday."),
    (41, "ben", "Book me a table for Monday."),
]


def keep_preference(ctx: RunContext[Memory], topic: str, value: str) -> str:
    """Keep a lasting preference that the person has just stated. Give the value in their own words."""
    # This writes with the person's authority, so it takes only their own words.
    if not value.strip() or value.casefold() not in str(ctx.prompt).casefold():
        raise ToolFailed("That is not what they said. Quote their words.")
    ctx.deps.acting_as("user").facts.set("user", topic, value, pinned=True)
    return "Kept."


def script(messages, info):
    """Like a model, it knows only what its prompt says."""
    last = messages[-1].parts[0]
    if isinstance(last, ToolReturnPart):
        return ModelResponse([TextPart("I will remember that.")])
    if stated := re.search(r"[Mm]y (\w+) is (\w+)\.$", last.content):
        return ModelResponse([ToolCallPart("keep_preference", {"topic": stated[1], "value": stated[2]})])
    diet = re.search(r"diet\W+(\w+)", info.instructions)
    return ModelResponse([TextPart(f"Booked, with a {diet[1]} menu." if diet else "Booked.")])


def main(store):
    today = START
    # A new thread each day: only what the space knows carries over.
    remembering = HithertoCapability(lambda ctx: ctx.deps, lambda ctx: f"{today:%F}", memory_tools=["memory_search"])
    agent = Agent(
        os.environ.get("HITHERTO_MODEL") or FunctionModel(script),
        instructions="You book restaurants. Keep people's lasting preferences, and respect them without being asked.",
        deps_type=Memory,
        tools=[keep_preference],
        capabilities=[remembering],
    )
    for day, name, text in VISITS:
        today = START + timedelta(days=day)
        with Memory(store, space=name, clock=lambda moment=today: moment) as memory:
            print(f"{today:%b %d}  {name}: {text}\n        assistant: {agent.run_sync(text, deps=memory).output}")
    with Memory(store, space="ada") as memory:
        for fact in memory.facts.history("user"):
            print(f"ada's {fact.attribute} from {fact.valid_from:%b %d}: {fact.value}")


if __name__ == "__main__":
    os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "assistant.db")
