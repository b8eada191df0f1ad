"""Where a request comes from: this machine, an address, or a proxy that may not say."""

import functools
import ipaddress
import re

from starlette.requests import HTTPConnection

from jostle_relay._logs import log

LOCAL_PROXIES = "127.0.0.1,::1"
LOOPBACK = re.compile(r"(([a-z0-9-]+\.)*localhost\.?|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?")
EXPOSED = "jostle.exposed"
"""In a scope, if the relay has a public name. A visitor can then pass for this machine."""

_FORWARDING = ("x-forwarded-for", "x-forwarded-host", "x-real-ip", "forwarded", "via")
_UNNAMED = "proxy"


def check_proxies(proxies: str) -> list[str]:
    """The networks in a list with commas or spaces between. Raises `ValueError`."""
    entries, networks = proxies.replace(",", " ").split(), []
    for entry in entries:
        try:
            network = ipaddress.ip_network("::/0" if entry == "*" else entry)
        except ValueError:
            raise ValueError(
                f"--trusted-proxies takes addresses or networks like 10.0.0.0/8, not {entry!r}."
            ) from None
        networks.append(str(network))
        if network.version == 4:  # as a listener on `::` sees it
            networks.append(f"::ffff:{network.network_address}/{96 + network.prefixlen}")
    return ["*"] if "*" in entries else networks


def via_proxy(connection: HTTPConnection) -> bool:
    """Whether it says so, or is on loopback and meant for, or sent by, somewhere else."""
    headers = connection.headers
    if any(name in headers for name in _FORWARDING):
        return True
    address = _address(connection)
    names = headers.get("host", ""), headers.get("origin", "").partition("://")[2]
    foreign = any(name and not LOOPBACK.fullmatch(name.lower()) for name in names)
    return foreign and address is not None and address.is_loopback


def address_of(connection: HTTPConnection) -> str:
    """What the limits for one address count by. It is "" for this machine, which has none."""
    address, relayed = _address(connection), via_proxy(connection)
    named = connection.headers.getlist("x-forwarded-for")
    if relayed and not (address and connection.client and connection.client.host in str(named)):
        _warn_of_one_address()
    if address is None or address.is_loopback:
        return _UNNAMED if relayed or EXPOSED in connection.scope else ""
    if address.version == 6:
        # One subscriber has at least a /64, and can use any address in it.
        return str(ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)


def _address(connection: HTTPConnection) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(connection.client.host if connection.client else "")
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@functools.cache
def _warn_of_one_address() -> None:
    log.warning(
        "A player came through a proxy that did not name them, or is not trusted to. All such "
        "players share the limits for one address. Have the proxy set X-Forwarded-For, and list "
        "it in --trusted-proxies."
    )
