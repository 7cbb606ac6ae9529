"""Keeps images and files out of entries' rows, and stores each once."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from sqlalchemy import bindparam, exists

from hitherto.log.tables import attachments, blobs
from hitherto.store import Tx
from hitherto.store.space import batches, prepared

Path = list[str | int]

_SMALLEST = 2048
_DATA_URL = re.compile(r"data:[\w.+/-]{1,100};base64,")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]+")
_HOLDERS = {"url", "image_url", "data", "file_data", "result", "image"}
_PAYLOADS = (
    prepared(attachments, attachments.c.entry_id, attachments.c.path, blobs.c.data)
    .join(blobs, (blobs.c.space_id == attachments.c.space_id) & (blobs.c.digest == attachments.c.digest))
    .where(attachments.c.entry_id.in_(bindparam("ids", expanding=True)))
)


def _payloads(value: Any, path: Path) -> Iterator[tuple[Path, str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _payloads(item, [*path, key])
    elif isinstance(value, str) and len(value) >= _SMALLEST and path[-1] in _HOLDERS:
        start = header.end() if (header := _DATA_URL.match(value)) else 0
        if _BASE64.fullmatch(value, start):
            yield path, value[:start], value[start:]


def has_any(message: Any) -> bool:
    return any(_payloads(message, []))


def _replaced(value: Any, path: Path, text: str) -> Any:
    if not path:
        return text
    copy = value.copy()
    copy[path[0]] = _replaced(value[path[0]], path[1:], text)
    return copy


def detach(tx: Tx, entry_id: int, message: Any) -> Any:
    """Store the message's encoded payloads, and return it without them."""
    for position, (path, header, data) in enumerate(list(_payloads(message, []))):
        digest = hashlib.sha256(data.encode()).hexdigest()
        tx.insert(blobs, [{"digest": digest, "data": data}], skip_existing=True)
        tx.insert(attachments, [{"entry_id": entry_id, "position": position, "path": path, "digest": digest}])
        message = _replaced(message, path, header)
    return message


def attach(tx: Tx, messages: Mapping[int, Any]) -> set[int]:
    """Put the payloads back into these entries' messages, in place. Returns the ids of those that had any."""
    rows = [row for ids in batches(messages) for row in tx.run(_PAYLOADS, ids=ids)]
    for row in rows:
        holder = reduce(getitem, row.path[:-1], messages[row.entry_id])
        if len(holder[row.path[-1]]) < _SMALLEST:  # Otherwise it is there already.
            holder[row.path[-1]] += row.data
    return {row.entry_id for row in rows}


def delete(tx: Tx, entry_ids: Iterable[int]) -> None:
    """Drop these entries' attachments, and the payloads that no other entry carries."""
    if sum(tx.delete(attachments, attachments.c.entry_id.in_(ids)) for ids in batches(entry_ids)):
        used = exists().where(attachments.c.space_id == blobs.c.space_id, attachments.c.digest == blobs.c.digest)
        tx.delete(blobs, ~used)
