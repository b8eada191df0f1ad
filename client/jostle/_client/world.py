"""One round in one tab: the space, its shared bodies, and the order of work in a step."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jostle._dice.table import Table
from jostle._physics import geometry, motion
from jostle._physics.ballast import Ballast
from jostle._physics.lulling import Lulling
from jostle._physics.space import Space
from jostle._physics.steadying import Steadying
from jostle._protocol.level import Level, Listing, Terms
from jostle._protocol.records import MOTION, QUANTA_PER_VIEW, STEP, Motion
from jostle.visibility import _describe_set

from .attaching import Attaching
from .copies import Copies
from .cues import Cues
from .deeds import Deeds
from .describing import Describing
from .dragging import Dragging
from .drives import StopsDrive
from .entity import Entity
from .handling import Handling
from .hits import Hits
from .knocks import Knocks
from .leading import Leading
from .ownership import Ownership
from .platforms import Platforms
from .population import Population
from .predicting import Predicting
from .registry import Registry, check_body
from .replaying import Replaying
from .resting import Resting
from .riders import Riders
from .sending import Sending
from .suspension import Suspension
from .touching import claim_touched, mixed_contacts
from .view import View

if TYPE_CHECKING:
    from .client import Client
    from .session import Session


class World:
    def __init__(self, client: "Client", first_revision: int = 0) -> None:
        self.client = client
        self.room, self.clock, self.roster = client.room, client.clock, client.roster
        self.hooks = client.game._hooks
        self.span = float(max(client.game.size))
        """The width of the view. Every tolerance is a share of it, so any unit of length works."""
        self.quantum = self.span / QUANTA_PER_VIEW
        self.me = 0
        self.setting_up = False
        self.building = 0
        self.is_replay = False
        self._postponed: deque[Callable[[], None]] = deque()

        self.space = Space(self.span)
        self.reading = self.space.read()
        self.ballast = Ballast()
        self.lulling = Lulling(self.space)
        self.steadying = Steadying()
        self.registry = Registry(self.space)
        self.props: dict[Entity, None] = {}
        self.predicted: dict[Entity, None] = {}
        self.view = View(self, first_revision)
        self.copies = Copies(self)
        self.resting = Resting(self)
        self.describing = Describing(self)
        self.sending = Sending(self)
        self.ownership = Ownership(self)
        self.handling = Handling(self)
        self.knocks = Knocks(self)
        self.replaying = Replaying(self)
        self.leading = Leading(self)
        self.predicting = Predicting(self)
        self.attaching = Attaching(self)
        self.platforms = Platforms(self)
        self.riders = Riders(self)
        self.population = Population(self)
        self.cues = Cues(self)
        self.hits = Hits(self)
        self.deeds = Deeds(self)
        self.dragging = Dragging(self)
        self.suspension = Suspension(self)
        self.dice = Table(self)

    @property
    def session(self) -> "Session":
        return self.client.session

    def set_up(self) -> Level:
        """Run the game's set-up, and describe the result for the relay."""
        game = self.client.game
        self.setting_up, self.building = True, 1
        if self.hooks.setup:
            self.hooks.setup(self.room, self.space)
        self.setting_up, self.building = False, 0
        self.reading = self.space.read()
        return Level(
            self.quantum,
            self.registry.scenery_digest(self.quantum),
            tuple(map(self._listing, self.registry.set_up)),
            self.hooks.avatar is not None,
            game.seats,
            game.spectators,
            tuple(self.hooks.periods.items()),
            _describe_set(game.visibility),
            game.bandwidth,
        )

    @cached_property
    def _has_rules(self) -> bool:
        entities = self.registry.set_up
        return bool(self.client.game.visibility or any(entity.terms.rules for entity in entities))

    def _listing(self, entity: Entity) -> Listing:
        check_body(entity)
        entity.traits = entity.first_traits = entity.read_traits()
        self.enrol(entity)
        drive = self.platforms.by_name[entity.name]._drive if entity.is_platform else None
        if isinstance(drive, StopsDrive):
            drive.warn_of_falling(entity.name, self.space.gravity)
        shape = geometry.digest(entity.body.shapes, self.quantum)
        packed, route = MOTION.pack(*entity.motion()), drive.route if drive else None
        supports = self.suspension.first_supports(entity) if self._has_rules else ()
        return Listing(
            entity.name, shape, packed, entity.terms, entity.is_platform, route, supports
        )

    def build(self, number: int, name: str, terms: Terms, recipe: Callable[[], Any]) -> Entity:
        self.building += 1
        try:
            entity = self.registry.build(number, name, terms, recipe)
        finally:
            self.building -= 1
        self.enrol(entity)
        return entity

    def enrol(self, entity: Entity) -> None:
        self.view.jumped(entity)
        if entity.terms.policy == "shared":
            self.props[entity], entity.placed = None, motion.read(entity.body)
        if entity.terms.predicted:
            self.predicted[entity] = None

    def dismiss(self, entity: Entity) -> None:
        for part in (self.copies, self.ownership, self.predicting, self.attaching, self.leading):
            part.forget(entity)
        self.handling.forget(entity)
        self.suspension.forget(entity)
        self.props.pop(entity, None)
        self.predicted.pop(entity, None)
        self.riders.board(entity, None)
        self.view.settle(entity)
        self.registry.remove(entity)

    def move(self, entity: Entity, new: Motion) -> None:
        """Change a body's physics at once, and let its picture catch up."""
        shown = self.view.motion(entity)
        if entity.motion() != new:
            entity.put(new)
        self.view.show_at(entity, shown)
        if max(map(abs, motion.gap(shown, new)[1:])) > self.span / 2:
            self.view.jumped(entity)

    def jump(self, entity: Entity, new: Motion) -> None:
        """Change both, passing through nothing on the way."""
        entity.put(new)
        entity.track.offset = entity.track.rest = None
        self.view.jumped(entity)
        self.space.reindex(entity.body)

    def when_free(self, action: Callable[[], None]) -> None:
        """Now, or if pymunk is in a callback then after it, and in order either way."""
        self._postponed.append(action)
        self._catch_up()

    def _catch_up(self) -> None:
        while self._postponed and not self.space.busy:
            self._postponed.popleft()()

    def notify(self, kind: str, *arguments: Any) -> None:
        for listener in self.hooks.listeners.get(kind, ()):
            listener(self.room, *arguments)

    def step(self) -> None:
        self.view.begin_step()
        self.ownership.notice_moved_props()
        self.platforms.drive()
        self.copies.advance()
        self.cues.run()
        self._run_game()

        self.ownership.notice_moved_props()
        self.platforms.set_off()
        self.copies.steer()
        self.suspension.before_step()
        self._step_space()
        self._catch_up()
        self.suspension.after_step()
        self.copies.keep_out_of_walls()
        self.attaching.place_all()
        self.reading = self.space.read()
        for entity in self.props:
            entity.placed = motion.read(entity.body)

        touches = mixed_contacts(self)
        self.handling.sense([copy for _, copy in touches if copy.player])
        claim_touched(self, touches)
        self.knocks.after_claims(touches)
        self.predicting.claim_approaching()
        self.leading.decide()
        self.riders.update()
        self.hits.report()
        self.ownership.flush()
        self.describing.notice_moved_statics()
        self.sending.send()
        self.platforms.report_arrivals()
        self.dice.step()

    def _step_space(self) -> None:
        followed = self.leading.followed()
        self.resting.hold(followed)
        self.ballast.add(entity.body for entity in (*followed, *self.suspension.held))
        iterations = self.space.iterations
        self.space.iterations *= self.steadying.factor(self.reading.awake)
        try:
            self.space.step(STEP)
        finally:
            self.space.iterations = iterations
            self.ballast.drop()
        self.lulling.after_step(self.resting.sleepless(followed), STEP)

    def _run_game(self) -> None:
        me = self.roster.me
        if self.hooks.control and me.seat is not None and (me.body or not self.hooks.avatar):
            self.hooks.control(self.room, me, STEP)
        self.replaying.before_step()
        self.notify("update", STEP)
        self.dragging.before_step()

    def flush(self) -> None:
        """Send the present state of every body, without waiting for the next snapshot."""
        self._catch_up()
        self.reading = self.space.read()
        self.describing.notice_moved_statics()
        self.ownership.notice_moved_props()
        self.ownership.flush()
        self.sending.send(everything=True)
