"""What becomes of each change in a predicted room.

What the simulation does is a guess in every tab, until its tick has settled. Then its author sends
it: the player for their `control`, and the deciding tab for a callback. Only what a player adds is
sent at once. A rewind that adds the same again is given the real thing in its place.
"""

from dataclasses import replace
from functools import partial
from itertools import groupby
from math import inf
from typing import Any

import pymunk

from jostle._authoring import lines
from jostle._authoring.context import HANDS, Context, Role
from jostle._authoring.runner import Runner
from jostle._physics import motion
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import messages as m
from jostle._sync.changes.collisions import Meeting
from jostle._sync.changes.deeds import Change, Deed
from jostle._sync.changes.parcels import Parcel
from jostle._sync.changes.verdicts import Channel, Fate, Verdicts
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.replication import blueprints
from jostle._sync.scene.aspects import is_attribute, is_in_a_rewind
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Reach, Thing
from jostle.errors import UsageError

from .callbacks import witness_of
from .journal import Journal, put
from .names import RememberedNames, cause_of
from .pushes import SimulatedMoves
from .reports import Report, Reports
from .ticks import HISTORY, WINDOW, Phase, moment

_ADDED = "#added"


class SettledVerdicts(Verdicts):
    _moves: SimulatedMoves

    def __init__(
        self,
        scene: Scene,
        session: Session,
        roster: Roster,
        runner: Runner,
        channel: Channel,
        journal: Journal,
        reports: Reports,
        names: RememberedNames,
    ) -> None:
        super().__init__(scene, session, roster, runner, channel)
        self._scene = scene
        self._journal = journal
        self._reports = reports
        self._names = names
        self.is_simulating = False

    def is_guessed(self, thing: Thing, key: str) -> bool:
        return False

    def is_final(self, context: Context) -> bool:
        return not (context.simulated and context.meeting)

    def announce(self) -> None:
        if not self.is_simulating:
            super().announce()

    def patience(self, context: Context) -> float:
        return 2 * WINDOW

    def guess_at(self, deed: Deed, thing: Thing) -> None:
        self._guesses[thing] = (0, deed.tick + self.patience(deed.context))

    def may_yet_count(self, guess: Thing) -> bool:
        """It falls to this tab to send it, if a silent witness passes on."""
        return (guess, c.PRESENCE) in self._reports.unreported()

    def _heard(self, changed: m.Changed) -> None:
        if changed.made:
            tick = changed.tick + (not changed.foreseen)
            self._names.note((changed.cause, _ADDED), tick, changed.made, undone=True)

    def judge(self, deeds: list[Deed]) -> None:
        for deed in deeds:
            for change in deed.changes:
                if is_in_a_rewind(change.key):
                    self._journal.log.note(
                        (change.thing, change.key), self._journal.now, change.old
                    )
        self._join_spawns(deeds)
        for context, group in groupby(deeds, key=lambda deed: deed.context):
            if context.simulated:
                self._simulated(context, list(group))
            else:
                self._lasting(context, list(group))

    def _join_spawns(self, deeds: list[Deed]) -> None:
        """What a run does to a body that it has spawned is part of the spawn, and is done once."""
        expected = self._scene.registry.expected
        spawns = {e.number: d for d in deeds for e in d.effects if isinstance(e, Entity)}
        numbers = {*spawns, *(entity.number for entity in expected.values())}
        expected.clear()
        for deed in [deed for deed in deeds if deed.context.simulated] if numbers else ():
            for change in list(deed.changes):
                about = change.thing.subjects
                if len(about) == 1 and about[0] in numbers:
                    deed.changes.remove(change)
                    if about[0] in spawns:
                        spawns[about[0]].changes.append(change)

    # From outside the simulation

    def _lasting(self, context: Context, deeds: list[Deed]) -> None:
        """What every tab does for itself is confirmed as late as the simulation is."""
        if isinstance(context.meeting, Meeting) and self._is_lent(context.meeting):
            context.meeting.decided_here = False
        for change in [change for deed in deeds for change in deed.changes]:
            if change.key == c.WEIGHT:
                self._reweighed(change)
        if context.standing is None and context.role is not Role.GREETING:
            later = [[e for e in deed.changes if e.key and e.thing.ref] for deed in deeds]
            for deed, changes in zip(deeds, later, strict=True):
                deed.changes = [change for change in deed.changes if change not in changes]
                if changes:
                    own = self.sift([Deed(context, deed.tick, changes)])[0]
                    self._report(own)
                    self._journal.keep(partial(self._redo, context, changes, own))
        super().judge(deeds)

    def _reweighed(self, change: Change) -> None:
        """A new type stops a body, in a rewind too. So its motion is kept, and not the change."""
        if change.old[0] != change.new[0]:
            self._journal.added(change.thing.part)
        if change.thing.entity and change.thing.entity.mine:
            self._journal.edited[change.thing.entity] = inf

    def keep(self, deeds: list[Deed], parcel: Parcel | None = None) -> None:
        journal = self._journal
        for deed in deeds:
            changes = [change for change in deed.changes if is_in_a_rewind(change.key)]
            for change in changes:
                journal.log.note((change.thing, change.key), journal.now, change.old)
                if not change.key and change.new and isinstance(change.thing.part, pymunk.Body):
                    journal.added(change.thing.part)
            if changes:
                journal.keep(partial(self._redo, deed.context, changes, None))
        for entity in [e for e in parcel.born.values() if e.thing.wanted] if parcel else ():
            journal.arrived(entity, journal.now)
            for member in entity.members:
                journal.added(member.body)

    def _redo(self, context: Context, changes: list[Change], own: Deed | None) -> None:
        """A number that the rewind has changed gets the same step, so that a timer still counts."""
        for change in changes:
            now, old, new = self._aspects.read(change.thing, change.key), change.old, change.new
            follows = context.standing is None and lines.reads(change.line, change.key)
            steps = lines.sums(change.line) or (follows and now != new)
            numeric = {type(now), type(old), type(new)} <= {int, float}
            if numeric and steps and now != old:
                change.old, change.new = now, now + (new - old)
        self._journal.write({(change.thing, change.key): change.new for change in changes})
        if own:
            self._report(own)
            for change in changes:
                if change.thing.cells.get(change.key) and change.key[0] != "_":
                    self._replica.guess(change.thing.cells[change.key], WINDOW)

    def _report(self, deed: Deed) -> None:
        if deed.changes or deed.effects:
            keys = [(change.thing, change.key) for change in deed.changes]
            send = partial(self._publish, [deed], None)
            assigned = [(e.thing, e.key) for e in deed.changes if not lines.sums(e.line)]
            self._reports.add(None, Report(deed.tick, None, send, keys, assigned))

    # From the simulation

    def _simulated(self, context: Context, deeds: list[Deed]) -> None:
        for deed in deeds:
            if deed.error and not context.replayed:
                raise deed.error
        added = [
            e for d in deeds for e in d.changes if not e.key and e.new and self._is_new(e.thing)
        ]
        own = context.role is Role.CONTROL and context.player == self._session.me
        if added and own and not context.replayed:
            self._add_at_once(context, deeds, added)
        elif added:
            self._add_again(context, deeds, added, own)
        self._note_guesses(context, deeds)
        self._report_once_settled(context, deeds, own)

    def _note_guesses(self, context: Context, deeds: list[Deed]) -> None:
        """And leave in each deed only what its author would send."""
        guessing = replace(context, counts=False, meeting=None)
        for deed in deeds:
            judged = context if context.standing is None else guessing
            shared = [e for e in deed.changes if self._is_shared(e)]
            counted = self.sift([Deed(judged, deed.tick, deed.changes)])[0].changes
            for change in counted:
                cell = self._replica.cell(change.thing, change.key, change.old)
                self._replica.guess(cell, WINDOW)
            deed.changes = counted if context.standing is None else shared

    def _report_once_settled(self, context: Context, deeds: list[Deed], own: bool) -> None:
        meeting = context.meeting if isinstance(context.meeting, Meeting) else None
        if context.standing is None or own or (context.chosen and not context.replayed):
            for deed in deeds:
                self._report(self._captured(deed))
        elif meeting and not context.chosen and any(d.changes or d.effects for d in deeds):
            if meeting.is_settling(deeds[0].tick):
                return
            send = partial(self._publish, [self._captured(deed) for deed in deeds], meeting)
            key = (meeting.phase, meeting.pair, frozenset(meeting.shapes))
            keys = [(change.thing, change.key) for deed in deeds for change in deed.changes]
            report = Report(deeds[0].tick, partial(witness_of, meeting), send, keys)
            self._reports.add(key, report)

    def _is_new(self, thing: Thing) -> bool:
        """Or has been given its ref only in this run, because the game asked for its name."""
        unborn = thing.entity in self._births.unborn or (thing.ref and not thing.description)
        added = bool(unborn and thing.ref and (thing.entity or c.is_added(thing.ref)))
        return thing.reach is Reach.UNDECIDED or (added and thing in self._recorder.adders)

    def _is_shared(self, change: Change) -> bool:
        thing = change.thing
        if thing.reach in (Reach.UNDECIDED, Reach.GUESS):
            return change.key[:1] != "_"
        return self.fate(HANDS, change) is Fate.COUNTS

    def _add_at_once(self, context: Context, deeds: list[Deed], added: list[Change]) -> None:
        """With all that the run did to the new things."""
        new = {change.thing for change in added}
        now = Deed(HANDS, deeds[0].tick, [e for d in deeds for e in d.changes if e.thing in new])
        for deed in deeds:
            deed.changes = [change for change in deed.changes if change.thing not in new]
        try:
            parcel = self._packer.pack(self.sift([now]))
        except UsageError:
            self.undo([now])
            raise
        self.keep([now], parcel)
        if parcel.items:
            made = tuple(change.thing.ref for change in added if change.thing.ref)
            self._names.note((context.player, _ADDED), now.tick, made)
            self._outbox.post(parcel, a.Edit((), context.player, made=made))
            self._take_hold([now])

    def _add_again(
        self, context: Context, deeds: list[Deed], added: list[Change], own: bool
    ) -> None:
        shared = [e.thing for e in added if self._reach(HANDS, e.thing) is Reach.ROOM]
        real = self._names.recall((cause_of(context), _ADDED)) if shared else None
        if not (real or own):
            return
        refs = list(real or ())
        for thing in shared:
            kind = next(n for n, cls in enumerate(_KINDS) if isinstance(thing.part, cls))
            thing.reach, thing.alias = Reach.GUESS, next((r for r in refs if r[0] == kind), None)
            refs = [ref for ref in refs if ref != thing.alias]
        self._aspects.write({(thing, c.PRESENCE): False for thing in shared})
        for deed in deeds:
            deed.changes = [change for change in deed.changes if change.thing not in shared]
            for change in deed.changes:
                if change.thing.ref and is_attribute(change.thing, change.key):
                    self._swap_guesses(change)

    def _swap_guesses(self, change: Change) -> None:
        """An attribute that was given a thing which is not needed gets the real one."""
        thing, key, mentioned = change.thing, change.key, self._scene.catalog.mentioned
        cell = self._replica.cell(thing, key, change.old)
        try:
            packed = self._replica.pack(cell, change.new)
        except UsageError:
            return
        if mentioned:
            self._aspects.write({(thing, key): self._replica.value(cell, packed)})
            change.new = self._aspects.snapshot(thing, key)

    def _captured(self, deed: Deed) -> Deed:
        """What it has added will have moved on by the time that it is sent."""
        for change in deed.changes:
            thing = change.thing
            if change.key or not change.new:
                continue
            if isinstance(thing.part, pymunk.Body):
                deed.motions[thing] = motion.read(thing.part)
            if not thing.ref or c.is_added(thing.ref):
                deed.captured[thing] = blueprints.capture(thing)
        return deed

    def _is_lent(self, meeting: Meeting) -> bool:
        """Then the avatar has got there on a guess at its player's input."""
        by = witness_of(meeting)
        return bool(by and by.player not in (0, self._session.me) and self._scene.registry.has(by))

    def _publish(self, deeds: list[Deed], meeting: Meeting | None) -> None:
        """A guess that has become the room's stays, from its own moment on."""
        if meeting and self._is_lent(meeting):
            return
        journal, first = self._journal, deeds[0]
        after = first.context.role in (Role.COLLISION, Role.PHYSICS)
        when = moment(first.tick + after, Phase.BEFORE_CONTROL if after else Phase.BEFORE_PHYSICS)
        new = [thing for deed in deeds for thing in deed.captured if not thing.ref]
        for deed in deeds:
            deed.changes = [e for e in deed.changes if e.thing.ref or e.thing in new]
            deed.effects = [self._moves.numbered(effect) for effect in deed.effects]
        with journal.since(when):
            try:
                parcel = self._packer.pack(deeds)
            except UsageError as error:
                self._runner.fault("a collision callback" if meeting else "@game.control", error)
                while self._births.unborn:
                    self._spawning.remove(self._births.unborn.popitem()[0])
                return
            header = self._header(deeds, parcel, meeting, new)
            self._outbox.post(parcel, header, first.tick - (not after and bool(parcel.born)))
        for deed in deeds:
            kept = {(thing, c.PRESENCE): True for thing in (*deed.captured, *deed.motions)}
            if kept:
                journal.schedule(when, partial(journal.write, kept), doubt=False)
                if first.tick < self._session.clock.tick - HISTORY:
                    journal.write_for_good(kept)  # It waited for so long that no rewind reaches it.
            for thing, then in deed.motions.items():
                journal.schedule(when, partial(put, thing.part, then), doubt=False)

    def _header(
        self, deeds: list[Deed], parcel: Parcel, meeting: Meeting | None, new: list[Thing]
    ) -> a.Edit | None:
        made = tuple(thing.ref for thing in new if thing.ref)
        if made:
            self._names.note((cause_of(deeds[0].context), _ADDED), deeds[0].tick, made)
        if meeting and (made or not self.is_stream(meeting, deeds, parcel)):
            return a.Edit((), meeting.cause, meeting.met, True, True, made)
        return (
            a.Edit((), cause_of(deeds[0].context), foreseen=True, made=made)
            if parcel.born or made
            else None
        )

    def guess_broken(self, joint: Thing) -> None:
        self._replica.guess(self._replica.cell(joint, c.PRESENCE), WINDOW)
        self._journal.write({(joint, c.PRESENCE): False})

    def snap(self, joint: Thing, by: Entity, tick: int) -> None:
        cell = self._replica.cell(joint, c.PRESENCE, True)
        if cell.target is not None:
            change = Change(joint, c.PRESENCE, True, new=False, witness=by.number)
            self._publish([Deed(Context(Role.PHYSICS), tick, [change])], None)


_KINDS: tuple[Any, ...] = (pymunk.Body, pymunk.Shape, pymunk.Constraint)
