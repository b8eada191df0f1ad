"""Whether a visitor may come in: the page's origin, and the operator's hook."""

import asyncio
import inspect
import re
from collections.abc import Iterable, Sequence

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from jostle._protocol.codes import normalise_room
from jostle._protocol.schema import MAX_TEXT_CHARACTERS
from jostle_relay._core.hub import Key
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._logs import log
from jostle_relay._web.options import Options
from jostle_relay._web.visitors import LOOPBACK

_ORIGIN = re.compile(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?(/.*)?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}
_HOOK_SECONDS = 10.0


def check_origins(origins: Iterable[str]) -> tuple[str, ...]:
    """Origins as browsers write them. Raises `ValueError`."""
    checked = []
    for text in (word for entry in origins for word in entry.replace(",", " ").split()):
        if text == "*":
            checked.append(text)
        elif match := _ORIGIN.fullmatch(text.lower()):
            scheme, host, port, _ = match.groups("")
            checked.append(f"{scheme}://{host}{'' if port == _USUAL_PORTS[scheme] else port}")
        else:
            raise ValueError(f"{text!r} is not an origin. Write it like https://games.example.org")
    return tuple(checked)


def open_to_all(options: Options) -> bool:
    """A relay with no page is useless to its own origin. A hook may trust cookies, though."""
    unstated = options.relay_only and not options.origins and not options.authenticate
    return unstated or "*" in options.origins


def origin_allowed(connection: HTTPConnection, options: Options) -> bool:
    """Only browsers send an origin, and a page can forge neither it nor these other headers."""
    headers = connection.headers
    origin = headers.get("origin", "").lower()
    if not origin or origin in options.origins or open_to_all(options):
        return True
    scheme, _, theirs = origin.partition("://")
    host, forwarded = headers.get("host", "").lower(), headers.get("x-forwarded-host", "").lower()
    # A loopback name that a proxy has put in says nothing of the site.
    host = forwarded if forwarded and LOOPBACK.fullmatch(host) else host
    ours = (host, forwarded)
    if theirs and theirs in [name.removesuffix(_USUAL_PORTS.get(scheme, "")) for name in ours]:
        return True
    return all(map(LOOPBACK.fullmatch, [theirs, host]))


async def admit(connection: HTTPConnection, key: Key, options: Options, seconds: float) -> None:
    """Raises `RefusalError`."""
    if not origin_allowed(connection, options):
        text = (
            f"This relay does not take players from {connection.headers['origin'][:200]}. "
            "Its operator can allow that with --allow-origin."
        )
        raise RefusalError("origin", text, fatal=True)
    if text := await _objection(connection, key, options, seconds):
        raise RefusalError("not_allowed", text, fatal=True)


async def permitted(request: HTTPConnection, keys: Sequence[Key], options: Options) -> list[Key]:
    """Those of some games' rooms that the hook lets a request see. With none, raises status 403."""
    if not options.authenticate:
        return list(keys)
    asked = [(game, normalise_room(room)) for game, room in keys]
    said = await asyncio.gather(
        *(_objection(request, key, options, _HOOK_SECONDS) for key in asked)
    )
    if said and all(said):
        raise HTTPException(403, said[0])
    return [key for key, objection in zip(keys, said, strict=True) if not objection]


async def _objection(connection: HTTPConnection, key: Key, options: Options, seconds: float) -> str:
    if not (hook := options.authenticate):
        return ""
    text = "You are not allowed into this room. You may need to sign in first."
    try:
        async with asyncio.timeout(seconds):
            verdict = await run_in_threadpool(hook, HTTPConnection(connection.scope), *key)
            if await verdict if inspect.isawaitable(verdict) else verdict:
                return ""
    except Exception as error:
        # With an errno it is the system's complaint, which is not for players.
        if isinstance(error, PermissionError) and error.errno is None:
            return str(error)[:MAX_TEXT_CHARACTERS] or text
        log.exception("The authentication hook failed")
        return "The relay could not check who you are. Try again later."
    return text
