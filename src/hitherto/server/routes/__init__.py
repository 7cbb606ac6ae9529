"""The API under /v1. A route is named for its Python call, and its JSON body holds that call's arguments."""

from hitherto.server.routes import knowledge, operating, recalling, runs, spaces, threads

ROUTERS = [module.router for module in (spaces, threads, runs, operating, recalling, knowledge)]
