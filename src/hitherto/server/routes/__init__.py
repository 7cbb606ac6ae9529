"""The API under /v1. A route is named for its Python call, and its JSON body holds that call's arguments."""

from hitherto.server.routes import (
    approvals,
    core,
    documents,
    facts,
    imports,
    lessons,
    recall,
    runs,
    series,
    spaces,
    things,
    threads,
    tools,
    upkeep,
)

_MODULES = (
    spaces,
    threads,
    runs,
    approvals,
    recall,
    core,
    facts,
    things,
    series,
    documents,
    lessons,
    tools,
    imports,
    upkeep,
)
ROUTES = [route for module in _MODULES for route in module.router.routes]
