"""What becomes of each change, by who made it and what it is to.

| Who ran | A change to what is shared |
|---|---|
| The one tab whose run counts | Is sent. |
| Another tab, running the same code | Is a guess. |
| Every tab | Is sent by the owner, is a guess elsewhere, and stays here if it is to scenery. |
"""

from dataclasses import replace
from enum import Enum, auto
from itertools import groupby
from math import inf
from typing import NamedTuple

import pymunk

from jostle._authoring import lines
from jostle._authoring.context import ENGINE, Context, Meeting, Role
from jostle._authoring.runner import Runner
from jostle._physics.tags import LOOKS
from jostle._protocol import actions as a
from jostle._protocol import changes as c
from jostle._protocol import messages as m
from jostle._protocol.arbitration import is_guarded
from jostle._protocol.records import STEPS_PER_SECOND
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.replication.replica import Replica
from jostle._sync.replication.spawning import Spawning
from jostle._sync.scene.aspects import Aspects, Key, is_attribute
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene
from jostle._sync.scene.things import Reach, Thing
from jostle.errors import UsageError

from .births import Births
from .deeds import Change, Deed, Move
from .guess_order import GuessOrder
from .hunches import Hunches
from .moves import Moves
from .outbox import Outbox
from .parcels import Packer, Parcel
from .recorder import Recorder

# How long a guess waits for the word of a tab that runs the same code, beyond two round trips.
_PATIENCE_TICKS = 30

_IN_EVERY_TAB = (
    "`update` and `draw` run in every tab, so each would add a body of its own. Add it in "
    "@game.step or @game.control, for everyone, or call room.local(body) to keep it as decoration."
)


class Fate(Enum):
    COUNTS = auto()
    GUESS = auto()
    LOCAL = auto()
    """It stays in this tab, though the room has the thing."""
    BUILT = auto()
    """Every tab does the same when it first meets the thing, so it is as if built so."""
    PRIVATE = auto()
    """The room has no such thing, or no such key."""


class Channel(NamedTuple):
    """The parts that a change goes through."""

    recorder: Recorder
    aspects: Aspects
    replica: Replica
    spawning: Spawning
    moves: Moves
    births: Births
    packer: Packer
    outbox: Outbox


class Verdicts:
    def __init__(
        self, scene: Scene, session: Session, roster: Roster, runner: Runner, channel: Channel
    ) -> None:
        self._session = session
        self._roster = roster
        self._runner = runner
        self._recorder, self._aspects, self._replica, self._spawning = channel[:4]
        self._moves, self._births, self._packer, self._outbox = channel[4:]
        self.minds = channel.moves.minds
        self.own_scenery: dict[Thing, None] = {}
        """What this tab has added in the belief that every tab does."""
        self._guesses: dict[Thing, tuple[int, float]] = {}
        """What it has added as a guess, each with its cause and the tick at which it is undone."""
        self._order = GuessOrder(session.clock)
        self.hunches = Hunches(session.clock, channel.aspects, channel.replica)
        scene.catalog.enrol = self._enrol_early
        scene.adopted.connect(self._adopted)
        channel.replica.played.append(self._heard)
        channel.spawning.own_avatar_came.connect(self._tie)

    # For the recorder

    def moved(self, deed: Deed, moves: list[Move]) -> None:
        moves = [move for move in moves if move.entity.whole not in self._births.unborn]
        if deed.context.by_referee:
            deed.moves = moves
            return
        for move in moves:
            if self._moves.check(deed, move):
                deed.effects += self._moves.carry_out(deed.context, move)

    def is_guessed(self, thing: Thing, key: str) -> bool:
        """Then even setting it to what it seems to be is a change."""
        return thing.cells.get(key) in self._replica.guesses

    def _enrol_early(self, thing: Thing) -> None:
        """The function that has just added it wants its name, or to send it as an argument."""
        context = self._recorder.adders.get(thing)
        if context and self.is_final(context) and self._reach(context, thing) is Reach.ROOM:
            self._runner.run(ENGINE, self._births.enrol, thing)

    def is_final(self, context: Context) -> bool:
        """Whether what it adds is the room's at once, if it counts at all."""
        return True

    def carry_out(self, deeds: list[Deed]) -> None:
        """Raises the first mistake of the function that has just returned."""
        first = None
        for meeting, group in groupby(deeds, key=lambda deed: deed.context.meeting):
            batch = list(group)
            try:
                self.judge(batch)
            except UsageError as error:
                self.undo(batch)
                if meeting or batch[0].context.role is Role.PHYSICS:
                    self._runner.fault("a collision callback", error)
                else:
                    first = first or error
        self.announce()
        if first:
            raise first

    def announce(self) -> None:
        self._spawning.announce_all()

    def judge(self, deeds: list[Deed]) -> None:
        counted = self.sift(deeds)
        sent = any(deed.changes or deed.effects for deed in counted)
        parcel = self._packer.pack(counted) if sent else None
        self.keep(deeds, parcel)
        if parcel:
            self._outbox.post(parcel, self.header(counted, parcel))
            self._take_hold(counted)
        if (meeting := deeds[0].context.meeting) and meeting.contact and meeting.decided_here:
            self._outbox.post(Parcel([]), _edit_of(meeting, in_turn=True))

    def keep(self, deeds: list[Deed], parcel: Parcel | None = None) -> None:
        """They stand, and are about to be sent if they count."""

    def header(self, deeds: list[Deed], parcel: Parcel) -> a.Edit | None:
        """A collision's outcome goes in one piece, which the relay takes or drops."""
        context = deeds[0].context
        if not (meeting := context.meeting) or context.chosen or not context.standing:
            return None
        if self.is_stream(meeting, deeds, parcel):
            return None
        return _edit_of(meeting, tuple(parcel.made), in_turn=meeting.is_paired)

    def is_stream(self, meeting: Meeting, deeds: list[Deed], parcel: Parcel) -> bool:
        """Whether a lasting contact has only set keys that any tab may set."""
        others = [e for d in deeds for c in d.changes for e in c.thing.entities if not e.mine]
        only_sets = all(isinstance(item, tuple) and item[1].key for item in parcel.items)
        guarded = any(is_guarded(entity.terms, entity.whole.held) for entity in others)
        return meeting.lasts and only_sets and not guarded

    def _take_hold(self, deeds: list[Deed]) -> None:
        """Whoever drives a body by a mouse joint, a motor or a tread should feel it at once."""
        for deed in deeds:
            for change in deed.changes if deed.context.role is Role.CONTROL else ():
                thing, key = change.thing, change.key
                tunes = key and not is_attribute(thing, key) and len(thing.needs) == 2
                drives = tunes or key == "surface_velocity" or thing.holder == self._session.me
                if drives and thing.wanted:
                    for entity in thing.entities:
                        self._moves.drive(entity)

    def _tie(self, avatar: Entity) -> None:
        self._outbox.post(Parcel([*self._packer.ties_of(avatar)]))

    # Sifting

    def sift(self, deeds: list[Deed]) -> list[Deed]:
        """Deal with all that is not to be sent, and return the rest."""
        counted = []
        for deed in deeds:
            if deed.error:
                raise deed.error
            for change in sorted(deed.changes, key=lambda change: bool(change.thing.needs)):
                if change.thing.reach is Reach.UNDECIDED and not change.key:
                    self._decide_reach(deed, change)
            changes = [change for change in deed.changes if self._counts(deed.context, change)]
            counted.append(Deed(deed.context, deed.tick, changes, deed.effects, deed.moves))
        return counted

    def _reach(self, context: Context, thing: Thing) -> Reach:
        bodies = [body for body in thing.needs if body.ref or not body.is_loose]
        reaches = {
            self._reach(context, body) if body.reach is Reach.UNDECIDED else body.reach
            for body in bodies
        }
        for reach in (Reach.DECORATION, Reach.TAB, Reach.GUESS):
            if reach in reaches:
                return reach
        if (standing := context.standing) is not None:
            return Reach.ROOM if standing else Reach.GUESS
        if isinstance(part := thing.part, pymunk.Body):
            return Reach.TAB if part.body_type == pymunk.Body.STATIC else Reach.DECORATION
        if isinstance(part, pymunk.Shape) and (entities := thing.entities):
            return Reach.ROOM if entities[0].mine else Reach.GUESS
        return Reach.TAB

    def _decide_reach(self, deed: Deed, change: Change) -> None:
        context, thing = deed.context, change.thing
        reach = self._reach(context, thing)
        if reach is Reach.ROOM and not context.by_referee:
            if self._roster.me.seat is None and context.role is Role.CONTROL:
                text = "A spectator cannot add to the space. Check room.me.seat, or call a rule."
                raise lines.at(change.line, UsageError(text))
            if not self._session.admits_more():
                thing.reach, self._guesses[thing] = Reach.GUESS, (0, -inf)
        elif reach is Reach.DECORATION and context.role is Role.LOOP and not thing.needs:
            raise lines.at(change.line, UsageError(_IN_EVERY_TAB))
        elif reach is not Reach.ROOM:
            thing.reach = reach
            self._aspects.watch(thing)
            if reach is Reach.TAB:
                self.own_scenery[thing] = None
            elif reach is Reach.GUESS:
                self.guess_at(deed, thing)

    def guess_at(self, deed: Deed, thing: Thing) -> None:
        context = deed.context
        cause = context.meeting.cause if context.meeting else 0
        self._guesses[thing] = (cause, deed.tick + self.patience(context))
        if context.role is Role.CONTROL:
            self._drop_guesses([thing])  # It is run as late as the real one comes.

    def patience(self, context: Context) -> float:
        if context.meeting:
            meeting = context.meeting
            return 0 if self._order.is_late(meeting.cause, meeting.patience) else meeting.patience
        return _PATIENCE_TICKS + 2 * self._session.clock.round_trip * STEPS_PER_SECOND

    def fate(self, context: Context, change: Change) -> Fate:
        thing, key = change.thing, change.key
        if thing.reach is Reach.UNDECIDED:
            return Fate.COUNTS if change.new is True else Fate.PRIVATE
        if thing.reach is not Reach.ROOM or key[:1] == "_" or (key == c.POSE and thing.entity):
            return Fate.PRIVATE
        cell = thing.cells.get(key)
        spoken_of = bool(cell and cell.is_spoken_of)
        standing = context.standing
        if standing is None:
            standing = self._is_owner(context, thing, key)
            if context.role is Role.GREETING and spoken_of and thing.ref != c.THE_SPACE:
                return Fate.GUESS
        greets = context.role in (Role.BUILD, Role.GREETING)
        if standing:
            return Fate.BUILT if greets and not self._can_be_sent(change) else Fate.COUNTS
        if standing is None or (key in LOOKS and context.standing is None):
            return Fate.BUILT if greets and not spoken_of else Fate.LOCAL
        return Fate.BUILT if greets and not spoken_of else Fate.GUESS

    def _is_owner(self, context: Context, thing: Thing, key: str) -> bool | None:
        """None for scenery."""
        me, ref = self._session.me, thing.ref
        if ref and ref[0] == c.PLAYER:
            return ref[1] == me
        if key == c.LOOSE_END and thing.holder:
            return thing.holder == me
        if entities := thing.entities:
            return any(entity.mine for entity in entities)
        if context.player and is_attribute(thing, key):
            return context.player == me  # What `on_join` notes about a player.
        return False if thing.subjects and thing.is_stand_in else None

    def _can_be_sent(self, change: Change) -> bool:
        try:
            self._replica.pack(self._replica.cell(change.thing, change.key, change.old), change.new)
        except UsageError:
            return False
        return True

    def _counts(self, context: Context, change: Change) -> bool:
        fate = self.fate(context, change)
        if fate is Fate.COUNTS and context.meeting:
            self.hunches.forget(change.thing.cells.get(change.key))
        if fate is Fate.PRIVATE or fate is Fate.COUNTS:
            return fate is Fate.COUNTS
        cell = self._replica.cell(change.thing, change.key, change.old)
        if fate is Fate.GUESS:
            hand = change.key == c.LOOSE_END and change.thing.holder == self._session.me
            at_once = hand or context.role in (Role.BUILD, Role.GREETING)
            self._replica.guess(cell, ticks := 0 if at_once else self.patience(context))
            if context.role is Role.COLLISION and is_attribute(change.thing, change.key):
                lasts = bool(context.meeting and context.meeting.lasts)
                self.hunches.note(cell, ticks, lasts=lasts)
        elif fate is Fate.LOCAL:
            self._replica.keep_local(cell)
        elif not cell.is_spoken_of:
            cell.base = change.new
        return False

    # Undoing

    def undo(self, deeds: list[Deed]) -> None:
        values: dict[Key, object] = {}
        for deed in reversed(deeds):
            values |= {(change.thing, change.key): change.old for change in deed.changes}
            for move in deed.moves:
                self._moves.take_back(move)
        self._replica.write(values, None)
        while self._births.unborn:
            self._spawning.remove(self._births.unborn.popitem()[0])

    def _heard(self, changed: m.Changed) -> None:
        if changed.cause and not changed.serial:
            self._order.heard(changed.cause)
        if changed.cause and self._guesses:
            self._drop_guesses(
                [t for t, (cause, _) in self._guesses.items() if cause == changed.cause]
            )

    def _adopted(self, entity: Entity) -> None:
        """It must find the scene as it was before it coasted."""
        if entity.track.is_rewound:
            self._guesses = {thing: (cause, -inf) for thing, (cause, _) in self._guesses.items()}
            for cell in self._replica.guesses:
                self._replica.guess(cell, 0)

    def _drop_guesses(self, things: list[Thing]) -> None:
        for thing in things:
            del self._guesses[thing]
        stale = [thing for thing in things if thing.reach is Reach.GUESS and thing.wanted]
        self._replica.write({(thing, c.PRESENCE): False for thing in stale}, None)

    def may_yet_count(self, guess: Thing) -> bool:
        return False

    def step(self) -> None:
        if self._guesses:
            tick = self._session.clock.tick
            overdue = [thing for thing, (_, until) in self._guesses.items() if until <= tick]
            self._drop_guesses([thing for thing in overdue if not self.may_yet_count(thing)])
        self.hunches.expire()
        self._replica.step()
        self._spawning.announce_all()


def _edit_of(meeting: Meeting, made: tuple[c.Ref, ...] = (), *, in_turn: bool) -> a.Edit:
    """Post-step callbacks may follow in later edits. Only the first takes the contact's turn."""
    edit = a.Edit((), meeting.cause, meeting.met, meeting.contested, made=made, own=meeting.own)
    if in_turn and meeting.contact:
        edit, meeting.contact = replace(edit, contact=meeting.contact, ends=meeting.ends), 0
    return edit
