"""Other tabs' bodies: taking in their snapshots, and steering each as its mode says.

A copy stays a dynamic body with its true mass, so whatever hits it gets the right momentum.
"""

from collections.abc import Container, Mapping

from jostle._protocol import messages as m
from jostle._protocol.records import unpack_delta, unpack_numbers
from jostle._sync.net.clock import Clock
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.modes import Trigger
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.states import Mode
from jostle._sync.scene.ties import Ties
from jostle._sync.scene.track import Sample

from . import seams
from .batching import Batching
from .copies import Copies
from .extrapolation import Extrapolation
from .forecasting import Forecasting
from .interpolation import Interpolation
from .landings import soften_landings
from .resting import RestingCopies
from .snapshot_buffer import SnapshotBuffers, in_world

_MOVED_ELSEWHERE = (Mode.ATTACHED, Mode.REPLAYED, Mode.FREE)


class SteeredCopies(Copies):
    def __init__(self, scene: Scene, clock: Clock, buffers: JitterBuffers) -> None:
        self._scene = scene
        self._buffers = buffers
        self._snapshots = SnapshotBuffers(scene)
        self.moving = self._snapshots.moving
        self._guessed: list[Entity] = []
        """The copies that this step takes where their owners never had them: by local physics, or
        on a platform that has moved on since."""
        self._batches = Batching(scene, clock, buffers, self._snapshots)
        self._batched = 0
        self.resting = RestingCopies(scene, self._snapshots)
        self._interpolation = Interpolation(scene, clock, self._snapshots, self.resting)
        self._extrapolation = Extrapolation(scene, buffers, self.resting)
        self._forecasting = Forecasting(scene, clock, self._snapshots)
        scene.modes.entered[Mode.ATTACHED].connect(self._batches.release)
        scene.modes.left[Mode.ATTACHED].connect(self._detached)
        scene.removed.connect(self.forget)
        scene.reshaped.connect(self._batches.release)

    def receive(self, snapshot: m.Snapshot) -> None:
        self._buffers.of(snapshot.sender).arrived(snapshot.tick, timely=not snapshot.late)
        numbers = unpack_numbers(snapshot.bodies)
        taken = self._batches.receive(snapshot, numbers)
        if len(taken) != len(numbers) + len(snapshot.records):
            self.read(snapshot, self._scene.registry.by_number, taken)

    def read(
        self, snapshot: m.Snapshot, entities: Mapping[int, Entity], taken: Container[Entity] = ()
    ) -> None:
        buffer, tick = self._buffers.of(snapshot.sender), snapshot.tick
        numbers, quantum = unpack_numbers(snapshot.bodies), self._scene.quantum
        for record in snapshot.records:
            entity = entities.get(record.body)
            if entity and entity not in taken and not entity.track.overruled:
                self._batches.release(entity)
                sample = self._snapshots.decode(entity, record, b"", tick, buffer)
                if not self.resting.takes_lying_down(entity, sample):
                    self._snapshots.add(entity, sample)
        for index, entity in enumerate(map(entities.get, numbers)):
            if entity and entity not in taken and (base := entity.track.base):
                self._batches.release(entity)
                moved = unpack_delta(base, snapshot.deltas, quantum, index)
                samples = entity.track.samples
                # A record that the relay held back comes with the delta that has overtaken it.
                overtaken = samples.pop() if samples and samples[-1].tick == tick else None
                held_back = overtaken.record if overtaken else None
                self._snapshots.add(entity, Sample(tick, moved, buffer, held_back))

    def restart(self, entity: Entity, appear: m.Appear) -> None:
        self._batches.release(entity)
        self.clear(entity)
        if record := appear.record:
            buffer = self._buffers.of(appear.owner)
            sample = self._snapshots.decode(entity, record, appear.delta, appear.tick, buffer)
            entity.track.play_from(sample)
        self.follow(entity)

    def freeze(self, entity: Entity) -> None:
        """A new owner is to carry on from the last word on it, not from where it has coasted."""
        if last := entity.track.last:
            entity.track.rewind(in_world(last))

    def single_out(self, entity: Entity) -> None:
        self._batches.release(entity)

    def take_back(self, entity: Entity) -> None:
        self.follow(entity)
        self._forecasting.doubt(entity)

    def follow(self, entity: Entity) -> None:
        self._batches.release(entity)
        self._scene.modes.apply(entity, Trigger.FOLLOW)
        self._snapshots.interrupt(entity)

    def _detached(self, entity: Entity) -> None:
        if not entity.mine:
            self.follow(entity)

    def forget(self, entity: Entity) -> None:
        self._batches.release(entity)
        self._snapshots.forget(entity)

    def advance(self) -> None:
        """Take in the samples that the jitter buffers have reached."""
        self._batches.drop_starved()
        self._snapshots.catch_up()
        self._batched = len(self._batches)

    def steer(self) -> None:
        """Before a step: set each copy so that the step brings it to its target."""
        registry, severed, self._guessed = self._scene.registry, self._scene.severed.bodies(), []
        if len(self._batches) != self._batched:
            self._snapshots.catch_up()  # For those that a change has taken out of their batch.
        if len(registry.by_id) != len(registry.mine) + len(self.moving) + len(self._batches):
            self.resting.pin()
        self._batches.steer()
        for entity in self._interpolation.steer_plain(self.moving):
            if entity.mode in _MOVED_ELSEWHERE or (
                entity.terms.predicted and self._forecasting.steer(entity)
            ):
                self._guessed.append(entity)
            elif target := self._interpolation.target(entity):
                self._interpolation.approach(entity, target)
                if entity.track.last and entity.track.last.platform:
                    self._guessed.append(entity)
            else:
                self._extrapolation.coast(entity, severed=entity in severed)
                self._guessed.append(entity)
        self._interpolation.ease()
        self._batches.gather()

    def after_step(self) -> None:
        self._scene.space.passages.next_step()
        self._forecasting.after_step()
        self._interpolation.keep_out_of_piles()
        if self._guessed:
            soften_landings(self._scene, self._guessed)

    def close_seams(self, ties: Ties) -> None:
        """Once the pictures have been eased."""
        ties.refresh()
        suspects = self._guessed + [
            end for web in ties.webs for a, b, _ in web.ties if a.owner != b.owner for end in (a, b)
        ]
        if suspects:
            seams.close(self._scene, suspects)
