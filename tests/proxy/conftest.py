from contextlib import ExitStack

import anthropic
import openai
import pytest

import hitherto
from hitherto.server import Keys, create_app
from tests.support.provider import Provider
from tests.support.serving import serving


@pytest.fixture
def store(request):
    """SQLite, unless a test that reaches the proxy's own queries asks for each database."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_store")


@pytest.fixture(scope="session")
def _running_provider():
    provider = Provider()
    with serving(provider.app) as provider.url:
        yield provider


@pytest.fixture
def provider(_running_provider):
    provider = _running_provider
    provider.script, provider.seen, provider.invalid = [], [], []
    provider.resume.clear()
    provider.hung_up.clear()
    yield provider
    provider.resume.set()
    assert not provider.invalid


@pytest.fixture
def base_url(memory, provider):
    with serving(create_app(memory, rate=0, upstream=provider.url, upstream_key="sk-upstream")) as url:
        yield f"{url}/v1/spaces/default/proxy"


@pytest.fixture
def key(memory):
    return Keys(memory).create("app", "agent", spaces=["default"])[1]


@pytest.fixture(params=["proxy", "wrap"])
def connect(request, memory, provider):
    """Makes a client of an SDK's class that has memory, through the server's proxy and through `wrap` in turn."""
    with ExitStack() as stack:

        def connect(sdk, **options):
            if request.param == "proxy":
                client = sdk(base_url=request.getfixturevalue("base_url"), api_key=request.getfixturevalue("key"))
            else:
                url = provider.url + "/v1" * (sdk in (openai.OpenAI, openai.AsyncOpenAI))
                client = hitherto.wrap(sdk(base_url=url, api_key="sk-upstream"), memory)
            client = client.with_options(**{"max_retries": 0, **options})
            return stack.enter_context(client) if sdk in (openai.OpenAI, anthropic.Anthropic) else client

        yield connect
