"""Finding a list or an object that two attributes hold. Each would reach other tabs as a copy."""

from typing import Any
from weakref import ref

from jostle._authoring.homes import home_of, is_at_home
from jostle._authoring.kept import Kept, keep
from jostle._physics.tags import tag_of


class Aliases:
    def __init__(self) -> None:
        self._holders: dict[int, tuple[tuple[ref[Any], str], ...]] = {}
        """By a container's id: the last two attributes that were seen to hold it."""

    def note(self, part: Any, key: str, kept: Kept) -> None:
        holder = (ref(part), key)
        for address in map(id, kept.containers()) if _is_sent(part, key, kept) else ():
            if holder not in (holders := self._holders.get(address, ())):
                self._holders[address] = (holder, *holders[:1])

    def other_holder(self, part: Any, key: str, old: Kept) -> str | None:
        """Another attribute that has been changed along with this one."""
        for container in old.containers(changed=True) if _is_sent(part, key, old) else ():
            for weak, name in self._holders.get(id(container), ()):
                other = weak()
                if other is None or (other is part and name == key) or _has_left(other):
                    continue
                kept = keep(vars(other).get(name))
                held = type(kept) is Kept and any(each is container for each in kept.containers())
                if held and _is_sent(other, name, kept):
                    return f"the {name} of {tag_of(other)}"
        return None


def _is_sent(part: Any, key: str, kept: Kept) -> bool:
    return key[0] != "_" and (not home_of(kept.value) or is_at_home(kept.value, part, key))


def _has_left(part: Any) -> bool:
    return not tag_of(part).ref or getattr(part, "space", part) is None
