"""Turns arbitrary bytes into a session with a relay, and checks what must always hold.

test_fuzzing_the_relay.py feeds it from hypothesis. For a longer, coverage-guided run:

    pip install atheris && python tests/fuzzing.py -max_total_time=300
"""

import contextlib
import math
import struct
import sys
from dataclasses import fields, replace
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

if __name__ == "__main__":
    import atheris

    instrumented = atheris.instrument_imports(include=["jostle", "jostle_relay"])
else:
    instrumented = contextlib.nullcontext()

with instrumented:
    from desk import LEVEL, STILL, Desk, frame

    from jostle._protocol import actions as a
    from jostle._protocol import messages as m
    from jostle._protocol.changes import PARENT, Set
    from jostle._protocol.ids import BLOCK
    from jostle._protocol.level import Level, RuleRef
    from jostle._protocol.records import (
        DELTA,
        MOTION,
        Record,
        is_sane,
        pack_numbers,
        unpack_numbers,
    )
    from jostle._protocol.schema import MalformedError
    from jostle._protocol.structure import Attachment
    from jostle._protocol.wire import encode, read_upward
    from jostle_relay._core.persistence import checkpoints

KEY = ("game", "room")
ODD_INTEGERS = (-1, -2, 11, 255, BLOCK - 1, 2**31, 2**53, -(2**53), 2**53 + 1, 2**63)
ODD_FLOATS = (1e-300, 1e-8, -1.0, 9e8, -9e8, 1e9, 1e12, -1e12, 1e300, math.inf, math.nan)
BODIES = (*range(5), *[player * BLOCK + count for player in (1, 2, 3) for count in range(3)])
BODY_FIELDS = {
    "body",
    "parent",
    "about",
    "platform",
    "anchors",
    "supports",
    "hit",
    "ends",
    "witness",
}


class Choices:
    """Values that are mostly plausible, since nonsense stops at the decoder, and sometimes not."""

    def __init__(self, data):
        self.left = list(reversed(data))

    def byte(self):
        return self.left.pop() if self.left else 0

    def pick(self, options):
        return options[self.byte() % len(options)]

    def odd(self):
        return self.byte() >= 244

    def value(self, kind, name=""):
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Literal:
            return self.pick(arguments)
        if origin in (Union, UnionType):
            return self.value(self.pick(arguments), name)
        if origin is tuple:
            kinds = arguments[:1] * (self.byte() % 3) if arguments[-1] is ... else arguments
            return tuple(self.value(each, name) for each in kinds)
        if kind in (NoneType, bool, int, float, str, bytes):
            return self.scalar(kind, name)
        if kind is RuleRef and not self.odd():
            near, team = RuleRef("distance", (2, 1)), RuleRef("custom", name="SameTeam")
            return self.pick((near, team, RuleRef("always"), RuleRef("nobody")))
        return kind(*[self.value(field.type, field.name) for field in fields(kind)])

    def scalar(self, kind, name):
        odd = self.odd()
        if kind is int:
            return self.pick(ODD_INTEGERS if odd else BODIES if name in BODY_FIELDS else range(4))
        if kind is float:
            return self.pick(ODD_FLOATS if odd else (0.0, 0.5, 1.0))
        if kind is str:
            return self.pick(("", "\0\n<b>", "x" * 1001) if odd else ("a", "b"))
        if kind is bytes and name in ("motion", "riding"):
            place = self.pick(ODD_FLOATS if odd else (0, 1, 2.5, 10))
            return MOTION.pack(0, place, 0, 0, 0, 0)
        if kind is bytes:
            return self.pick((b"\xc1", bytes(70_000)) if odd else (b"", b"\x81\xa4team\x01", b"k"))
        return bool(self.byte() % 2) if kind is bool else None

    def record(self, room, number):
        record = self.value(Record) if self.byte() % 4 == 0 else Record(0, 0, STILL)
        body = room.bodies.get(number)
        motion = self.scalar(bytes, "motion")
        return replace(record, body=number, epoch=body.epoch if body else 1, motion=motion)

    def action(self, room, member):
        action = self.value(self.pick(get_args(a.Action)))
        if self.odd():
            return action
        if isinstance(action, a.Spawn):
            number = member.id * BLOCK + member.spawned + 1
            return replace(action, record=self.record(room, number))
        if isinstance(action, Set):
            ref = (
                self.byte() % 5,
                self.pick((-1, *BODIES)),
                self.pick((0, 1, member.id * BLOCK + 1)),
            )
            key = self.pick(("", "a", PARENT))
            parent = encode(Attachment(self.pick(BODIES), (0, 0, 0)))
            return replace(
                action, ref=ref, key=key, value=parent if key == PARENT else action.value
            )
        if isinstance(action, a.Commit):
            call = self.pick([*room.referee.calls, 0])
            return replace(action, epoch=room.referee.token.epoch, call=call)
        if isinstance(action, a.Answer):
            return replace(action, request=self.pick([*room.authority.requests, 0]))
        if isinstance(action, a.Order):
            return replace(action, platform=self.pick([*room.orders, 0]))
        return action

    def message(self, room, member):
        kind = self.pick((m.Snapshot, m.Claim, m.Do, m.Do, m.Do, m.Do, m.Ping))
        if self.odd() or kind is m.Ping:
            return self.value(self.pick((kind, kind, m.Leave, m.Hello)))
        tick = self.pick(ODD_INTEGERS) if self.odd() else room.tick
        if kind is m.Do:
            return m.Do(member.done + 1, room.round, tick, self.action(room, member))
        numbers = [self.pick(BODIES) for _ in range(1 + self.byte() % 2)]
        records = tuple(self.record(room, number) for number in numbers)
        if kind is m.Claim:
            return replace(self.value(m.Claim), round=room.round, tick=tick, records=records)
        moved = sorted({self.pick(BODIES) for _ in range(self.byte() % 3)})
        delta = DELTA.pack(1, 30000, 0, math.inf if self.odd() else 1, 0, 0)
        return m.Snapshot(member.id, tick, pack_numbers(moved), delta * len(moved), records)

    def mangled(self, data):
        at = self.byte() % len(data)
        return data[:at] + bytes([self.byte()]) + data[at + self.byte() % 3 :]


def decode(data):
    """Whatever the decoder accepts, it reads the same after it has been written again."""
    try:
        messages = read_upward(data)
    except MalformedError:
        return
    assert read_upward(frame(*messages)) == messages


def contents(room, *, tokens):
    """All that a checkpoint holds, less the clock and the count of messages dealt with."""
    stored = checkpoints.capture(room, 0)
    members = tuple(replace(member, done=0) for member in stored.members)
    stored = replace(stored, time=0, members=members)
    if tokens:
        return stored
    # A fatal refusal disconnects its sender, whose tokens then pass to others, and a call that
    # has outlasted too many referees is dropped.
    bodies = [(body.number, body.record, body.delta) for body in stored.bodies]
    # A player's mouse joints go with them.
    changes = [change for change in stored.changes if not change.holder]
    return bodies, changes, stored.state, stored.settings, stored.orders, stored.rolls


def check_room(room):
    anyone_live = any(member.live for member in room.members.values())
    for body in room.bodies.values():
        assert body.owner == 0 or body.owner in room.members
        if anyone_live and not room.interest.restricted:
            assert room.members[body.owner].live
        assert not body.record or is_sane(MOTION.unpack(body.record.motion))
        assert not body.delta or all(map(math.isfinite, struct.unpack("<3h3e", body.delta)))
    for member in room.members.values():
        if member.stream.gaps:
            for body in map(room.bodies.get, unpack_numbers(member.stream.gaps)):
                assert (body.owner, body.begun, body.stream) == (member.id, True, member.stream)


def restart(desk, gap):
    """Whatever players have done to a room, it can be stored and brought back."""
    stored = checkpoints.capture(desk.room(), 1000)
    read = checkpoints.decode(checkpoints.encode(stored))
    assert read == stored
    desk.hub.evict(KEY, None)
    desk.hub.restore(KEY, read, desk.now, 1000 + gap)


def say(desk, caller, data, tally):
    room = caller.link.room
    desk.hub.receive(caller.link, frame(m.Ping(0, hidden=caller.link.member.hidden)), desk.now)
    caller.read()
    before = contents(room, tokens=True), contents(room, tokens=False)
    replies = caller.send_bytes(data)
    refusals = [reply for reply in replies if isinstance(reply, m.Refused)]
    tally["refused" if refusals else "taken"] += 1
    if not refusals or refusals[0].code == "removed":
        return
    with contextlib.suppress(MalformedError):
        messages = read_upward(data)
        # A commit or an edit stands even if one of its effects is refused.
        if len(messages) != 1 or isinstance(
            getattr(messages[0], "action", None), a.Commit | a.Edit
        ):
            return
    fatal = refusals[0].fatal
    assert contents(room, tokens=not fatal) == before[fatal], refusals


def play(data, tally):
    """`Caller.read` decodes all that the relay sends, so none of it can be out of range."""
    choices, desk = Choices(data), Desk()
    level = choices.value(Level) if choices.odd() else LEVEL
    callers = [desk.join(level=level) for _ in range(3)]
    if not callers[0].playing:
        assert not desk.hub.rooms
        return
    tokens = [caller.resume if caller.playing else "" for caller in callers]
    while choices.left and KEY in desk.hub.rooms:
        seat, step = choices.byte() % 3, choices.byte() % 32
        caller = callers[seat]
        if caller.link.closed:
            caller.hang_up()
            joining = {"resume": tokens[seat], "spectate": step < 4, "returning": step % 2 == 0}
            caller = callers[seat] = desk.join(level=level, **joining)
            tokens[seat] = (caller.resume or tokens[seat]) if caller.playing else ""
        elif step == 31:
            restart(desk, choices.pick((0, 3, 1000)))
        elif step == 30:
            caller.hang_up()
        elif step >= 28:
            desk.wait(choices.pick((0.25, 1.5, 16)), pinging=callers[:seat])
        else:
            sent = frame(choices.message(caller.link.room, caller.link.member))
            say(desk, caller, choices.mangled(sent) if step == 27 else sent, tally)
        for each in callers:
            each.read()
        check_room(desk.room())
    restart(desk, 0)


if __name__ == "__main__":
    from collections import Counter

    def run(data):
        decode(data)
        play(data, Counter())

    atheris.Setup([*sys.argv, "-len_control=0", "-max_len=2048"], run)
    atheris.Fuzz()
