"""Notices when a game's files are saved.

Only the folders that hold those files are watched, and not what lies below them: the game's
folder is often a home folder or a desktop.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing
from pathlib import Path

from jostle_relay._site.games.bundle import GameFile, GameFileError
from jostle_relay._site.games.folder import Stamps

# How long the folders must be still for a save to count as done. Raising it delays each reload.
SETTLE_MS = 100
# The longest wait for what no watched folder shows, such as a package that was installed.
SURVEY_MS = 1000


class Watcher:
    def __init__(self, game: GameFile, others: Collection[Path] = ()) -> None:
        self._game = game
        self._always = {game.file, *map(str, others)}
        self._names = self._always
        self._polling = False
        self._summary = self._survey()
        self._seen = self._stamps()

    async def saves(self) -> AsyncIterator[list[str]]:
        """The names of the files that have changed, after each save."""
        from watchfiles import awatch

        while True:
            folders = self._folders()
            events = awatch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=SETTLE_MS,
                debounce=SURVEY_MS,
                rust_timeout=SURVEY_MS,
                yield_on_timeout=True,
                force_polling=self._polling or None,
            )
            try:
                async with aclosing(events):
                    async for _ in events:
                        if changed := await asyncio.to_thread(self.look):
                            yield changed
                        if self._folders() != folders:
                            break
            except OSError:  # a folder has just gone, or the system has no watches left
                self._polling = True
                await asyncio.sleep(SETTLE_MS / 1000)

    def look(self) -> list[str]:
        """What has changed since the last look."""
        # Stamps come first, so that a save during the survey shows at the next look.
        before = self._stamps()
        summary = self._survey()
        stamps = self._stamps() | {name: s for name, s in before.items() if name in self._names}
        changed = sorted(name for name in stamps if stamps[name] != self._seen.get(name))
        if not changed and summary != self._summary:
            changed = [self._game.file]
        self._summary, self._seen = summary, stamps
        return changed

    def _folders(self) -> set[Path]:
        parents = {(self._game.folder.root / name).parent for name in self._names}
        return {folder for folder in parents if folder.is_dir()}

    def _survey(self) -> str:
        try:
            bundle = self._game.bundle()
        except (GameFileError, OSError) as error:
            return str(error)
        self._names = {*self._always, *bundle.sources, *bundle.media.values()}
        return bundle.fingerprint

    def _stamps(self) -> Stamps:
        return self._game.folder.stamps(self._names)
