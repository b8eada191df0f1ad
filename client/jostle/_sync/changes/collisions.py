"""Running the game's collision callbacks. Every tab runs them, and one tab's run counts."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from zlib import crc32

import pymunk

from jostle._authoring.context import Context, Role
from jostle._authoring.runner import Runner
from jostle._physics.callbacks import Callback
from jostle._physics.internals import Pair
from jostle._physics.membership import belongs
from jostle._physics.tags import tag_of
from jostle._protocol.changes import PRESENCE, Ref, is_added
from jostle._protocol.records import STEPS_PER_SECOND
from jostle._sync.authority.islands import island
from jostle._sync.net.clock import Clock
from jostle._sync.remote.snapshot_buffer import in_world
from jostle._sync.replication.judging import Part, part_in, rank
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Authority
from jostle._sync.scene.things import Reach, Thing

from .pairing import Pairing, number_of

# A copy is drawn so late that its owner's word is here already, unless that tab has held it for a
# snapshot. Raising it shows a wrong guess for longer, and makes a right one flicker less often.
_PATIENCE_TICKS = 20
# Beyond two round trips. Raising it takes more real repeats after a claim for echoes.
_PLAYOUT_SECONDS = 0.1
# As many contacts' judges are remembered.
_JUDGES_KEPT = 1024


class Meeting:
    """Nothing is worked out for a callback that changes nothing."""

    contact = 0
    is_paired = False
    """Whether what it does counts only in its turn. This tab's `begin` must have had an effect."""
    contested = False

    def __init__(self, host: "Collisions", phase: str, pair: Pair, arbiter: pymunk.Arbiter) -> None:
        self._host = host
        self.phase, self.pair, self.arbiter = phase, pair, arbiter

    @cached_property
    def shapes(self) -> list[Thing]:
        self.is_first = self.phase == "separate" or self.arbiter.is_first_contact
        shapes: list[Thing] = list(map(tag_of, self.arbiter.shapes))
        self.met: tuple[Ref, ...] = tuple(s.ref for s in shapes if s.ref and not self.has_left(s))
        return shapes

    def has_left(self, shape: Thing) -> bool:
        """A `separate` that a removal has caused does not come too late for that shape."""
        return self.phase == "separate" and self.arbiter.is_removal and not belongs(shape)

    @property
    def is_change(self) -> bool:
        """Whether motion has begun or ended the contact."""
        return self.phase == "begin" or (self.phase == "separate" and not self.arbiter.is_removal)

    @property
    def entities(self) -> list[Entity]:
        return [entity for shape in self.shapes for entity in shape.entities]

    @property
    def wielders(self) -> list[Entity]:
        """The avatars whose hitboxes are in it. Another tab's word would find those gone."""
        owners = [each for shape in self.shapes if _is_hitbox(shape) for each in shape.entities]
        return [each for each in owners if each.whole.player]

    def is_settling(self, tick: int) -> bool:
        """Whether it begins only because this tab has just been told where a body is."""
        return self.phase == "begin" and any(each.whole.settling > tick for each in self.entities)

    @cached_property
    def decided_here(self) -> bool | None:
        reaches = {thing.reach for shape in self.shapes for thing in (shape, *shape.needs)}
        entities = self.entities
        self.contested = not all(map(self._host.has_alone, entities))
        self.lasts = not self.is_first
        self.own = tuple((each.whole.number, each.epoch) for each in entities if each.mine)
        if Reach.GUESS in reaches and not self._host.adopts_guesses:
            return False
        if Reach.DECORATION in reaches or not (entities or Reach.GUESS in reaches):
            return None
        return self._host.decides(self)

    @cached_property
    def refs(self) -> list[Ref]:
        return sorted(shape.ref or shape.alias or (0, 0, 0) for shape in self.shapes)

    @cached_property
    def cause(self) -> int:
        return crc32(repr((self.phase, self.pair, self.refs)).encode()) or 1

    @property
    def ends(self) -> bool:
        return self.phase == "separate"

    @property
    def patience(self) -> float:
        return self._host.patience(self.entities)


class Collisions:
    adopts_guesses = False
    """Whether what a callback adds as a guess may itself become the room's."""

    def __init__(
        self,
        scene: Scene,
        clock: Clock,
        runner: Runner,
        takes: Callable[[Entity], bool] = lambda copy: False,
        is_referee: Callable[[], bool] = lambda: False,
    ) -> None:
        """`takes` says whether this step's impacts will claim a copy."""
        self._takes = takes
        self._is_referee = is_referee
        self._pairing = Pairing()
        self._scene = scene
        self._clock = clock
        self._runner = runner
        self._judges: dict[frozenset[Thing], bool] = {}
        """For contacts between two owners' bodies: whether this tab decided their beginning."""
        scene.space.callbacks.caller = self._call

    def _call(
        self, phase: str, pair: Pair, callback: Callback, arbiter: pymunk.Arbiter, data: Any
    ) -> None:
        meeting = Meeting(self, phase, pair, arbiter)
        if meeting.ends and self._pairing:
            meeting.contact = self._pairing.end((pair, tuple(meeting.refs)))
            meeting.is_paired = bool(meeting.contact)
        self._runner.run(
            Context(Role.COLLISION, meeting=meeting), self._run, meeting, callback, data
        )

    def _run(self, meeting: Meeting, callback: Callback, data: Any) -> None:
        callback(meeting.arbiter, self._scene.space, data)
        if meeting.contact:  # Its turn is a deed, even if the callback has done nothing.
            self._runner.scribe.has_notes = True

    def has_alone(self, entity: Entity) -> bool:
        """A claim starts from the past, so it goes over what the last owner did until it heard."""
        retraced = entity.taken[1] + 2 * self._clock.round_trip + _PLAYOUT_SECONDS
        return entity.authority is Authority.OWNED and self._clock.time > retraced

    def decides(self, meeting: Meeting) -> bool:
        """Asked once, of a callback that has changed something. A later owner must know of that."""
        entities = [entity.whole for entity in meeting.entities]
        self._number(meeting)
        if meeting.is_paired and self._scene.abandoned in entities and self._is_referee():
            return True
        if meeting.is_change and self._is_old_news(meeting):
            return False
        decided = self._decides(meeting, entities)
        for entity in entities if meeting.is_change else ():
            if decided and entity.mine:
                self._scene.dirty.mark(entity)  # So that no later owner starts from before it.
            elif not decided and entity.track.coasted and not entity.track.frozen:
                self._doubt_coasting(entity)
        return decided

    def _number(self, meeting: Meeting) -> None:
        games = self._scene.space.callbacks.games
        if not all((meeting.pair, phase) in games for phase in ("begin", "separate")):
            return
        key = (meeting.pair, tuple(meeting.refs))
        if meeting.phase == "begin":
            meeting.contact, meeting.is_paired = self._pairing.begin(key), True
        elif meeting.ends and not meeting.is_paired:
            meeting.contact = number_of(key, 1)  # Its `begin` may have counted in another tab.
        if any(meeting.has_left(each) or _is_unheard_of(each) for each in meeting.shapes):
            meeting.own = ()

    def _is_old_news(self, meeting: Meeting) -> bool:
        """Whether the contact begins or ends in this tab only, as a body has been put in place."""
        if meeting.is_settling(self._clock.tick):
            return True
        return self._scene.handovers.explains(meeting.arbiter, begins=not meeting.ends)

    def _doubt_coasting(self, copy: Entity) -> None:
        """If its owner has gone for good, the next one must start from before this collision."""
        for whole in {each.whole for each in island(self._scene.registry, copy, "touch")}:
            for member in whole.members:
                if member.track.coasted and (last := member.track.last):
                    member.track.rewind(in_world(last))

    def _decides(self, meeting: Meeting, entities: list[Entity]) -> bool:
        key = frozenset(meeting.shapes)
        if meeting.ends and meeting.is_paired and self._judges.get(key):
            return self._judges.pop(key)  # Whoever has the bodies now may not have seen it begin.
        if len({entity.mine for entity in entities}) == 1:
            # A blow passes through a pile in the step in which this tab takes it from its owner.
            return entities[0].mine or (meeting.phase == "post_solve" and self._takes(entities[0]))
        if meeting.phase != "begin" and key in self._judges:
            return self._judges.pop(key) if meeting.phase == "separate" else self._judges[key]
        judge = self._judge(meeting, *entities)
        if meeting.phase == "begin":
            self._judges[key] = judge
            if len(self._judges) > _JUDGES_KEPT:
                del self._judges[next(iter(self._judges))]
        return judge

    def _judge(self, meeting: Meeting, first: Entity, second: Entity) -> bool:
        if meeting.phase == "begin" and len(wielders := meeting.wielders) == 1:
            return wielders[0].mine
        own, copy = (first, second) if first.mine else (second, first)
        own_lies, copy_lies = own.sent.resting or _is_fixture(own), _lies_still(copy)
        if own_lies != copy_lies:
            return copy_lies
        if not meeting.is_first:
            return rank(own) > rank(copy)
        if meeting.phase not in ("begin", "pre_solve"):
            return True
        part = part_in(self._scene.span, meeting.arbiter, first, second)
        takeable = copy.is_dynamic and copy.terms.policy in ("touch", "shared") and not copy.held
        return part is Part.STRUCK or (part is Part.WAS_RUN_INTO and takeable)

    def patience(self, entities: list[Entity]) -> float:
        if not any(entity.mine or entity.track.coasted for entity in entities):
            return _PATIENCE_TICKS
        delays = [entity.track.last.buffer.delay for entity in entities if entity.track.last]
        trip = self._clock.round_trip * STEPS_PER_SECOND
        return _PATIENCE_TICKS + 2 * (trip + max(delays, default=0))


def _is_hitbox(shape: Thing) -> bool:
    """A sensor that comes and goes."""
    presence = shape.cells.get(PRESENCE)
    passing = not shape.ref or is_added(shape.ref) or (presence and presence.is_spoken_of)
    return bool(passing and shape.part.sensor)


def _is_unheard_of(shape: Thing) -> bool:
    """Just added, as by a crouch. A tab that has been lent its body cannot report its contacts."""
    presence = shape.cells.get(PRESENCE)
    return bool(presence and presence.pending and not shape.part.sensor)


def _is_fixture(entity: Entity) -> bool:
    return not entity.is_dynamic and not any(entity.motion()[3:]) and not entity.player


def _lies_still(copy: Entity) -> bool:
    return bool(copy.track.rest) or _is_fixture(copy)
