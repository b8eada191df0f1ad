"""`jostle build`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from jostle_relay._site.games.bundle import LONGEST_NAME, GameFile
from jostle_relay._site.games.media import left_out
from jostle_tools import publishing
from jostle_tools.addresses import Link
from jostle_tools.cli import _running
from jostle_tools.cli._files import MOST_LISTED, Include
from jostle_tools.cli._shell import command
from jostle_tools.cli._terminal import explained, fail, prepare_runtime, reviewed, warn, writing


def build(
    game: Annotated[Path, typer.Argument(metavar="GAME", help="Your game's file.")],
    relay: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The relay to play on, as wss://relay.example.com. With none, each plays alone.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("dist"),
    name: Annotated[
        str | None,
        typer.Option(help="In place of the file's name, in the game's default id."),
    ] = None,
    include: Include = None,
    check: Annotated[
        bool, typer.Option(help="Start the game here first, to find mistakes.")
    ] = True,
) -> None:
    """Write a game as a static site, for any host and any path."""
    if name is not None and not re.fullmatch(rf"[a-z0-9_-]{{1,{LONGEST_NAME}}}", name):
        fail(f"--name takes up to {LONGEST_NAME} lower-case letters, digits, - and _.")
    with explained(), writing():
        link = None if relay is None else Link.parse(relay)
        address = link.socket_base if link else None
        if link and link.room:
            fail(f"--relay takes the relay's address with no room: {link.socket_base}")
        publishing.check_target(out, GameFile.at(game).folder)
        file = GameFile.at(game, [out], include or ())
        bundle = reviewed(file)
        if check:
            _running.check(file, bundle)
        unused = left_out(file, bundle)
        runtime = prepare_runtime()
        files = publishing.site_files(file, bundle, runtime, address, name or file.name)
        publishing.write_site(out, files)

    own = sorted(bundle.own)
    packages = [path.split("/")[1] for path in bundle.files if path.endswith("-info/METADATA")]
    size = sum(map(len, files.values())) / 1e6
    where = f"on {address}" if link else "alone. For friends to play together, add --relay."
    typer.echo(f"Built {bundle.title} in {out} ({size:.1f} MB), to play {where}")
    typer.echo(f"Anyone can read: {', '.join([*own, *sorted(bundle.media)])}")
    if packages:
        typer.echo(f"Packages: {', '.join(sorted(p.removesuffix('.dist-info') for p in packages))}")
    if unused:
        more = f" and {len(unused) - MOST_LISTED} more" if len(unused) > MOST_LISTED else ""
        listed = ", ".join(unused[:MOST_LISTED]) + more
        typer.echo(f"Left out, as the game does not name them (see --include): {listed}")
    if link and not link.secure and not link.local:
        warn("A page on https cannot open a ws:// relay. Most hosts need wss://.")
    typer.echo(
        f"Upload the folder, then check it with: {command('jostle')} doctor https://YOUR-SITE/"
    )
