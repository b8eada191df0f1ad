"""Holding back a body that is new to this tab until its owner's drawn motion has got that far.

Built as soon as it is heard of, a rocket would hang in the air ahead of the one who is yet to fire
it, and a link that comes into sight would be ahead of its chain. What comes in about a body
meanwhile waits with it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.changes import Set, subjects
from jostle._sync.net.jitter_buffer import JitterBuffers
from jostle._sync.net.session import Session
from jostle._sync.net.timeline import Timeline
from jostle._sync.remote.copies import Copies
from jostle._sync.scene.registry import Registry

Handle = Callable[[m.Downward], None]
# These never lead the game to a body by its name.
_HARMLESS = (
    m.Pong,
    m.Stored,
    m.Verdict,
    m.Presence,
    m.Settings,
    m.Ordered,
    m.Rolled,
    m.Pointer,
    m.Said,
    m.Hand,
)


@dataclass(slots=True)
class _Expected:
    appear: m.Appear
    handle: Handle
    snapshots: list[m.Snapshot] = field(default_factory=list)


class Arrivals:
    def __init__(
        self,
        registry: Registry,
        session: Session,
        buffers: JitterBuffers,
        timeline: Timeline,
        copies: Copies,
    ) -> None:
        self._registry = registry
        self._session = session
        self._buffers = buffers
        self._timeline = timeline
        self._copies = copies
        self._expected: dict[int, _Expected] = {}
        self._held: dict[object, Callable[[], None]] = {}
        """What has been put off, in the order in which it came."""
        self._about: dict[object, set[object]] = {}

    def sort(self, message: m.Downward, handle: Handle) -> None:
        """Handle a message now, or when its time comes."""
        if isinstance(message, m.Appear) and self._is_early(message):
            self._expect(message, handle)
        elif not self._held or not self._holds(message, handle):
            handle(message)

    def _is_early(self, appear: m.Appear) -> bool:
        known = appear.body in self._registry.by_number or appear.body in self._expected
        buffer = self._buffers.get(appear.owner)
        if known or appear.owner == self._session.me or not (buffer and buffer.started):
            return False
        if is_spawn(appear):
            return not appear.by_rule and appear.owner == ids.spawner(appear.body)
        return appear.tick >= buffer.head

    def _expect(self, appear: m.Appear, handle: Handle) -> None:
        """Its motion is that from before the first step that shows it."""
        self._expected[appear.body] = _Expected(appear, handle)
        self._buffers.of(appear.owner).arrived(appear.tick + 1, timely=is_spawn(appear))
        self._put_off(
            appear.owner, appear.tick + 1, partial(self._build, appear.body), [appear.body]
        )

    def _build(self, number: int) -> None:
        expected = self._expected.pop(number)
        expected.handle(expected.appear)
        if entity := self._registry.by_number.get(number):
            for snapshot in expected.snapshots:
                self._copies.read(snapshot, {member.number: member for member in entity.members})

    def _put_off(
        self, sender: int, tick: int, action: Callable[[], None], about: Iterable[object]
    ) -> None:
        ticket = object()
        self._held[ticket], self._about[ticket] = action, set(about)
        self._timeline.at(sender, tick, partial(self._release, ticket))

    def _release(self, ticket: object) -> None:
        """The word on one thing is taken in the relay's order, whoever sent it."""
        if ticket not in self._held:
            return
        earlier = list(takewhile(lambda each: each is not ticket, self._held))
        if all(self._about[ticket].isdisjoint(self._about[each]) for each in earlier):
            earlier = []
        for each in (*earlier, ticket):
            if action := self._held.pop(each, None):
                del self._about[each]
                action()

    @property
    def _awaited(self) -> set[object]:
        """The bodies and things that something which has been put off is about."""
        return {number for about in self._about.values() for number in about}

    def _holds(self, message: m.Downward, handle: Handle) -> bool:
        """Whatever cannot wait, and may be about a body that is expected, has it built at once."""
        owners = {expected.appear.owner for expected in self._expected.values()}
        match message:
            case m.Snapshot():
                for expected in self._expected.values():
                    if expected.appear.owner == message.sender:
                        expected.snapshots.append(message)
                return False
            case m.Changed() | m.Gone() if (
                message.tick and message.sender in owners and not getattr(message, "hidden", False)
            ):
                self._put_off(
                    message.sender, message.tick + 1, partial(handle, message), _subjects(message)
                )
                return True
            case m.Owners() if len(self._held) == len(self._expected):
                urgent = any(number in self._expected for number, _ in message.tokens)
            case m.Gone() | m.Appear() if len(self._held) == len(self._expected):
                urgent = message.body in self._expected
            case m.Changed():
                urgent = not self._awaited.isdisjoint(_subjects(message))
            case m.Event():
                urgent = not (message.tick and message.sender in owners)
            case _:
                urgent = not isinstance(message, _HARMLESS)
        if urgent:
            for ticket in list(self._held):
                self._release(ticket)
        return False


def is_spawn(appear: m.Appear) -> bool:
    return bool(appear.prefab and appear.epoch == 1 and not appear.delta)


def _subjects(message: m.Changed | m.Gone) -> Iterator[object]:
    if isinstance(message, m.Gone):
        yield message.body
        return
    for change in message.changes:
        if isinstance(change, Set):
            yield from (change.ref, *subjects(change.ref, change.ends))
        else:
            yield ids.whole_of(change.impulse.body)
