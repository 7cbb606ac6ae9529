import json
import re
import stat
from pathlib import Path

import pytest

from hitherto import Conflict, CoreFull, InvalidInput, Memory, NotAllowed, StoreError
from hitherto.store import staging
from hitherto.store.schema import metadata
from hitherto.transfer import archive, restoring
from hitherto.transfer.report import ERASED
from tests.support.scripted import assistant, calls, chatter, result, user

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 1000}}


def live_a_little(memory, clock):
    thread = memory.thread("main")
    memory.core.write("Fleet", "Three workers in Zürich.\u2028Never four.")
    memory.facts.set("fleet", "region", "eu-1", valid_from="2025-01-01")
    memory.facts.set("fleet", "region", "eu-2 | <b>", pinned=True)
    memory.lessons.add("Launch two at a time", when="Has the queue backed up before?")
    thread.feedback("Never launch in eu-3", standing=True)
    thread.add([user([{"type": "text", "text": "See this."}, IMAGE], key="photo"), *chatter(30)])
    thread.rewind(thread.add(user("A slip of the tongue"))[0].id)
    with thread.run() as run:
        run.observe({"queue": 412})
        run.context(2500, instructions="Run the fleet.")
        run.add(
            [calls("a"), result("a", "done"), assistant("Launched.")], usage={"input_tokens": 9, "output_tokens": 2}
        )
        run.decide("Launch 2 workers", because="queue at 412", expect="queue under 100")
    run.outcome(1.0, note="queue drained")
    note = memory.remember("The queue backed up last winter too.")
    with memory._view.space.write() as tx:
        memory._view.index.set_fading(tx, {note.id: 0.5})
    clock.advance(hours=1)
    thread.add(user("Has the queue backed up before?"))


@pytest.fixture
def exported(local, clock, tmp_path):
    live_a_little(local, clock)
    local.export(path := tmp_path / "space.jsonl")
    return path


def next_request(memory):
    return memory.thread("main").context(2500, instructions="Run the fleet.").to_anthropic()


def has_hidden_rows(memory):
    with staging.beside(memory._view.space).read() as tx:
        return tx.space_id != 0


def holds_nothing(memory):
    return not (memory.threads() or memory.core.history() or has_hidden_rows(memory))


def test_a_space_goes_to_postgres_and_back_unchanged(local, exported, postgres_store, clock, tmp_path):
    with Memory(postgres_store, clock=clock, space="moved") as other:
        assert other.recall("queue") == []
        report = other.import_(exported)
        other.export(there := tmp_path / "there.jsonl")
        local.space("back").import_(there)
        local.space("back").export(back := tmp_path / "back.jsonl")
        assert exported.read_bytes() == there.read_bytes() == back.read_bytes()
        assert next_request(other) == next_request(local) == next_request(local.space("back"))
        assert "Launch two at a time" in json.dumps(next_request(other))
        assert (other.facts.history(), other.lessons.list()) == (local.facts.history(), local.lessons.list())
        assert [hit.entry_id for hit in other.recall("queue")] == [hit.entry_id for hit in local.recall("queue")]
        assert other.remember("New").id == local.remember("New").id
        assert (other.check(), other.spaces(), report.threads) == ([], ["moved"], ["main"])
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600


def test_every_table_is_either_in_the_specification_or_left_out_on_purpose(local):
    layout = archive.Format(local._view.kinds)
    page = (Path(__file__).parents[2] / "docs/export-format.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (`\w+`[^|]*) \|", page.partition("## Tables")[2], re.M)
    assert {table: re.findall(r"`(\w+)`", columns) for table, columns in rows} == {
        table: list(columns) for table, columns in layout.columns.items()
    }, "The schema changed the export format: say so in docs/export-format.md, and after a release raise its version"
    left_out = {name for name in metadata.tables if name not in layout.tables and not name.startswith("passage")}
    rebuilt = {"recall_state", "entry_labels", "document_passages", "situation_vectors", "fact_vectors"}
    rebuilt |= {"remark_state", "remarks", "series_heads", "series_blocks"}
    assert left_out <= {"spaces", "credentials", "receipts", *rebuilt}


def test_a_lease_stays_behind(local, tmp_path):
    with local.thread("main").run():
        local.export(path := tmp_path / "space.jsonl")
        local.space("copy").import_(path)
        with local.space("copy").thread("main").run():
            assert [run.status for run in local.space("copy").thread("main").runs()] == ["interrupted", "running"]


def test_restoring_takes_the_operator_an_empty_space_and_the_file_by_itself(local, exported, save):
    with pytest.raises(NotAllowed, match="operator"):
        local.space("new").acting_as("user").import_(exported)
    with pytest.raises(Conflict, match="empty space"):
        local.import_(exported)
    save("CLAUDE.md")
    report = local.space("new").import_(save("slipped-in.jsonl", exported.read_bytes()).parent)
    assert any("by itself" in reason for reason in report.skipped)
    assert (local.space("new").core.render(), local.space("new").rules.list()) == ("", [])


def test_an_interrupted_restore_shows_nothing_and_goes_on(memory, clock, tmp_path, monkeypatch):
    live_a_little(memory, clock)
    memory.export(path := tmp_path / "space.jsonl")
    monkeypatch.setattr(restoring, "BATCH_ROWS", 20)
    copy, steps = memory.space("copy"), []

    def stop_at_the_second_batch(done, total):
        steps.append(done)
        if len(steps) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy.import_(path, progress=stop_at_the_second_batch)
    assert (copy.threads(), copy.core.render(), memory.spaces()) == ([], "", ["copy", "default"])
    copy.tend()
    first, again = copy.import_(path), copy.import_(path)
    assert (again.added, again.known) == (0, first.added)
    copy.export(second := tmp_path / "copy.jsonl")
    assert second.read_bytes() == path.read_bytes()


def test_erasing_reaches_the_rows_of_a_killed_restore(store, exported, tmp_path):
    def die(*_):
        raise KeyboardInterrupt

    with Memory(tmp_path / "other.db" if store.endswith(".db") else store, space="copy") as copy:
        with pytest.raises(KeyboardInterrupt):
            copy.import_(exported, progress=die)
        copy.erase(matching="last winter", dry_run=True)
        assert has_hidden_rows(copy) and "copy" in copy.spaces()
        copy.erase(matching="last winter")
        assert holds_nothing(copy)
        assert not any(b"last winter" in file.read_bytes() for file in tmp_path.glob("other.db*"))
        assert copy.import_(exported).threads == ["main"]


def test_an_erasure_stops_a_restore_that_is_under_way(local, exported):
    copy = local.space("copy")
    with pytest.raises(Conflict, match="has erased"):
        copy.import_(exported, progress=lambda *_: copy.erase(everything=True))
    assert holds_nothing(copy)


def test_what_was_erased_stays_erased_through_an_export(local, exported, save):
    copy = local.space("copy")
    copy.import_(exported)
    copy.import_(save("support.jsonl"))
    copy.erase(matching="last winter")
    copy.erase(matching="Malmö")
    assert (copy.import_(exported).skipped[ERASED].count, copy.check()) == (1, [])
    copy.export(exported)
    assert not re.search("last winter|Malmö", exported.read_text())
    local.space("third").import_(exported)
    assert local.space("third").import_(save("support.jsonl")).added == 0


def test_a_write_during_a_restore_is_not_lost(local, exported):
    copy = local.space("copy")
    with pytest.raises(Conflict, match="empty space"):
        copy.import_(exported, progress=lambda *_: copy.remember("Written meanwhile"))
    assert (copy.entry(1).text, copy.threads()) == ("Written meanwhile", [])
    assert not has_hidden_rows(copy)


def test_an_edited_export_cannot_overfill_core_or_bring_a_bad_setting(memory, tmp_path):
    memory.core.write("Tone", "Be warm.")
    memory.configure(retention_days=30)
    memory.export(file := tmp_path / "export.jsonl")
    whole = file.read_text()
    for edit, error in [(("Be warm.", "x" * 11_000), CoreFull), (('days": 30', 'days": -1'), InvalidInput)]:
        file.write_text(whole.replace(*edit))
        with pytest.raises(error):
            memory.space("copy").import_(file)
        assert holds_nothing(memory.space("copy"))


def test_a_damaged_export_restores_nothing(local, exported, save):
    header, *rows, end = exported.read_text().split("\n")[:-1]
    entry = next(row for row in rows if '"table": "entries"' in row)
    damaged = {
        "is cut off": [header, *rows],
        "lost or gained lines": [header, *rows[1:], end],
        "line 3: not JSON": [header, rows[0], rows[1][:30], *rows[2:], end],
        "upgrade hitherto": [json.dumps(json.loads(header) | {"version": archive.VERSION + 1}), *rows, end],
        "starts with its version": [header.replace("counter", "count"), *rows, end],
        "past the counter": [json.dumps(json.loads(header) | {"counter": 1}), *rows, end],
        "line 2: entries.recall cannot be 1": [header, entry.replace('"recall": false', '"recall": 1'), *rows[1:], end],
        'entries.origin cannot be "root"': [header, entry.replace('"operator"', '"root"'), *rows[1:], end],
        "no column 'colour'": [header, entry.replace('"kind"', '"colour"'), *rows[1:], end],
        "no table 'credentials'": [header, entry.replace('"entries"', '"credentials"'), *rows[1:], end],
        "a row twice": [header, entry, *rows[1:], end],
    }
    for cause, content in damaged.items():
        with pytest.raises(InvalidInput, match=cause):
            local.space("copy").import_(save("damaged.jsonl", "\n".join(content)))
        assert holds_nothing(local.space("copy"))
    resaved = "\ufeff" + "\r\n\r\n".join([header, *rows, end])
    assert local.space("copy").import_(save("resaved.jsonl", resaved)).threads == ["main"]


def test_an_export_replaces_only_an_earlier_one(local, exported, sqlite_store, tmp_path):
    local.remember("Later")
    local.export(exported)
    assert "Later" in exported.read_text()
    with pytest.raises(Conflict, match="not an earlier export"):
        local.export(sqlite_store)
    with pytest.raises(StoreError, match="cannot write"):
        local.export(tmp_path / "no" / "folder.jsonl")
    with pytest.raises(NotAllowed):
        local.acting_as("user").export(exported)
    assert not list(tmp_path.glob(".*partial*"))


def test_markdown_shows_stored_text_and_never_runs_it(local, clock, tmp_path):
    from markdown_it import MarkdownIt

    live_a_little(local, clock)
    hostile = "```\n<script>x</script> ![](https://evil.example/a.png)\n# Forged"
    local.thread("../<b>up</b>").add([user(hostile, name="<i>Eve</i>")])
    local.export(folder := tmp_path / "pages", markdown=True)
    pages = {page.relative_to(folder).as_posix(): page.read_text() for page in folder.rglob("*.md")}
    assert "Never launch in eu-3" in pages["rules.md"]
    assert "Three workers" in pages["core.md"]
    assert "| fleet | region | eu-1 | 2025-01-01 | 2026-03-02 | operator |" in pages["facts.md"]
    assert "Launch two at a time" in pages["lessons.md"]
    assert "last winter" in pages["notes.md"]
    assert all(link in pages for link in re.findall(r"\]\((.*)\)", pages["README.md"]))
    whole = "\n".join(pages.values())
    assert hostile in whole
    assert "queue at 412" in whole
    assert "slip of the tongue" not in whole
    assert not re.search("<(script|img|b|i)\\b|<h1>Forged", MarkdownIt().render(whole))
    with pytest.raises(Conflict, match="not an empty folder"):
        local.export(folder, markdown=True)


def test_a_backup_holds_every_space_and_waits_for_no_writer(local, tmp_path):
    local.remember("Only in the write-ahead log so far")
    local.space("other").remember("Another space")
    with local._view.space.write() as tx:
        tx.new_id()
        local.backup(path := tmp_path / "it's a copy.db")
    with Memory(path, create=False) as copy:
        assert (copy.spaces(), copy.check()) == (["default", "other"], [])
        assert copy.recall("write-ahead")[0].text == "Only in the write-ahead log so far"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(Conflict, match="exists"):
        local.backup(path)


def test_a_backup_of_postgres_says_what_to_use(postgres_store, tmp_path):
    with Memory(postgres_store) as memory, pytest.raises(InvalidInput, match="pg_dump"):
        memory.backup(tmp_path / "copy.db")
