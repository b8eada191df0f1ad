"""Noting what the game's code does with pymunk, as it does it.

A note holds the value from before. When the context changes, the notes are compared with what is
there now, and sealed into a deed. Deeds are judged once no function of the game's is running.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import pymunk

from jostle._authoring import lines
from jostle._authoring.context import ENGINE, Context, Role
from jostle._authoring.kept import Kept, is_same, keep
from jostle._authoring.runner import Runner
from jostle._physics import internals, motion, settings
from jostle._physics.internals import Part
from jostle._physics.membership import can_act
from jostle._physics.tags import IMPULSE, tag_of
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol.structure import POSE_BITS
from jostle._sync.net.clock import Clock
from jostle._sync.scene.aspects import Aspects, Key, is_attribute
from jostle._sync.scene.building import Builder
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Reach, Thing
from jostle.errors import UsageError

from .deeds import Change, Deed, Move

# For each way of moving a body: the numbers of its motion that `=` gives a value.
_MOTION = {"angle": 1, "position": 6, "velocity": 24, "angular_velocity": 32}
_MOTION |= dict.fromkeys(("force", "torque", IMPULSE), 0)


class Judge(Protocol):
    def minds(self, context: Context, entity: Entity, posed: bool) -> bool:
        """Whether a change to its motion needs more than this tab's own snapshots."""

    def moved(self, deed: Deed, moves: list[Move]) -> None: ...

    def is_guessed(self, thing: Thing, key: str) -> bool: ...

    def carry_out(self, deeds: list[Deed]) -> None: ...


class Recorder:
    """The space is made with it, so it is given the parts that stand on the space afterwards."""

    _scene: Scene
    _aspects: Aspects
    _builder: Builder
    _judge: Judge

    def __init__(self, runner: Runner, clock: Clock) -> None:
        self._runner = runner
        self._clock = clock
        self.physics = Context(Role.PHYSICS)
        """The context of `velocity_func` and the like."""
        self.has_notes = self.has_deeds = False
        self.adders: dict[Thing, Context] = {}
        """For each thing whose reach is undecided: who added it."""
        self.referees: list[Deed] = []
        """The deeds of the rule that is running."""
        self.doomed: dict[Entity, None] = {}
        self._changes: dict[Key, Change] = {}
        self._moves: dict[Entity, Move] = {}
        self._effects: list[a.Effect | Entity] = []
        self._deeds: list[Deed] = []
        self._is_committing = False

    def serve(self, scene: Scene, aspects: Aspects, builder: Builder, judge: Judge) -> None:
        self._scene, self._aspects, self._builder, self._judge = scene, aspects, builder, judge

    # What pymunk tells

    def before_set(self, thing: Thing, name: str) -> None:
        context = self._runner.context
        role = context.role
        if role is Role.ENGINE or role is Role.SET_UP:
            return
        part = thing.part
        if name in _MOTION and isinstance(part, pymunk.Body):
            if role is not Role.PHYSICS:
                self._before_moving(context, thing, _MOTION[name])
        elif thing.reach is Reach.UNDECIDED or name in internals.PRIVATE:
            return
        elif name[0] != "_" or self._aspects.rewinds:
            self._before_changing(thing, name, lines.caller(2))

    def _before_changing(self, thing: Thing, name: str, line: lines.Line) -> None:
        part = thing.part
        if isinstance(part, pymunk.Body):
            name = settings.BODY_KEYS.get(name, name)
        elif isinstance(part, pymunk.Shape):
            if name == "body":
                if thing.ref and not c.is_added(thing.ref):
                    self.note(thing, c.DETACHED, line)
                return
            name = settings.SHAPE_KEYS.get(name, name)
            if name == "mass" or (name == c.OUTLINE and part.mass):
                self._before_weighing(thing, line)
        self.note(thing, name, line)

    def _before_weighing(self, shape: Thing, line: lines.Line) -> None:
        body = shape.body
        if body and body.space and tag_of(body).reach is not Reach.UNDECIDED:
            self.note(tag_of(body), c.WEIGHT, line)

    def note(self, thing: Thing, key: str, line: lines.Line | None) -> Change:
        if change := self._changes.get((thing, key)):
            if not change.derived:
                # After `x = 0`, a `+= 1` makes 1, whatever another tab has done.
                change.line = line if lines.sums(change.line) else change.line
        else:
            old = self._aspects.snapshot(thing, key)
            change = self._changes[thing, key] = Change(thing, key, old, line)
            self.has_notes = True
        return change

    def before_reading(self, thing: Thing, name: str) -> None:
        role = self._runner.context.role
        if role is Role.ENGINE or role is Role.SET_UP or thing.reach is Reach.UNDECIDED:
            return
        if not self._aspects.rewinds and (name[0] == "_" or thing.reach is not Reach.ROOM):
            return
        line = lines.caller(2)
        if change := self._changes.get((thing, name)):
            if change.derived and lines.sums(line):
                change.line = line
        else:
            self._note_contents(thing, name, line)

    def _note_contents(self, thing: Thing, name: str, line: lines.Line) -> None:
        value, kept = vars(thing.part).get(name), thing.kept.get(name)
        if kept is None or kept.value is not value:
            if type(kept := keep(value)) is not Kept:
                return
            thing.kept[name] = kept
        self._changes[thing, name] = Change(thing, name, kept, line, derived=True)
        self.has_notes = True
        for _, part, key in kept.homes:
            home = tag_of(part)
            if home and home.reach is not Reach.UNDECIDED and (home, key) not in self._changes:
                self._note_contents(home, key, line)

    def _before_moving(self, context: Context, thing: Thing, bits: int) -> None:
        entity, posed = thing.entity, bool(bits & POSE_BITS)
        if entity and self._judge.minds(context, entity, posed):
            move, line = self.note_move(entity), lines.caller(3)
            move.line = move.line or line
            move.assigned |= 0 if bits and lines.sums(line) else bits
        if thing.is_loose:
            for joint in thing.dependants:
                if isinstance(joint, Thing) and joint.reach is not Reach.UNDECIDED:
                    self.note(joint, c.LOOSE_END, lines.caller(3))
        elif posed and (not entity or self._aspects.rewinds):
            static = thing.part.body_type == pymunk.Body.STATIC
            if static and thing.reach is not Reach.UNDECIDED:
                self.note(thing, c.POSE, lines.caller(3))

    def note_move(self, entity: Entity) -> Move:
        if not (move := self._moves.get(entity)):
            body = entity.body
            move = self._moves[entity] = Move(entity, motion.read(body), (*body.force, body.torque))
            self.has_notes = True
        return move

    def note_effect(self, effect: a.Effect | Entity) -> None:
        self._effects.append(effect)
        self.has_notes = True

    @property
    def waiting(self) -> list[a.Effect | Entity]:
        """The effects that will be sent when the game's function returns."""
        return [effect for deed in self._deeds for effect in deed.effects]

    def remove_at_the_end(self, entity: Entity) -> None:
        """So that a rule can still read what it has just despawned."""
        self.doomed[entity] = None

    def quietly(self, function: Callable[..., None], *arguments: Any) -> None:
        """Make a change that has been noted, by means that must not be noted as well."""
        runner = self._runner
        context, runner.context = runner.context, ENGINE
        try:
            function(*arguments)
        finally:
            runner.context = context

    def placing(self, parts: tuple[Part, ...], wanted: bool) -> None:
        self.place(parts, wanted, lines.caller(2))

    def place(self, parts: tuple[Part, ...], wanted: bool, line: lines.Line | None) -> None:
        context, scene = self._runner.context, self._scene
        things = [self._thing_for(part, wanted) for part in parts]
        if context.role is not Role.ENGINE:
            for thing in things:
                (self._check_adding if wanted else _check_removing)(thing, parts)
        for thing in things:
            if thing.wanted != wanted:
                self._before_placing(context, thing, parts, line)
                scene.want(thing, wanted)
            elif context.by_referee and not wanted and self._is_unseen(thing):
                self.note_effect(a.Despawn(thing.subjects[0]))
        scene.space.arrange(things)

    def _is_unseen(self, thing: Thing) -> bool:
        """Whether it is a shared body that this tab does not have, which may only be hidden."""
        ref = thing.ref
        is_whole = ref and ref[::2] == (c.BODY, 0) and (ref[1],) == thing.subjects
        return bool(ref and is_whole and ref[1] not in self._scene.registry.by_number)

    def _thing_for(self, part: Any, wanted: bool) -> Thing:
        if not isinstance(part, Part):
            raise UsageError(f"A space takes bodies, shapes and joints, not {part!r}.")
        thing = self._scene.catalog.thing(part)
        if wanted and isinstance(part, pymunk.Shape) and part.body is not thing.body:
            if part.body is None:
                part.body = thing.body
            elif not thing.wanted:
                # On another body it is another shape, which other tabs have yet to hear of.
                thing = Thing(part, self)
                self._scene.catalog.thing(part.body)
        if wanted and thing.reach is Reach.GUESS and not thing.wanted:
            thing.reach = Reach.UNDECIDED
        return thing

    def _check_adding(self, thing: Thing, parts: tuple[Part, ...]) -> None:
        part = thing.part
        if thing.is_stand_in:
            raise UsageError(
                "This has left the room, or is out of this tab's sight. Make a new one."
            )
        if isinstance(part, pymunk.Constraint):
            if not can_act(part.a, part.b):
                raise UsageError("A joint needs two bodies, of which at least one is dynamic.")
        elif part.space not in (None, self._scene.space):
            raise UsageError("This is in another space, perhaps that of an earlier round.")
        elif isinstance(part, pymunk.Shape) and not (
            part.body and (part.body in parts or not tag_of(part.body).is_loose)
        ):
            raise UsageError(
                "Add a shape's body before the shape, or with it: space.add(body, shape)."
            )

    def _before_placing(
        self, context: Context, thing: Thing, parts: tuple[Part, ...], line: lines.Line | None
    ) -> None:
        unshared = thing.reach in (Reach.UNDECIDED, Reach.DECORATION)
        if context.role is Role.ENGINE:
            thing.reach = Reach.DECORATION if unshared else thing.reach
        elif context.role is Role.SET_UP or (context.builds and unshared):
            if not thing.wanted:
                self._builder.added(thing)
        else:
            if thing.body is not None and thing.part.mass and thing.body not in parts and line:
                self._before_weighing(thing, line)
            self.note(thing, c.PRESENCE, line)
            if thing.reach is Reach.UNDECIDED:
                self.adders[thing] = context

    def before_registering(self) -> None:
        context = self._runner.context
        if context.standing is not None and not context.builds:
            raise UsageError(
                "A collision callback cannot be sent to other tabs. Call space.on_collision in "
                "@game.setup, and let the callback look at room.state or an attribute."
            )

    def as_physics(self, step: Callable[[float], None], dt: float) -> None:
        if self._runner.context.role in (Role.CONTROL, Role.STEP, Role.RULE):
            raise UsageError(
                "Jostle steps the space, 60 times a second. Delete this call. For smaller steps, "
                "use Game(substeps=...)."
            )
        self._runner.run(self.physics, step, dt)

    def later(self, action: Callable[[], None]) -> Callable[[], None]:
        context = self._runner.context
        if context.meeting:
            context.meeting.decided_here  # noqa: B018  (it can be worked out only in the callback)
        elif context.by_referee or context.builds:
            context = replace(context, role=Role.CONTROL, within=None)
        return partial(self._runner.run, context, action)

    # Sealing

    def seal(self, context: Context) -> None:
        notes, moves, effects = self._changes, self._moves, self._effects
        self._changes, self._moves, self._effects, self.has_notes = {}, {}, [], False
        deed, meeting = Deed(context, self._clock.tick), context.meeting
        if moves:
            self._judge.moved(deed, list(moves.values()))
        deed.effects += effects
        deed.changes = [change for change in notes.values() if self._has_changed(change)]
        if context.by_referee:
            self.referees.append(deed)
        elif deed.changes or deed.effects or deed.error or (meeting and meeting.contact):
            if meeting:
                meeting.decided_here  # noqa: B018
            self._deeds.append(deed)
            self.has_deeds = True

    def _has_changed(self, change: Change) -> bool:
        thing, key = change.thing, change.key
        if key == c.WEIGHT and self._scene.space.busy:
            return True  # Shapes that a callback adds or removes have yet to be weighed.
        value = self._aspects.read(thing, key)
        if is_same(old := change.old, value) or (type(old) is Kept and old.is_copied_by(value)):
            change.new = old
            return not change.derived and self._judge.is_guessed(thing, key)
        change.new = keep(value) if is_attribute(thing, key) else value
        if type(change.new) is Kept:
            thing.kept[key] = change.new
            self._aspects.holds(thing, key, change.new)
        return True

    def commit(self) -> None:
        if self._is_committing or self._scene.space.busy:
            return
        self._is_committing = True
        try:
            while self._deeds:
                deeds, self._deeds = self._deeds, []
                self.finish(deeds)
                self._judge.carry_out(deeds)
        finally:
            self._is_committing, self.has_deeds = False, bool(self._deeds)
            if not (self.referees or self._deeds):
                self.adders.clear()

    def finish(self, deeds: list[Deed]) -> None:
        """pymunk has now made the changes that it put off."""
        for deed in deeds:
            late = [each for each in deed.changes if each.key == c.WEIGHT]
            for change in late:
                change.new = self._aspects.read(change.thing, change.key)
            if late:
                deed.changes = [e for e in deed.changes if e not in late or e.new != e.old]
            self._aspects.follow_up((change.thing, change.key) for change in deed.changes)


def _check_removing(thing: Thing, parts: tuple[Part, ...]) -> None:
    entity = thing.entity
    if entity and (entity.player or entity.is_platform):
        raise UsageError(
            f"{entity.name!r} is an avatar or a platform, which cannot be removed. Remove its "
            "shapes, or move it out of the way."
        )
