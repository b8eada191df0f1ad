"""Simulating another tab's bodies, and running their player's input if they are an avatar."""

from dataclasses import dataclass, replace

import pymunk
from pymunk import Vec2d

from jostle._authoring.runner import Runner
from jostle._protocol.records import RESTING, STEP, Controls
from jostle._sync.net.clock import Clock
from jostle._sync.net.roster import Roster
from jostle._sync.remote.steering import SteeredCopies
from jostle._sync.scene.contacts import Contacts
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.track import Track

from .late_input import LateInput
from .trail import Trail

# Raising it tries for longer to bring a still body to its owner's exact place.
_SETTLING_TICKS = 60
# The share of the error mended meanwhile. Raising it closes the gap sooner.
_SETTLING_PER_STEP = 0.1
# Raising it leaves a still body to settle from further away, through whatever lies between.
_SETTLING_WIDTHS = 0.25
# Raising it gives up correcting faster bodies, once they have crept for a while.
_CREEPING_VIEWS_PER_SECOND = 0.01
# A body that is slower than this stands, for a late push. Raising it makes up for fewer in full.
_STANDING_VIEWS_PER_SECOND = 1 / 400


@dataclass(slots=True)
class Lead:
    trail: Trail
    until: int
    """The tick after which it is steered again, unless an influence is found meanwhile."""
    confirmed: int
    """The last tick at which the avatar's own tab reported a contact, or else the lead's first."""
    driven: int
    """The tick of the last sample whose drive it has had."""
    heard: int | None = None
    """If its input is played from the jitter buffer: the tick of the last that was."""
    met: bool = False
    astray: int = 0
    misplaced: int = 0
    """For how many steps its own tab has had it on another side of what it touches."""
    unreported: int = 0
    """For how many steps it has touched something here that its own tab has not told of."""
    quiet: int = 0
    """For how many steps it has hardly moved, here or by its owner's word."""
    slow_at: Vec2d | None = None
    """Where it last was slow. One that only trembles there has hardly moved either."""
    aligned: bool = False
    """Whether its wheels have been turned to their owner's angles since."""
    settling: int = 0
    """For how many steps both tabs have had it at rest."""


class InputReplay:
    def __init__(
        self,
        scene: Scene,
        clock: Clock,
        roster: Roster,
        runner: Runner,
        contacts: Contacts,
        copies: SteeredCopies,
    ) -> None:
        self._scene = scene
        self._clock = clock
        self._roster = roster
        self._runner = runner
        self._contacts = contacts
        self._copies = copies
        self.late_input = LateInput(slow=self._scene.span * _STANDING_VIEWS_PER_SECOND)
        self.leads: dict[Entity, Lead] = {}
        """The wholes that are replayed here."""
        scene.modes.entered[Mode.REPLAYED].connect(self._begun)
        scene.modes.left[Mode.REPLAYED].connect(self._ended)

    def begin(self, whole: Entity, *, buffered: bool) -> Lead | None:
        """Replay it with all its parts, or go on doing so.

        `buffered` input is a little later, but acts on the very steps that it did in its own tab.
        That suits a replay which must keep to its player's path over scenery.
        """
        known = whole in self.leads
        for member in whole.members:
            if member.mode is not Mode.REPLAYED and whole.mode is not Mode.ATTACHED:
                self._copies.follow(member)
                self._scene.modes.apply(member, Trigger.REPLAY)
        lead = self.leads.get(whole)
        if lead and buffered and not known and whole.track.last:
            lead.heard = whole.track.last.tick
        return lead

    def end(self, whole: Entity) -> None:
        for member in whole.members:
            self._copies.follow(member)

    def _begun(self, entity: Entity) -> None:
        if entity.whole is entity:
            tick, last = self._clock.tick, entity.track.last
            trail = Trail(entity, self._clock)
            self.leads[entity] = Lead(trail, tick, tick, last.tick if last else 0)

    def _ended(self, entity: Entity) -> None:
        self._scene.smoothing.ease_to_rest(entity, None)
        if self.leads.pop(entity, None):
            self.late_input.forget(entity)
            for part in entity.members[1:]:
                if part.mode is Mode.REPLAYED and not entity.mine:
                    self._copies.follow(part)

    def run_controls(self) -> None:
        for whole, lead in list(self.leads.items()):
            if whole.player:
                self._replay(whole, lead)
        for avatar in self._scene.registry.avatars.values():
            avatar.track.forget_keys()

    def _replay(self, avatar: Entity, lead: Lead) -> None:
        player, last = self._roster.players.get(avatar.player), avatar.track.last
        controls = _controls(avatar.track, lead)
        if not (self._runner.hooks.control and player and controls) or player.away:
            return
        player._hands.now = controls
        body = avatar.body
        velocity, force, torque = body.velocity, body.force, body.torque
        before = [member.motion() for member in avatar.members]
        self._runner.replay(self._runner.hooks.control, player)
        if self._scene.dirty.has_jumped(before[0], avatar.motion()):
            # A respawn is too much to guess. If it is true, its owner's snapshot will tell of it.
            for member, earlier in zip(avatar.members, before, strict=True):
                member.put(earlier)
            body.force, body.torque = force, torque
            return
        impulse = (body.velocity - velocity) * body.mass + (body.force - force) * STEP
        input = (controls.axis, controls.keys, controls.pointer_down)
        late = (last.buffer.lateness if lead.heard is None else last.buffer.delay) if last else 0
        self.late_input.note(avatar, impulse, input, round(late))

    def is_still(self, whole: Entity) -> bool:
        """Whether it is at rest here, and by its owner's newest word."""
        track = whole.track
        return (
            bool(track.last and track.last.flags & RESTING and not track.samples)
            and _is_idle(whole.body, self._scene.space.idle_speed_threshold)
            and all(other.sent.resting for other in self._contacts.reported(whole) if other.mine)
        )

    def come_to_rest(self, whole: Entity, lead: Lead) -> bool:
        """Once all is still and it is nearly right, show it exactly where its owner has it."""
        last = whole.track.last
        lead.quiet = lead.quiet + 1 if self._is_creeping(whole, lead) else 0
        if last and lead.quiet > lead.trail.ticks + _SETTLING_TICKS:
            # Easing it has not worked, and would only keep what it touches awake.
            resting = last.flags & RESTING and not whole.track.samples
            for member in whole.members:
                if resting and not lead.aligned:
                    self._align(member)
                self._show(member, at_rest=bool(resting))
            lead.aligned = lead.aligned or bool(resting)
            return True
        lead.aligned = False
        error = Vec2d(*last.motion[1:3]) - whole.body.position if last else Vec2d.zero()
        near = last and not last.platform and error.length < whole.width * _SETTLING_WIDTHS
        if not (near and self.is_still(whole)):
            lead.settling = 0
            for member in whole.members:
                self._show(member, at_rest=False)
            return False
        lead.settling += 1
        tied = self._contacts.ties.neighbours(whole)
        easing = error.length > self._scene.quantum and lead.settling < _SETTLING_TICKS
        for member in whole.members:
            if easing and not tied:
                member.body.position += error * _SETTLING_PER_STEP
            self._show(member, at_rest=True)
        return not (easing and tied)

    def _is_creeping(self, whole: Entity, lead: Lead) -> bool:
        last, place = whole.track.last, whole.body.position
        slow = self._scene.span * _CREEPING_VIEWS_PER_SECOND
        if not last or last.platform or Vec2d(*last.motion[3:5]).length >= slow:
            return False
        if whole.body.velocity.length < slow:
            lead.slow_at = place
        slop = self._scene.space.collision_slop
        return lead.slow_at is not None and place.get_distance(lead.slow_at) < slop

    def _align(self, entity: Entity) -> None:
        """Nothing else corrects the angle of a wheel, as it makes no difference to the physics."""
        last, now = entity.track.last, entity.motion()
        turn = abs(last.motion[0] - now[0]) if last and entity.is_round else 0
        if last and turn * entity.reach > self._scene.space.collision_slop:
            self._scene.move(entity, (last.motion[0], *now[1:]))

    def _show(self, entity: Entity, *, at_rest: bool) -> None:
        last = entity.track.last
        self._scene.smoothing.ease_to_rest(entity, last.motion if at_rest and last else None)


def _controls(track: Track, lead: Lead) -> Controls | None:
    record, pressed = track.newest, track.pressed
    if lead.heard is not None and track.last and track.last.record:
        new = [s.record for s in (track.before, track.last) if s and s.tick > lead.heard]
        pressed = tuple(key for r in new if r and r.controls for key in r.controls.pressed)
        record, lead.heard = track.last.record, track.last.tick
    return replace(record.controls, pressed=pressed) if record and record.controls else None


def _is_idle(body: pymunk.Body, speed: float) -> bool:
    return body.velocity.length < speed and body.force == (0, 0)
