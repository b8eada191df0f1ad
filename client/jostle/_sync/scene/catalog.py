"""Which of this tab's objects each ref stands for."""

from collections.abc import Callable, Iterator, Mapping, ValuesView
from random import Random
from typing import Any

import pymunk

from jostle._physics.membership import belongs
from jostle._physics.tags import Watcher, tag_of
from jostle._protocol import changes as c
from jostle._protocol import ids
from jostle._protocol.changes import Ref
from jostle.player import Player

from .things import Reach, Thing

# A rule or an event may be handed a body that has just gone, and read it. Raising it keeps more.
_GONE_KEPT = 2048


def joint_name(ref: Ref) -> str:
    """A built joint with an index below 0 was only added to the space, and has no name."""
    _, home, index = ref
    if index < 0:
        return ""
    if home == c.SCENERY:
        return f"joint#0.{index}"
    name = f"joint#{ids.spawner(home)}.{ids.count(home)}"
    return f"{name}.{index}" if index else name


class Catalog:
    def __init__(self, watcher: Watcher, random: Random) -> None:
        self._watcher = watcher
        self._random = random
        self.by_ref: dict[Ref, Thing] = {}
        self.about: dict[int, dict[Thing, None]] = {}
        """By a shared body's number: it, its parts, and their shapes and joints."""
        self.scenery: list[Thing] = []
        """Every body that set-up made, in order, after the space's static one."""
        self.joints = Joints()
        self.breakable: dict[Thing, None] = {}
        self.mentioned: set[Ref] = set()
        """The refs in the values that have been packed or unpacked since it was cleared."""
        self.replaced: list[Callable[[Ref], None]] = []
        """Each is told when a ref has come to stand for another object."""
        self.enrol: Callable[[Thing], None] = lambda thing: None
        """Gives a ref to a thing that has just been added, if it is to be the room's."""
        self._gone: dict[Thing, None] = {}

    def thing(self, part: Any) -> Thing:
        found: Thing | None = tag_of(part)
        if found is None or found.watcher is not self._watcher:
            found = Thing(part, self._watcher)
            for body in (part.a, part.b) if isinstance(part, pymunk.Constraint) else ():
                self.thing(body)
            if found.body is not None:
                self.thing(found.body)
        return found

    def name(self, thing: Thing, ref: Ref) -> None:
        """From now on every tab knows it by this."""
        old, thing.ref, thing.reach = self.by_ref.get(ref), ref, Reach.ROOM
        if ref[0] == c.JOINT:
            ends = [number for end in thing.needs for number in end.subjects]
            built_with = [ref[1]] if ref[1] >= 0 and not c.is_added(ref) else []
            thing.ends = tuple(dict.fromkeys([*ends, *built_with]))
            if name := joint_name(ref):
                self.joints.by_name[name] = thing
            if thing.breaks_at is not None:
                self.breakable[thing] = None
        if old and old is not thing:
            self._unlist(old)
        self.by_ref[ref] = thing
        for number in thing.subjects:
            self.about.setdefault(number, {})[thing] = None
        if old and old is not thing:
            for listener in self.replaced:
                listener(ref)

    def meet(self, player: Player) -> None:
        """A player outlasts the round, and so does what is known of their attributes."""
        thing = player._tag or Thing(player, self._watcher)
        if thing.watcher is not self._watcher:
            for cell in thing.cells.values():
                cell.pending.clear()  # The relay answers nothing that was done in an ended round.
        thing.watcher, thing.wanted = self._watcher, True
        self.name(thing, (c.PLAYER, player.id, 0))

    def retire(self, thing: Thing) -> None:
        """It has left the room. It is forgotten once many others have, unless it comes back."""
        self._gone.pop(thing, None)
        self._gone[thing] = None
        if len(self._gone) > _GONE_KEPT:
            del self._gone[oldest := next(iter(self._gone))]
            if oldest.ref and not belongs(oldest) and self.by_ref.get(oldest.ref) is oldest:
                del self.by_ref[oldest.ref]
                self._unlist(oldest)

    def _unlist(self, thing: Thing) -> None:
        self.breakable.pop(thing, None)
        if thing.ref and self.joints.by_name.get(name := joint_name(thing.ref)) is thing:
            del self.joints.by_name[name]
        for number in thing.subjects:
            (things := self.about.get(number, {})).pop(thing, None)
            if not things:
                self.about.pop(number, None)

    def find(self, ref: Ref) -> Thing | None:
        thing = self.by_ref.get(ref)
        return None if not thing or thing.is_stand_in else thing

    def refer(self, value: Any) -> Ref:
        is_player = isinstance(value, Player)
        ref = (c.PLAYER, value.id, 0) if is_player else self._ref_of(self.thing(value))
        if not ref:
            raise TypeError("it holds a space other than the room's.")
        self.mentioned.add(ref)
        return ref

    def _ref_of(self, thing: Thing) -> Ref | None:
        if thing.reach is Reach.UNDECIDED and thing.wanted:
            self.enrol(thing)
        if thing.ref or thing.alias or isinstance(thing.part, pymunk.Space):
            return thing.ref or thing.alias
        kinds = (pymunk.Body, pymunk.Shape, pymunk.Constraint)
        kind = next(kind for kind, cls in enumerate(kinds) if isinstance(thing.part, cls))
        thing.alias = (kind, c.NOWHERE, self._random.getrandbits(48))
        self.by_ref[thing.alias] = thing
        return thing.alias

    def resolve(self, ref: Ref) -> object:
        """What this tab does not have is given as a blank of the same kind, in no space."""
        self.mentioned.add(ref)
        if not (thing := self.by_ref.get(ref)):
            thing = self.by_ref[ref] = self.thing(_blank(ref))
            thing.ref, thing.reach, thing.is_stand_in, thing.is_loose = ref, Reach.ROOM, True, False
            self.retire(thing)
        return thing.part


def _blank(ref: Ref) -> Any:
    if ref[0] == c.PLAYER:
        return Player(ref[1])
    body = pymunk.Body(1, 1)
    if ref[0] == c.SHAPE:
        return pymunk.Circle(body, 0)
    return pymunk.PivotJoint(body, pymunk.Body(1, 1), (0, 0)) if ref[0] == c.JOINT else body


class Joints(Mapping[str, pymunk.Constraint]):
    """This is `room.joints`."""

    def __init__(self) -> None:
        self.by_name: dict[str, Thing] = {}
        self.decoys: dict[str, pymunk.Constraint] = {}
        """What `add_joint` was last given in a run that did not count, by what it returned."""

    def __getitem__(self, name: str) -> pymunk.Constraint:
        thing = self.by_name.get(name)
        joint: pymunk.Constraint = thing.part if thing and belongs(thing) else self.decoys[name]
        return joint

    def __iter__(self) -> Iterator[str]:
        return iter([name for name, thing in self.by_name.items() if belongs(thing)])

    def values(self) -> ValuesView[pymunk.Constraint]:
        """As they are now. Games go through these on every step."""
        return {name: thing.part for name, thing in self.by_name.items() if belongs(thing)}.values()

    def __len__(self) -> int:
        return sum(map(belongs, self.by_name.values()))
