"""Running the application in uvicorn."""

import ipaddress
import logging
import socket
from collections.abc import Sequence
from typing import Any

import uvicorn

from hitherto.api.memory import Memory
from hitherto.errors import InvalidInput, ModelError
from hitherto.server.app import create_app

SHUTDOWN_SECONDS = 20


class Listener:
    """Binds its port when it is created, so that a port in use is an error before the address is printed."""

    def __init__(self, memory: Memory, host: str, port: int, *, hosts: Sequence[str], **options: Any) -> None:
        """`options` are those of `create_app`."""
        self._memory = memory
        is_v6 = ":" in host
        self._app = create_app(memory, hosts=hosts if is_v6 else [*hosts, host], **options)
        try:
            family = socket.AF_INET6 if is_v6 else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            raise InvalidInput(f"cannot listen on {host}, port {port}: {error.strerror}") from error
        # Connections inherit this. Without it, a response's body waits 40 ms for its headers to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = self._socket.getsockname()[:2]
        self.is_loopback = ipaddress.ip_address(address).is_loopback
        self.url = f"http://[{host}]:{port}" if is_v6 else f"http://{host}:{port}"

    def serve(self) -> None:
        """Until SIGINT or SIGTERM, after which the requests in progress get time to finish."""
        self._load_models()
        config = uvicorn.Config(
            self._app,
            log_level="warning",  # An access log would keep sign-in codes and names, which erasure cannot remove.
            server_header=False,
            ws="none",
            timeout_keep_alive=75,  # Longer than load balancers keep an idle connection.
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        uvicorn.Server(config).run([self._socket])

    def _load_models(self) -> None:
        """Load the tokenizer and the embedder, so that the first requests do not wait for them."""
        view = self._memory._view
        view.costs.text("ready")
        try:
            view.index.vectors(["ready"])
        except ModelError as error:
            logging.getLogger("hitherto.server").warning("recall is by keyword only for now: %s", error)
