"""Three days in the life of a timer-driven agent, and the prompt that it wakes up to afterwards."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from operator_day import furnish
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hitherto import Memory
from hitherto.agent import Runner
from hitherto.models.tokenizer import O200k

FOLDER = Path(".demo")
STORE = FOLDER / "fleet.db"
CONFIG = Path(__file__).with_name("agent.toml")
REAL_MODEL = os.environ.get("HITHERTO_MODEL")
DAYS = 3
RULE = "Never launch in eu-3: our data may not leave the US."
TIERS = {
    "instructions": "the agent's own",
    "tools": "their definitions",
    "rules": "the operator's, word for word",
    "summary": "everything older, which opens back into its entries",
    "decisions": "open or due, with their reasons",
    "recall": "old entries that bear on this turn",
    "facts": "exact, about what is in view",
    "lessons": "from earlier outcomes",
    "recent": "the latest turns, verbatim",
}
STYLES = {"rules": "green", "due": "yellow", "recall": "magenta", "facts": "magenta", "feedback": "cyan"}

os.environ |= {"FLEET_MARKET": str(FOLDER.absolute() / "market.json"), "PYDANTIC_AI_NO_BANNER": "1"}
console = Console(width=min(shutil.get_terminal_size().columns, 120), highlight=False, markup=False, emoji=False)


def heading(title):
    console.print()
    console.rule(Text(title, "bold"), align="left", style="dim")
    console.print()


def moment(at, who, text, style=""):
    line = Table.grid(padding=(0, 2))
    line.add_row(Text(f"{at:%a %H:%M}", "dim"), Text(f"{who:<8}", style or "dim"), Text(text, style))
    console.print(line)


def narrate(runner, world, report, told):
    """The first of each kind of thing that happens, and every failure."""
    for event in world.events:
        moment(world.now, "market", event, "red")
    for decision in runner.memory.run(report.run_id).decisions() if report.tool_calls else ():
        if (kind := decision.what.partition("(")[0]) not in told:
            told.add(kind)
            moment(world.now, "agent", f"{decision.what}, because {decision.because}. Expects: {decision.expect}.")


def live_through_the_days():
    import market

    world, statuses, told, failures = market.current, Counter(), set(), []
    # So that the story ends yesterday: the inspector goes by the real clock.
    world.days_later = (datetime.now(UTC).date() - market.START.date()).days - DAYS
    with Runner(CONFIG, store=str(STORE.absolute())) as runner:
        runner.thread.feedback(RULE, standing=True)
        moment(world.now, "operator", RULE, "green")
        while True:
            world.advance()
            is_last_day = world.tick > (DAYS - 1) * market.TICKS_A_DAY
            if is_last_day and any(not decision.condition for decision in runner.thread.decisions("due")):
                break
            report = runner.wake()
            if report.error:
                sys.exit(report.error)
            statuses[report.status] += 1
            failures += world.events
            narrate(runner, world, report, told)
            if (world.now.hour, world.now.minute) == (3, 0):
                runner.memory.consolidate()
                moment(world.now, "", f"{statuses.total()} wake-ups so far; {statuses['idle']} needed no model.", "dim")
        world.featured = [host := failures[0].split()[0]]
        question = f"Host {host} is back on offer, and cheap. Why not use it?"
        runner.thread.feedback(question)
        moment(world.now, "operator", question, "cyan")
    market.save()


def show(role, text):
    styled = Text(text)
    for tag, style in STYLES.items():
        styled.highlight_regex(rf"(?s)<mem:{tag}\b.*?</mem:{tag}>", style)
    styled.highlight_regex(r"</?mem:[^>]*>", "dim")
    console.print(role, style="bold")
    for line in styled.split():
        # A list's items hang, so that each can be told from the next.
        is_item = line.plain.startswith("- ")
        for number, piece in enumerate(line.wrap(console, console.width - 4)):
            piece.rstrip()
            console.print(Text("    " if number and is_item else "  ") + piece)
    console.print()


def show_prompt(context):
    system, *messages = context.to_openai()
    summary = re.match(r"(?s)<mem:summary>.*?</mem:summary>", messages[0]["content"])
    show("system", system["content"])
    show("user", summary[0] if summary else messages[0]["content"])
    console.print(f"⋮ {len(messages) - 2} recent messages, verbatim, which this page leaves out\n", style="dim italic")
    show("user", messages[-1]["content"])


def show_bill(context, thread):
    tiers = context.explain().tiers
    fixed = tiers["instructions"] + tiers["tools"]
    log = [entry.text for entry in thread.entries() if entry.kind in ("message", "observation", "feedback", "rule")]
    whole = fixed + sum(O200k().count(log))
    bill = Table("", "tokens", "", box=None, header_style="dim", pad_edge=False)
    bill.columns[1].justify = "right"
    for tier, tokens in tiers.items():
        bill.add_row(tier, f"{tokens:,}", Text(TIERS.get(tier, ""), "dim"))
    bill.add_row()
    bill.add_row("this prompt", f"{context.tokens:,}", f"and never more than {context.budget:,}", style="bold green")
    bill.add_row(
        "whole history",
        f"{whole:,}",
        f"every observation and message: {whole / context.tokens:.0f} times that",
        style="bold",
    )
    console.print(bill)


def wake_up():
    with Runner(CONFIG, store=str(STORE.absolute()), **({"model": REAL_MODEL} if REAL_MODEL else {})) as runner:
        report = runner.wake()
        for context in runner.memory.run(report.run_id).prompts()[:1]:
            show_prompt(context)
            heading(f"3. What {REAL_MODEL or 'the script'} did with it")
            console.print("\n".join(filter(None, [*report.tool_calls, report.reply, report.error])))
            heading("4. The bill")
            show_bill(context, runner.thread)
    if report.status in ("failed", "outage"):
        sys.exit(f"The wake-up ended as {report.status}: {report.error}")


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    last = f"{REAL_MODEL} takes the last wake-up." if REAL_MODEL else "Set HITHERTO_MODEL to let a real model finish."
    console.print("\nhitherto: memory for long-lived agents\n", style="bold")
    console.print("An agent rents GPU machines. A timer wakes it every five minutes, and each time it starts blank.")
    console.print(f"The market is simulated and the agent is scripted. The memory is the real one.\n{last}")
    heading("1. The days pass")
    live_through_the_days()
    heading("2. A new process wakes up. This is its prompt")
    if status := subprocess.run([sys.executable, __file__, "wake"], check=False).returncode:
        sys.exit(status)
    import market

    with Memory(STORE, clock=lambda: market.current.now + 2 * market.TICK) as memory:
        furnish(memory)
    console.print("\nEvery run, decision and prompt is in the inspector:\n")
    command = "hitherto" if shutil.which("hitherto") else os.path.relpath(Path(sys.executable).with_name("hitherto"))
    console.print(f"  {command} serve --store {STORE}", style="bold", soft_wrap=True)


if __name__ == "__main__":
    wake_up() if sys.argv[1:] == ["wake"] else main()
