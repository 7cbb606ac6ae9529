"""Who is calling, and the view of memory that their key allows."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Path, Request
from pydantic import AfterValidator

from hitherto.api.memory import Memory
from hitherto.errors import NotAllowed
from hitherto.log import Origin
from hitherto.server.keys import ROLES, Key, Role

# An agent logs its users' messages, so its key has their authority, but not the operator's.
AUTHORITY: dict[Role, Origin] = {"reader": "external", "agent": "user", "app": "user", "operator": "operator"}


@dataclass(frozen=True)
class Caller:
    key: Key
    _store: Memory

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def role(self) -> Role:
        return self.key.role

    def has(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.has(role):
            raise NotAllowed(f"this takes a key with the {role} role; this one has the {self.role} role")

    def spaces(self) -> list[str]:
        return [space for space in self._store.spaces() if self.key.opens(space)]

    def memory(self, space: str) -> Memory:
        """The space, with no more authority than the key's role has."""
        if not self.key.opens(space):
            raise NotAllowed(f"this key is not for the space {space!r:.210}")
        return self._store.space(space).acting_as(AUTHORITY[self.role])

    def managed(self, space: str) -> Memory:
        """The space with the operator's authority, which an app borrows to configure and to erase."""
        self.require("app")
        return self._store.space(self.memory(space).space_name)


async def current_caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(current_caller)]

Name = Annotated[str, Path(description="A name, percent-encoded."), AfterValidator(unquote)]
"""A name in a path. The gate leaves `%2F` and `%25` encoded, so that a name may hold a slash."""


async def space_memory(space: Name, caller: CurrentCaller) -> Memory:
    return caller.memory(space)


SpaceMemory = Annotated[Memory, Depends(space_memory)]


async def managed_memory(space: Name, caller: CurrentCaller) -> Memory:
    return caller.managed(space)


ManagedMemory = Annotated[Memory, Depends(managed_memory)]


def needs(role: Role) -> Callable[[Caller], Awaitable[None]]:
    """A dependency that refuses any lesser role."""

    async def check(caller: CurrentCaller) -> None:
        caller.require(role)

    return check


async def writes_need_operator(request: Request) -> None:
    if request.method not in ("GET", "HEAD"):
        request.state.caller.require("operator")
