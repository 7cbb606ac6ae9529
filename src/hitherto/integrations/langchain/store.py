"""LangGraph's long-term store, kept in documents."""

import asyncio
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from unicodedata import is_normalized
from urllib.parse import quote, unquote

from langgraph.runtime import get_runtime
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
    validate_op_namespace,
)

from hitherto.api.collections.documents import Documents, names, ranked, write
from hitherto.api.history import synchronous
from hitherto.documents.storage import Document
from hitherto.errors import InvalidInput, NotFound
from hitherto.integrations.langchain.middleware import WhichMemory
from hitherto.values import plain

ROOT = "store/"
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
# A slash would end the label, and a name cannot hold a control character.
_ESCAPED = re.compile("[%/\x00-\x1f\x7f\x85\u2028\u2029]")
_WORDS = re.compile(r"[^\W\d_]+(?:[ _-][^\W\d_]+)*")


class HithertoStore(BaseStore):
    """A store whose items are documents named `store/<namespace>/<key>`. It searches by meaning with no set-up.

    `memory` can be a function of the runtime, to give each user a space. With `recall`, items also come into that
    space's prompts unasked, whatever their namespace.
    """

    def __init__(self, memory: WhichMemory, *, recall: bool = False) -> None:
        self._memory, self._recall = memory if callable(memory) else synchronous(memory), recall

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        documents = synchronous(self._memory(get_runtime()) if callable(self._memory) else self._memory).documents
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        # As in LangGraph's own stores, a batch's reads do not see its writes.
        results = [None if isinstance(op, PutOp) else _read(documents, op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._put(documents, op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _put(self, documents: Documents, op: PutOp) -> None:
        name = _name(op.namespace, op.key)
        if op.value is None:
            with suppress(NotFound):  # Deleting what is not there is no error in LangGraph.
                documents.delete(name)
            return
        value = plain(op.value, "the value")
        if op.index is None:
            lines = list(_lines(value))
        else:
            lines = [text for path in op.index or () for text in get_text_at_path(value, path)]
        # Without a title the name would be searched, and an id in it would drown a short item's meaning.
        title = " ".join(filter(_WORDS.fullmatch, [*op.namespace[-1:], op.key])) or "item"
        write(documents, name, "\n\n".join([f"---\ntitle: {title}\n---", *lines]), value, self._recall)


def _escaped(label: str) -> str:
    """A document's name is composed, which must not make two keys one."""
    if not is_normalized("NFC", label):
        return quote(label, safe="")
    return _ESCAPED.sub(lambda found: quote(found[0], safe=""), label)


def _prefix(namespace: tuple[str, ...]) -> str:
    return ROOT + "".join(f"{_escaped(label)}/" for label in namespace)


def _name(namespace: tuple[str, ...], key: str) -> str:
    return _prefix(namespace) + _escaped(key)


def _labels(name: str) -> tuple[str, ...]:
    return tuple(map(unquote, name.removeprefix(ROOT).split("/")))


def _lines(value: object, path: str = "") -> Iterator[str]:
    """What is searched: each field on a line, under its name."""
    if isinstance(value, dict):
        yield from (line for key, each in value.items() for line in _lines(each, f"{path} {key}".strip()))
    elif isinstance(value, list):
        yield from (line for each in value for line in _lines(each, path))
    elif value is not None:
        yield f"{path}: {value}"


def _fields(document: Document) -> dict[str, Any]:
    *namespace, key = _labels(document.name)
    times = {"created_at": document.created_at, "updated_at": document.updated_at}
    return {"namespace": tuple(namespace), "key": key, "value": document.metadata, **times}


def _read(documents: Documents, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
    if isinstance(op, GetOp):
        found = documents.get(_name(op.namespace, op.key))
        return Item(**_fields(found)) if found and not found.space else None
    if isinstance(op, SearchOp):
        return _search(documents, op)
    namespaces = {_labels(name)[:-1] for name in names(documents, ROOT)}
    wanted = {each[: op.max_depth] for each in namespaces if all(_fits(each, c) for c in op.match_conditions or ())}
    return sorted(wanted)[op.offset :][: op.limit]


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(wanted in ("*", label) for label, wanted in pairs)


def _search(documents: Documents, op: SearchOp) -> list[SearchItem]:
    """The best first, and then those that are not indexed. Without a query, the latest change first."""
    found = [each for each in documents.list(_prefix(op.namespace_prefix)) if _matches(each.metadata, op.filter or {})]
    query = (op.query or "").strip()
    scores = ranked(documents, query, found, op.offset + op.limit) if query and found else {}
    found.sort(key=lambda each: (each.name in scores, scores.get(each.name, 0), each.updated_at, each.id), reverse=True)
    return [SearchItem(**_fields(each), score=scores.get(each.name)) for each in found[op.offset :][: op.limit]]


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    if not isinstance(wanted, Mapping):
        return bool(value == plain(wanted, "the filter"))
    if any(key.startswith("$") for key in wanted):
        return all(_compares(value, name, plain(operand, "the filter")) for name, operand in wanted.items())
    return isinstance(value, dict) and all(_matches(value.get(key), each) for key, each in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise InvalidInput(f"a filter takes $eq, $ne, {', '.join(_ORDERS)}, not {name!r:.40}")
    is_comparable = any(isinstance(value, each) and isinstance(operand, each) for each in (str, int | float))
    return is_comparable and _ORDERS[name](value, operand)
