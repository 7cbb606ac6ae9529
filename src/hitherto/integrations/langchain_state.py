"""Keeps a thread in step with a graph's messages."""

from collections.abc import Sequence

from langchain_core.messages import (
    AnyMessage,
    SystemMessage,
)

from hitherto.integrations.history import History
from hitherto.integrations.langchain_messages import to_items, usage_of
from hitherto.log import Entry, entries, intake, threads
from hitherto.log.tables import entries as log
from hitherto.store import Tx


def catch_up(history: History, state: Sequence[AnyMessage]) -> None:
    """Log the messages after the last one that the thread holds.

    If the thread went on differently from there, the graph has edited or forked it, and the old branch is
    withdrawn. Each entry names the message before it, so that another invocation's are not taken for one.
    """
    messages = [message for message in state if not isinstance(message, SystemMessage)]
    with history.view.space.read() as tx:
        thread_id = threads.find(tx, history.name)
        start, anchor = _last_logged(tx, thread_id, messages)
        branch = _following(history.find(tx, log.c.id > anchor.id), messages[start - 1].id) if anchor else []
        if not anchor:
            start = _replayed(tx, thread_id, history.name, messages)
        new = []
        for position, message in enumerate(messages[start:], start):
            # A branch that the graph returns to is logged afresh. What the operator rewound stays withdrawn.
            key = _free_key(tx, thread_id, message) if branch else _key(message)
            link = {"langchain": {"id": message.id, "after": messages[position - 1].id if position else None}}
            items = to_items(message)
            new += [
                item | {"key": f"{key}/{n}" if n else key, "metadata": item.get("metadata", {}) | link}
                for n, item in zip(reversed(range(len(items))), items, strict=True)
            ]
    if branch:
        history.withdraw(branch)
    if new:
        history.conversation.add(new, usage=usage_of(messages[-1]))


def _key(message: AnyMessage) -> str:
    """An edit keeps a message's id, so the key also holds what it says."""
    return f"{message.id}:{intake.digest_of(to_items(message)[-1])}"


def _logged(tx: Tx, thread_id: int, key: str) -> list[Entry]:
    """The entries of a message: one for each time that the graph came back to its branch."""
    found: list[Entry] = []
    while True:
        same_key = entries.find(tx, log.c.key == (f"{key}+{len(found)}" if found else key), payloads=False)
        if not (here := [entry for entry in same_key if entry.thread_id == thread_id]):
            return found
        found += here


def _free_key(tx: Tx, thread_id: int, message: AnyMessage) -> str:
    key = _key(message)
    return f"{key}+{times}" if (times := len(_logged(tx, thread_id, key))) else key


def _last_logged(tx: Tx, thread_id: int, messages: Sequence[AnyMessage]) -> tuple[int, Entry | None]:
    for count in range(len(messages), 0, -1):
        found = _logged(tx, thread_id, _key(messages[count - 1]))
        if found and not found[-1].withdrawn:
            return count, found[-1]
    return 0, None


def _following(later: Sequence[Entry], message_id: str | None) -> list[Entry]:
    branch, ids = [], {message_id}
    for entry in later:
        link = entry.metadata.get("langchain")
        if isinstance(link, dict) and link.get("after") in ids:
            branch.append(entry)
            ids.add(link.get("id"))
    return branch


def _replayed(tx: Tx, thread_id: int, thread: str, messages: Sequence[AnyMessage]) -> int:
    """How many messages repeat the thread. A caller that resends its history as dicts gets new ids each time."""
    drafts = intake.drafts([to_items(message)[-1] for message in messages], now=tx.now, authority="operator")
    return max(len(messages) - len(intake.unseen(tx, thread_id, thread, drafts, tx.now)), 0)
