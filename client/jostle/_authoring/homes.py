"""An object of the game's that holds a body, which holds it in turn, has its home there.

Such an enemy or brick is often in a list as well. It travels only with its home, and anywhere
else as a reference to that, so that it stays one object in every tab.
"""

from typing import Any, NamedTuple


class Home(NamedTuple):
    field: str
    """Where the object holds the part."""
    part: Any
    """A body, a shape, a joint, a player or the space."""
    key: str
    """Where the part holds the object."""


def home_of(value: Any) -> Home | None:
    if hasattr(type(value), "_tag") or isinstance(value, type):
        return None
    for field, part in getattr(value, "__dict__", {}).items():
        if hasattr(type(part), "_tag"):
            for key, held in vars(part).items():
                if held is value and key[0] != "_":
                    return Home(field, part, key)
    return None


def is_at_home(value: Any, part: Any, key: str) -> bool:
    home = home_of(value)
    return home is not None and home.part is part and home.key == key


def resident(kind: type, home: Home) -> Any:
    """If the home's own change has yet to come, it is a blank that the change will fill."""
    own = vars(home.part)
    if type(own.get(home.key)) is not kind:
        own[home.key] = object.__new__(kind)
        vars(own[home.key])[home.field] = home.part
    return own[home.key]


def refill(part: Any, key: str, value: Any) -> bool:
    """Give the object that lives there the contents of its successor, if that is what this is."""
    present = vars(part).get(key)
    if present is value or type(present) is not type(value) or not is_at_home(present, part, key):
        return False
    if not any(held is part for held in vars(value).values()):
        return False
    vars(present).clear()
    vars(present).update(vars(value))
    return True
