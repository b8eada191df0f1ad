"""`jostle bots`."""

import asyncio
import contextlib
import math
import signal
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import SystemRandom
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlencode

import typer

from jostle._protocol.codes import new_room_code
from jostle._protocol.records import STEPS_PER_SECOND
from jostle_relay._site.games.bundle import GameFile, examples
from jostle_relay._site.games.identity import Identity, identify
from jostle_tools.addresses import Link, Site
from jostle_tools.cli._files import Include
from jostle_tools.cli._listening import DEFAULT_HOST, DEFAULT_PORT
from jostle_tools.cli._running import running
from jostle_tools.cli._terminal import explained, fail, reviewed, warn

if TYPE_CHECKING:
    from jostle_tools.bots import Bot

DEFAULT_COUNT = 4
KEEPING_UP = 0.95  # of the steps that were due


def bots(
    game: Annotated[
        Path, typer.Argument(metavar="GAME", help="Your game's file, or an example's name.")
    ],
    url: Annotated[
        str, typer.Option(help="A room's link, or the address of a page or a relay.")
    ] = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}/",
    count: Annotated[
        int | None,
        typer.Option(
            "-n", "--count", min=0, max=256, help="How many play: 4, or 0 with --referee."
        ),
    ] = None,
    room: Annotated[
        str | None, typer.Option(help="The room, if the link has none. Else a new one.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to stay. 0: until Ctrl+C.")] = 60,
    referee: Annotated[
        bool, typer.Option("--referee", help="Add a spectator that runs the game's rules.")
    ] = False,
    status_token: Annotated[
        str, typer.Option(envvar="JOSTLE_STATUS_TOKEN", help="The relay's, which --referee needs.")
    ] = "",
    password: Annotated[str, typer.Option(help="The room's password.")] = "",
    include: Include = None,
) -> None:
    """Fill a room with headless players, and report their latency."""
    from jostle._loading import load_again
    from jostle_tools.bots import Bot, run

    if count is None:
        count = 0 if referee else DEFAULT_COUNT
    if not count and not referee:
        fail("There would be no bots. Give -n a number above 0, or add --referee.")
    if not math.isfinite(seconds):
        fail("--seconds takes a number. With 0, the bots stay until Ctrl+C.")
    with explained():
        named = [each for each in examples() if each.name == str(game) and not game.exists()]
        file = named[0] if named else GameFile.at(game, include=include or ())
        bundle = reviewed(file)
        fingerprint = bundle.fingerprint
        link = Link.parse(url)
        site = Site.at(replace(link, room=room or link.room))
    if site and site.alone:
        fail("That site was built with no --relay, so nobody can join its players.")
    name = _name_on(site, link, file, fingerprint)
    code = room or link.room or new_room_code(SystemRandom())
    relay = site.relay if site else link
    if not (known := site and site.identities.get(name)):
        asked = link.game and link.game != file.name
        known = Identity(link.game) if asked else identify(file, bundle)
    address = relay.socket(known.id, code, known.former)
    query = {"room": code} | ({"game": name} if site and name != site.default else {})

    def started() -> None:
        number = sum(bot.joined.is_set() for bot in crowd)
        span = f"for {seconds:g} s" if seconds else "until Ctrl+C"
        where = f"{link.base}?{urlencode(query)}" if site else address
        typer.echo(f"{number} {'bot is' if number == 1 else 'bots are'} in {where} {span}")

    names = ["Referee"] * referee + [f"Bot {number + 1}" for number in range(count)]
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with running(file, bundle) as load, explained():
        # Each runs the file afresh, as a tab does, and so has its globals to itself.
        shared = {"fingerprint": fingerprint, "password": password, "token": status_token}
        again = partial(load_again, Path.cwd() / file.file)
        crowd = [Bot(load(), each, each == "Referee", load=again, **shared) for each in names]
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(run(crowd, address, relay.local, seconds, started))

    _report([bot for bot in crowd if bot.round_trips])
    for bot in crowd:
        if bot.refusal and bot.refusal.code != "left":
            fail(f"{bot.name} was turned away ({bot.refusal.code}): {bot.refusal.message}")
    if any(bot.status == "reconnecting" for bot in crowd):
        fail("The connection to the relay was lost, and did not come back.")


def _name_on(site: Site | None, link: Link, file: GameFile, fingerprint: str) -> str:
    """The game's name on the relay. Another version would shut real players out of the room."""
    if site is None or not site.fingerprints:
        return link.game or file.name
    matches = [name for name, served in site.fingerprints.items() if served == fingerprint]
    if not matches or (link.game and link.game not in matches):
        fail(
            f"{link.base} serves another game than {file.file}, or another version of it. "
            "Give the bots the same files and packages, or build the site again."
        )
    return link.game or matches[0]


def _report(crowd: Sequence["Bot"]) -> None:
    if not crowd:
        return
    trips = sorted(trip * 1000 for bot in crowd for trip in bot.round_trips)
    median, high = (trips[math.ceil(share * len(trips)) - 1] for share in (0.5, 0.95))
    seconds = sum(bot.seconds for bot in crowd) or math.inf
    up = sum(bot.bytes_sent for bot in crowd) / seconds / 1000
    down = sum(bot.bytes_received for bot in crowd) / seconds / 1000
    typer.echo(
        f"Round trip: median {median:.1f} ms, 95% {high:.1f} ms, worst {trips[-1]:.1f} ms "
        f"({len(trips)} pings)\n"
        f"Each bot sent {up:.1f} kB/s and received {down:.1f} kB/s\n"
        f"Connections lost: {sum(bot.drops for bot in crowd)}"
    )
    rate = sum(bot.steps for bot in crowd) / seconds
    if any(bot.stalls for bot in crowd) and rate < KEEPING_UP * STEPS_PER_SECOND:
        warn(
            f"The bots managed {rate:.0f} of {STEPS_PER_SECOND} steps a second, so these times "
            "are mostly this process's own. Run fewer in each process."
        )
