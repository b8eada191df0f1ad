"""The conversation with the relay: joining, heartbeats, reconnecting, and delivery exactly once."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from math import inf
from typing import Literal

from jostle._protocol import messages as m
from jostle._protocol.actions import Action, Call, Commit, Edit, Emit, weight
from jostle._protocol.flow import MOST_SLUGGISHNESS, Flow, echo
from jostle._protocol.records import STEP
from jostle._protocol.wire import bundle, encode

from .clock import Clock
from .ledger import BACKLOG, Ledger, Mail
from .meter import Meter
from .quality import Quality

Status = Literal["connecting", "playing", "reconnecting", "refused"]

# Raising it costs the relay less, and a frozen tab is noticed later.
PING_SECONDS = 0.25
# A heartbeat goes this much early if it can share a frame, which costs the relay far less.
# Raising it shares more frames, and sends heartbeats more often.
_RIDE_ALONG_SECONDS = 0.04
# Raising it waits longer before giving up on a silent socket.
_UNANSWERED_PINGS = 20
# Raising it past the relay's own patience lets two tabs act as a body's owner.
_DOUBTFUL_SECONDS = 1.0
_DOUBTFUL_PINGS = round(_DOUBTFUL_SECONDS / PING_SECONDS) + 1
# A longer gap between steps delays heartbeats by enough to pass for a stall of the line.
_FALTER_SECONDS = 0.1
# The share of a gap between steps that is still allowed for a step later. Raising it is misled by
# fewer gaps, and notices a queue later for longer.
_SLUGGISHNESS_KEPT = 0.95
# Raising it waits longer for a slow join before trying again.
_WELCOME_SECONDS = 20.0
# The wait to reconnect doubles from the first to the last. Raising them spares a relay that is
# starting, and brings players back later.
_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 4.0
# Raising it sends a backlog in fewer frames, up to the relay's limit on one.
_FRAME_BYTES = 256 * 1024
# The most that a frame's own header and a Do's add to an action.
_HEADER_BYTES = 64


class Session:
    hello: m.Hello
    """Given once the level has been built, and before a socket opens."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.status: Status = "connecting"
        self.refusal: m.Refused | None = None
        self.retry_at: float | None = None
        self.identity = m.Identity(0, 0, 0)
        self.me = 0
        """This tab's player id, once the relay has said."""
        self.spawned = 0
        """How many bodies this player has spawned."""
        self.incarnation = 0
        self.hidden = False
        self.ledger, self.mail = Ledger(), Mail()
        self.last_rejection = 0
        """The serial that had been reached when a rule last refused one of this tab's calls."""
        self.too_fast = False
        """An action has been dropped, as the relay would have closed the socket."""
        self.backdated = False
        """In a predicted room, until the physics has run: actions belong to the step before."""
        self.flow, self.quality = Flow(), Quality()
        self.now = -inf
        """The driver's time at the last step."""
        self._meter = Meter()
        self._promised = 0
        """Actions that have been admitted, and wait for the game's function to return."""
        self._outbox: deque[bytes | m.Do] = deque()
        self._drafts: list[tuple[m.Do, Callable[[], Action]]] = []
        self._ids = count(1)
        self._greeted: float | None = None
        self._next_ping = inf
        self._told_unfit = False
        self._unanswered = 0
        self._stepped, self._faltered = inf, -inf
        self._woke: float | None = None
        self._failures = 0

    @property
    def unacknowledged(self) -> deque[m.Do]:
        return self.ledger.unacknowledged

    @property
    def online(self) -> bool:
        return self.status == "playing"

    @property
    def unfit(self) -> bool:
        """Whether other tabs should do the room's work. The relay takes any cause for hiding."""
        return self.hidden or self.clock.pace.overloaded or self.quality.too_thin

    @property
    def poor(self) -> bool:
        """A device that cannot keep up reads and sends late, which is no fault of its line."""
        return self.quality.poor and not self.clock.pace.overloaded

    @property
    def in_doubt(self) -> bool:
        """Whether the relay may have given this tab's tokens away without its having heard."""
        return not self.online or self._woke is not None or self._unanswered > _DOUBTFUL_PINGS

    @property
    def may_play(self) -> bool:
        """A tab that is cut off plays on for as long as it will be able to send what it did."""
        cut_off = self.status == "reconnecting"
        return self.online or (cut_off and len(self.unacknowledged) < BACKLOG)

    @property
    def action_bytes(self) -> float:
        """The size of the largest action that the relay takes."""
        return self._meter.allowance.frame_bytes - _HEADER_BYTES

    def next_id(self) -> int:
        """A rising number that no claim or change of this tab's has had, in any round."""
        return next(self._ids)

    def stepping(self, now: float) -> None:
        if now - self._stepped > _FALTER_SECONDS:
            self._faltered = now
        overdue = min(now - self._stepped - 2 * STEP, MOST_SLUGGISHNESS)
        self.flow.sluggishness = max(overdue, self.flow.sluggishness * _SLUGGISHNESS_KEPT)
        if now - self._stepped > _DOUBTFUL_SECONDS:
            self._woke = now
        self._stepped = self.now = now

    def opened(self, now: float) -> None:
        returning = self.identity.player != 0
        self._outbox = deque(
            [
                encode(
                    replace(self.hello, returning=returning, hidden=self.unfit, mail=self.mail.read)
                )
            ]
        )
        self._greeted, self._told_unfit, self.retry_at = now, self.unfit, None
        if self.online:
            self.status = "reconnecting"

    def answer(self, reading: m.Reading, now: float) -> None:
        self.hello = replace(self.hello, readings=(*self.hello.readings, reading))
        self.opened(now)

    def closed(self, now: float) -> None:
        self._outbox.clear()
        self._greeted = None
        if self.status == "refused":
            return
        if self.online:
            self.status = "reconnecting"
        wait = min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 8), _LAST_RETRY_SECONDS)
        self._failures += 1
        # Tabs' clocks differ in their small digits, which spreads a crowd's retries.
        self.retry_at = now + wait * (0.5 + now * 997 % 0.5)

    def refused(self, refusal: m.Refused) -> None:
        self.status, self.refusal, self.retry_at = "refused", refusal, None

    def leave(self) -> None:
        self.send(m.Leave())
        self.refused(m.Refused("left", "You have left the room.", True))

    def welcomed(self, welcome: m.Welcome, now: float) -> None:
        old, new = self.identity, welcome.identity
        stranger = (old.room, old.player) != (new.room, new.player)
        restarted = stranger or welcome.incarnation != self.incarnation
        if stranger:
            self.ledger.forget()
            self.mail.forget()
        if restarted:
            self.ledger.rewind(welcome, now)
            self.mail.rewind(welcome.mail, now)
            self.clock.start(now if self._greeted is None else self._greeted, welcome.time, now)
        self.identity, self.me, self.incarnation = new, new.player, welcome.incarnation
        self.spawned = max(0 if stranger else self.spawned, welcome.spawned)
        self.hello = replace(self.hello, resume=welcome.resume or self.hello.resume, readings=())
        self._meter.allowance = welcome.allowance or self._meter.allowance
        self.mail.resume(welcome.mail)
        self.ledger.acknowledge(welcome.done)
        due = self.ledger.due(new.round, now)
        self._outbox.extend(map(encode, due if self._greeted is None else self.unacknowledged))
        self.status, self._greeted, self._next_ping = "playing", None, now
        self._failures = self._unanswered = 0
        self._stepped, self.now, self._woke = now, now, None
        self.flow.forget_probes()
        self.send(self.flow.probe(now))

    def ponged(self, pong: m.Pong, now: float) -> None:
        self._unanswered = 0
        if self._woke is not None and pong.sent >= self._woke:
            self._woke = None
        self.clock.observe(pong.sent, pong.time, now)
        self.ledger.acknowledge(pong.done)
        self.flow.heartbeat(trip := max(0, now - pong.sent), now)
        # This tab's own freeze, or a tab that is too slow, is no fault of the line.
        if self._faltered < pong.sent and now - self.now < _FALTER_SECONDS:
            self.quality.heartbeat(trip, self.clock.round_trip, now)

    def probed(self, probe: m.Probe, now: float) -> None:
        """One may come ahead of a large Welcome, to time the line while it is still empty."""
        self._outbox.append(encode(echo(probe, now)))

    def unheard(self, after: int = 0) -> Iterator[Action]:
        """This round's actions that the relay has not yet acknowledged, past a serial."""
        round = self.identity.round
        return (do.action for do in self.unacknowledged if do.round == round and do.serial > after)

    def unheard_effects(self, *, commits: bool = False) -> Iterator[Action]:
        """The same, with each Edit, or each Commit too, opened into its effects."""
        for action in self.unheard():
            opened = isinstance(action, Edit) or (commits and isinstance(action, Commit))
            yield from action.effects if opened else (action,)  # type: ignore[union-attr]

    def rejected(self) -> None:
        self.last_rejection = self.ledger.serial

    def beat(self, now: float) -> None:
        """Called by the game loop, so that a tab which stops running stops being heard."""
        self._meter.refill(now)
        self._promised = 0
        if self._greeted is not None and now - self._greeted > _WELCOME_SECONDS:
            self.closed(now)
        due = self._next_ping - (_RIDE_ALONG_SECONDS if self._outbox else 0)
        if not self.online or (now < due and self.unfit == self._told_unfit):
            return
        self._unanswered += 1
        if self._unanswered > _UNANSWERED_PINGS:
            self.closed(now)
            return
        self._next_ping, self._told_unfit = now + PING_SECONDS, self.unfit
        trip = round(self.clock.round_trip * 1000)
        thin = round(min(self.flow.limit, self.hello.level.bandwidth)) * self.quality.too_thin
        self.send(m.Ping(now, trip, self.mail.read, self.unfit, self.poor, thin))

    def send(self, message: m.Upward) -> None:
        """For what is worthless later: it is dropped while the tab is cut off."""
        if self.online:
            self._outbox.append(encoded := encode(message))
            # The relay charges a commit to whoever called the rule.
            action = message.action if isinstance(message, m.Do) else None
            if not (isinstance(action, Commit) and action.call):
                more = weight(action.effects) if isinstance(action, Commit | Edit) else 0
                self._meter.charge(len(encoded), 1 + more)

    @property
    def has_room(self) -> bool:
        """Whether to send what could as well wait, and be summed with what follows."""
        return self.online and not self._meter.is_low

    @property
    def last_step(self) -> int:
        """The last tick whose physics has run."""
        return self.clock.tick - (self.clock.before_physics or self.backdated)

    def admits_more(self) -> bool:
        """Whether the relay would take another action. If not, the caller drops it."""
        spent = self._meter.is_spent(self._promised)
        self._promised += not spent
        self.too_fast |= spent
        return not spent

    def do(self, action: Action, tick: int | None = None) -> None:
        self._promised = 0
        if isinstance(action, Emit | Call) and self._meter.is_low:
            self.too_fast = True
            return
        tick = self.clock.tick - self.backdated if tick is None else tick
        self.send(self.ledger.add(self.identity.round, tick, action))

    def draft(self, action: Action, finish: Callable[[], Action]) -> None:
        """An action that takes its place in the order now, and its final form at `seal`.

        It holds a body's motion, so it is dated by the last step that has moved bodies.
        """
        self.do(action, self.last_step)
        self._drafts.append((self.unacknowledged[-1], finish))
        if self.online:
            self._outbox[-1] = self.unacknowledged[-1]

    def seal(self) -> None:
        while self._drafts:
            do, finish = self._drafts.pop()
            object.__setattr__(do, "action", finish())

    def outgoing(self) -> bytes | None:
        self.seal()
        if not self._outbox:
            return None
        messages, size, most = [], 0, min(_FRAME_BYTES, self.action_bytes)
        while self._outbox:
            first = self._outbox[0]
            encoded = first if isinstance(first, bytes) else encode(first)
            if size and size + len(encoded) > most:
                break
            self._outbox.popleft()
            messages.append(encoded)
            size += len(encoded)
        if self.online and (probe := self.flow.sent(size, self.now)):
            messages.append(encode(probe))
        return bundle(messages)
