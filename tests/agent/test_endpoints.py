"""The runner against real servers on loopback: a model endpoint that misbehaves, and an MCP server by URL."""

import asyncio
import socket

import pydantic_ai as ai
import pytest
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from openai import AsyncOpenAI
from pydantic_ai.models import override_allow_model_requests
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse

from hitherto.agent.loop import Loop
from hitherto.models.usage import spent_today
from tests.agent import world
from tests.agent.support import Playback, call
from tests.support.serving import serving

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def completion(finish_reason, content="", tool=None, arguments=""):
    calls = [{"id": "c1", "type": "function", "function": {"name": tool, "arguments": arguments}}] if tool else None
    message = {"role": "assistant", "content": content, "tool_calls": calls}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    head = {"id": "x", "object": "chat.completion", "created": 1, "model": "m"}
    return JSONResponse(head | {"choices": [choice], "usage": usage})


class Endpoint:
    """Gives every request the same response, or none at all."""

    response = None

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            self.asked = await request.json()
            if self.response:
                await self.response(scope, receive, send)
            while not self.response and not await request.is_disconnected():
                await asyncio.sleep(0.02)

    def answers(self, response):
        self.response = response
        client = AsyncOpenAI(base_url=self.url, api_key="none", max_retries=0)
        world.model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=client))


@pytest.fixture(scope="module")
def endpoint():
    with serving(served := Endpoint()) as served.url, override_allow_model_requests(True):
        yield served


@pytest.mark.parametrize(
    ("response", "status", "cause"),
    [
        (JSONResponse({"error": {"message": "slow down"}}, 429), "outage", "slow down"),
        (JSONResponse({"error": {"code": "insufficient_quota"}}, 429), "failed", "insufficient_quota"),
        (HTMLResponse("<h1>Welcome</h1>"), "outage", "expected JSON"),
        (JSONResponse({"hello": 1}), "outage", "Invalid response"),
        (completion("length"), "failed", "raise max_tokens"),
        (completion("length", "I was about to", "launch", '{"host": "h-2"}'), "failed", "raise max_tokens"),
        (completion("content_filter"), "failed", "content filter"),
        (completion("tool_calls", "", "launch", '{"host": '), "failed", "'launch' exceeded max retries"),
    ],
)
def test_after_a_useless_answer_the_next_run_knows_why_and_still_has_the_news(agent, endpoint, response, status, cause):
    runner = agent("LAUNCH")
    endpoint.answers(response)
    report = runner.wake()
    assert (report.status, world.launched) == (status, [])
    assert cause in report.error
    assert "\n" not in report.error and "https://" not in report.error
    world.model = Playback("Back.")
    assert runner.wake().reply == "Back."
    assert cause in world.model.prompts[0]


def test_a_reply_that_a_limit_cuts_off_names_it_and_is_paid_for(agent, endpoint):
    runner = agent("[limits]\ntokens = 3000")
    endpoint.answers(completion("length", "I was about to"))
    report = runner.wake()
    assert (report.status, report.error) == ("limit", "stopped at limits.tokens (3,000)")
    assert endpoint.asked["max_completion_tokens"] < 3000
    with runner.memory._view.space.read() as tx:
        assert spent_today(tx, by_agent=True) == 15


def test_a_model_that_never_answers_is_an_outage(agent, endpoint, monkeypatch):
    def hurry(self, request, tokens):
        admitted = admit(self, request, tokens)
        object.__setattr__(self.executor, "deadline", 0)
        timeouts[-1].reschedule(asyncio.get_running_loop().time() + 0.3)
        return admitted

    # The time runs out once the request is on its way, however slow this machine is.
    admit, timeouts, timeout = Loop.admit, [], asyncio.timeout
    monkeypatch.setattr(Loop, "admit", hurry)
    monkeypatch.setattr(asyncio, "timeout", lambda seconds: timeouts.append(timeout(seconds)) or timeouts[-1])
    runner = agent("")
    endpoint.answers(None)
    report = runner.wake()
    assert (report.exit_code, report.error) == (75, "stopped at limits.seconds (240), with no answer from the model")
    assert [run.status for run in runner.thread.runs()] == ["interrupted"]


@pytest.fixture(scope="module")
def cloud():
    """Lists its tools one to a page."""
    results = {
        "price": types.CallToolResult(content=[], structured_content={"dollars": 2.1}),
        "chart": types.CallToolResult(content=[types.ImageContent(data=PIXEL, mime_type="image/png")]),
        "stock": types.CallToolResult(content=[types.TextContent(text="sold out")], is_error=True),
        "crash": MCPError(types.INTERNAL_ERROR, "the disk is gone"),
        "wipe": None,
    }

    async def list_tools(context, asked):
        page = int((asked and asked.cursor) or 0)
        tool = types.Tool(name=list(results)[page], input_schema={"type": "object"})
        return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if page + 1 < len(results) else None)

    async def call_tool(context, asked):
        if isinstance(result := results[asked.name], Exception):
            raise result
        said = f"wiped {asked.arguments} for {context.request.headers['authorization']}"
        return result or types.CallToolResult(content=[types.TextContent(text=said)])

    server = Server("cloud", on_list_tools=list_tools, on_call_tool=call_tool)
    with serving(server.streamable_http_app()) as url:
        yield f'[tools.cloud]\nmcp = "{url}/mcp"\nheaders = {{ Authorization = "Key $CLOUD_KEY" }}\n'


def test_a_server_by_url_gives_all_its_tools_and_every_kind_of_result(agent, cloud, monkeypatch):
    reading = call("price") + call("chart") + call("stock") + call("crash")
    choices = 'read_only = ["price", "chart", "stock", "crash"]\napproval = ["wipe"]'
    runner = agent(cloud + choices, reading, call("wipe", disk="d1", because="full"), "Done.")
    assert "tools.cloud.headers: the variable CLOUD_KEY is not set" in runner.wake().error
    monkeypatch.setenv("CLOUD_KEY", "k1")
    [asked] = runner.wake().approvals
    price, chart, stock, crash = (p for p in world.model.requests[1][-1].parts if isinstance(p, ai.ToolReturnPart))
    assert price.content == '{"dollars":2.1}'
    assert chart.files[0].base64 == PIXEL
    assert (stock.outcome, crash.outcome) == ("failed", "failed")
    assert "sold out" in stock.content and "the disk is gone" in crash.content
    runner.memory.approve(asked.id)
    assert runner.wake().reply == "Done."
    assert "wiped {'disk': 'd1'} for Key k1" in world.model.prompts[-1]


def test_a_server_that_is_down_is_named(agent):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        report = agent(f'[tools.cloud]\nmcp = "http://127.0.0.1:{unanswered.getsockname()[1]}/mcp"').wake()
    assert report.status == "failed"
    assert report.error.startswith("tools.cloud: the MCP server did not answer")
