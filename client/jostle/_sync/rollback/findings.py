"""Hits and broken joints in a predicted room. All tabs find them, and a rewind may undo one."""

from functools import partial

import pymunk

from jostle._authoring.codec import Codec
from jostle._authoring.hooks import Hooks
from jostle._sync.net.session import Session
from jostle._sync.replication.breaking import overloaded
from jostle._sync.replication.hits import Hit, Hits
from jostle._sync.scene.scene import Scene

from .callbacks import witness
from .journal import Journal
from .reports import Report, Reports
from .verdicts import SettledVerdicts


class Findings:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        hooks: Hooks,
        codec: Codec,
        journal: Journal,
        reports: Reports,
        verdicts: SettledVerdicts,
    ) -> None:
        self._scene = scene
        self._clock = session.clock
        self._journal = journal
        self._reports = reports
        self._verdicts = verdicts
        self._hits = Hits(scene, session, hooks, codec, self._found)

    def _found(self, hit: Hit, arbiter: pymunk.Arbiter) -> None:
        tick, bodies = self._clock.tick, hit.bodies
        if all(entity.settling <= tick for entity in bodies):
            report = Report(tick, partial(witness, bodies), partial(self._send, hit, tick))
            # Between two shapes of one type, pymunk calls back once from each side.
            self._reports.add((hit.rule, frozenset(bodies)), report, once=True)

    def _send(self, hit: Hit, tick: int) -> None:
        placed = self._journal.placed_at
        if all(placed.get(entity, -1) <= tick for entity in hit.bodies):
            self._hits.send(hit)

    def after_substep(self) -> None:
        """A joint that breaks leaves the space at once."""
        self._hits.after_step()
        tick = self._clock.tick
        for joint in overloaded(self._scene) if self._scene.catalog.breakable else ():
            awake = any(end.is_dynamic and not end.body.is_sleeping for end in joint.entities)
            if awake and (by := witness(joint.entities)):
                self._verdicts.guess_broken(joint)
                send = partial(self._verdicts.snap, joint, by, tick)
                report = Report(tick, partial(witness, [by]), send)
                self._reports.add(joint, report, once=True)
