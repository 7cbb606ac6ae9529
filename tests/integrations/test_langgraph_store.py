"""The store against LangGraph's own, and LangChain's messages in `add`."""

import asyncio
import random

import pytest
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore

from hitherto import InvalidInput
from hitherto.integrations.langchain import HithertoStore
from tests.recall.embedders import Hashed
from tests.support import wire
from tests.support.marks import both_databases

NAMESPACES = [("a",), ("a", "b"), ("ab",), ("a/b",), ("a", "b", "c"), ("A", "b"), ("é", "%2F"), ("e\u0301", "%2F")]
KEYS = ["k", "b", "x/y", "two\nlines", ""]
FILTERS = [None, {"n": 1}, {"n": {"$gt": 0, "$lte": 2}}, {"n": {"$ne": 1}}, {"tags": ["x"]}, {"in": {"deep": True}}]


@both_databases
def test_it_answers_as_langgraphs_own_store_does(open_memory):
    ours, theirs, chance = HithertoStore(open_memory(embedder=Hashed())), InMemoryStore(), random.Random(1)

    def answers(store, namespace, key, filter_):
        item = store.get(namespace, key)
        found = store.search(namespace[:1], filter=filter_, limit=100)
        return item and (item.namespace, item.key, item.value), {(e.namespace, e.key): e.value for e in found}

    for _ in range(80):
        where = chance.choice(NAMESPACES), chance.choice(KEYS)
        value = {"n": chance.randrange(4), "tags": chance.choice([["x"], []]), "in": {"deep": chance.random() < 0.5}}
        is_deleted = chance.random() < 0.2
        for each in (ours, theirs):
            each.delete(*where) if is_deleted else each.put(*where, value)
        asked = chance.choice(NAMESPACES), chance.choice(KEYS), chance.choice(FILTERS)
        assert answers(ours, *asked) == answers(theirs, *asked)
    for options in ({}, {"prefix": ("a",)}, {"suffix": ("*", "b")}, {"max_depth": 1}, {"limit": 2, "offset": 1}):
        assert ours.list_namespaces(**options) == theirs.list_namespaces(**options) != []


def test_it_searches_by_meaning_within_a_namespace_and_a_filter(memory):
    store = HithertoStore(memory)
    store.put(("ana",), "food", {"text": "Cannot eat peanuts", "year": 2024})
    store.put(("ana",), "pet", {"text": "Has a grey cat", "note": "allergies and diet", "year": 2026}, index=["text"])
    store.put(("ana",), "hidden", {"text": "Allergic to nuts"}, index=False)
    store.put(("bo",), "food", {"text": "Has a nut allergy"})

    found = store.search(("ana",), query="any food allergies?")
    assert [item.key for item in found] == ["food", "pet", "hidden"]
    assert found[0].score > found[1].score and found[2].score is None
    assert [item.key for item in store.search(("ana",), query="food allergies", limit=1, offset=1)] == ["pet"]
    assert [item.key for item in store.search((), query="allergies", filter={"year": {"$gt": 2025}})] == ["pet"]
    with pytest.raises(InvalidInput, match="not '\\$in'"):
        store.search((), filter={"year": {"$in": [2024]}})
    with pytest.raises(InvalidInput, match="holds a set"):
        store.put(("ana",), "odd", {"tags": {"a"}})


def test_items_stay_out_of_prompts_unless_asked_for_and_erasure_reaches_them(memory):
    HithertoStore(memory).put(("bo",), "food", {"text": "Bo is allergic to peanuts"})
    assert memory.brief("Who is allergic to peanuts?") == "" and memory.recall("peanuts") == []
    (store := HithertoStore(memory, recall=True)).put(("ana",), "food", {"text": "Ana is allergic to peanuts", "n": 1})
    assert "Ana is allergic" in memory.brief("Who is allergic to peanuts?")

    memory.erase(matching="peanuts")
    assert [item.value for item in store.search(())] == [{"n": 1}]


def test_a_graph_gives_each_user_a_space(memory):
    async def keep(state, runtime):
        await runtime.store.aput(("notes",), "last", {"text": state["messages"][-1].text})

    graph = StateGraph(MessagesState, context_schema=dict).add_node(keep).add_edge(START, "keep")
    app = graph.compile(store=HithertoStore(lambda runtime: memory.space(runtime.context["user"])))
    asyncio.run(app.ainvoke({"messages": "I moved to Oslo."}, context={"user": "ana"}))

    assert memory.space("ana").documents.get("store/notes/last").metadata == {"text": "I moved to Oslo."}
    assert memory.documents.list() == []


@pytest.mark.parametrize("form", [lambda message: message, lambda message: message.model_dump()])
def test_add_takes_langchains_messages(memory, thread, form):
    used = {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35}
    said = [
        SystemMessage("Be brief."),
        HumanMessage("Where is my parcel?", name="Ana"),
        AIMessage("", tool_calls=[{"id": "c1", "name": "track", "args": {"parcel": "P7"}}]),
        ToolMessage("No such parcel", tool_call_id="c1", status="error"),
        AIMessageChunk("I cannot ") + AIMessageChunk("find it.", usage_metadata=used),
    ]
    thread.add(form(said[0]))
    thread.add([form(each) for each in said])
    thread.add([*map(form, said), {"role": "user", "content": "Try P8."}])

    logged = thread.entries()
    assert [entry.role for entry in logged] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert (logged[1].speaker, logged[3].message["is_error"], logged[4].text) == ("Ana", True, "I cannot find it.")
    assert memory.stats().days[-1].spend["agent"].input_tokens == 30
    wire.check_openai(thread.context().to_openai())
    assert "Where is my parcel?" in memory.brief([form(HumanMessage("Did I ask where my parcel is?"))])
    with pytest.raises(InvalidInput, match="rewind"):
        thread.add(RemoveMessage(id="1"))
