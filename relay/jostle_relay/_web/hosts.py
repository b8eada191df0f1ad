"""The names that a server answers to.

Any site can point its own name at 127.0.0.1. A browser then lets that site's pages read what a
server there says, and only the Host header gives them away.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from jostle_relay._logs import log
from jostle_relay._web.visitors import EXPOSED, LOOPBACK, via_proxy

_NAME = re.compile(r"(?:\w+://)?(\*|(?:\*\.)?[a-z0-9._-]+?|\[[0-9a-f:.]+\])\.?(?::[0-9]+)?(?:/.*)?")
_ADDRESS = re.compile(r"[0-9]{1,3}(\.[0-9]{1,3}){3}|\[[0-9a-f:.]+\]")
_MOST_REPORTED = 8


def check_hosts(hosts: Iterable[str]) -> list[str]:
    """Names without their ports, from names or links. Raises `ValueError`."""
    checked = []
    for text in (word for entry in hosts for word in entry.replace(",", " ").split()):
        if not (name := _name_in(text)):
            raise ValueError(f"{text!r} is not a host's name. Write it like games.example.org")
        checked.append(name)
    return checked


def _name_in(text: str) -> str:
    match = _NAME.fullmatch(text.lower())
    return match[1] if match else ""


class KnownHosts:
    """Answers to loopback's names and to `names`, which may grow while it runs.

    A server that is `on_network` also answers to its addresses, and with no `names`, to anything.
    A `private` one answers nobody who came through a proxy.
    """

    def __init__(
        self, app: ASGIApp, names: Iterable[str], on_network: bool, private: bool = False
    ) -> None:
        self.names = list(names)
        self._app = app
        self._on_network = on_network
        self._private = private
        self._any = on_network and not self.names
        self._reported: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or not (text := self._objection(HTTPConnection(scope))):
            await self._app({**scope, EXPOSED: True} if self.names else scope, receive, send)
            return
        if text not in self._reported and len(self._reported) < _MOST_REPORTED:
            self._reported.add(text)
            log.warning("%s", text)
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = PlainTextResponse(text, 403, {"X-Content-Type-Options": "nosniff"})
            await refusal(scope, receive, send)

    def _objection(self, connection: HTTPConnection) -> str:
        host = connection.headers.get("host", "localhost")
        name = _name_in(host) if len(host) < 300 and "/" not in host else ""
        known = (
            self._any
            or LOOPBACK.fullmatch(name)
            or (self._on_network and _ADDRESS.fullmatch(name))
            or any(name == each or ("*" in each and fnmatchcase(name, each)) for each in self.names)
        )
        if self._private and (via_proxy(connection) or not known):
            return "`jostle dev` is for its author alone. To share a game: jostle serve --share"
        if known:
            return ""
        return f"This relay does not answer to that name without --allow-host {name or 'NAME'}"
