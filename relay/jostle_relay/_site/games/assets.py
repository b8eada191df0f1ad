"""Finds the picture or sound that a tab asks for, among those that the game names."""

import shlex
from pathlib import Path

from jostle_relay._logs import log
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.games.folder import Stamps
from jostle_relay._site.kinds import is_media


class Assets:
    """It reads the game again only after an edit, or for a file that may be new."""

    def __init__(self, game: GameFile) -> None:
        self._game = game
        self._known: tuple[Stamps, frozenset[str]] = {}, frozenset()
        self._reported: set[str] = set()

    def find(self, name: str) -> Path | None:
        """Raises `GameFileError`."""
        folder = self._game.folder
        if not (is_media(name) and (real := folder.spelling(name)) and (path := folder.file(real))):
            return None
        stamps, named = self._known
        if real not in named or stamps != folder.stamps(stamps):
            bundle = self._game.bundle()
            named = frozenset(bundle.media.values())
            self._known = folder.stamps(bundle.sources), named
        if real in named:
            return path
        if real not in self._reported:
            self._reported.add(real)
            log.warning(
                "A tab asked for a file that the game's code does not name. "
                "If players should have it, add --include %s",
                shlex.quote(real),
            )
        return None
