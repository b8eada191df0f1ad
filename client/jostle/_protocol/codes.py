"""Room codes and players' names, as people type them."""

import unicodedata
from random import Random

MAX_ROOM_CHARACTERS = 64
MAX_NAME_CHARACTERS = 32

# No vowels, so no words; no pairs that look alike. Eight of these are 38 bits.
_ALPHABET = "bcdfghjkmnpqrstvwxz23456789"
_CODE_LENGTH = 8
# Joiners are format characters too, but Persian, Indic scripts and emoji need them.
_JOINERS = "\u200c\u200d"


def new_room_code(random: Random) -> str:
    return "".join(random.choice(_ALPHABET) for _ in range(_CODE_LENGTH))


def normalise_room(name: str) -> str:
    """The one spelling of a room's name, or "" if it cannot be one."""
    name = "".join(unicodedata.normalize("NFKC", name).casefold().split())
    usable = len(name) <= MAX_ROOM_CHARACTERS and name.isprintable() and "/" not in name
    return name if usable else ""


def clean_name(name: str) -> str:
    """A name on one line, without control characters or overrides of text direction."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    kept = [c for c in name if c in _JOINERS or unicodedata.category(c) not in ("Cc", "Cf", "Cs")]
    return "".join(kept)[:MAX_NAME_CHARACTERS].strip()
