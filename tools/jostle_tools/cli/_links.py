"""The links that `jostle serve` prints."""

import hmac
import ipaddress
import socket
from collections.abc import Sequence
from pathlib import Path
from random import Random

from jostle._protocol.codes import new_room_code
from jostle_tools.cli._listening import link_to
from jostle_tools.cli._qr import qr_code


def first_room(secret: bytes, games: Sequence[Path]) -> str:
    """A bare address makes a fresh room in each tab, so every printed link names this one.

    It is the same at each start, and tells nothing of the room for other games.
    """
    paths = [path.resolve() for path in games]
    places = sorted(bytes(path.parent if path.name == "game.py" else path) for path in paths)
    return new_room_code(Random(hmac.digest(secret, b"\0".join([b"room", *places]), "sha256")))


def first_editor_key(secret: bytes) -> str:
    return hmac.digest(secret, b"editor", "sha256")[:12].hex()


def editor_link(site: str, key: str) -> str:
    """Browsers send no server what follows `#`, so no log has the key."""
    return f"{site}edit#key={key}"


def editor_links(listener: socket.socket, key: str) -> list[str]:
    """A game's link is made from the editor's, so one that other devices can open comes too."""
    host, port = listener.getsockname()[:2]
    others = _network_addresses() if ipaddress.ip_address(host).is_unspecified else []
    return [
        f"Make and share games at {editor_link(link_to(listener), key)}",
        *(f"Or on your network at {editor_link(f'http://{each}:{port}/', key)}" for each in others),
    ]


def advice(listener: socket.socket, query: str, sharing: bool) -> list[str]:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    lines = ["Open the link in two tabs to play together. Ctrl+C stops the server."]
    if address.is_loopback:
        more = "For friends, add --host 0.0.0.0 (your network) or --share (the internet)."
        return lines if sharing else [*lines, more]
    links = [link_to(listener) + query]
    if address.is_unspecified:
        links = [f"http://{other}:{port}/{query}" for other in _network_addresses()]
        lines += [f"From other devices: {link}" for link in links]
    return lines + (qr_code(links[0]) if links and not sharing else [])


def _network_addresses() -> list[str]:
    import ifaddr

    found = (entry.ip for adapter in ifaddr.get_adapters() for entry in adapter.ips)
    addresses = (ipaddress.ip_address(text) for text in found if isinstance(text, str))
    return [str(each) for each in addresses if not (each.is_loopback or each.is_link_local)]
