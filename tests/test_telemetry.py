"""The spans that an application's own tracer provider gets."""

import json

import openai
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent
from starlette.responses import JSONResponse

from hitherto import Conflict, Memory, telemetry, wrap
from hitherto.agent import Runner
from tests.agent import world
from tests.agent.support import Playback
from tests.support import manual
from tests.support.provider import Provider
from tests.support.scripted import Scripted, chatter, user
from tests.support.serving import serving

PRIVATE = "My sister Mia lives in Lisbon."
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def store(sqlite_store):
    return sqlite_store


@pytest.fixture
def spans(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    # A process can set its provider only once.
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    monkeypatch.setattr(telemetry, "tracer", provider.get_tracer("hitherto"))
    for name in telemetry.CONTENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    yield exporter.get_finished_spans
    provider.shutdown()


def everything(spans):
    return "".join(span.to_json() for span in spans)


def use(memory):
    memory.thread("monday").add(user(f"{PRIVATE} {TOKEN}", key="k"))
    with memory.thread("friday").run() as run:
        run.add(user("Where does my sister Mia live?"))
        run.context(4000)
    memory.recall("Mia")
    memory.consolidate()


def test_each_call_has_a_span_with_no_text(memory, spans):
    with telemetry.tracer.start_as_current_span("request") as request:
        use(memory)
    *own, _ = spans()
    assert [(s.name, s.attributes["hitherto.call"], s.attributes.get("gen_ai.conversation.id")) for s in own] == [
        ("create_memory", "add", "monday"),
        ("create_memory", "add", "friday"),
        ("search_memory", "context", "friday"),
        ("search_memory", "recall", None),
        ("upsert_memory", "consolidate", None),
    ]
    assert all((s.parent, s.attributes["gen_ai.memory.store.id"]) == (request.context, "default") for s in own)
    assert all(span.attributes["gen_ai.memory.record.count"] for span in own[:4])
    assert 0 < own[2].attributes["hitherto.tokens"] < own[2].attributes["hitherto.budget"] == 4000
    assert "Mia" not in everything(own)


@pytest.mark.parametrize("name", telemetry.CONTENT_VARIABLES)
def test_text_is_recorded_when_asked_for_less_its_credentials(memory, spans, monkeypatch, name):
    monkeypatch.setenv(name, "SPAN_ONLY")
    use(memory)
    added, _, context, recall, _ = (span.attributes for span in spans())
    assert all(PRIVATE in each["gen_ai.memory.records"] for each in (added, context, recall))
    assert json.loads(added["gen_ai.memory.records"])[0]["id"] == str(memory.thread("monday").entries()[0].id)
    assert recall["gen_ai.memory.query.text"] == "Mia"
    assert TOKEN not in everything(spans())


def test_an_error_gives_its_type_and_not_its_message(thread, spans):
    thread.add(user("One", key="Mia"))
    with pytest.raises(Conflict, match="Mia"):
        thread.add(user("Two", key="Mia"))
    assert (spans()[-1].attributes["error.type"], spans()[-1].status.is_ok) == ("Conflict", False)
    assert "Mia" not in everything(spans())


def test_a_summary_is_one_model_call_within_its_prompt(store, spans, monkeypatch):
    monkeypatch.setattr(Agent, "_instrument_default", True)
    model = Scripted(lambda _: "- The parcels were found.")
    with Memory(store, model=model) as memory:
        memory.thread("main").add(chatter(30))
        memory.thread("main").context(1000)
    _, *calls, context = spans()
    assert len(calls) == len(model.prompts) > 0
    assert (calls[0].name, calls[0].parent) == (f"chat {model.model_name}", context.context)
    assert calls[0].attributes["gen_ai.usage.input_tokens"] > calls[0].attributes["gen_ai.usage.output_tokens"] > 0
    assert "parcel" not in everything(spans())


def test_a_wrapped_call_has_a_span_until_its_reply_ends(memory, spans):
    provider = Provider()
    provider.script = [JSONResponse({"error": PRIVATE}, 429), "Mia does."]
    with serving(provider.app) as url, openai.OpenAI(base_url=f"{url}/v1", api_key="k", max_retries=0) as plain:
        create = wrap(plain, memory).chat.completions.create
        with pytest.raises(openai.RateLimitError):
            create(model="m", messages=[user(PRIVATE)])
        list(create(model="m", messages=[user(PRIVATE)], stream=True))
    own = [span for span in spans() if span.instrumentation_scope.name == "hitherto"]
    turn = ["create_memory", "search_memory", "chat m"]
    assert [span.name for span in own] == [*turn, *turn, "create_memory"]
    assert (own[2].attributes["error.type"], own[5].attributes["gen_ai.usage.output_tokens"]) == ("429", 10)
    assert "Mia" not in everything(spans())


def test_the_runner_traces_its_model(tmp_path, spans, monkeypatch):
    monkeypatch.setattr(world, "seen", {"note": PRIVATE})
    monkeypatch.setattr(world, "model", Playback("Mia is fine."))
    config = 'model = { python = "tests.agent.world:model" }\nobserve = { python = "tests.agent.world:look" }\n'
    (tmp_path / "agent.toml").write_text(config + 'instructions = "Watch."')
    runner = Runner(tmp_path / "agent.toml")
    assert runner.wake().reply == "Mia is fine."
    runner.close()
    assert {"chat", "create_memory", "search_memory"} <= {s.attributes.get("gen_ai.operation.name") for s in spans()}
    assert "Mia" not in everything(spans())


def test_the_manuals_example_prints_spans(tmp_path):
    printed = manual.run_program("docs/tracing.md", "traced.py", tmp_path)
    assert '"name": "create_memory"' in printed and '"name": "search_memory"' in printed
    assert "Lisbon" not in printed
