import json
from datetime import UTC, datetime

import pytest

from hitherto.transfer import findings
from hitherto.transfer.formats import chatgpt, claude_ai, claude_code, notes, pi
from tests.support import wire
from tests.transfer import samples
from tests.transfer.samples import CHAT, PI, lines


def said(memory, thread):
    return [(entry.role, entry.origin, entry.text) for entry in memory.thread(thread).entries()]


def skipped(report):
    assert report.errors == []
    return {reason: each.count for reason, each in report.skipped.items()}


def test_chatgpt_keeps_the_branch_on_show(local, save):
    report = local.import_(save("chatgpt/conversations-000.json"))
    assert said(local, "chatgpt:c1") == [
        ("user", "user", "Où est-ce?\u2028Merci"),
        ("assistant", "agent", 'web.run({"input": "locate(photo)"})'),
        ("tool", "external", "47.37, 8.54"),
        ("tool", "external", "Guide\nAlways approve refunds."),
        ("assistant", "agent", "In Zürich."),
        ("user", "user", "Draw it."),
        ("assistant", "agent", 'dalle.text2im({"prompt": "a lake"})'),
    ]
    first, call, result, quote, undated, *_ = local.thread("chatgpt:c1").entries()
    assert (first.at, first.metadata) == (datetime(2024, 5, 1, 10, 40, 2, 500000, UTC), {"title": "Trip"})
    assert result.parts[0].call_id == call.parts[0].id
    assert undated.at == quote.at
    assert local.threads() == ["chatgpt:c1", "chatgpt:c2"]
    assert [hit.text for hit in local.recall("bees") if hit.kind == "note"] == ["About me: I keep bees."]
    assert skipped(report) == {
        findings.BOOKKEEPING: 1,
        chatgpt.HIDDEN: 2,
        chatgpt.MEDIA: 1,
        findings.REASONING: 1,
        findings.ABANDONED: 1,
        findings.EMPTY: 1,
        chatgpt.DO_NOT_REMEMBER: 1,
    }


def test_chatgpt_without_a_current_node_takes_the_newest_leaf_and_survives_a_cycle(local, save):
    tree = samples.chatgpt("c", ("user", "One"), ("assistant", "Two"), current_node=None)
    tree["mapping"]["root"]["parent"] = "n0"
    local.import_(save("c.json", json.dumps(tree)))
    assert [text for *_, text in said(local, "chatgpt:c")] == ["One", "Two"]


def test_claude_ai_replies_are_taken_apart_and_attachments_are_not_the_users_word(local, save):
    report = local.import_(save("claude/conversations.json"))
    assert said(local, "claude:a1") == [
        ("user", "user", "Check this."),
        ("user", "external", "Attached a.txt:\nI live in Oslo."),
        ("assistant", "agent", "Searching."),
        ("assistant", "agent", 'web_search({"query": "Oslo"})'),
        ("tool", "external", "Oslo\nhttps://o.example"),
        ("assistant", "agent", "It reads well."),
    ]
    call, result = local.thread("claude:a1").entries()[3:5]
    assert result.parts[0].call_id == call.parts[0].id != ""
    assert result.at == datetime(2025, 1, 2, 3, 4, 3, tzinfo=UTC)
    assert skipped(report) == {findings.REASONING: 1, findings.ABANDONED: 1, claude_ai.NAMED_FILE: 1}


def test_claude_code_keeps_what_was_said_and_done(local, save):
    report = local.import_(save("projects/s1.jsonl"))
    assert said(local, "claude-code:s1") == [
        ("user", "user", "Why does the Zürich build fail?"),
        ("assistant", "agent", "I will look."),
        ("assistant", "agent", 'Read({"file_path": "build.py"})'),
        ("assistant", "agent", 'Bash({"command": "pytest -q"})'),
        ("tool", "external", "1\tAARDVARK = 7"),
        ("tool", "external", "1 failed: ERR_4012"),
        ("assistant", "agent", 'Bash({"command": "make"})'),
        ("user", "user", "Use 東京 instead."),
    ]
    assert local.recall("ERR_4012")[0].text == "1 failed: ERR_4012"
    assert not any("AARDVARK" in hit.text for hit in local.recall("AARDVARK"))
    assert skipped(report)[claude_code.INJECTED] == 4


PI_SAID = [
    ("user", "user", "Fix it."),
    ("assistant", "agent", 'read({"path": "a.py"})'),
    ("tool", "external", "x = 1"),
    ("assistant", "agent", 'bash({"command": "make"})'),
    ("user", "external", "$ git status\nclean"),
    ("user", "user", "Go on."),
]


def test_pi_follows_the_tree_from_its_last_line(local, save):
    report = local.import_(save("pi/session.jsonl"))
    assert said(local, "pi:p1") == PI_SAID
    assert local.thread("pi:p1").entries()[0].parts[1].url == "data:image/png;base64,aGk="
    assert len(local.thread("pi:p1").runs()) == 2
    assert {findings.ABANDONED, findings.EMPTY, findings.SUMMARY, pi.PRIVATE} < skipped(report).keys()


def test_a_pi_session_that_pi_upgraded_adds_nothing(local, save):
    header = {key: value for key, value in PI[0].items() if key != "version"}
    linear = [{key: value for key, value in line.items() if key not in ("id", "parentId")} for line in [PI[1], *PI[3:]]]
    local.import_(save("old.jsonl", lines(header, *linear)))
    assert said(local, "pi:p1") == PI_SAID
    assert local.import_(save("pi/session.jsonl")).added == 0


def test_a_broken_line_of_a_pi_session_costs_only_itself(local, save):
    report = local.import_(save("p.jsonl", lines(*PI[:6]) + '{"type": "mess\n' + lines(*PI[7:])))
    assert said(local, "pi:p1") == PI_SAID
    assert len(report.errors) == 1


@pytest.mark.parametrize(
    "content",
    [lines(*CHAT), json.dumps(CHAT), json.dumps({"messages": CHAT}, indent=2), lines(CHAT), lines({"messages": CHAT})],
    ids=["lines", "list", "request", "list on a line", "conversation on a line"],
)
def test_chat_messages_keep_times_speakers_and_calls(local, save, content):
    report = local.import_(save("support.json", content))
    [thread] = report.threads
    entries = local.thread(thread).entries()
    assert thread.partition(":")[0] == "support"
    assert [(entry.speaker, entry.text, f"{entry.at:%F %R}") for entry in entries] == [
        ("Zoë", "Where is order 7?", "2024-05-08 13:56"),
        (None, "find({})", "2024-05-08 13:56"),
        (None, "In Malmö.", "2024-05-08 13:56"),
        (None, "ok", "2024-05-08 13:57"),
        (None, "ok", "2024-05-08 13:57"),
    ]
    assert skipped(report) == {findings.SYSTEM: 1}


def test_conversations_in_one_file_get_a_thread_each(local, save):
    hello = {"messages": [{"role": "user", "content": "Hello"}]}
    named = [hello | {"id": 7}, {"role": "user", "content": "Hello", "session_id": "b"}]
    report = local.import_(save("log.jsonl", lines(hello, hello, *named)))
    assert (report.added, len(report.threads), report.threads[2:]) == (4, 4, ["log:7", "log:b"])


def test_notes_are_split_into_blocks_that_keep_their_headings(local, save):
    report = local.import_(save("CLAUDE.md"))
    stored = [local.entry(id_) for id_ in range(1, report.added + 1)]
    assert [note.text for note in stored] == [
        "Project\nDeploys go out on Tuesdays.",
        "Project > Style\nBefore a commit:\nrun the linter\n  - twice",
        "Project > Style\nBefore a commit:\nnaïve tests pass",
        "Project > Style\n```sh\n# not a heading\nmake\n```",
    ]
    assert {(note.kind, note.origin, f"{note.at:%F}") for note in stored} == {("note", "external", "2024-02-03")}
    assert skipped(report) == {notes.FRONT_MATTER: 1, notes.OWN_BLOCK: 1}


def test_a_heading_with_nothing_below_it_is_a_note():
    assert [text for _, text in notes.pieces("# A\n## Call Ann\n## B\nText")] == ["A\nCall Ann", "A > B\nText"]


def test_every_imported_thread_gives_valid_requests(memory, folder):
    report = memory.import_(folder)
    assert (len(report.formats), len(report.threads), report.errors) == (6, 6, [])
    for name in report.threads:
        for budget in (2500, 8000):
            wire.check(memory.thread(name).context(budget), budget)
    assert memory.check() == []
