"""All of a relay's rooms and connections. A driver feeds it frames and the time."""

from math import inf
from random import Random

from jostle._protocol import messages as m
from jostle._protocol.codes import normalise_room
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import VersionError, bundle, encode, read_upward

from . import levels, members, rounds, routing, snapshots
from .limits import Limits
from .link import Link, RefusalError
from .state import Room

HOUSEKEEPING_SECONDS = 0.05
_OWN_STALL_SECONDS = 0.5


class Hub:
    def __init__(self, limits: Limits, random: Random) -> None:
        self.limits = limits
        self.random = random
        self.rooms: dict[tuple[str, str], Room] = {}
        self._links: dict[Link, None] = {}
        self._ready: dict[Link, None] = {}
        self._flushing: dict[Room, None] = {}
        self._housekeeping = inf

    @property
    def deadline(self) -> float:
        """When `tick` is next wanted. Any other call may bring it forward."""
        if self._ready:
            return -inf
        return min([self._housekeeping, *[room.origin + room.flush_at for room in self._flushing]])

    def connect(self, game: str, room: str, now: float) -> Link:
        link = Link((game, normalise_room(room)), self.limits.queue_bytes, self._ready, now)
        self._links[link] = None
        self._housekeeping = min(self._housekeeping, now + HOUSEKEEPING_SECONDS)
        if not link.key[1]:
            link.close(m.Refused("bad_room", "That is not a usable room name.", True))
        return link

    def receive(self, link: Link, frame: bytes, now: float) -> None:
        if link.closed:
            return
        try:
            if len(frame) > self.limits.message_bytes:
                message = f"A message was over the limit of {self.limits.message_bytes} bytes."
                raise RefusalError("too_large", message, fatal=True)
            for message_in in read_upward(frame):
                self._handle(link, message_in, now)
        except VersionError:
            text = "This page and the relay are different versions of Jostle. Reload the page."
            self._close(link, m.Refused("version", text, True), now)
        except MalformedError as error:
            text = f"The relay could not read a message: {error}."
            self._close(link, m.Refused("malformed", text, True), now)
        except RefusalError as error:
            self._close(link, error.refused, now)

    def _handle(self, link: Link, message: m.Upward, now: float) -> None:
        room, member = link.room, link.member
        if link.closed:
            return
        if room is None or member is None:
            if not isinstance(message, m.Hello):
                raise MalformedError("the first message must be a hello")
            self._admit(link, message, now)
            return
        room.now = member.heard = now - room.origin
        if not member.live:
            members.set_live(room, member, True)
        try:
            routing.handle(room, member, message)
        except RefusalError as error:
            link.send(encode(error.refused))
        if room.flush_at != inf:
            self._flushing[room] = None

    def _admit(self, link: Link, hello: m.Hello, now: float) -> None:
        levels.check(hello.level, self.limits)
        room = self.rooms.get(link.key)
        if room and (refusal := _mismatch(room, hello)):
            # A tab that is only reconnecting has the older game, and must not wipe the newer.
            if hello.returning or any(member.link for member in room.members.values()):
                raise refusal
            room = None
        if room is None:
            room = Room(hello.fingerprint, hello.level, self.limits, self.random, now)
            rounds.start(room)
        room.now = now - room.origin
        members.admit(room, link, hello)
        self.rooms[link.key] = room

    def disconnect(self, link: Link, now: float, going_away: bool = False) -> None:
        self._close(link, None, now, going_away)
        self._links.pop(link, None)
        self._ready.pop(link, None)

    def _close(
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
        for room in [room for room in self._flushing if room.origin + room.flush_at <= now + 1e-9]:
            snapshots.flush(room)
            del self._flushing[room]
        ready = list(self._ready)
        self._ready.clear()
        for link in ready:
            if link.offered is None:
                link.offered = now
        return ready

    def _housekeep(self, now: float) -> None:
        # Silence that the relay's own stall caused is nobody's fault.
        stall = now - self._housekeeping if now - self._housekeeping > _OWN_STALL_SECONDS else 0
        for key, room in list(self.rooms.items()):
            room.now = now - room.origin
            if stall:
                for member in room.members.values():
                    member.heard = min(member.heard + stall, room.now)
            routing.housekeep(room)
            if not room.members and room.now - room.empty_since > self.limits.empty_room_seconds:
                del self.rooms[key]
        for link in self._links:
            if link.closed:
                continue
            if link.offered is not None and now - link.offered > self.limits.stuck_seconds:
                self._close(link, None, now)
            elif link.room is None and now - link.opened > self.limits.hello_seconds:
                self._close(link, m.Refused("no_hello", "The game took too long to join."), now)
        self._housekeeping = now + HOUSEKEEPING_SECONDS if self.rooms or self._links else inf

    def take(self, link: Link, now: float) -> bytes | None:
        """The link's next frame. Call it only once the last one has been sent."""
        link.offered = None
        if link.behind and link.room and link.member:
            if not link.member.live:
                return None
            link.room.now = now - link.room.origin
            return bundle(rounds.catch_up(link.room, link.member, link))
        return bundle(link.drain()) if link.queue else None

    def public_rooms(self, game: str) -> list[dict[str, str | int]]:
        """Listed rooms with someone in them and a seat free, fullest first."""
        found = []
        for (its_game, name), room in self.rooms.items():
            players = sum(member.seat is not None for member in room.members.values())
            is_open = room.settings.listed and not room.settings.locked
            if its_game == game and is_open and 0 < players < room.level.seats:
                found.append((players, name, room.level.seats))
        found.sort(reverse=True)
        return [
            {"room": name, "players": players, "seats": seats} for players, name, seats in found
        ]


def _mismatch(room: Room, hello: m.Hello) -> RefusalError | None:
    if hello.fingerprint != room.fingerprint:
        text = (
            "This room is playing another version of the game. "
            "Reload every tab in it, or start a new room."
        )
        return RefusalError("game_changed", text, fatal=True)
    if difference := levels.difference(room.level, hello.level):
        text = (
            f"This tab's set-up differs from the room's: {difference[:600]}. "
            "@game.setup must build the same level in every tab: use random.Random(1), not the "
            "random module, and room.spawn for what varies."
        )
        return RefusalError("setup_differs", text, fatal=True)
    return None
