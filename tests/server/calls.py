"""A furnished space, and for each route of the API the role it should take and a call that should work there."""

from datetime import timedelta
from functools import cache
from typing import NamedTuple

from hitherto.store.schema import metadata
from hitherto.store.space import prepared
from tests.support.scripted import assistant, user

SECRET = "The vault opens with marzipan"


class Call(NamedTuple):
    role: str
    body: dict | None = None
    id: int | None = None
    thread: str = "main"
    query: dict | None = None
    file: bytes | None = None


def furnish(memory):
    """Returns a call for each operation id, in an order in which all of them succeed."""
    memory.core.write("Vault", SECRET)
    rule = memory.rules.add(SECRET)
    said = memory.thread("main").add([user(SECRET), assistant("Noted."), user("And the cellar?")])
    memory.thread("main").compact()
    [summary] = memory.thread("main").summaries()
    run = memory.thread("busy").run(renew=False)
    calls = [{"id": id_, "type": "function", "function": {"name": "unlock", "arguments": "{}"}} for id_ in "ab"]
    run.add([user(SECRET), assistant(None, tool_calls=calls)])
    run.context()
    memory.approve(run.request_approval("a").id)
    alert, forgetting = run.alert(SECRET), memory.forget("Quentin")
    decision = run.decide("Wait", SECRET, "it opens", timedelta(hours=1))
    fact = {"subject": "vault", "attribute": "code"}
    memory.facts.set(**fact, value=SECRET)
    mine = memory.acting_as("user").facts.set("vault", "city", "Bern")
    lessons = [memory.acting_as("user").lessons.add(text, when=SECRET) for text in ("Knock twice", "Bring a lamp")]
    memory.configure(accepts=["customer"])
    memory.space("customer").configure(contributes_to=memory.space_name)
    memory.space("customer").lessons.add("Wipe your feet")
    [candidate] = memory.lessons.candidates()
    memory.acting_as("user").documents.put("vault.md", SECRET)
    proposals = [memory.core.propose(section, SECRET) for section in ("Door", "Gate")]
    reads = ["spaces", "threads", "thread_entries", "thread_runs", "thread_decisions", "thread_summaries"]
    reads += ["approvals", "alerts", "core_render", "core_history", "rules_list", "facts_list", "facts_history"]
    reads += ["things_list", "documents_list", "numbers", "tools_list"]
    reads += ["profile", "lessons_list", "changesets_list", "settings", "stats"]
    return {
        **dict.fromkeys(reads, Call("reader")),
        **dict.fromkeys(["run_record", "run_entries", "run_prompts", "run_has_news"], Call("reader", id=run.id)),
        **dict.fromkeys(["run_unusual", "run_reason_to_wake"], Call("reader", id=run.id)),
        "series": Call("reader", query={"path": "queue"}),
        **dict.fromkeys(["entry", "episode"], Call("reader", id=said[0].id)),
        "summary": Call("reader", id=summary.id),
        "decision": Call("reader", id=decision.id),
        "lessons_get": Call("reader", id=lessons[0].id),
        "changesets_get": Call("reader", id=proposals[0].id),
        "things_get": Call("reader", query={"name": "h-17"}),
        "documents_get": Call("reader", query={"name": "vault.md"}),
        "documents_search": Call("reader", {"query": "vault"}),
        "documents_put": Call("agent", {"name": "cellar.md", "text": "The cellar is locked at night."}),
        "documents_delete": Call("agent", {"name": "vault.md"}),
        "facts_get": Call("reader", query=fact),
        "facts_search": Call("reader", {"query": "vault"}),
        "recall": Call("reader", {"query": "vault"}),
        "brief": Call("reader", {"query": "vault"}),
        "tools_call": Call("reader", {"name": "memory_search", "arguments": {"query": "vault"}}),
        "tools_answer": Call("agent", {"reply": assistant(None, tool_calls=calls)}),
        "import": Call("agent", query={"name": "notes.md"}, file=b"- The attic is dry"),
        "thread_context": Call("reader", {"preview": True}),
        "run_context": Call("reader", {"preview": True}, run.id),
        "thread_add": Call("agent", {"messages": [user("Hello")], "usage": {"input_tokens": 3, "output_tokens": 1}}),
        "thread_run": Call("agent", {}, thread="idle"),
        "thread_feedback": Call("agent", {"text": "Shorter, please", "about": said[1].id}),
        "thread_compact": Call("agent"),
        "remember": Call("agent", {"text": "The cellar is damp"}),
        "core_write": Call("operator", {"section": "Cellar", "text": "Damp"}),
        "run_add": Call("agent", {"messages": user("Hello")}, run.id),
        "run_observe": Call("agent", {"seen": {"door": "shut"}}, run.id),
        "run_decide": Call("agent", {"what": "Knock", "because": "it is shut", "check_after": 60}, run.id),
        "run_request_approval": Call("agent", {"call_id": "b"}, run.id),
        "approve": Call("app", {"id": forgetting.id}),
        "run_take_approved": Call("agent", id=run.id),
        "run_alert": Call("agent", {"text": "The door is stuck"}, run.id),
        "acknowledge": Call("operator", {"id": alert.id, "note": "On it"}),
        "run_error": Call("agent", {"text": "The key broke"}, run.id),
        "run_renew": Call("agent", id=run.id),
        "run_end": Call("agent", {}, run.id),
        "outcome": Call("agent", {"run_ids": [run.id], "score": 1}),
        "resolve": Call("agent", {"id": decision.id, "met": True}),
        "rules_add": Call("operator", {"text": "Knock first"}),
        "rules_revoke": Call("operator", {"id": rule.id}),
        "facts_set": Call("agent", {"subject": "user", "attribute": "city", "value": "Oslo"}),
        "facts_add": Call("agent", {"subject": "user", "attribute": "uses", "value": "Redis"}),
        "facts_retract": Call("agent", {"subject": "user", "attribute": "city"}),
        "facts_correct": Call("agent", {"id": mine.id, "value": "Basel"}),
        "forget": Call("agent", {"subject": "cellar"}),
        "lessons_add": Call("agent", {"text": "Oil the hinge", "when": ["it creaks", "it sticks"]}),
        "lessons_correct": Call("agent", {"id": lessons[0].id, "text": "Knock three times"}),
        "lessons_retire": Call("agent", {"id": lessons[1].id}),
        "lessons_candidates": Call("operator"),
        "lessons_adopt": Call("operator", {"id": candidate.id}),
        "core_propose": Call("agent", {"section": "Attic", "text": "Dry"}),
        "changesets_approve": Call("operator", {"id": proposals[0].id}),
        "changesets_reject": Call("operator", {"id": proposals[1].id}),
        "undo": Call("operator", {"id": proposals[0].id}),
        "consolidate": Call("operator"),
        "configure": Call("app", {"retention_days": 3650}),
        "core_rollback": Call("operator", {"edit_id": memory.core.history()[0].id}),
        "thread_rewind": Call("agent", {"entry_id": said[2].id}),
        "erase": Call("app", {"matching": "marzipan"}),
    }


def operations(app):
    """The API's route table, by operation id."""
    return {
        operation["operationId"]: (method, path, operation)
        for path, methods in app.openapi()["paths"].items()
        for method, operation in methods.items()
        if path.startswith("/v1")
    }


def send(client, route, call, space="default", **options):
    method, path, _ = route
    url = "http://127.0.0.1" + path.format(space=space, thread=call.thread, id=call.id)
    return client.request(method, url, json=call.body, content=call.file, params=call.query, **options)


_all_of = cache(prepared)


def rows(memory):
    """All that is stored in the memory's space."""
    with memory._view.space.read() as tx:
        tables = [table for table in metadata.tables.values() if "space_id" in table.c]
        found = [tx.run(_all_of(table)).all() for table in tables]
        return [tx.counter, tx.erasures, *(sorted(map(repr, each)) for each in found)]
