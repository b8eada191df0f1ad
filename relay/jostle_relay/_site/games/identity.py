"""What tells a game's saves and rooms from every other's, and what they went by before."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from jostle_relay._site.games.bundle import Bundle, GameFile

_REMEMBERED = 3
MOST_FORMER = _REMEMBERED + 2
_DEFAULT = re.compile(r"([a-z0-9_-]+)~[0-9a-f]{8}")


@dataclass(frozen=True, slots=True)
class Identity:
    id: str
    former: tuple[str, ...] = ()  # the ids whose saves and rooms it adopts, latest first


def identify(game: GameFile, bundle: Bundle) -> Identity:
    """A game that sets no id goes by its name and title.

    This machine remembers those for each file, so that a new title loses nothing. Before games had
    ids, each went by its name.
    """
    if game.id:
        return Identity(game.id)
    record = _record_of(game)
    earlier: list[str] = []
    with suppress(OSError):
        earlier = record.read_text("ascii", "replace").split()
    earlier = list(filter(_DEFAULT.fullmatch, earlier))[:_REMEMBERED]
    default = f"{game.name}~{_digest(bundle.label or game.folder.root.name)[:8]}"
    if not bundle.id and bundle.parses and earlier[:1] != [default]:
        with suppress(OSError):  # A server's home is often read-only.
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text("\n".join(dict.fromkeys([default, *earlier])))
    chosen = bundle.id or default
    former = dict.fromkeys([*earlier, default, game.name])
    return Identity(chosen, tuple(each for each in former if each != chosen))


def name_in(id: str) -> str:
    """The game's name if this is a default id, else the id."""
    return match[1] if (match := _DEFAULT.fullmatch(id)) else id


def _record_of(game: GameFile) -> Path:
    place = str(game.folder.root / game.file)
    return platformdirs.user_state_path("jostle") / "ids" / _digest(place)[:32]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
