"""All of a relay's rooms and connections. A driver feeds it frames and the time."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from math import inf
from random import Random
from typing import cast

from jostle._protocol import messages as m
from jostle._protocol.actions import Commit, Edit
from jostle._protocol.codes import is_game_id, normalise_room
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import bundle, encode, read_upward

from . import directory
from .directory import Key as Key
from .directory import Listing as Listing
from .dispatch import frames, joining, quota, routing
from .model.channel import Channel
from .model.custom_rules import CustomRule
from .model.errors import RefusalError
from .model.limits import Limits
from .model.link import Link
from .model.room import Group, Room
from .persistence import checkpoints
from .persistence.format import StoredRoom
from .replication import batching
from .rooms import admission, computers, groups, members, pacing, recovery, rounds

HOUSEKEEPING_SECONDS = 0.05
_OWN_STALL_SECONDS = 0.5
_MANY_BODIES = 32
_UNSAVED = frozenset({m.Ping, m.Probe, m.Echo, m.Input, m.Pointer})


def is_draft(key: Key) -> bool:
    """The editor opens a room for each run of a draft. It is not stored, nor kept once empty."""
    return key[0].startswith("draft:")


class Hub:
    """Rooms of the `related` games are one group if they have one name. No others are."""

    def __init__(
        self,
        limits: Limits,
        random: Random,
        custom_rules: Mapping[str, CustomRule] | None = None,
        related: Sequence[str] = (),
        operator_token: str = "",
    ) -> None:
        self.custom_rules = custom_rules or {}
        self.operator_token = operator_token
        self.limits = limits
        self.random = random
        self.rooms: dict[Key, Room] = {}
        self.doorway = admission.Doorway(limits)
        self.refusals: Counter[str] = Counter()
        self.changed: set[Key] = set()
        """Rooms that differ from their checkpoints. Whoever saves them takes them out."""
        self.adopted: dict[Key, Key] = {}
        """The new key of each room that has moved. Whoever deletes the old takes it out."""
        self.leased_until = inf
        """After this time another relay may have the rooms, so no message is acted on."""
        self._related = related
        self._links: dict[Link, None] = {}
        self._ready: dict[Link, None] = {}
        self._flushing: dict[Room, float] = {}
        self._first_flush = self._housekeeping = inf

    @property
    def deadline(self) -> float:
        """When `tick` is next wanted. Any other call may bring it forward."""
        if self._ready:
            return -inf
        return self._first_flush if self._first_flush < self._housekeeping else self._housekeeping

    def related(self, game: str) -> Sequence[str]:
        return self._related if game in self._related else (game,)

    def group_keys(self, key: Key) -> list[Key]:
        """Every room that could be in one group with this, in the same order for each of them."""
        return [(game, key[1]) for game in self.related(key[0])]

    def group_at(self, key: Key) -> Group | None:
        rooms = filter(None, map(self.rooms.get, [key, *self.group_keys(key)]))
        return next((room.group for room in rooms), None)

    def connect(self, game: str, room: str, now: float, address: str = "") -> Link:
        """`address` is what the limits for one address count by; "" has none."""
        link = Link((game, normalise_room(room)), self.limits.queue_bytes, self._ready, now)
        self._links[link] = None
        self._housekeeping = min(self._housekeeping, now + HOUSEKEEPING_SECONDS)
        try:
            self.doorway.enter(address, now)
            link.address, link.counted = address, True
            if not link.key[1] or (game and not is_game_id(game)):
                raise RefusalError("bad_room", "That is not a usable room name.", fatal=True)
        except RefusalError as error:
            link.close(error.refused)
        return link

    def chore(self, link: Link, messages: list[m.Upward]) -> Callable[[], bytes] | None:
        """Slow work that `act` would do for a link's first messages.

        A driver may run it in a thread beforehand, and put the result in `link.stretched`.
        """
        if not (messages and isinstance(hello := messages[0], m.Hello)):
            return None
        found = filter(None, map(self.group_at, [link.key, *link.former_keys]))
        if chore := admission.chore(next(found, None), hello, self.random):
            self.doorway.guessed(link.address)
        return chore

    def receive(self, link: Link, frame: bytes, now: float) -> None:
        """A driver may take these steps itself, to decode in a thread or to act bit by bit."""
        if self.allow(link, frame, now):
            self.act(link, frames.decode(frame), now)

    def allow(self, link: Link, frame: bytes, now: float) -> bool:
        """Count a frame against the limits, before any work is spent on it."""
        size = len(frame)
        link.bytes_left -= size
        link.messages_left -= frames.count_messages(frame)
        if link.room:
            link.room.quota.unweighed -= size
        try:
            if size > self.limits.message_bytes:
                message = f"A message was over the limit of {self.limits.message_bytes} bytes."
                raise RefusalError("too_large", message, fatal=True)
            if link.bytes_left < 0 or link.messages_left < 0:
                link.refill(self.limits, now)
        except RefusalError as error:
            self.close(link, error.refused, now)
        return not link.closed

    def act(self, link: Link, messages: list[m.Upward] | m.Refused, now: float) -> None:
        if isinstance(messages, m.Refused):
            self.close(link, messages, now)
        elif now > self.leased_until:
            self.close(link, None, now)
        else:
            try:
                for message in messages:
                    self._handle(link, message, now)
                if link.room and link.room.quota.unweighed < 0:
                    self._weigh(link.key, link.room, now)
            except MalformedError as error:
                self.close(link, frames.unreadable(error), now)
            except RefusalError as error:
                self.close(link, error.refused, now)

    def _handle(self, link: Link, message: m.Upward, now: float) -> None:
        room, member = link.room, link.member
        if type(message) is m.Carried and room and member:
            self._carry(room, link, message, now)
            return
        if room and type(message) not in _UNSAVED:
            self.changed.add(link.key)
            if room.quota.overweight and now - room.origin > room.quota.overweight:
                self._weigh(link.key, room, now)
        if link.closed:
            return
        if room is None or member is None:
            if not isinstance(message, m.Hello):
                raise MalformedError("the first message must be a hello")
            group = self.group_at(link.key)
            joining.admit(self, group, link, message, now)
            if link.room:
                self.changed.add(link.key)
            return
        room.now = member.heard = now - room.origin
        if room.recovery and recovery.holds(room, room.recovery, member, message):
            return
        if type(message) is m.Do and isinstance(message.action, Commit | Edit):
            link.messages_left -= pacing.unasked(room, member, message.action)
            if link.messages_left < 0:
                link.refill(self.limits, now)
        if not member.live:
            members.set_live(room, member, True)
        try:
            if room.quota.overweight and isinstance(message, m.Do):
                quota.admit(room, member, message)
            routing.handle(room, member, message)
        except RefusalError as error:
            self.refusals[error.refused.code] += 1
            link.send(encode(error.refused))
        if room.replication.flush_at != inf:
            self._flushing[room] = due = room.origin + room.replication.flush_at
            if due < self._first_flush:
                self._first_flush = due

    def _carry(self, room: Room, link: Link, carried: m.Carried, now: float) -> None:
        """It has been counted against the carrier's limits, as one message."""
        alone = frames.count_messages(carried.frame) == 1
        messages = read_upward(carried.frame) if alone else []
        if not messages or isinstance(messages[0], m.Carried):
            raise MalformedError("a computer player's frame must hold one message of its own")
        room.now = now - room.origin
        if not (tunnel := computers.tunnel_for(room, link, carried.player, messages[0])):
            return
        if not isinstance(messages[0], m.Hello):
            self._handle(tunnel, messages[0], now)
        elif tunnel.member:
            checkpoints.resume(tunnel.member, messages[0])

    def _weigh(self, key: Key, room: Room, now: float) -> None:
        room.now = now - room.origin
        try:
            quota.weigh(room)
        except RefusalError as error:
            self.evict(key, error.refused)

    def restore(
        self, key: Key, stored: StoredRoom, now: float, unix_time: float, address: str = ""
    ) -> None:
        """Bring a room back. Raises `RefusalError` or `checkpoints.DamagedError`."""
        # A group comes back whole or not at all, as any of its rooms may have the latest lock.
        if not (group := self.group_at(key)):
            joining.check_space(self, address)
        room = checkpoints.restore(
            key[0], stored, self.limits, self.random, self.custom_rules, now, unix_time
        )
        room.admission.founder = address
        if group:
            groups.reunite(room, key[0], group)
        self.rooms[key] = room
        self._housekeeping = min(self._housekeeping, now + HOUSEKEEPING_SECONDS)

    def evict(self, key: Key, refused: m.Refused | None) -> None:
        """Forget a room and close its connections. Without a refusal, their tabs come back."""
        if room := self.rooms.pop(key, None):
            self._flushing.pop(room, None)
            del room.group.rooms[key[0]]
            groups.settle(room)
        self.changed.discard(key)
        for link in self._links:
            if link.key == key and not link.closed:
                link.unplug()
                link.close(refused)

    def disconnect(self, link: Link, now: float, going_away: bool = False) -> None:
        self.close(link, None, now, going_away)
        self._links.pop(link, None)
        if link.counted:
            link.counted = False
            self.doorway.leave(link.address)
        if link.refusal:
            self.refusals[link.refusal] += 1
        self._ready.pop(link, None)

    def close(
        self, link: Link, refused: m.Refused | None, now: float, going_away: bool = False
    ) -> None:
        if link.room and link.member:
            link.room.now = now - link.room.origin
            brief = going_away or refused
            grace = self.limits.reload_seconds if brief else self.limits.reconnect_seconds
            members.disconnect(link.room, link.member, grace, refused)
        elif not link.closed:
            link.close(refused)

    def tick(self, now: float) -> list[Link]:
        """Run what is due. Returns the links that have a frame to take, or must be closed."""
        if now >= self._housekeeping:
            self._housekeep(now)
        for room in [room for room, due in self._flushing.items() if due <= now + 1e-9]:
            batching.flush(room, now)
            del self._flushing[room]
        self._first_flush = min(self._flushing.values(), default=inf)
        ready = list(self._ready)
        self._ready.clear()
        for link in ready:
            if link.offered is None:
                link.offered = now
        return ready

    def _housekeep(self, now: float) -> None:
        # Silence that the relay's own stall caused is nobody's fault.
        stall = now - self._housekeeping if now - self._housekeeping > _OWN_STALL_SECONDS else 0
        linger = min(self.limits.empty_room_seconds, self.limits.keep_seconds)
        for key, room in list(self.rooms.items()):
            room.now = now - room.origin
            if stall:
                for member in room.members.values():
                    member.heard = min(member.heard + stall, room.now)
            present = len(room.members)
            try:
                if room.recovery and recovery.is_over(room, room.recovery):
                    self._recover(room, recovery.replay(room, room.recovery), now)
                routing.housekeep(room)
            except Exception:
                # Or one broken room would stop every other room's timers, for ever.
                self.evict(key, None)
                raise
            if overdue := now >= room.group.kept_until:
                groups.settle(room)
            if overdue or len(room.members) != present:
                self.changed.add(key)
            if not room.members and (is_draft(key) or groups.empty_for(room.group, now) > linger):
                # Someone who has yet to say hello must not find the room gone, and start afresh.
                keys = self.group_keys(key)
                if not any(link.key in keys or key in link.former_keys for link in self._links):
                    del self.rooms[key], room.group.rooms[key[0]]
        for link in self._links:
            if link.closed:
                continue
            if link.offered is not None and now - link.offered > self.limits.stuck_seconds:
                self.close(link, None, now)
            elif link.room is None and now - link.opened > self.limits.hello_seconds:
                self.close(link, m.Refused("no_hello", "The game took too long to join."), now)
        self._housekeeping = now + HOUSEKEEPING_SECONDS if self.rooms or self._links else inf

    def _recover(self, room: Room, held: list[tuple[Channel, m.Upward]], now: float) -> None:
        for link, message in held:
            self.act(cast("Link", link), [message], now)
        room.recovery = None

    def take(self, link: Link, now: float) -> bytes | None:
        """The link's next frame. Call it only once the last one has been sent."""
        link.offered = None
        messages: list[bytes] = []
        if link.behind and link.room and link.member:
            if not link.member.live:
                return None
            if not link.flow.has_probed and len(link.room.bodies) > _MANY_BODIES:
                # A large Welcome would skew the first round trip, so a probe goes ahead of it.
                link.wake()
                return bundle([encode(link.flow.probe(now))])
            link.room.now = now - link.room.origin
            messages = rounds.catch_up(link.room, link.member, link)
        elif link.queue:
            messages = link.drain()
        for player, tunnel in () if link.closed else link.tunnels.items():
            if frame := self.take(tunnel, now):
                messages.append(encode(m.Carried(player, frame)))
        if not messages:
            return None
        if link.room and link.member and (probe := link.flow.sent(sum(map(len, messages)), now)):
            messages.append(encode(probe))
            link.room.replication.probed[link.member] = None
        return bundle(messages)

    def listings(self) -> list[Listing]:
        return directory.listings(self.rooms)
