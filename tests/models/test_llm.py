"""hitherto's own model calls, and the models that the project names."""

import asyncio
import re
from pathlib import Path

import pydantic_ai as ai
import pytest
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from hitherto import Memory
from hitherto.cli import main
from tests.support.scripted import assistant

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("is_known_to_reason", [True, False])
def test_a_model_that_reasons_has_room_left_to_answer(sqlite_store, is_known_to_reason):
    limits = []

    def respond(messages, info):
        limits.append(info.model_settings["max_tokens"])
        if limits[-1] < 3000:
            return ai.ModelResponse([ai.ThinkingPart("Let me think")], finish_reason="length")
        return ai.ModelResponse([ai.ThinkingPart("Let me think"), ai.TextPart("Oslo")])

    model = FunctionModel(respond, profile={"thinking_always_enabled": is_known_to_reason})
    with Memory(sqlite_store, model=model) as memory:
        view = memory._view
        for _ in range(2):
            assert view.llm.ask(view.space, "rewrite", "Answer.", "Where?", max_tokens=60, seconds=60) == "Oslo"
    assert len(limits) == (2 if is_known_to_reason else 3)


def test_a_call_without_a_price_is_not_shown_as_free(sqlite_store, capsys):
    with Memory(sqlite_store) as memory:
        memory.thread("main").add(assistant("Hello"), usage={"input_tokens": 5, "output_tokens": 2})
        assert memory.stats().days[0].spend["agent"].unpriced == 1
    with pytest.raises(SystemExit):
        main(["stats", "--store", sqlite_store])
    printed = capsys.readouterr().out
    assert "unknown" in printed and "$0.00" not in printed


def test_no_retired_model_is_recommended():
    folders = (path for name in ("docs", "examples", "src") for path in (ROOT / name).rglob("*"))
    texts = [path for path in (ROOT / "README.md", *folders) if path.suffix in (".md", ".toml", ".py")]
    # Benchmarks say what was measured, with whichever model that was.
    written = "\n".join(path.read_text("utf-8") for path in texts if "benchmarks" not in path.parts)
    names = set(re.findall(r"\b(?:gpt-\d|claude-(?:opus|sonnet|haiku|fable|\d))[\w.-]*(?<!\.)", written))
    providers = {name: OpenAIProvider if name.startswith("gpt") else AnthropicProvider for name in names}
    assert names and [name for name in names if providers[name].model_profile(name).get("deprecation")] == []


def test_a_model_object_serves_another_memory_after_the_first_is_closed(sqlite_store):
    loops = []

    async def respond(messages, info):
        loops.append(asyncio.get_running_loop())  # As a provider's client does, for its open connections.
        loops[0].call_soon(lambda: None)
        return ai.ModelResponse([ai.TextPart("Oslo")])

    model = FunctionModel(respond)
    for _ in range(2):
        with Memory(sqlite_store, model=model) as memory:
            view = memory._view
            assert view.llm.ask(view.space, "rewrite", "Answer.", "Where?", max_tokens=60, seconds=60) == "Oslo"
