"""From a link as someone pastes it to the relay behind it."""

import http.client
import ipaddress
import json
import urllib.error
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit, urlunsplit

from jostle_relay._site.games.identity import Identity
from jostle_relay._tls import client_context
from jostle_tools.errors import ToolError

PATIENCE_SECONDS = 15
LARGEST_ANSWER_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Link:
    """`base` is the folder of a page or a relay, as http or https, and ends in a slash."""

    base: str
    room: str = ""
    game: str = ""

    @classmethod
    def parse(cls, text: str) -> "Link":
        text = text.strip()
        try:
            parts = urlsplit(text)
            usable = parts.scheme in ("http", "https", "ws", "wss") and bool(parts.hostname)
            usable = usable and parts.port != 0 and not any(map(str.isspace, parts.netloc))
        except ValueError:
            usable = False
        if not usable:
            raise ToolError(
                f"{text!r} is not an address. Write it whole, as in http://127.0.0.1:8000/ "
                "or wss://relay.example.com."
            )
        if parts.username is not None:
            raise ToolError("Leave the user name and password out of the address.")
        query = {key: values[0] for key, values in parse_qs(parts.query).items()}
        path, room = parts.path.removesuffix("/index.html"), query.get("room", "")
        if parts.scheme.startswith("ws") and "/ws/" in path:
            path, _, room = path.rpartition("/ws/")
            room = unquote(room)
        scheme = parts.scheme.replace("ws", "http")
        path = quote(path.rstrip("/"), safe="/%") + "/"
        return cls(urlunsplit((scheme, parts.netloc, path, "", "")), room, query.get("game", ""))

    @property
    def origin(self) -> str:
        return "{}://{}".format(*urlsplit(self.base))

    @property
    def secure(self) -> bool:
        return self.base.startswith("https")

    @property
    def local(self) -> bool:
        host = urlsplit(self.base).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def socket_base(self) -> str:
        return "ws" + self.base.removeprefix("http")

    def socket(self, game: str, room: str, former: Sequence[str] = ()) -> str:
        query = f"?{urlencode({'game': game, 'was': former}, doseq=True)}" if game else ""
        return f"{self.socket_base}ws/{quote(room, safe='')}{query}"


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def fetch(link: Link, path: str) -> Answer:
    """Any status is an answer. Raises `ToolError` if there is none."""
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({} if link.local else None),
        urllib.request.HTTPSHandler(context=client_context()),
    )
    try:
        try:
            response = opener.open(link.base + path, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return Answer(response.status, response.headers, response.read(LARGEST_ANSWER_BYTES))
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", error)
        raise ToolError(f"Nothing answers at {link.base} ({reason}).") from error


@dataclass(frozen=True, slots=True)
class Site:
    """What a page's site.json says."""

    relay: Link
    default: str
    fingerprints: dict[str, str]
    runtime: Any
    alone: bool
    """It was built with no relay."""
    identities: dict[str, Identity]

    @classmethod
    def at(cls, link: Link) -> "Site | None":
        """None where there is no page, as on a relay that serves rooms only."""
        answer = fetch(link, f"site.json?room={quote(link.room)}" if link.room else "site.json")
        said = answer.body[:300].decode(errors="replace")
        if answer.status == 503:
            raise ToolError(f"{link.base} is not ready (HTTP 503): {said!r}")
        # A static host says 403 for a missing file too, but not in plain text.
        if answer.status == 403 and answer.headers.get_content_type() == "text/plain":
            raise ToolError(f"{link.base} refuses (HTTP 403): {said!r}")
        try:
            site = json.loads(answer.body)
            return cls(
                Link.parse(site["relay"]) if site["relay"] else Link(link.base),
                str(site["default"] or ""),
                {str(game["name"]): str(game["fingerprint"]) for game in site["games"]},
                site["runtime"],
                bool(site.get("alone")),
                {str(game["name"]): _identity(game) for game in site["games"]},
            )
        except (ValueError, KeyError, TypeError, AttributeError):
            return None


def _identity(game: Any) -> Identity:
    return Identity(str(game.get("id", game["name"])), tuple(map(str, game.get("former", ()))))
