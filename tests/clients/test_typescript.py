"""Builds the TypeScript package, and runs its tests and its page's examples against a real server."""

import re
import shutil

import pytest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hitherto import Memory
from hitherto.log import runs
from hitherto.server import Keys, create_app
from tests.clients import typescript
from tests.clients.typescript import GENERATED, PACKAGE, ROOT
from tests.support.provider import Provider, Says
from tests.support.serving import serving


@pytest.fixture(scope="module", autouse=True)
def _built():
    if not typescript.binaries():
        pytest.skip("the TypeScript tests were skipped: install micromamba, or Node 22.18 or later")
    typescript.build()


def reply_of(given):
    if isinstance(given, int):
        return JSONResponse({"error": {"type": "scripted", "message": "no"}}, given, {"retry-after-ms": "1"})
    return Says(**given) if isinstance(given, dict) else given


@pytest.fixture
def provider():
    """With routes by which another process writes its script and reads its requests."""
    provider = Provider()

    async def script(request):
        provider.script, provider.seen = list(map(reply_of, await request.json())), []
        return Response()

    async def seen(_):
        return JSONResponse([each.body for each in provider.seen])

    provider.app.routes[:0] = [Route("/script", script, methods=["POST"]), Route("/seen", seen)]
    with serving(provider.app) as provider.url:
        yield provider
        provider.resume.set()
    assert not provider.invalid


@pytest.fixture
def memory(sqlite_store):
    with Memory(sqlite_store) as memory:
        yield memory


@pytest.fixture
def environment(memory, provider):
    with serving(create_app(memory, rate=0, upstream=provider.url, upstream_key="sk-upstream")) as url:
        _, key = Keys(memory).create("shop", "app", spaces=["user-*", "ops"], shared=["help"])
        yield {"HITHERTO_URL": url, "HITHERTO_KEY": key, "PROVIDER_URL": provider.url}


def test_the_generated_types_are_current(tmp_path):
    typescript.generate(tmp_path)
    fresh, committed = (
        {file.name: file.read_text("utf-8") for file in each.iterdir()} for each in (tmp_path, GENERATED)
    )
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, "the HTTP API has changed: run `make types`"


@pytest.mark.parametrize("name", sorted(file.name for file in PACKAGE.glob("test/*.test.ts")))
def test_the_package_against_a_server(name, environment, monkeypatch):
    if name == "run.test.ts":
        monkeypatch.setattr(runs, "LEASE_SECONDS", 2)
    typescript.run("node", "--test", f"test/{name}", **environment)


def test_the_pages_examples_have_the_right_types_and_run(environment, provider, memory):
    page = (ROOT / "docs" / "integrations" / "typescript.md").read_text("utf-8")
    examples = re.findall(r"^```ts\n(// (\w+\.ts)\n.*?)^```$", page, re.MULTILINE | re.DOTALL)
    assert len(examples) == page.count("```ts")
    shutil.rmtree(folder := PACKAGE / "test" / "manual", ignore_errors=True)
    folder.mkdir()
    for code, name in examples:
        (folder / name).write_text(code, "utf-8")
    typescript.run("npm", "run", "lint")

    def run(name, *script):
        provider.script = list(script)
        openai = {"OPENAI_BASE_URL": f"{provider.url}/v1", "OPENAI_API_KEY": "sk-upstream"}
        return typescript.run("node", folder / name, **environment, **openai)

    assert [name for _, name in examples] == ["proxy.ts", "middleware.ts", "person.ts", "run.ts"]
    assert run("proxy.ts", "Noted.", "Fish.") == "Fish.\n" and "allergic to shellfish" in provider.seen[-1].text
    search = Says(calls=[("a", "memory_search", '{"query": "allergies"}')])
    assert run("middleware.ts", "Noted. ", search, "Fish.") == "Noted. Fish."
    assert "allergic to shellfish" in provider.seen[-2].text
    assert "allergic to shellfish" in provider.seen[-1].body["input"][-1]["output"]
    assert run("person.ts") == "My neighbour Quentin plays the drums.\n" and memory.space("user-3").threads() == []
    run("run.ts", "Launch two.")
    assert "412" in provider.seen[-1].text and "CI fleet" in provider.seen[-1].text
    assert memory.space("ops").thread("fleet").entries()[-1].text == "Launch two."
