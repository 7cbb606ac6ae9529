"""What is measured, and how each job should grow.

A job is a command line, or a path on the server. `{name}` is filled in from `Targets`, afresh for each try.
"""

import json
import tempfile
from datetime import timedelta
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.growth.history import WORDS
from hitherto import Memory
from hitherto.server import Keys

API = "/v1/spaces/default"

FLAT = f"""
add chat {{messages}}
context chat --budget 4000
remember 'The boiler was serviced.'
episode {{entry}}
hook --space default < {{event}}
feedback fleet 'Wait longer.'
decisions fleet
resolve {{decision}} --met
outcome {{run}} 1
rules list
rules add 'Be brief, {{number}}.'
rules revoke {{rule}}
approvals
approve {{approval}}
alerts
acknowledge {{alert}}
log chat
show {{entry}}
show {{run}}
core show
core write Focus 'Item {{number}}.'
facts get host-0-0 state
facts list host-0-0
facts set boiler state {{number}}
facts add boiler part {{number}}
facts retract {{subject}} state
facts alias boiler heater-{{number}}
facts correct {{correctable}} off
things get gpu-1
series queue --thread fleet --since {{yesterday}}
documents get manual-0.md
documents put page-{{number}}.md {{page}}
documents delete {{document}}
changesets show {{changeset}}
changesets approve {{proposal}}
changesets reject {{proposal}}
erase --entry {{note}} --yes
settings
import {{messages}}
reindex
keys create reader-{{number}}
keys list
keys revoke {{key}}
keys link
/?thread=fleet
/?thread=chat
/runs/{{run}}
/runs/{{run}}/prompt
/entries/{{entry}}
/summaries/{{summary}}
/facts/{{fact}}
/consolidations/{{changeset}}
{API}/threads/chat/entries
{API}/threads/fleet/runs?limit=20
{API}/threads/fleet/decisions?limit=50
"""

# Each of these lists, counts, searches or copies something of which there is ten times as much.
LINEAR = """
recall 'bara dest kiox'
recall 'bara dest kiox' --metadata desk=3
brief 'bara dest kiox'
context fleet --budget 4000 --preview --explain
run {agent}
chat {agent} --message 'Why?'
spaces
threads
decisions
decisions --status open
core history
core rollback {edit}
facts list
facts history
facts search 'bara dest kiox'
profile
forget 'bara dest' --dry-run
things list
documents list
documents search 'bara dest kiox'
documents sync {pages}
lessons candidates
lessons adopt {candidate}
lessons list
lessons show {lesson}
lessons add 'Try {number} first.'
lessons correct {lesson} 'Try {number} last.'
lessons retire {lesson}
changesets list
undo {applied}
consolidate
worker --once
stats --days 5
stats --days 100
erase --matching bara --dry-run
check
check --repair
export {path}
export {path} --markdown
import {export} --space restored-{number}
erase --everything --yes --space {copy}
/threads
/spaces
/search?q=bara+dest+kiox
/preview?thread=fleet&budget=4000
/trends?days=5
/core
/core/history
/rules
/facts
/lessons
/lessons/{lesson}
/consolidations
/erase?entry={entry}
"""

JOBS = {job: growth for growth, jobs in (("flat", FLAT), ("linear", LINEAR)) for job in jobs.strip().splitlines()}
SQLITE_JOBS = {"backup {path}": "linear"}
NOT_MEASURED = ("init", "schedule", "install", "uninstall", "core edit", "serve", "mcp")
"""The first four read nothing that grows, `core edit` waits for a person, and the last two never end."""


class Targets:
    """Something for a job to work on. What a job uses up is made new each time."""

    def __init__(self, memory: Memory, folder: str) -> None:
        self.memory, self.folder, self.numbers = memory, Path(tempfile.mkdtemp(dir=folder)), count()
        fleet = memory.thread("fleet")
        self.fixed = {
            "run": fleet.runs(limit=1)[0].id,
            "entry": memory.thread("chat").entries(limit=50)[-1].id,
            "summary": memory.thread("chat").summaries()[-1].id,
            "fact": memory.facts.get("host-0-0", "state").id,
            "changeset": memory.changesets.list(limit=1)[0].id,
            "edit": memory.core.history()[0].id,
            "export": self.path(),
            "yesterday": (memory.now() - timedelta(days=1)).date(),
        }
        memory.export(self.fixed["export"])

    def __getitem__(self, name: str) -> object:
        return self.fixed[name] if name in self.fixed else getattr(self, name)()

    def number(self) -> int:
        return next(self.numbers)

    def path(self, suffix: str = ".jsonl") -> Path:
        return self.folder / f"{self.number()}{suffix}"

    def _file(self, suffix: str, text: str) -> Path:
        (path := self.path(suffix)).write_text(text)
        return path

    def messages(self) -> Path:
        return self._file(".json", json.dumps([{"role": "user", "content": f"Where is parcel {self.number()}?"}]))

    def event(self) -> Path:
        return self._file(".json", json.dumps({"hook_event_name": "SessionStart", "session_id": str(self.number())}))

    def agent(self) -> Path:
        observe = f'[observe]\ncommand = ["echo", "queue {self.number()}"]\n'
        return self._file(
            ".toml", f'model = "test"\nthread = "fleet"\nbudget = 4000\ninstructions = "Wait."\n{observe}'
        )

    def decision(self) -> int:
        with self.memory.thread("fleet").run() as run:
            return run.decide("Wait", "the queue is short", check_after=timedelta(hours=1)).id

    def approval(self) -> int:
        call = {"id": "call", "type": "function", "function": {"name": "stop", "arguments": "{}"}}
        with self.memory.thread(f"asking-{self.number()}").run() as run:
            run.add({"role": "assistant", "tool_calls": [call]})
            return run.request_approval("call").id

    def alert(self) -> int:
        with self.memory.thread("fleet").run() as run:
            return run.alert(f"Host {self.number()} is down.").id

    def rule(self) -> int:
        return self.memory.rules.add(f"Avoid zone {self.number()}.").id

    def note(self) -> int:
        return self.memory.remember(f"Locker {self.number()} is free.").id

    def subject(self) -> str:
        return self.memory.facts.set(f"pump-{self.number()}", "state", "on").subject

    def correctable(self) -> int:
        return self.memory.facts.set(f"fan-{self.number()}", "state", "on").id

    def page(self) -> Path:
        return self._file(".md", f"Locker {self.number()} opens with a coin.")

    def pages(self) -> Path:
        (folder := self.path("")).mkdir()
        self.page().rename(folder / "lockers.md")
        return folder

    def document(self) -> str:
        return self.memory.documents.put(f"spare-{self.number()}.md", "Nothing yet.").name

    def candidate(self) -> str:
        self.memory.configure(accepts=["customer"])
        (customer := self.memory.space("customer")).configure(contributes_to=self.memory.space_name)
        customer.lessons.add(" ".join(Random(self.number()).sample(WORDS, 6)))
        return self.memory.lessons.candidates()[0].id

    def lesson(self) -> int:
        return self.memory.lessons.add(f"Open valve {self.number()} slowly.").id

    def proposal(self) -> int:
        return self.memory.core.propose("Plan", f"Step {self.number()}.").id

    def applied(self) -> int:
        return self.memory.changesets.approve(self.proposal()).id

    def key(self) -> str:
        return Keys(self.memory).create("spare", "reader", spaces=None)[0].id

    def copy(self) -> str:
        """A space that a restore has filled: an earlier job's, if one is left."""
        for name in self.memory.spaces():
            if name.startswith("restored-") and self.memory.space(name).threads():
                return name
        self.memory.space(name := f"restored-{self.number()}").import_(self.fixed["export"])
        return name
