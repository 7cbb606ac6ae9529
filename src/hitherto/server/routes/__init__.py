"""The API under /v1. A route is named for its Python call, and its JSON body holds that call's arguments."""

from hitherto.server.routes import knowledge, operating, recalling, runs, spaces, threads

ROUTES = [
    route for module in (spaces, threads, runs, operating, recalling, knowledge) for route in module.router.routes
]
