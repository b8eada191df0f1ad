"""Whether a call on `room` does anything just now, and as whose doing."""

from typing import Any

import pymunk

from jostle._authoring.context import HANDS, Context, Role
from jostle._authoring.runner import Runner
from jostle._physics.tags import tag_of
from jostle._protocol import actions as a
from jostle._sync.changes.recorder import Recorder
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.registry import Names, number_in, unnamed
from jostle._sync.scene.scene import Scene
from jostle.errors import UsageError

Named = str | pymunk.Body
"""A shared body, or its name."""


class Acting:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        roster: Roster,
        runner: Runner,
        recorder: Recorder,
        names: Names,
    ) -> None:
        self._scene = scene
        self._session = session
        self._roster = roster
        self._runner = runner
        self.recorder = recorder
        self.names = names
        self.run = runner.run

    @property
    def caller(self) -> Context:
        return self._runner.context

    @property
    def in_rule(self) -> bool:
        return self._runner.context.by_referee

    @property
    def is_undecided(self) -> bool:
        """In a collision callback that has left it to Jostle which tab's run counts."""
        context = self._runner.context
        return bool(context.meeting and not context.chosen and context.standing is not None)

    def steers(self, body: Named) -> bool:
        """Whether it is a player's own avatar, in their `control` as a predicted room runs it."""
        context = self._runner.context
        if not (context.simulated and context.role is Role.CONTROL):
            return False
        avatar = self._scene.registry.avatars.get(context.player)
        return avatar is not None and self.name(body) == avatar.name

    def context(self, *, may_wait: bool = False) -> Context | None:
        """The one in which the call acts. None where another tab's run of this code counts.

        None too while this tab is at the relay's limit, where other players' events may have
        brought it. A rule is exempt, as its caller pays. In a predicted room, what `may_wait` does
        so in a callback until it is sure that the collision happened.
        """
        context = self._runner.context
        if context.builds:
            raise UsageError(
                "Set-up, avatar and prefab functions run in every tab, so they cannot act on the "
                "room. Do this in @game.control, @game.step, @game.on_join or a rule."
            )
        undecided = self.is_undecided
        if context.by_referee or (undecided and context.simulated and may_wait):
            return context
        if context.replayed or (undecided and not context.standing):
            return None
        if not self._session.admits_more():
            return None
        return context if undecided and not context.simulated else HANDS

    def do(self, effect: a.Effect) -> None:
        if context := self.context(may_wait=True):
            self.send(context, effect)

    def send(self, context: Context, effect: a.Effect | Entity) -> None:
        self.run(context, self.recorder.note_effect, effect)

    def require_seat(self, what: str) -> None:
        if self._roster.me.seat is None and not (self.in_rule or self.is_undecided):
            raise UsageError(f"A spectator cannot {what}. Check room.me.seat.")

    def require_owner(self, entity: Entity, verb: str) -> None:
        """Code that runs in every tab would do it once for each."""
        context = self._runner.context
        counts = context.standing is not None and context.role is not Role.GREETING
        if not (entity.mine or counts):
            raise UsageError(
                f"Only the owner of {entity.name!r} can {verb} it here. Check room.owns(name), "
                "call room.claim(name) first, or do it in @game.control, @game.step or a rule."
            )

    def name(self, body: Any) -> Any:
        """The name of a shared body. Anything else is returned as it is."""
        if not (isinstance(body, pymunk.Body) and (thing := tag_of(body))):
            return body
        if not thing.ref and thing.wanted:
            self._scene.catalog.enrol(thing)
        if thing.entity:
            return thing.entity.name
        return unnamed(thing.subjects[0]) if thing.is_stand_in and thing.subjects else body

    def find(self, body: Named) -> Entity:
        return self._scene.registry.find(self.name(body))

    def number(self, body: Named, *, unseen: bool = False) -> int:
        """A rule may name a body that is hidden from this tab."""
        registry, name = self._scene.registry, self.name(body)
        if entity := isinstance(name, str) and registry.by_name.get(name):
            return entity.number
        if isinstance(name, str) and (unseen or self.in_rule):
            if (number := number_in(name)) is not None:
                return number
            if hidden := [entity for entity in registry.set_up if entity.name == name]:
                return hidden[0].number
        return registry.find(name).number
