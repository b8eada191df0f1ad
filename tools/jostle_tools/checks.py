"""What `jostle doctor` looks at. Each check yields findings, and changes nothing."""

import ssl
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from random import SystemRandom
from typing import Literal

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Origin

from jostle._client.client import Client
from jostle._protocol.codes import new_room_code
from jostle.game import Game
from jostle.testing import browser
from jostle.testing.relay import Relay
from jostle_relay._site.runtime import cache, pins
from jostle_relay._tls import client_context
from jostle_tools.addresses import PATIENCE_SECONDS, Link, Site, fetch
from jostle_tools.errors import ToolError

PROXY_FIX = """\
A proxy in front of the relay must pass the upgrade on. In nginx:
  proxy_http_version 1.1;
  proxy_set_header Upgrade $http_upgrade;
  proxy_set_header Connection "upgrade";
  proxy_set_header Host $http_host;"""


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    text: str
    fix: str = ""


def this_machine() -> Iterator[Finding]:
    python = ".".join(map(str, sys.version_info[:3]))
    yield Finding("ok", f"Jostle {metadata.version('jostle')} on Python {python}")

    wanted = next(pin.spec for pin in pins.WHEELS if pin.spec.startswith("pymunk"))
    if wanted == f"pymunk=={(here := metadata.version('pymunk'))}":
        yield Finding("ok", f"pymunk {here}, the same as in tabs")
    else:
        yield Finding("FAIL", f"pymunk {here} is not what tabs run", f"Run: pip install {wanted}")

    root = cache.cache_root()
    match cache.condition():
        case "ready":
            yield Finding("ok", f"Browser runtime (Pyodide {pins.PYODIDE}) in {root}")
        case "damaged":
            yield Finding("FAIL", f"The browser runtime in {root} is damaged", "Run: jostle setup")
        case "missing":
            yield Finding("note", "The browser runtime is not fetched yet", "Run: jostle setup")


def site_and_relay(link: Link) -> Iterator[Finding]:
    try:
        site = Site.at(link)
        if site:
            yield from _page(link, site)
        if site and site.alone:
            yield Finding("ok", "The site needs no relay: each visitor plays alone")
            return
        relay = site.relay if site else link
        origin = link.origin if site else None
        health = fetch(relay, "healthz")
    except ToolError as error:
        fix = "Check the address and its port, that the server runs, and its certificate."
        yield Finding("FAIL", str(error), fix)
        return
    if health.status != 200:
        fix = "Give the folder that holds the page or the relay. A proxy must strip its prefix."
        yield Finding("FAIL", f"No relay at {relay.base}: /healthz gave HTTP {health.status}", fix)
        return
    yield Finding("ok", f"Relay at {relay.base}")
    if link.secure and not relay.secure and not relay.local:
        fix = "Put the relay behind TLS, and build again with --relay wss://..."
        yield Finding("FAIL", "Browsers do not let an https page open a ws:// relay", fix)
    yield _websocket(relay, link.game or (site.default if site else "game"), origin)


def _page(link: Link, site: Site) -> Iterator[Finding]:
    try:
        python = site.runtime["python"]
        wasm = f"{python['url']}pyodide.asm.wasm"
    except (KeyError, TypeError):
        raise ToolError(f"{link.base}site.json is not Jostle's.") from None
    answers = {path: fetch(link, path) for path in ("", "static/main.js", wasm)}
    if lost := [path or "index.html" for path, answer in answers.items() if answer.status != 200]:
        fix = "Upload the whole built folder, and keep its layout."
        yield Finding("FAIL", f"The site lacks {', '.join(lost)}", fix)
        return
    if "javascript" not in (kind := answers["static/main.js"].headers.get_content_type()):
        fix = "Have the host serve .js files as text/javascript."
        yield Finding("FAIL", f"Scripts are served as {kind}, which browsers will not run", fix)
        return
    yield Finding("ok", f"Page at {link.base}")
    if (kind := answers[wasm].headers.get_content_type()) != "application/wasm":
        fix = "Serve .wasm files as application/wasm for a quicker start."
        yield Finding("note", f"WebAssembly is served as {kind}", fix)


def _websocket(relay: Link, game: str, origin: str | None) -> Finding:
    try:
        with connect(
            relay.socket(game, new_room_code(SystemRandom())),
            origin=Origin(origin) if origin else None,
            ssl=client_context() if relay.secure else None,
            proxy=None if relay.local else True,
            open_timeout=PATIENCE_SECONDS,
        ) as socket:
            return _join(socket, origin)
    except InvalidStatus as error:
        text = f"The websocket upgrade was answered with HTTP {error.response.status_code}"
        if error.response.status_code == 503:
            return Finding("FAIL", text, "The relay is busy or has lost its store. See its log.")
        return Finding("FAIL", text, PROXY_FIX)
    except ssl.SSLError as error:
        return Finding("FAIL", f"TLS failed: {error}", "Check the relay's certificate.")
    except (OSError, WebSocketException) as error:
        return Finding(
            "FAIL", f"The websocket did not work: {str(error) or 'no answer'}", PROXY_FIX
        )


def _join(socket: ClientConnection, origin: str | None) -> Finding:
    """Enter a fresh room as a tab would, and leave."""
    client = Client(Game(), name="Doctor")
    client.opened(began := time.monotonic())
    with suppress(ConnectionClosed):  # the reason may be waiting to be read
        socket.send(client.outgoing() or b"")
    while client.status == "connecting":
        frame = socket.recv(max(0, began + PATIENCE_SECONDS - time.monotonic()))
        client.receive(frame if isinstance(frame, bytes) else b"", time.monotonic())
    if refusal := client.refusal:
        if refusal.code == "origin" and origin:
            fix = (
                f"Start it with --allow-origin {origin}\n"
                "or, if that address is its own proxy's, have the proxy pass the Host header on."
            )
            return Finding("FAIL", f"The relay turns away pages from {origin}", fix)
        if refusal.code == "not_allowed":
            return Finding("note", "The websocket works, but the relay admits only its own users")
        if refusal.code == "version":
            fix = "Run the same release of Jostle on the relay as here, and build the site with it."
            return Finding("FAIL", "The relay speaks another version of the protocol", fix)
        return Finding("FAIL", f"The relay refused a player ({refusal.code}): {refusal.message!r}")
    client.leave()
    socket.send(client.outgoing() or b"")
    return Finding("ok", f"Joined a room over a websocket; round trip {client.rtt * 1000:.0f} ms")


def in_a_browser(link: Link | None) -> Iterator[Finding]:
    """Play the site in Chromium or, with none, the playground from a relay on loopback."""
    with ExitStack() as stack:
        try:
            chromium = stack.enter_context(browser._launch())
        except RuntimeError as error:
            yield Finding("note", "No browser for tests. Playing needs none of this.", str(error))
            return
        yield Finding("ok", f"Chromium {chromium.version} for browser tests")
        if link is None and cache.condition() != "ready":
            return
        from playwright.sync_api import Error

        try:
            if link is None:
                log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "relay.log")
                relay = Relay(None, log)
                stack.callback(relay.stop)
                relay.start()
                link = Link(relay.url)
            elif Site.at(link) is None:
                return
            began = time.monotonic()
            browser.Tabs(chromium, link.base, link.game).open("Doctor")
        except (Error, RuntimeError, ToolError) as error:
            yield Finding("FAIL", "The game did not start in Chromium", str(error))
        else:
            yield Finding("ok", f"A tab was playing after {time.monotonic() - began:.1f} s")
