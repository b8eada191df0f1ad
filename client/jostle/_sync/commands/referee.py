"""The room's state, and running the game's rules while this tab is the referee."""

import zlib
from collections import deque
from contextlib import suppress
from typing import Any

from jostle._authoring import state_shape
from jostle._authoring.codec import Codec, TooLargeError, UnreadableError
from jostle._authoring.readonly import read_only
from jostle._authoring.runner import FAILURES, Runner
from jostle._authoring.transaction import Transaction
from jostle._authoring.watchdog import BRIEF_SECONDS, USUAL_SECONDS, EndlessLoopError, watchdog
from jostle._protocol import messages as m
from jostle._protocol import patches
from jostle._protocol.actions import MAX_STATE_BYTES, Commit
from jostle._protocol.schema import MAX_TEXT_CHARACTERS, MalformedError
from jostle._protocol.wire import check_upward, encode
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle.errors import Refuse, UsageError

from .stuck_rules import StuckRules

_FIX = (
    "room.state can only be changed inside a rule. Move this into a function with @game.rule, "
    "and run it with room.call(that_function)."
)
# Each call packs the whole state, so calls past this many bytes of it wait for the next step.
# Raising it gets through a backlog sooner, and lets busy callers slow the referee's own game more.
_STATE_BYTES_PER_STEP = 256 * 1024


class Referee:
    """A rule works on a copy of the state and queues its effects. Both reach the relay in one
    message, or neither does, and nothing shows in this tab until the relay has accepted them."""

    def __init__(
        self, session: Session, roster: Roster, runner: Runner, codec: Codec, kind: type | None
    ) -> None:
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
        self._readable = self._initial
        self._shown = read_only(self._unpack(self._initial), _FIX)
        self._is_stale = False
        self._working: Any = None
        """A copy of `_head` that no rule has touched, or the one that a rule is changing."""
        self._waiting: deque[m.Run] = deque()
        self._worked = 0
        self._stuck = StuckRules()

    @property
    def first_checksum(self) -> int:
        return zlib.crc32(self._initial)

    @property
    def state(self) -> Any:
        """Unpacked when it is asked for, so that many commits in one step cost as one."""
        if self._runner.transaction:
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
        if self._runner.transaction is None:
            raise UsageError(_FIX)
        if kind is None or state.__class__ is not kind:
            raise UsageError(f"room.state must be of the type in Game(state=...), not {state!r}.")
        self._working = state

    def committed(self, packed: bytes | None) -> None:
        self._committed, self._is_stale = packed, True

    def patched(self, patch: patches.Patch) -> None:
        old = self._initial if self._committed is None else self._committed
        self.committed(patches.apply(old, patch, MAX_STATE_BYTES))

    def appointed(self, referee: m.Referee) -> None:
        self.appointment, self._head, self._working = referee, self._committed, None
        self._waiting.clear()

    def run(self, run: m.Run) -> None:
        self._waiting.append(run)
        self._work()

    def next_step(self) -> None:
        self._worked = 0
        self._stuck.next_step()
        self._work()

    def _work(self) -> None:
        while self._waiting and self._worked < _STATE_BYTES_PER_STEP:
            self._worked += len(self._head or self._initial)
            self._session.do(self._settle(self._waiting.popleft()))

    def _settle(self, run: m.Run) -> Commit:
        """Whatever the rule does, the call ends in a commit and this tab plays on."""
        try:
            return self._attempt(run)
        except Refuse as refusal:
            message = str(refusal)
        except TooLargeError as excess:
            message = f"The rule {run.rule} was undone. {excess}"
            if not run.sender:
                self._runner.output.tell_once(
                    f"The rule {run.rule} passed a limit, and was undone."
                )
            self._runner.fault(f"the rule {run.rule}", excess, expected=True)
        except FAILURES as error:
            message = f"The rule {run.rule} failed: {error!r}"
            self._runner.fault(f"the rule {run.rule}", error)
            if isinstance(error, EndlessLoopError):
                message = f"The rule {run.rule} did not finish, and was undone."
                self._stuck.stopped(run, self._waiting)
                self._worked = _STATE_BYTES_PER_STEP  # The relay must hear from this tab now.
        self._working = None
        return Commit(self.appointment.epoch, run.call, refusal=message[:MAX_TEXT_CHARACTERS])

    def _attempt(self, run: m.Run) -> Commit:
        if self._stuck.refuses(run):
            raise Refuse(f"The rule {run.rule} did not finish, so it is not run for a while.")
        hooks = self._runner.hooks
        periodic, sender = run.rule in hooks.periods, run.sender or None
        try:
            rule = hooks.named["rule"][run.rule]
            arguments = () if periodic else (sender, *self._codec.unpack(run.arguments, tuple))
        except (KeyError, UnreadableError):
            raise Refuse("The game has no such rule.") from None
        epoch, unheard = self.appointment.epoch, self._session.unheard()
        commits = [each for each in unheard if isinstance(each, Commit) and each.epoch == epoch]
        earlier = (effect for each in commits for effect in each.effects)
        if self._working is None:
            self._working = self._copy_of_head()
        transaction = self._runner.transaction = Transaction(self._codec, earlier)
        alone = len(self._roster.players) + len(self._roster.spectators) < 2
        try:
            with watchdog.allowing(USUAL_SECONDS if alone else BRIEF_SECONDS):
                rule(self._runner.room, *arguments)
        finally:
            self._runner.transaction = None
            for complete in transaction.spawned.values():
                complete()
        return self._commit(run.call, self._pack(self._working), transaction)

    def _copy_of_head(self) -> Any:
        try:
            return self._unpack(self._head or self._initial)
        except UnreadableError:
            return self._unpack(self._readable)

    def _commit(self, call: int, packed: bytes, transaction: Transaction) -> Commit:
        """Raises for an outcome that the relay, or the next rule, could not take."""
        try:
            self._working = self._unpack(packed)
        except UnreadableError as error:
            raise UsageError(f"room.state cannot be read back: {error.__cause__!r}") from None
        old = self._initial if self._head is None else self._head
        patch = None if packed == old else patches.diff(old, packed)
        whole = packed != old and (patch is None or self._head is None)
        effects = tuple(transaction.effects)
        commit = Commit(
            self.appointment.epoch, call, packed if whole else None, effects, None, patch
        )
        if (size := len(encode(commit))) > (limit := self._session.action_bytes):
            raise TooLargeError(f"What it did would take {size} bytes; the limit is {limit:.0f}.")
        try:
            check_upward(m.Do(0, 0, 0, commit))
        except MalformedError as error:
            raise UsageError(f"It gave the room a value that is out of range: {error}.") from None
        if packed != old:
            self._head = packed
        return commit
