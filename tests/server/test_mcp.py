"""The official client, against a real process on stdio and a real server on loopback."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from hitherto.tools import MemoryTools
from tests.support.marks import sqlite_only
from tests.support.serving import serving

WITHOUT_THE_SERVER_EXTRA = (
    "import sys; sys.modules.update(fastapi=None, jinja2=None, prometheus_client=None);"
    "from hitherto.cli import main; main()"
)


@pytest.fixture
def url(app):
    with serving(app) as url:
        yield url


@asynccontextmanager
async def over_http(url, secret, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def use_memory(connecting, memory):
    memory.core.write("Person", "Ada, in Lisbon")
    memory.rules.add("Never launch in eu-3")
    long_entry = memory.thread("log").add({"role": "user", "content": "word " * 50_000, "recall": False})[0]
    urls = ["data:image/png;base64," + "iVBORw0K" * 300, "https://photos.example/boiler.png"]
    photos = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    [photographed] = memory.thread("log").add({"role": "user", "content": photos})
    async with connecting as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [tool.name for tool in MemoryTools(memory).definitions]
        assert not (await client.call_tool("memory_note", {"text": "The boiler was serviced in May"})).is_error
        found = await client.call_tool("memory_search", {"query": "boiler service"})
        assert "The boiler was serviced in May" in found.content[0].text
        opened = (await client.call_tool("memory_open", {"id": long_entry.id})).content[0].text
        assert len(opened) < 8000 and "offset=" in opened
        _, inline, linked = (await client.call_tool("memory_open", {"id": photographed.id})).content
        assert (f"data:{inline.mime_type};base64,{inline.data}", linked.text) == (urls[0], f"An image, at {urls[1]}")
        for name, arguments in [("memory_search", {}), ("memory_open", {"id": 10**30}), ("nothing", {})]:
            assert (await client.call_tool(name, arguments)).is_error
        resources = (await client.list_resources()).resources
        texts = [(await client.read_resource(each.uri)).contents[0].text for each in resources]
        assert texts == ["## Person\n\nAda, in Lisbon", "- Never launch in eu-3"]
        with pytest.raises(MCPError, match="no such resource"):
            await client.read_resource("hitherto://other")
    assert memory.recall("boiler")[0].origin == "agent"


@sqlite_only
def test_over_stdio_with_only_the_mcp_extra(memory, store):
    arguments = ["-c", WITHOUT_THE_SERVER_EXTRA, "mcp", "--store", store, "--space", "ada"]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    asyncio.run(use_memory(Client(command), memory.space("ada")))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http_even_an_operators_key_acts_as_the_agent(memory, keys, url, mode):
    _, secret = keys.create("test", "operator", spaces=["ada"])
    asyncio.run(use_memory(over_http(f"{url}/mcp", secret, mode=mode), memory.space("ada")))
    assert memory.spaces() == ["ada"]


@sqlite_only
def test_a_reader_gets_only_the_tools_that_read_and_only_its_space(memory, keys, url):
    memory.space("ada").remember("Ada's boiler is old")
    memory.space("bob").remember("Bob's boiler is new")

    async def read():
        async with over_http(f"{url}/mcp?space=bob", keys.create("test", "reader", spaces=["ada", "bob"])[1]) as client:
            assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
            assert (await client.call_tool("memory_note", {"text": "The boiler leaks"})).is_error
            return (await client.call_tool("memory_search", {"query": "boiler"})).content[0].text

    found = asyncio.run(read())
    assert "Bob's" in found and "Ada's" not in found and "leaks" not in found


@sqlite_only
def test_the_space_must_be_the_keys_and_the_origin_ours(connect):
    client, mcp = connect("agent", ["ada", "bob"]), "http://127.0.0.1/mcp"
    assert "?space=" in client.post(mcp, json={}).json()["error"]["message"]
    assert client.post(f"{mcp}?space=eve", json={}).status_code == 403
    assert client.post(f"{mcp}?space=ada", json={}, headers={"Origin": "http://other.test"}).status_code == 403
