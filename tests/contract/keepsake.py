"""Writes a small store that uses every table, on each database, for all later releases to open. Once a release:

python -m tests.contract.keepsake
"""

import dataclasses
import gzip
import json
import sqlite3
import subprocess
import tempfile
import tomllib
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from fastapi.testclient import TestClient

from hitherto import Memory
from hitherto.server import create_app
from hitherto.server.keys import Keys
from hitherto.store.schema import metadata
from tests.learning.helpers import Proposing, ask, fact
from tests.support import postgres
from tests.support.scripted import Clock, assistant, calls, chatter, result, user

SHARING = ("craft", "customer-ana")
RELEASES = Path(__file__).with_name("releases")
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "iVBORw0K" * 300}}


def seen(memory):
    """Everything that the public API shows of a space, as JSON."""
    threads = [memory.thread(name) for name in memory.threads()]
    runs = [memory.run(record.id) for thread in threads for record in thread.runs()]
    shown = {
        "threads": {t.name: [t.entries(), t.runs(), t.decisions(), t.summaries()] for t in threads},
        "prompts": [[(each.tier, each.text) for each in p.explain().included] for run in runs for p in run.prompts()],
        "core": memory.core.history(),
        "rules": memory.rules.list(),
        "facts": memory.facts.history(),
        "lessons": memory.lessons.list(),
        "changesets": memory.changesets.list(),
        "waiting": memory.approvals() + memory.alerts(),
        "settings": memory.settings(),
        "spend": [day.spend for day in memory.stats().days],
        "recalled": next((hit.text for hit in memory.recall("Where is the spare key?")), None),
        "things": memory.things.list(),
        "series": {each.path: memory.series(each.path, thread=each.thread) for each in memory.numbers()},
        "documents": memory.documents.list(),
        "cited": [hit.document for hit in memory.documents.search("refunds")],
        "labelled": [hit.entry_id for hit in memory.recall("vegan", metadata={"desk": 7})],
    }
    return json.loads(json.dumps(shown, default=public))


def public(value):
    if not dataclasses.is_dataclass(value):
        return str(value)
    return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.metadata.get("public", True)}


def live(memory, clock):
    memory.configure(daily_tokens=50_000)
    memory.core.write("Tone", "Be warm.")
    memory.rules.add("Answer in English.")
    memory.remember("The spare key is under the blue pot.")
    memory.facts.set("depot", "city", "Zürich", pinned=True)
    memory.lessons.add("Ask for the parcel's number first.", when="My parcel is late")
    memory.lessons.retire(memory.lessons.add("Blame the courier.", when="Who lost it?").id)
    for score in (1, -1):
        run, _ = ask(memory, "My parcel is late again", calls("c", number=4012), result("c", "In Leeds"))
        run.outcome(score, note="checked with the depot")

    thread = memory.thread("fleet")
    with thread.run() as run:
        run.add([*chatter(30), user([IMAGE], key="photo"), user("A secret", key="erased")])
        run.observe({"queue": 412})
        run.context(1200, instructions="You run a fleet.", live="09:00")
        run.add(calls("stop", name="stop_all"), usage={"prompt_tokens": 900, "completion_tokens": 20})
        run.request_approval("stop")
        run.alert("The queue is long.")
        checked = run.decide("Launch 2", because="queue at 412", check_after=timedelta(minutes=20))
        run.decide("Keep h-17", because="it is cheap", check_after=timedelta(days=2))
    memory.resolve(checked.id, met=True, note="queue drained")
    thread.feedback("Too many launches.", about=checked.id)
    thread.rewind(thread.add(assistant("A reply that was regenerated."))[0].id)
    memory.erase(matching="A secret")
    ask(memory, "I use Fastmail for my email.", assistant("Noted."))
    clock.advance(hours=2)


def live_on(memory, clock):
    """What 0.2.0 added."""
    memory.configure(time_zone="Europe/Zurich", hold_out=0.5)
    memory.documents.put("refunds.md", "# Refunds\n\nWe refund within 30 days.", metadata={"plan": "annual"})
    memory.facts.correct(memory.facts.set("gpu-17", "rack", "r3").id, "r4")
    memory.lessons.add("Drain a host first.", condition="load > 90", tool="reboot")
    memory.thread("lunch").add(user("I am vegan.", at="2026-03-02T01:30-07:00", metadata={"desk": 7}))
    for load in range(3):
        hosts = [{"name": f"gpu-{n}", "status": "down" if (n, load) == (17, 1) else "ready"} for n in range(30)]
        with memory.thread("hosts").run() as run:
            run.observe({"load": load, "hosts": hosts}, observer="cluster")
            run.context()
        clock.advance(hours=1)
    failed = calls("a", name="bash", command="make migrate"), result("a", "Error: connection refused on port 5433")
    started = calls("b", name="bash", command="make db"), result("b", "started")
    ask(memory, "Migrate.", *failed, *started, calls("c", name="bash", command="make migrate"), result("c", "done"))
    ask(memory, "Migrate the replica.", *failed, user("No! Never migrate a replica."))
    ask(memory, "Who takes my late parcel?")[0].outcome(1)
    ask(memory, "My parcel is late")[0].outcome(1)

    craft, ana = map(memory.space, SHARING)
    craft.configure(accepts=["customer-*"])
    ana.configure(reads=["craft"], contributes_to="craft")
    ask(ana, "My parcel is late", assistant("Give me the number."), user("Never ask for the order number twice."))
    craft.lessons.adopt(craft.lessons.candidates()[0].id, text="Ask for the order number only once.")
    craft.lessons.add("Say sorry first.", when="I was charged twice")
    ask(ana, "I was charged twice", assistant("Sorry."))[0].outcome(1, source="check")
    craft.consolidate()


def write(path, export):
    """Fills the store, and returns what a later release must find in it."""
    clock = Clock()
    with Memory(path, clock=clock) as memory:
        live(memory, clock)
        live_on(memory, clock)
        model = Proposing(
            [
                fact(
                    "I use Fastmail for my email",
                    "email provider",
                    "Fastmail",
                    sentence="The user's email is at Fastmail.",
                )
            ]
        )
        with Memory(path, clock=clock, model=model) as learner:
            learner.consolidate()
        ask(memory, "I live in Oslo.", assistant("Noted."))
        clock.advance(hours=2)
        memory.consolidate()  # Without a model, which leaves the episode waiting for one.
        _, secret = Keys(memory).create("keepsake", "app", spaces=["default"], shared=["craft"])
        headers = {"Authorization": f"Bearer {secret}", "Idempotency-Key": "once"}
        client = TestClient(create_app(memory), base_url="http://localhost", headers=headers)
        client.post("/v1/spaces/default/threads/chat/add", json={"messages": user("Hello")}).raise_for_status()
        memory.export(export)
        for name in SHARING:
            memory.space(name).export(export.with_stem(f"export-{name}"))
        spaces = {name: seen(memory.space(name)) for name in SHARING}
        return {"now": clock.now.isoformat(), "key": secret, "seen": seen(memory), "spaces": spaces}


def on_sqlite(release, scratch):
    expected = write(path := scratch / "store.db", release / "export.jsonl")
    with closing(sqlite3.connect(path)) as connection:
        empty = [name for name in metadata.tables if not connection.execute(f"SELECT 1 FROM {name}").fetchone()]
    assert not empty, f"nothing was written to {empty}"
    (release / "sqlite.db.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    return expected


def on_postgres(release, scratch):
    with postgres.throwaway() as server:
        expected = write(server.url, scratch / "export.jsonl")
        (release / "postgres.sql.gz").write_bytes(gzip.compress(dumped(server.url).encode(), mtime=0))
    return expected


def dumped(url):
    options = ["--inserts", "--no-owner", "--no-privileges", "--no-comments"]
    dump = subprocess.check_output([postgres.binaries() / "pg_dump", *options, url], text=True)
    # From the first object on, and without psql's own commands: the rest suits only this version of the server.
    return dump[dump.index("CREATE TABLE") :].partition("\n\\unrestrict")[0]


if __name__ == "__main__":
    project = tomllib.loads((RELEASES.parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    (release := RELEASES / project["version"]).mkdir(parents=True)
    for database, make in {"sqlite": on_sqlite, "postgres": on_postgres}.items():
        with tempfile.TemporaryDirectory() as scratch:
            expected = json.dumps(make(release, Path(scratch)), ensure_ascii=False)
        (release / f"{database}.json").write_text(expected + "\n", "utf-8")
