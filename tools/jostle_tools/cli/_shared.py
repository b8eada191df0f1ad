"""`jostle shared`."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

import typer

from jostle_relay._storage.choosing import choose_store
from jostle_relay._storage.games.choosing import games_in
from jostle_relay._storage.games.store import GameStore, MemoryGames
from jostle_relay._storage.sqlite import SqliteStore
from jostle_relay._storage.store import StoreError
from jostle_relay._web.options import choose_limits, variable
from jostle_tools.cli._terminal import fail, printable

shared = typer.Typer(help="List and delete the games shared from the editor.", no_args_is_help=True)

Setting = Annotated[
    str | None, typer.Option("--store", envvar=variable("store"), help="As given to jostle serve.")
]


@shared.command("list")
def list_games(store: Setting = None) -> None:
    """Show each game's id, time, size and title, the latest last. It plays at /play/ID/."""
    with _games(store) as games:
        found = sorted(games.all(), key=lambda game: game.updated)
    for game in found:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(game.updated))
        typer.echo(f"{game.id}  {when}  {game.size / 1024:6.0f} KiB  {printable(game.title)}")
    if not found:
        typer.echo("No games have been shared.", err=True)


@shared.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Each game's id, or its link.")],
    store: Setting = None,
) -> None:
    """Delete games. Their links stop working at once, also while the relay runs."""
    wanted = dict.fromkeys(each.rpartition("/play/")[2].partition("/")[0] for each in ids)
    with _games(store) as games:
        if unknown := [id for id in wanted if not games.find(id)]:
            fail(f"There is no shared game {', '.join(unknown)}, so none was deleted.")
        for id in wanted:
            games.delete(id)
            typer.echo(f"Deleted {id}")


@contextmanager
def _games(setting: str | None) -> Iterator[GameStore]:
    try:
        store = choose_store(setting, "", choose_limits({}).stored_bytes)
        if setting and isinstance(store, SqliteStore) and not store.path.exists():
            fail(f"There is no store {store.path}.")
        if isinstance(games := games_in(store), MemoryGames):
            fail("A relay with --store none has its shared games only until it stops.")
        with closing(games):
            yield games
    except (ValueError, StoreError) as error:
        fail(str(error))
