"""Room codes, games' ids, players' names and lines of chat, as people type them."""

import re
import unicodedata
from random import Random

MAX_ROOM_CHARACTERS = 64
MAX_NAME_CHARACTERS = 32
MAX_GAME_CHARACTERS = 64
GAME_ID_RULE = f"A game's id is text of 1 to {MAX_GAME_CHARACTERS} printable characters"

# No vowels, so no words; no pairs that look alike. Eight of these are 38 bits.
_ALPHABET = "bcdfghjkmnpqrstvwxz23456789"
_CODE_LENGTH = 8
# Joiners are format characters too, but Persian, Indic scripts and emoji need them.
_JOINERS = "\u200c\u200d"
# What `isprintable` refuses and a code may hold: joiners, the tags that spell a flag such as
# Scotland's, and the range kept for emoji, of which a phone knows more than this Python does.
_ALSO_IN_CODES = re.compile(f"[{_JOINERS}\U000e0020-\U000e007f\U0001f000-\U0001fffd]")
# Letters, marks and symbols that show nothing by themselves: fillers, variation selectors and the
# blank Braille pattern.
_BLANK = re.compile(
    f"[ {_JOINERS}\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0000-\U000e0fff]*"
)


def new_room_code(random: Random) -> str:
    return "".join(random.choice(_ALPHABET) for _ in range(_CODE_LENGTH))


def normalise_room(name: str) -> str:
    """The one spelling of a room's name, or "" if it cannot be one."""
    name = "".join(unicodedata.normalize("NFKC", name).casefold().split())
    printable = name.isprintable() or (
        _ALSO_IN_CODES.sub("", name).isprintable() and not _BLANK.fullmatch(name)
    )
    usable = len(name) <= MAX_ROOM_CHARACTERS and printable and "/" not in name
    return name if usable else ""


def is_game_id(id: object) -> bool:
    return isinstance(id, str) and 0 < len(id) <= MAX_GAME_CHARACTERS and id.isprintable()


def clean_name(name: str) -> str:
    return clean_line(name, MAX_NAME_CHARACTERS)


def clean_line(text: str, most: int | None = None) -> str:
    """Text on one line, without control characters or overrides of text direction.

    It is "" if nothing of it would show.
    """
    text = " ".join(unicodedata.normalize("NFC", text).split())
    kept = [c for c in text if c in _JOINERS or unicodedata.category(c) not in ("Cc", "Cf", "Cs")]
    text = "".join(kept)[:most].strip()
    return "" if _BLANK.fullmatch(text) else text
