"""Bodies coming and going on the relay's word, and their data and attachments."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from jostle._physics import motion
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.level import Terms
from jostle._protocol.records import BLOCK, MOTION, RESTING, TELEPORTED

from .copies import in_world
from .entity import Entity, Sent, Track
from .guarding import read_only
from .values import UnreadableError

if TYPE_CHECKING:
    from .world import World

_FIX = "A body's data is read-only. Its owner changes it with room.set_data(name, key=value)."


def spawned_name(prefab: str, number: int) -> str:
    return f"{prefab}#{number // BLOCK}.{number % BLOCK}"


class Population:
    def __init__(self, world: "World") -> None:
        self.world = world
        self._leaving: dict[int, object] = {}
        """Bodies that are gone, but whose last moments are still to be drawn."""
        self._shown: set[str] = set()

    def synchronise(self, welcome: m.Welcome, restarted: bool) -> None:
        """Match a Welcome, keeping what this tab has done that the relay has yet to hear."""
        world, registry = self.world, self.world.registry
        round = welcome.identity.round
        unheard = [do.action for do in world.session.unacknowledged if do.round == round]
        keep = {appear.body for appear in welcome.bodies}
        keep |= {action.record.body for action in unheard if isinstance(action, a.Spawn)}
        despawned = {action.body for action in unheard if isinstance(action, a.Despawn)}
        world.ownership.drop_claims()
        for entity in list(world.suspension.held):
            world.suspension.forget(entity)
        for entity in list(registry.by_number.values()):
            if entity.number not in keep and not entity.is_platform:
                self.remove(entity)
            elif entity.mine:
                world.sending.begin(entity)
        arrivals = [
            self._take(appear, restarted=restarted)
            for appear in welcome.bodies
            if appear.body not in despawned
        ]
        for action in unheard:
            if isinstance(action, a.SetData | a.Attach):
                self._redo(action)
        world.attaching.place_all()
        for entity in registry.set_up:
            if entity.is_platform:
                self.announce(entity)
        for entity, previous in filter(None, arrivals):
            self.announce(entity)
            world.ownership.report(entity, previous, "inherited")

    def _redo(self, action: a.SetData | a.Attach) -> None:
        if entity := self.world.registry.by_number.get(action.body):
            self.change(entity, action)

    def appear(self, appear: m.Appear) -> None:
        if arrival := self._take(appear, restarted=False):
            entity, previous = arrival
            if appear.owner and not appear.delta and appear.epoch == 1 and appear.prefab:
                self.world.copies.playout(appear.owner).arrived(appear.tick)
            self.announce(entity)
            self.world.ownership.report(entity, previous, "inherited")

    def _take(self, appear: m.Appear, *, restarted: bool) -> tuple[Entity, int] | None:
        """Make a body match the relay's account. Returns it with its previous owner."""
        world = self.world
        self._leaving.pop(appear.body, None)
        entity = world.registry.by_number.get(appear.body)
        new = entity is None or entity.name not in self._shown
        if not (entity := entity or self._build(appear)):
            return None
        previous = entity.owner
        if new and appear.record and (appear.delta or appear.record.flags & RESTING):
            entity.settling = world.clock.tick + 3
        placed = bool(appear.record and appear.record.flags & TELEPORTED and not appear.delta)
        same_epoch = entity.epoch == appear.epoch or restarted
        if not (entity.mine and appear.owner == world.me and same_epoch and not new):
            self._restart(entity, appear, jump=new or placed)
        world.ownership.assign(entity, appear.owner, appear.epoch, appear.held, "inherited")
        world.ownership.reconcile_hold(entity)
        entity.unechoed = dict.fromkeys(entity.unechoed, 0)
        for kind in entity.versions:
            entity.versions[kind] = world.client.next_serial()
        self._set_data(entity, appear.data)
        world.attaching.apply(entity, appear.attachment)
        return entity, previous

    def _restart(self, entity: Entity, appear: m.Appear, *, jump: bool) -> None:
        world = self.world
        entity.claim = 0
        if not jump:
            entity.settling = world.clock.tick + 3
        world.registry.set_mine(entity, False)
        world.riders.board(entity, None)
        world.leading.led.pop(entity, None)
        entity.traits = entity.read_traits()
        world.copies.restart(entity, appear)
        if appear.record and (last := entity.track.last):
            entity.take_traits(appear.record.traits)
            now = in_world(last)
            away = motion.gap(now, entity.motion())
            # A body that is already there stays as exact, and as asleep, as set-up made it.
            if MOTION.pack(*entity.motion()) == MOTION.pack(*now):
                entity.track.last = last if last.platform else last._replace(motion=entity.motion())
            elif jump or max(map(abs, away[1:])) > world.span / 20:
                world.jump(entity, now)

    def _build(self, appear: m.Appear) -> Entity | None:
        """None for a body that this game has no recipe for, which only a faulty peer can cause."""
        world, number = self.world, appear.body
        if 0 <= number < len(world.registry.set_up):
            entity = world.registry.set_up[number]
            world.registry.restore(entity)
            world.enrol(entity)
            return entity
        player = world.roster.get(number // BLOCK)
        if number % BLOCK == 0 and player and player.avatar and world.hooks.avatar:
            recipe = partial(world.hooks.avatar, world.room, world.space, player)
            entity = world.build(number, player.avatar, Terms("fixed"), recipe)
            player.body = entity.body
            return entity
        try:
            arguments = world.client.codec.unpack(appear.arguments, dict)
        except UnreadableError:
            return None
        if appear.prefab not in world.hooks.named["prefab"] or not appear.terms:
            return None
        try:
            return self.build_prefab(number, appear.prefab, appear.terms, arguments)
        except KeyError as error:
            # It worked for its spawner, and must not keep everyone who comes later out.
            world.client.notices.append(
                f"A {appear.prefab} is left out: its prefab needs {error}, which is not here."
            )
            return None

    def build_prefab(self, number: int, prefab: str, terms: Terms, arguments: Any) -> Entity:
        world = self.world
        recipe = partial(world.hooks.named["prefab"][prefab], world.room, world.space, **arguments)
        return world.build(number, spawned_name(prefab, number), terms, recipe)

    def announce(self, entity: Entity) -> None:
        if entity.name not in self._shown and entity.number in self.world.registry.by_number:
            self._shown.add(entity.name)
            self.world.notify("show", entity.name)

    def gone(self, gone: m.Gone) -> None:
        ticket = self._leaving[gone.body] = object()

        def remove() -> None:
            if self._leaving.get(gone.body) is ticket:
                del self._leaving[gone.body]
                if entity := self.world.registry.by_number.get(gone.body):
                    (self._lose if gone.hidden else self.remove)(entity)

        self.world.cues.at(gone.sender, gone.tick, remove)

    def _lose(self, entity: Entity) -> None:
        self.world.suspension.losing(entity)
        previous, entity.owner = entity.owner, 0
        self.world.ownership.report(entity, previous, "hidden")
        if entity.number in self.world.registry.by_number:
            self.remove(entity)

    def remove(self, entity: Entity) -> None:
        world = self.world
        for child in list(world.attaching.children):
            if world.attaching.parent(child) is entity:
                world.attaching.apply(child, None, world.clock.tick)
        world.dismiss(entity)
        entity.track, entity.sent = Track(), Sent()
        entity.owner = entity.claim = 0
        if player := world.roster.get(entity.player):
            player.body = None
        if entity.name in self._shown:
            self._shown.remove(entity.name)
            world.notify("hide", entity.name)

    def change(self, entity: Entity, action: a.SetData | a.Attach) -> None:
        """Apply this tab's own change at once."""
        kind = "data" if isinstance(action, a.SetData) else "attachment"
        entity.unechoed[kind] += 1
        entity.versions[kind] = self.world.client.next_serial()
        if isinstance(action, a.SetData):
            self._set_data(entity, action.data, entity.data)
        else:
            self.world.attaching.apply(entity, action)

    def data(self, data: m.Data) -> None:
        self._in_turn(data.body, "data", data, lambda entity: self._set_data(entity, data.data))

    def attached(self, attached: m.Attached) -> None:
        attach = attached.attachment
        apply = partial(self.world.attaching.apply, attach=attach, tick=attached.tick)
        self._in_turn(attach.body, "attachment", attached, apply)

    def _in_turn(
        self, number: int, kind: str, change: m.Data | m.Attached, apply: Callable[[Entity], None]
    ) -> None:
        """Apply changes in the relay's order, though each waits for its own sender's playout."""
        if not (entity := self.world.registry.by_number.get(number)):
            return
        if change.sender == self.world.me and entity.unechoed[kind]:
            entity.unechoed[kind] -= 1
        if entity.unechoed[kind]:
            return
        version = self.world.client.next_serial()

        def act() -> None:
            if version > entity.versions[kind] and entity.number in self.world.registry.by_number:
                entity.versions[kind] = version
                apply(entity)

        self.world.cues.at(change.sender, change.tick, act)

    def _set_data(
        self, entity: Entity, packed: bytes, kept: Mapping[str, Any] | None = None
    ) -> None:
        try:
            data = self.world.client.codec.unpack(packed, dict) if packed else {}
        except UnreadableError:
            data = {}
        entity.data = read_only({**(kept or {}), **data}, _FIX)
