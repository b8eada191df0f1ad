"""A game's pictures and sounds, which the page fetches one by one."""

from pathlib import PurePosixPath

from jostle_relay._site.games.bundle import Bundle, GameFile
from jostle_relay._site.kinds import PICTURE_SUFFIXES, is_media

# Raising these loads more pictures before they are drawn, and makes a game slower to start.
MOST_FIRST_PICTURES = 200
FIRST_PICTURES_BYTES = 16 << 20


def cover(game: GameFile) -> str | None:
    """The picture that stands for a game in a gallery."""
    names = (f"covers/{PurePosixPath(game.file).stem}{end}" for end in (".webp", ".png", ".jpg"))
    return next(filter(game.folder.file, names), None)


def left_out(game: GameFile, bundle: Bundle) -> list[str]:
    return sorted(set(filter(is_media, game.folder.walk(""))) - set(bundle.media.values()))


def first_pictures(game: GameFile, bundle: Bundle) -> list[str]:
    """Those that a tab loads while Python starts."""
    names = [name for name in bundle.named_in_code if name.lower().endswith(PICTURE_SUFFIXES)]
    first, size = [], 0
    for name in names[:MOST_FIRST_PICTURES]:
        path = game.folder.file(bundle.media[name])
        if path and size + path.stat().st_size <= FIRST_PICTURES_BYTES:
            first.append(name)
            size += path.stat().st_size
    return first
