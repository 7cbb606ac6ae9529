"""The manual cannot go stale: its examples print what it shows, its links lead somewhere, and it omits no name."""

import re
from pathlib import Path

import pytest
import typer.main

from hitherto.cli import app_for
from tests.contract.surface import EXPORTED
from tests.support import manual

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r'^```(?P<opening>python|text title="Output")\n(?P<body>.*?)^```$', re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name_of)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    manual.stop_the_clock(monkeypatch)
    text, namespace, printed = page.read_text("utf-8"), {"__name__": "__main__"}, ""

    def run_or_fill(block):
        nonlocal printed
        if block["opening"] != "python":
            assert printed, f"{name_of(page)} shows output for an example that prints nothing"
            return f"```{block['opening']}\n{printed}```"
        # Padded, so that a traceback gives the line in the page.
        exec(compile("\n" * text.count("\n", 0, block.start("body")) + block["body"], page, "exec"), namespace)
        printed = manual.printed(capsys)
        return block[0]

    manual.check_or_rewrite(page, EXAMPLE.sub(run_or_fill, text))


def test_every_link_leads_to_a_file():
    broken = [
        f"{name_of(page)}: {target}"
        for page in PAGES
        for target in re.findall(r"\]\(((?!https?:|#)[^)#\s]+)", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_every_command_is_in_the_reference():
    reference = (ROOT / "docs" / "commands.md").read_text("utf-8")
    commands = typer.main.get_command(app_for()).commands
    assert [name for name, command in commands.items() if not command.hidden and f"`{name}" not in reference] == []


def test_every_exported_name_is_in_the_reference():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = set(re.findall(r"^::: (\S+)$", pages, re.MULTILINE))
    missing = [name for name in EXPORTED.values() if listed.isdisjoint({name, name.rpartition(".")[0]})]
    assert missing == []
