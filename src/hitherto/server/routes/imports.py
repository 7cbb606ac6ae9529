"""Importing an uploaded file."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import anyio
from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput, NotAllowed
from hitherto.server.access import CurrentCaller, SpaceMemory
from hitherto.server.routes.common import Routes
from hitherto.transfer.report import ImportReport
from hitherto.values import checked_name

router = Routes("import")

MAX_NAME_BYTES = 255
_BODY = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.call("/import", "agent", name="import", extra={"requestBody": _BODY})
async def import_(
    request: Request,
    memory: SpaceMemory,
    caller: CurrentCaller,
    name: Annotated[str, Query(description="The file's name. It must end in .zip or .md for those formats.")],
) -> ImportReport:
    """Take in a file or a zip of conversations or notes. The body is the file. Only what is new is added."""
    _check_file_name(name)
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidInput("send the file itself as the body, not a form")
    # An export brings its settings, which could have this space read any other.
    importer = memory if caller.key.spaces is None else memory.acting_as("user")
    with TemporaryDirectory(prefix="hitherto") as folder:
        await _save(request, path := Path(folder, name))
        return await run_in_threadpool(_imported, importer, path)


async def _save(request: Request, path: Path) -> None:
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
    except ClientDisconnect as error:
        raise InvalidInput("the upload broke off, and nothing was imported") from error


def _check_file_name(name: str) -> None:
    checked_name(name, "a file's name")
    if name in (".", "..") or "\\" in name or Path(name).name != name or len(name.encode()) > MAX_NAME_BYTES:
        raise InvalidInput(f"name must be a file's name, without a folder and of at most {MAX_NAME_BYTES} bytes")


def _imported(memory: Memory, path: Path) -> ImportReport:
    """Its messages name the file as the caller did, without the server's folder."""

    def shown(text: str) -> str:
        return text.replace(f"{path.parent}{os.sep}", "")

    try:
        report = memory.import_(path)
    except InvalidInput as error:
        raise InvalidInput(shown(str(error))) from error
    except NotAllowed as error:
        raise NotAllowed("restoring an export takes a key with the operator role, for all spaces") from error
    report.errors = list(map(shown, report.errors))
    for skipped in report.skipped.values():
        skipped.first = shown(skipped.first)
    return report
