"""`/healthz`, `/metrics` and `/status`. They are async, so only the event loop touches the hub."""

import base64
import hashlib
import hmac
import html
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from jostle_relay._core.hub import Hub
from jostle_relay._site.responses import UNCACHED
from jostle_relay._storage.keeper import Keeper
from jostle_relay._web.sockets import Switchboard
from jostle_relay._web.visitors import via_proxy

_MOST_ROWS = 200
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #8884 }
td { overflow-wrap: anywhere; unicode-bidi: isolate }
.ok { color: #2a9d5c } .degraded, .unavailable { color: #e0533d }
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_STATUS_POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; frame-ancestors 'none'"


class Monitoring:
    def __init__(self, hub: Hub, keeper: Keeper, board: Switchboard, token: str) -> None:
        self._hub, self._keeper, self._board, self._token = hub, keeper, board, token
        self._started = time.monotonic()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def routes(self) -> list[Route]:
        routes = [Route("/healthz", self._health), Route("/metrics", self._metrics)]
        return [*routes, Route("/status", self._status)] if self._token else routes

    @property
    def _condition(self) -> str:
        if not self._keeper.can_host:
            return "unavailable"
        return "degraded" if self._keeper.problem else "ok"

    async def _health(self, request: Request) -> Response:
        self._keeper.start()
        status = self._condition
        return JSONResponse({"status": status}, 503 if status == "unavailable" else 200, UNCACHED)

    async def _metrics(self, request: Request) -> Response:
        if via_proxy(request) and not self._is_operator(request):
            raise HTTPException(404)
        kind = "text/plain; version=0.0.4"
        return Response(generate_latest(self._registry), headers=UNCACHED, media_type=kind)

    def collect(self) -> Iterator[Metric]:
        """Totals only: the route needs no token, and a room's name is the key to it."""
        hub, board, counts = self._hub, self._board, self._keeper.counts
        rooms = hub.rooms.values()
        for name, meaning, value in [
            ("rooms", "Rooms in memory.", len(rooms)),
            ("players", "Players and spectators.", sum(len(room.people) for room in rooms)),
            ("bodies", "Shared bodies.", sum(len(room.bodies) for room in rooms)),
            ("connections", "Open websockets.", hub.doorway.connections),
            ("store_up", "1 while the store works.", not self._keeper.problem),
        ]:
            yield GaugeMetricFamily(f"jostle_{name}", meaning, value)
        for name, meaning, value in [
            ("received_frames", "Websocket messages received.", board.frames_in),
            ("received_bytes", "Their bytes.", board.bytes_in),
            ("sent_frames", "Websocket messages sent.", board.frames_out),
            ("sent_bytes", "Their bytes.", board.bytes_out),
            ("checkpoints_saved", "Checkpoints written.", counts["saved"]),
            ("checkpoints_restored", "Rooms brought back from the store.", counts["restored"]),
            ("checkpoints_damaged", "Checkpoints set aside.", counts["damaged"]),
            ("store_failures", "Times that the store failed.", counts["failed"]),
            ("leases_lost", "Rooms that another relay took over.", counts["lost"]),
        ]:
            yield CounterMetricFamily(f"jostle_{name}", meaning, value)
        refusals = CounterMetricFamily("jostle_refusals", "Refusals sent.", labels=["code"])
        for code, count in sorted(hub.refusals.items()):
            refusals.add_metric([code], count)
        yield refusals

    async def _status(self, request: Request) -> Response:
        if not self._is_operator(request):
            challenge = {"WWW-Authenticate": 'Basic realm="Jostle", charset="UTF-8"'}
            raise HTTPException(401, "Give the status token as the password.", challenge)
        headers = UNCACHED | {"Content-Security-Policy": _STATUS_POLICY, "Refresh": "5"}
        return HTMLResponse(self._page(), headers=headers)

    def _is_operator(self, request: Request) -> bool:
        return bool(self._token) and hmac.compare_digest(_token_of(request), self._token.encode())

    def _page(self) -> str:
        hub, keeper = self._hub, self._keeper
        summary = [
            ("Up for", timedelta(seconds=round(time.monotonic() - self._started))),
            ("Connections", f"{hub.doorway.connections} of {hub.limits.connections}"),
            ("Rooms", f"{len(hub.rooms)} of {hub.limits.rooms}"),
            ("Store", keeper.problem or keeper.store.label),
            ("Refusals", ", ".join(f"{code} {n}" for code, n in hub.refusals.most_common()) or 0),
        ]
        rooms = []
        fullest = sorted(hub.rooms.items(), key=lambda entry: -len(entry[1].members))
        for key, room in fullest[:_MOST_ROWS]:
            away = sum(not member.live for member in room.members.values())
            settings = room.admission.settings
            marks = {
                "public": settings.listed,
                "locked": settings.locked,
                "password": room.group.password,
            }
            access = ", ".join(mark for mark, applies in marks.items() if applies) or "by link"
            rooms.append((*key, len(room.members), away, len(room.bodies), access))
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>Jostle relay</title><style>{_STYLE}</style>"
            f'<h1>Jostle relay: <span class="{self._condition}">{self._condition}</span></h1>'
            f"<table>{_rows('td', summary)}</table><h2>Rooms, fullest first</h2><table>"
            f"{_rows('th', [('Game', 'Room', 'Players', 'Away', 'Bodies', 'Access')])}"
            f"{_rows('td', rooms)}</table></html>"
        )


def _rows(cell: str, rows: Iterable[Iterable[object]]) -> str:
    lines = ("".join(f"<{cell}>{html.escape(str(item))}</{cell}>" for item in row) for row in rows)
    return "".join(f"<tr>{line}</tr>" for line in lines)


def _token_of(request: Request) -> bytes:
    """From a header only: a query string would end up in proxies' logs."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return value.encode("latin-1") if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
