"""Bodies coming and going on the relay's word."""

from jostle._authoring.runner import FAILURES, Runner
from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.changes import JOINT, PARENT, PRESENCE, is_added
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.net.timeline import Timeline
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.signal import Signal
from jostle._sync.scene.things import Thing

from .left_out import LeftOut
from .motions import Motions
from .recipes import Recipes
from .replica import Replica


class Spawning:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        roster: Roster,
        runner: Runner,
        timeline: Timeline,
        attachments: Attachments,
        motions: Motions,
        recipes: Recipes,
        replica: Replica,
    ) -> None:
        self._scene = scene
        self._clock = session.clock
        self._session = session
        self._roster = roster
        self._runner = runner
        self._timeline = timeline
        self._attachments = attachments
        self._motions = motions
        self._recipes = recipes
        self._replica = replica
        self._leaving: dict[int, object] = {}
        """Bodies that are gone, but whose last moments are still to be drawn."""
        self._shown: set[str] = set()
        self._relisted: dict[Entity, None] = {}
        self.left_out = LeftOut()
        self.own_avatar_came = Signal()
        scene.relisted.connect(self._relisted.setdefault)

    def synchronise(self, welcome: m.Welcome, restarted: bool) -> None:
        """Match a Welcome, keeping what this tab has done that the relay has yet to hear."""
        registry, unheard = self._scene.registry, list(self._session.unheard_effects())
        keep = {appear.body for appear in welcome.bodies}
        keep |= {action.record.body for action in unheard if isinstance(action, a.Spawn)}
        despawned = {action.body for action in unheard if isinstance(action, a.Despawn)}
        self._motions.drop_claims()
        self._replica.restart()
        for entity in list(registry.by_name.values()):
            if entity.number not in keep and not entity.is_platform:
                self.remove(entity)
                if self._scene.may_hide:
                    self._scene.severed.hide(entity)
            elif entity.mine:
                for member in entity.members:
                    self._scene.dirty.restart(member)
        # Before the bodies, since a prefab may read the space, and after, since it may change it.
        apart = [each for each in self._scene.catalog.by_ref.values() if _is_apart(each, keep)]
        self._replica.match(apart, welcome.changes)
        arrivals = self._take_all([b for b in welcome.bodies if b.body not in despawned], restarted)
        self._replica.match(apart, welcome.changes)
        self._replica.rebind()
        self._attachments.place_all()
        for entity in registry.set_up:
            if entity.is_platform:
                self.announce(entity)
        for entity, previous in arrivals:
            self.announce(entity)
            self._motions.report(entity, previous, "inherited")

    def _take_all(self, bodies: list[m.Appear], restarted: bool) -> list[tuple[Entity, int]]:
        """One whose prefab needs a body that comes later in the list gets a second turn."""
        self.left_out.clear()
        taken = [self._take(appear, restarted=restarted, quietly=True) for appear in bodies]
        again = [appear for appear in bodies if appear.body in self.left_out]
        taken += [self._take(appear, restarted=restarted) for appear in again]
        return list(filter(None, taken))

    def heard(self, message: m.Downward) -> None:
        """Note what a prefab that failed may have been waiting for."""
        if not self.left_out:
            return
        if isinstance(message, m.Presence | m.Committed | m.Patched):
            self.left_out.news()
        elif isinstance(message, m.Changed):
            self._timeline.after(message.sender, message.tick, self.left_out.news)

    def retry(self) -> None:
        """A body that can now be built is asked for again: all news of it has been ignored."""
        for appear in self.left_out.due(self._clock.time) if self.left_out else ():
            if entity := self._build_or_leave_out(appear, quietly=True):
                self.remove(entity)
                self._session.do(a.Describe(appear.body))

    def appear(self, appear: m.Appear) -> None:
        if arrival := self._take(appear, restarted=False):
            entity, previous = arrival
            self._replica.rebind()
            self._motions.begin_buffer(appear)
            self.announce(entity)
            self._motions.report(entity, previous, "inherited")

    def _take(
        self, appear: m.Appear, *, restarted: bool, quietly: bool = False
    ) -> tuple[Entity, int] | None:
        """Make a body match the relay's account. Returns it with its previous owner."""
        self._leaving.pop(appear.body, None)
        entity = self._scene.registry.by_number.get(appear.body)
        new = entity is None or not self._motions.has_begun(entity)
        if not (entity := entity or self._build_or_leave_out(appear, quietly=quietly)):
            return None
        previous, entity.by_rule = entity.owner, appear.by_rule
        self._replica.catch_up(entity)
        # Its weight comes before its motion, which depends on it, and its parent after its owner.
        own = tuple(change for change in appear.changes if change.key != PARENT)
        self._replica.arrived(entity, own, new=new)
        self._motions.take(entity, appear, new=new, restarted=restarted)
        self._replica.match((), [change for change in appear.changes if change.key == PARENT])
        if new and entity.player == self._session.me:
            self.own_avatar_came.emit(entity)
        return entity, previous

    def _build_or_leave_out(self, appear: m.Appear, *, quietly: bool) -> Entity | None:
        """Another player's body must not stop this tab, nor keep out everyone who comes later."""
        try:
            entity = self._recipes.build(appear)
        except FAILURES as error:
            if appear.body == ids.avatar(self._session.me):
                raise
            self.left_out.add(appear)
            if not quietly:
                self._explain(appear.prefab, error)
            return None
        self.left_out.discard(appear.body)
        self.left_out.news()
        return entity

    def _explain(self, prefab: str, error: BaseException) -> None:
        recipe = "prefab" if prefab else "avatar function"
        needs = isinstance(error, KeyError)
        cause = f"needs {error}, which is not here" if needs else f"raised {error!r}"
        self._runner.output.tell_once(
            f"A {prefab or 'player'} is left out: its {recipe} {cause[:200]}."
        )
        self._runner.fault(f"the {recipe} {prefab}".strip(), error, expected=True)

    def announce(self, entity: Entity) -> None:
        """Tell the game if it has entered `room.bodies`, or left."""
        self._relisted.pop(entity, None)
        listed = entity.name in self._scene.registry.listed
        if listed != (entity.name in self._shown):
            (self._shown.add if listed else self._shown.remove)(entity.name)
            self._runner.notify("show" if listed else "hide", entity.name)

    def announce_all(self) -> None:
        while self._relisted:
            self.announce(next(iter(self._relisted)))

    def gone(self, gone: m.Gone) -> None:
        self.left_out.discard(gone.body)
        ticket = self._leaving[gone.body] = object()

        def remove() -> None:
            if self._leaving.get(gone.body) is ticket:
                del self._leaving[gone.body]
                entity = self._scene.registry.by_number.get(gone.body)
                # This tab's own despawn is old news, and the body may have come back since.
                if entity and not (gone.tick and entity.mine and self._is_revived(gone.body)):
                    if gone.hidden:
                        self._motions.losing_sight(entity)
                    self._scene.abandoned = None if gone.hidden or gone.tick else entity
                    self.remove(entity)
                    self._scene.abandoned = None
                    if gone.hidden:
                        self._scene.severed.hide(entity)

        self._timeline.after(gone.sender, gone.tick, remove)

    def _is_revived(self, number: int) -> bool:
        """Whether a Spawn follows the Despawn, among what the relay has yet to acknowledge."""
        despawned = False
        for effect in self._session.unheard_effects(commits=True):
            if isinstance(effect, a.Despawn) and effect.body == number:
                despawned = True
            elif despawned and isinstance(effect, a.Spawn) and effect.record.body == number:
                return True
        return False

    def remove(self, entity: Entity) -> None:
        scene = self._scene
        if not scene.registry.has(entity):
            return
        for child in list(self._attachments.children):
            if self._attachments.parent(child) is entity:
                self._attachments.apply(child, None, self._clock.tick)
        things = list(scene.catalog.about.get(entity.number, ()))
        joints = [each for each in things if each.ref and each.ref[0] == JOINT]
        added = [joint for joint in joints if joint.ref and is_added(joint.ref)]
        self._replica.write({(thing, PRESENCE): False for thing in (entity.thing, *added)}, None)
        scene.dismiss(entity)
        self._replica.left(entity)
        self._motions.forget(entity)
        for thing in things if ids.spawner(entity.number) else ():
            scene.catalog.retire(thing)
        if player := self._roster.get(entity.player):
            player.body = None
        self.announce(entity)


def _is_apart(thing: Thing, present: set[int]) -> bool:
    """Whether the word on it comes with no body's Appear. A spawned body that has gone has none,
    and stays as it was for the rewinds that meet it."""
    subjects = thing.subjects
    return (
        bool(thing.cells) and present.isdisjoint(subjects) and not any(map(ids.spawner, subjects))
    )
