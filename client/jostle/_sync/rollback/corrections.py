"""Owners' word on their bodies, which wins wherever this tab's own history differs."""

from functools import partial

import pymunk

from jostle._physics import motion
from jostle._protocol import messages as m
from jostle._protocol.changes import POSE
from jostle._protocol.records import (
    ABSURD_SPEED,
    BEFORE_STEP,
    MOTION,
    RESTING,
    TELEPORTED,
    UNSETTLED,
    Motion,
    Record,
    motion_of,
    unpack_delta,
    unpack_numbers,
)
from jostle._sync.net.clock import Clock
from jostle._sync.platforms.riders import Riders
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .footing import Footing
from .history import History, Savepoint
from .inputs import Inputs
from .journal import Journal, put
from .resting import Resting, error
from .spots import give_way
from .ticks import AHEAD, HISTORY, WINDOW, Phase, moment, saved_at, tick_of

# A larger error is worth a rewind. Raising it rewinds less often, and lets tabs differ more.
_WRONG_VIEWS = 1 / 2000
# A rewind that passes a snapshot also mends errors down to this, which a delta can still tell.
_NOTICED_QUANTA = 3


class Corrections:
    def __init__(
        self,
        scene: Scene,
        clock: Clock,
        riders: Riders,
        history: History,
        journal: Journal,
        inputs: Inputs,
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._riders = riders
        self._history = history
        self._journal = journal
        self._inputs = inputs
        self._wrong = scene.span * _WRONG_VIEWS
        self._told: dict[int, dict[Entity, Motion]] = {}
        """By tick, each body's motion as pymunk has it."""
        self._aboard: dict[Entity, tuple[Entity, Motion]] = {}
        """For riders: the platform and the motion relative to it, in the newest record."""
        self.footing = Footing(scene, self._wrong)
        self.resting = Resting(
            scene, history, journal, inputs, self.footing, self._wrong, self._tell
        )
        self.jumped: set[Entity] = set()
        """Those that the next rewind teleports, whose pictures must not slide."""
        self._new: set[Entity] = set()
        """Built since the last step, and yet to be given the relay's account."""
        scene.added.connect(self._new.add)
        scene.removed.connect(lambda entity: self._aboard.pop(entity, None))

    def receive(self, snapshot: m.Snapshot) -> None:
        entities, quantum = self._scene.registry.by_number, self._scene.quantum
        tick = min(snapshot.tick + self._inputs.of(snapshot.sender).lag, self._clock.tick + AHEAD)
        told: dict[Entity, Motion] = {}
        for record in snapshot.records:
            entity = entities.get(record.body)
            if entity and not (entity.is_platform or entity.track.overruled):
                now = self._take(entity, record, b"", tick)
                if entity.is_static:
                    self._put_static(entity, now, record.flags, tick)
                elif not record.flags & UNSETTLED:
                    told[entity] = now
                elif record.flags & BEFORE_STEP:
                    self._edit(entity, now, record.flags, tick)
        for index, entity in enumerate(map(entities.get, unpack_numbers(snapshot.bodies))):
            if entity and not entity.track.overruled and (base := entity.track.base):
                told[entity] = _raw(entity, unpack_delta(base, snapshot.deltas, quantum, index))
                self.resting.forget(entity)
        if snapshot.late:
            self.resting.distrust(self._clock.tick + HISTORY)
        if told:
            self._tell(saved_at(tick), told)

    def _take(self, entity: Entity, record: Record, delta: bytes, tick: int) -> Motion:
        entity.track.rebase(MOTION.unpack(record.motion))
        now = motion_of(record, delta, self._scene.quantum)
        now = _raw(entity, motion.still(now) if max(map(abs, now[3:])) > ABSURD_SPEED else now)
        platform = record.riding and self._scene.registry.by_number.get(record.riding[0])
        self._aboard.pop(entity, None)
        if record.riding and platform and platform.is_platform and not delta:
            self._aboard[entity] = (platform, MOTION.unpack(record.riding[1]))
        self._riders.told(entity, self._aboard[entity][0] if entity in self._aboard else None)
        if record.flags & RESTING and not (delta or record.flags & UNSETTLED):
            self.resting.note(entity, tick, now)
        else:
            self.resting.forget(entity)
        return now

    def _put_static(self, entity: Entity, now: Motion, flags: int, tick: int) -> None:
        """No savepoint restores a static body, so its pose is a key like any other."""
        if not entity.mine:
            phase = Phase.BEFORE_PHYSICS if flags & BEFORE_STEP else Phase.AFTER_PHYSICS
            with self._journal.since(moment(tick, phase)):
                self._journal.write_for_good({(entity.thing, POSE): now[:3]})
            self._journal.placed(entity.body)

    def _edit(self, entity: Entity, now: Motion, flags: int, tick: int) -> None:
        """Its owner's game has changed it. That counts as input, and is not waited with."""
        when = moment(tick, Phase.BEFORE_PHYSICS)
        if flags & TELEPORTED:
            self._journal.schedule(when, partial(put, entity.body, now))
            self._journal.jumped_at[entity] = tick
            self.jumped.add(entity)
        else:
            self._journal.schedule(when, partial(_set_velocity, entity.body, now))

    def _move_now(self, entity: Entity, now: Motion) -> None:
        self._scene.move(entity, _plain(entity, now))
        self._journal.placed(entity.body)

    def appear(self, entity: Entity, appear: m.Appear) -> None:
        """The relay's account of a body: new, newly in sight, or placed by a rule."""
        journal, history, record = self._journal, self._history, appear.record
        is_new = entity in self._new
        self._new.discard(entity)
        if not (record or is_new):
            return
        flags = record.flags if record and not appear.delta else 0
        when = self._moment_of(appear, flags, is_new=is_new) if record else journal.now
        now = motion.read(entity.body)
        if record:
            now = self._take(entity, record, appear.delta, appear.tick)
            now = now if when < journal.now else self._on_deck(entity, now)
        # A body that is already there stays as exact as set-up made it.
        if MOTION.pack(*now) == MOTION.pack(*motion.read(entity.body)):
            now = motion.read(entity.body)
        elif is_new or flags & TELEPORTED or not history.savepoints:
            self._scene.jump(entity, _plain(entity, now))
        else:
            self._move_now(entity, now)
        journal.placed(entity.body)
        journal.jumped_at[entity] = tick_of(when)
        # A body that has just been made or placed may well be about to fall.
        if appear.delta or flags & RESTING or (record and not (appear.by_rule or flags)):
            self.resting.doubt_footing(entity, tick_of(when), now)
        if flags & TELEPORTED and not (is_new or flags & UNSETTLED):
            journal.placed_at[entity] = tick_of(when)
            # Tabs run ahead of the relay, so its last owner may have told of later ticks.
            for told in [told for tick, told in self._told.items() if tick >= tick_of(when)]:
                told.pop(entity, None)
        if is_new and entity.whole is entity:
            journal.arrived(entity, when)
            self.footing.unpin(tick_of(when) - 1)
        if history.savepoints:
            edit = partial(put, entity.body, now)
            if when < journal.now:
                journal.schedule(when, edit)
            else:
                journal.keep(edit)

    def _moment_of(self, appear: m.Appear, flags: int, *, is_new: bool) -> int:
        """When its account was true, if a rewind can reach that and has cause to. Or else now."""
        savepoints, now = self._history.savepoints, self._journal.now
        if flags & RESTING or not savepoints or appear.tick <= savepoints[0].tick:
            return now
        if flags & BEFORE_STEP:
            return min(now, moment(appear.tick, Phase.BEFORE_PHYSICS))
        born = is_new and appear.prefab and flags & UNSETTLED
        return min(now, moment(appear.tick + 1, Phase.BEFORE_CONTROL) + bool(born))

    def _on_deck(self, entity: Entity, now: Motion) -> Motion:
        """For a state that is taken up later than it was true, when its platform has moved on."""
        if aboard := self._aboard.get(entity):
            return _raw(entity, motion.compose(aboard[0].motion(), aboard[1]))
        return now

    def _tell(self, tick: int, told: dict[Entity, Motion]) -> None:
        savepoints = self._history.savepoints
        if savepoints and tick < savepoints[0].tick:
            tick, told = savepoints[0].tick, {e: self._on_deck(e, now) for e, now in told.items()}
        self.footing.told(tick, told)
        self._told.setdefault(tick, {}).update(told)
        if savepoints and (savepoint := self._history.at(tick)).tick == tick:
            self._check(savepoint, told)

    def check(self, savepoint: Savepoint) -> None:
        """For a savepoint that a snapshot has got to first."""
        self._check(savepoint, self._told.get(savepoint.tick, {}))
        self.resting.check_footing()

    def _check(self, savepoint: Savepoint, told: dict[Entity, Motion]) -> None:
        errors = (error(entity, savepoint, now) for entity, now in told.items())
        if self._history.wrong_from > savepoint.tick + 1 and any(e > self._wrong for e in errors):
            self._history.doubt(savepoint.tick + 1)

    def apply(self, savepoint: Savepoint) -> None:
        """In a rewind, while the space is as in the savepoint."""
        noticed = self._scene.quantum * _NOTICED_QUANTA
        told = self._told.get(savepoint.tick, {})
        wrong = {
            entity: now for entity, now in told.items() if error(entity, savepoint, now) > noticed
        }
        for entity, now in (give_way(self._scene.registry, wrong) | wrong).items():
            put(entity.body, now)
        self.resting.corrected(wrong, savepoint)

    def restart(self, tick: int, since: float) -> None:
        """History begins anew at `tick`, with the newest of what has been told after `since`."""
        told, self._told = self._told, {}
        for when in sorted(each for each in told if since < each <= tick + WINDOW):
            if when > tick:
                self._told[when] = told[when]
                continue
            for entity, now in told[when].items():
                if entity.number in self._scene.registry.by_number:
                    self._move_now(entity, self._on_deck(entity, now))
        self.resting.restart(tick)
        self.footing.restart(tick)

    def trim(self, before: int) -> None:
        self._new.clear()
        self.footing.trim(before)
        self._told = {tick: told for tick, told in self._told.items() if tick >= before}


def _raw(entity: Entity, now: Motion) -> Motion:
    """On the wire a velocity is that of the body's origin."""
    return motion.at_point(now, *entity.centre) if entity.centre else now


def _plain(entity: Entity, now: Motion) -> Motion:
    return motion.at_point(now, -entity.centre[0], -entity.centre[1]) if entity.centre else now


def _set_velocity(body: pymunk.Body, new: Motion) -> None:
    if body.body_type != pymunk.Body.STATIC:
        body.velocity, body.angular_velocity = new[3:5], new[5]
