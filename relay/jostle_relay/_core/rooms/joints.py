"""Joints. Of those that every tab builds, the relay keeps only the ones that have changed."""

from dataclasses import replace

from jostle._protocol import actions as a
from jostle._protocol import ids
from jostle._protocol import messages as m
from jostle._protocol.schema import MalformedError
from jostle._protocol.structure import MAX_JOINT_BYTES, Joint
from jostle._protocol.wire import encode
from jostle_relay._core.model.context import Context, check_size
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Body


def check_space(room: Room, count: int) -> None:
    """Raises unless a room with `count` joints can take one more."""
    if count >= (limit := room.limits.joints_per_room):
        raise RefusalError("too_many_joints", f"A room holds at most {limit} joints.")


def set_joint(context: Context, action: a.SetJoint) -> None:
    """A tab has made its change already, so it is always told how the joint now stands."""
    room, member, asked = context.room, context.member, action.joint
    old = room.structure.joints.get(asked.key)
    if action.change == "add" and not asked.is_built:
        _take_number(context, asked)
    if old:
        asked = replace(old, settings=asked.settings)
    if not asked.ends or not all(context.body(ids.whole_of(end)) for end in asked.ends):
        return  # An end has gone, or is hidden, and has taken the joint along in that tab too.
    new = None
    try:
        new = _changed(context, action, old, asked)
    finally:
        if not (new or context.by_rule):
            unchanged = old or (asked if asked.is_built else replace(asked, settings=b""))
            member.send(m.Jointed(unchanged, member.id))
    if not new:
        return
    _drop(room, new)
    if new.settings or new.is_built:
        keep(room, new)
    audience = [each for each in room.members.values() if room.sees_joint(each, new)]
    room.tell(m.Jointed(new, context.sender, context.tick), audience)
    if action.change == "break":
        broke = encode(m.Broke(new.key, context.sender, context.tick))
        for each in audience:
            each.post(broke)


def _take_number(context: Context, joint: Joint) -> None:
    member, number = context.member, joint.key[0]
    if ids.spawner(number) != member.id or ids.count(number) <= member.spawned:
        raise MalformedError("a joint needs a new number from the sender's block")
    member.spawned = ids.count(number)


def _changed(context: Context, action: a.SetJoint, old: Joint | None, asked: Joint) -> Joint | None:
    """The joint as the action leaves it, or None if it does nothing."""
    room = context.room
    check_size(asked.settings, MAX_JOINT_BYTES, "A joint's settings")
    present = bool(old.settings) if old else asked.is_built
    if old if action.change == "add" else not present:
        return None
    if action.change in ("add", "remove") and context.member.seat is None and not context.by_rule:
        raise RefusalError("spectator", "Spectators cannot add or remove joints.")
    if action.change == "break":
        witness = None if action.witness is None else room.bodies.get(action.witness)
        if not witness or not context.room.counts_as_owner(context.member, witness):
            return None
    if action.change in ("remove", "break"):
        return replace(asked, settings=b"")
    if not old:
        check_space(room, len(room.structure.joints))
    return asked


def keep(room: Room, joint: Joint) -> None:
    room.structure.joints[joint.key] = joint
    for end in joint.ends:
        room.bodies[ids.whole_of(end)].joints[joint.key] = None


def _drop(room: Room, joint: Joint) -> None:
    if room.structure.joints.pop(joint.key, None):
        for end in joint.ends:
            room.bodies[ids.whole_of(end)].joints.pop(joint.key, None)


def forget_body(room: Room, body: Body) -> None:
    """Nobody need be told: each tab takes a body's joints away with it."""
    for key in list(body.joints):
        _drop(room, room.structure.joints[key])
