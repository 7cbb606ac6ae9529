"""The programs that the manual shows, run as they are written."""

from hitherto.server import Keys, create_app
from tests.support import manual
from tests.support.serving import serving


def sdk_settings(provider):
    urls = {"OPENAI_BASE_URL": f"{provider.url}/v1", "ANTHROPIC_BASE_URL": provider.url}
    return urls | {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}


def test_the_readmes_assistant(provider, tmp_path):
    provider.script = ["Congratulations!", "To Lisbon."]
    printed = manual.run_program("README.md", "assistant.py", tmp_path, **sdk_settings(provider))
    assert printed == "Congratulations!\nTo Lisbon.\n" and "married in Lisbon" in provider.seen[1].text


def test_wrapped_clients(provider, tmp_path):
    provider.script = ["Noted.", "Try the cod."]
    printed = manual.run_program("docs/integrations/wrap.md", "chat.py", tmp_path, **sdk_settings(provider))
    assert printed == "Try the cod." and "allergic to shellfish" in provider.seen[1].text


def test_clients_of_the_proxy(provider, memory, tmp_path):
    provider.script = ["Noted.", "Try the cod."]
    key = Keys(memory).create("app", "agent", spaces=["ada"])[1]
    with serving(create_app(memory, upstream=provider.url)) as url:
        printed = manual.run_program(
            "docs/integrations/proxy.md", "chat.py", tmp_path, HITHERTO_URL=url, HITHERTO_KEY=key
        )
    assert printed == "Try the cod.\n" and "allergic to shellfish" in provider.seen[1].text
