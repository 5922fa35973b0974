"""The listening socket, and uvicorn on it."""

import socket

import uvicorn
from fastapi import FastAPI

from deixis.errors import DeixisError


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise DeixisError(f"{host}:{port}: cannot listen there ({cause}); choose another --host or --port.") from error
    # asyncio turns off Nagle's delay, 40 ms a reply, only for a socket that names TCP as its protocol.
    return socket.socket(family, kind, protocol, listener.detach())


def address_of(listener: socket.socket) -> str:
    """Where a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(app: FastAPI) -> uvicorn.Server:
    """It keeps no access log, because a scene's id opens its photo."""
    return uvicorn.Server(
        uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="off",
            timeout_keep_alive=30,
            timeout_graceful_shutdown=5,
        )
    )
