"""The ids of the games that a relay serves, which change as their files do."""

from collections.abc import Sequence

from jostle._protocol.codes import is_game_id
from jostle_relay._site.games.bundle import Bundle, GameFile, GameFileError
from jostle_relay._site.games.identity import MOST_FORMER, Identity, identify, name_in


class Catalogue:
    def __init__(self, games: Sequence[GameFile]) -> None:
        """Raises `GameFileError` if two of them have one id."""
        self._known = {game.name: Identity(game.id or game.name) for game in games}
        self.ids = [each.id for each in self._known.values()]
        """Kept up to date in place."""
        for game in games:
            try:
                bundle = None if game.id else game.bundle()
            except GameFileError:
                continue  # Whoever opens it is told.
            if bundle:
                self.note(game, bundle)

    def note(self, game: GameFile, bundle: Bundle) -> None:
        identity = identify(game, bundle)
        for name, other in self._known.items():
            if other.id == identity.id and name != game.name:
                raise GameFileError(f"{name} and {game.name} have one id. Give each its own.")
        self._known[game.name] = identity
        self.ids[:] = [each.id for each in self._known.values()]

    def find(self, asked: str, former: Sequence[str] = ()) -> Identity:
        """A request may give a served game's name for its id, or nothing for the first game's."""
        name = self.name_of(asked) if asked in self.ids else asked or next(iter(self._known), "")
        claimed = Identity(asked, tuple(filter(is_game_id, former[:MOST_FORMER])))
        found = self._known.get(name, claimed)
        # A game that is served here keeps its rooms.
        return Identity(found.id, tuple(each for each in found.former if each not in self.ids))

    def name_of(self, id: str) -> str:
        return next((name for name, each in self._known.items() if each.id == id), name_in(id))
