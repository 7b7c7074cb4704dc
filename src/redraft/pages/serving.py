"""The web server, on loopback."""

import socket

import uvicorn

from redraft.client.session import get_session
from redraft.core.errors import InputError
from redraft.pages.guard import Guard, own_secret
from redraft.pages.site import Site
from redraft.system.files import reason

USUAL_PORT = 8234


def listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError(f"cannot listen on port {port}: {reason(error).partition(' (')[0]}") from None


async def prepare(listener: socket.socket) -> tuple[uvicorn.Server, str]:
    """The server, and its address."""
    session, secret = await get_session(), own_secret()
    site = Site(session, f"/{secret}/")
    session.in_background(site.desk.carry_on())
    # An access log would hold the secret.
    config = uvicorn.Config(Guard(site.app, secret), access_log=False, log_level="warning", lifespan="off", ws="none")
    return uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}{site.root}"
