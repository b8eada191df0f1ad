"""The room's state, and running the game's rules while this tab is the referee."""

import zlib
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from jostle._authoring import state_shape
from jostle._authoring.codec import Codec, TooLargeError, UnreadableError
from jostle._authoring.context import Context, Role
from jostle._authoring.hooks import Hook
from jostle._authoring.modules import Modules
from jostle._authoring.readonly import read_only
from jostle._authoring.runner import FAILURES, Runner
from jostle._authoring.watchdog import BRIEF_SECONDS, USUAL_SECONDS, EndlessLoopError, watchdog
from jostle._protocol import messages as m
from jostle._protocol import patches
from jostle._protocol.actions import MAX_STATE_BYTES, Commit, Effect, SetProperties
from jostle._protocol.records import STEP
from jostle._protocol.schema import MAX_TEXT_CHARACTERS, MalformedError
from jostle._protocol.wire import check_upward, encode
from jostle._sync.changes.transactions import Transactions
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle.contact import Contact
from jostle.errors import Refuse, UsageError
from jostle.player import Player

from .stuck_rules import StuckRules

_FIX = (
    "room.state can only be changed in @game.step or a rule. Move this into a function with "
    "@game.rule, and run it with room.call(that_function)."
)
# Each call packs the whole state, so calls past this many bytes of it wait for the next step.
# Raising it gets through a backlog sooner, and lets busy callers slow the referee's own game more.
_STATE_BYTES_PER_STEP = 256 * 1024

_RULE, _STEP = Context(Role.RULE, counts=True), Context(Role.STEP, counts=True)
_PROPERTIES = "Change a player's properties with room.set_properties."


class Referee:
    """A rule works on a copy of the state. That and all else it does reach the relay in one
    message, or none of it does, and then the relay has this tab take it back."""

    transactions: Transactions
    """Those of the present round."""

    def __init__(
        self,
        session: Session,
        roster: Roster,
        runner: Runner,
        codec: Codec,
        modules: Modules,
        kind: type | None,
    ) -> None:
        self._modules = modules
        self._session = session
        self._roster = roster
        self._runner = runner
        self._codec = codec
        self._kind = kind
        self.appointment = m.Referee(0, 0)
        self._initial = self._first_state()
        self._committed: bytes | None = None
        """The state as the relay has it: None until the round's first commit."""
        self._head: bytes | None = None
        """The same, once the relay has heard all of this tab's commits."""
        self._packed: bytes | None = None
        """The same, with what `step` has done since the last commit."""
        self._committed_at = 0
        self._void_until = 0
        """The serial of a commit of an earlier epoch, whose undoing this tab must wait for."""
        self._readable = self._initial
        self._shown = read_only(self._unpack(self._initial), _FIX)
        self._is_stale = False
        self._working: Any = None
        """A copy of `_head` that no rule has touched, or the one that a rule is changing."""
        self._waiting: deque[m.Run] = deque()
        self._worked = 0
        self._stuck = StuckRules()
        roster.foreseen = self._properties

    @property
    def first_checksum(self) -> int:
        return zlib.crc32(self._initial)

    @property
    def state(self) -> Any:
        """Unpacked when it is asked for, so that many commits in one step cost as one."""
        if self._runner.context.by_referee:
            return self._working
        self._refresh()
        return self._shown

    def _refresh(self) -> None:
        if self._is_stale:
            self._is_stale, packed = False, self._committed or self._initial
            with suppress(UnreadableError, RecursionError):
                self._shown, self._readable = read_only(self._unpack(packed), _FIX), packed

    def _first_state(self) -> bytes:
        kind = self._kind
        try:
            return self._pack(kind() if kind else None)
        except TypeError as error:
            raise UsageError(f"Every field of the game's state needs a default: {error}") from None

    def _pack(self, state: Any) -> bytes:
        return self._codec.pack(state, "room.state", MAX_STATE_BYTES)

    def _unpack(self, packed: bytes) -> Any:
        return self._codec.unpack(packed, self._kind or object)

    def can_read(self, sample: m.Sample) -> bool:
        try:
            state = self._unpack(sample.state or self._initial)
        except UnreadableError:
            return False
        if self._kind is None:
            return state is None
        unchanged = sample.first_state == self.first_checksum
        return unchanged or state_shape.fits(state, self._unpack(self._initial))

    def replace(self, state: Any) -> None:
        kind = self._kind
        if not self._runner.context.by_referee:
            raise UsageError(_FIX)
        if kind is None or state.__class__ is not kind:
            raise UsageError(f"room.state must be of the type in Game(state=...), not {state!r}.")
        self._working = state

    def committed(self, packed: bytes | None) -> None:
        self._committed, self._is_stale = packed, True

    def patched(self, patch: patches.Patch) -> None:
        old = self._initial if self._committed is None else self._committed
        self.committed(patches.apply(old, patch, MAX_STATE_BYTES))

    def refresh(self) -> None:
        """A body in the state is now another object in this tab."""
        self._is_stale = True
        if not self._runner.context.by_referee:
            self._working = None

    @property
    def is_here(self) -> bool:
        return self.appointment.player == self._session.me

    def appointed(self, referee: m.Referee) -> None:
        self.appointment, self._working = referee, None
        self._head = self._packed = self._committed
        self._waiting.clear()
        self.transactions.outbox.withdraw_commit()
        unheard = self._session.unacknowledged
        commits = [do for do in unheard if isinstance(do.action, Commit) and do.action.effects]
        self._void_until = commits[-1].serial if commits else 0

    def answered(self, serial: int) -> None:
        if serial >= self._void_until > 0:
            self._void_until = 0

    @property
    def _is_ready(self) -> bool:
        """A rule that ran again would otherwise find its own first run's changes."""
        unheard = self._session.unacknowledged
        return not (self._void_until and unheard and unheard[0].serial <= self._void_until)

    def _properties(self, player: Player) -> Mapping[str, Any]:
        """A rule's changes take a round trip to show. The rules that follow must not miss them."""
        if not self._runner.context.by_referee:
            return player._properties
        epoch, unheard = self.appointment.epoch, self._session.unheard()
        commits = [each for each in unheard if isinstance(each, Commit) and each.epoch == epoch]
        known = dict(player._properties)
        for effect in [*(e for each in commits for e in each.effects), *self.transactions.effects]:
            if isinstance(effect, SetProperties) and effect.player == player.id:
                known |= self._codec.unpack(effect.properties)
        properties: Mapping[str, Any] = read_only(known, _PROPERTIES)
        return properties

    def run(self, run: m.Run) -> None:
        self._waiting.append(run)
        self._work()

    def next_step(self) -> None:
        self._worked = 0
        self._stuck.next_step()
        self._work()

    def _work(self) -> None:
        while self._waiting and self._worked < _STATE_BYTES_PER_STEP and self._is_ready:
            self._worked += len(self._packed or self._initial)
            self.flush()
            run = self._waiting.popleft()
            if (refusal := self._settle(run, partial(self._call, run))) is not None:
                text = refusal[:MAX_TEXT_CHARACTERS]
                self._session.do(Commit(self.appointment.epoch, run.call, refusal=text))

    def step(self) -> None:
        """Run the game's `step`, if that falls to this tab."""
        step, run = self._runner.hooks.step, m.Run(0, 0, "step", b"")
        mine = self.is_here and self._session.online
        if step and mine and self._is_ready and not self._stuck.refuses(run):
            refusal = self._settle(run, partial(self._transact, 0, _STEP, step, STEP))
            if refusal:
                self._runner.output.tell_once("The game's step failed, and was undone.")

    def _settle(self, run: m.Run, attempt: Callable[[], None]) -> str | None:
        """Whatever the rule does, this tab plays on. Returns why it was undone, if it was."""
        what = f"rule {run.rule}" if run.call else "game's step"
        try:
            attempt()
        except Refuse as refusal:
            message = str(refusal)
        except TooLargeError as excess:
            message = f"The {what} was undone. {excess}"
            if not run.sender:
                self._runner.output.tell_once(f"The {what} passed a limit, and was undone.")
            self._runner.fault(f"the {what}", excess, expected=True)
        except FAILURES as error:
            message = f"The {what} failed: {error!r}"
            self._runner.fault(f"the {what}", error)
            if isinstance(error, EndlessLoopError):
                message = f"The {what} did not finish, and was undone."
                self._stuck.stopped(run, self._waiting)
                self._worked = _STATE_BYTES_PER_STEP  # The relay must hear from this tab now.
        else:
            return None
        self._working = None
        return message

    def _call(self, run: m.Run) -> None:
        if self._stuck.refuses(run):
            raise Refuse(f"The rule {run.rule} did not finish, so it is not run for a while.")
        hooks = self._runner.hooks
        periodic, sender = run.rule in hooks.periods, run.sender or None
        try:
            rule = hooks.named["rule"][run.rule]
            arguments = () if periodic else (sender, *self._codec.unpack(run.arguments, tuple))
        except (KeyError, UnreadableError):
            raise Refuse("The game has no such rule.") from None
        if run.rule in hooks.hits and len(arguments) == 4 and isinstance(arguments[3], list):
            arguments = (*arguments[:3], Contact(*arguments[3]))
        self._transact(run.call, _RULE, rule, *arguments)

    def _transact(self, call: int, context: Context, function: Hook, *arguments: Any) -> None:
        if self._working is None:
            self._working = self._copy_of_state()
        alone = len(self._roster.players) + len(self._roster.spectators) < 2
        packed = b""

        def run() -> None:
            nonlocal packed
            names = self._modules.read_globals()
            try:
                with watchdog.allowing(USUAL_SECONDS if alone else BRIEF_SECONDS):
                    function(self._runner.room, *arguments)
                self._modules.forbid_changes(names, function)
            finally:
                self._modules.write_globals(names)
            packed = self._pack(self._working)

        def send() -> None:
            self._packed = packed
            clock, outbox = self._session.clock, self.transactions.outbox
            if call or outbox.commit_is_urgent:
                self._commit(call)
            elif clock.tick - self._committed_at >= clock.send_interval and self._session.has_room:
                self.flush()

        self.transactions.run(context, run, lambda effects: self._vet(packed, effects), send)

    def _copy_of_state(self) -> Any:
        try:
            return self._unpack(self._packed or self._initial)
        except UnreadableError:
            return self._unpack(self._readable)

    def _vet(self, packed: bytes, effects: tuple[Effect, ...]) -> None:
        """Raises for an outcome that the relay, or the next rule, could not take."""
        if packed != (self._packed or self._initial):
            try:
                self._working = self._unpack(packed)
            except UnreadableError as error:
                raise UsageError(f"room.state cannot be read back: {error.__cause__!r}") from None
        if not effects and len(packed) < self._session.action_bytes / 2:
            return
        commit = Commit(self.appointment.epoch, 0, packed, effects)
        if (size := len(encode(commit))) > (limit := self._session.action_bytes):
            raise TooLargeError(f"What it did would take {size} bytes; the limit is {limit:.0f}.")
        try:
            check_upward(m.Do(0, 0, 0, commit))
        except MalformedError as error:
            raise UsageError(f"It gave the room a value that is out of range: {error}.") from None

    def flush(self) -> None:
        """Send what `step` has done since the last commit."""
        if self.is_here and self._runner.hooks.step:
            self.transactions.add_steady_pushes()
            changed = (self._packed or self._initial) != (self._head or self._initial)
            if changed or self.transactions.outbox.has_commit:
                self._commit(0)

    def _commit(self, call: int) -> None:
        old = self._initial if self._head is None else self._head
        packed = self._packed or old
        patch = None if packed == old else patches.diff(old, packed)
        whole = packed if packed != old and (patch is None or self._head is None) else None
        effects = self.transactions.outbox.take_commit()
        commit = Commit(self.appointment.epoch, call, whole, effects, None, patch)
        self._session.do(commit, self._session.last_step)
        self._committed_at = self._session.clock.tick
        if packed != old:
            self._head = packed
