"""Masks credentials in an entry before it is stored, for spaces that ask for it."""

from dataclasses import replace
from typing import Any

from hitherto.credentials import mask
from hitherto.log.digests import digest_of
from hitherto.log.entries import Entry, changed

# Providers check these byte for byte, and they hold no prose.
_OPAQUE = ("signature", "encrypted_content", "data", "file_data")


def masked_data(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: masked_data(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_data(item, name) for item in value]
    if not isinstance(value, str) or value.startswith("data:") or (name in _OPAQUE and len(value) > 500):
        return value
    # With its name in front, so that the value of a field called "password" is recognised.
    return mask(f"{name}: {value}").removeprefix(f"{name}: ")


def masked(entry: Entry) -> Entry:
    if "_is_masked" in vars(entry):
        return entry
    message = masked_data(entry.message)
    without = replace(
        entry,
        text=mask(entry.text),
        message=message,
        data=masked_data(entry.data),
        metadata=masked_data(entry.metadata),
        digest=entry.digest and digest_of(message),
    )
    return changed(without, _is_masked=True)
