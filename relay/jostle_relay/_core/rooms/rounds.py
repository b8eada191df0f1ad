"""Starting a room, or a new round in it, and telling a tab all of it."""

from dataclasses import replace
from functools import partial

from jostle._protocol import messages as m
from jostle._protocol.actions import MAX_LEVEL_BYTES, Reset
from jostle._protocol.changes import Ref, subjects
from jostle._protocol.level import Level
from jostle._protocol.schema import MAX_FLOAT, MalformedError
from jostle._protocol.wire import encode
from jostle_relay._core.interest import policy, supports
from jostle_relay._core.model.context import Context, check_size
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.link import Link
from jostle_relay._core.model.room import Room
from jostle_relay._core.model.state import Member

from . import bodies, levels, members, platforms, referee


def start(room: Room, epoch: int = 0) -> None:
    check_rules(room, room.level)
    bodies.lay_out(room, epoch)
    platforms.lay_out(room)
    referee.start_periodic(room)


def check_rules(room: Room, level: Level) -> None:
    for rules in {level.rules, *[listing.terms.rules for listing in level.bodies]}:
        try:
            policy.check(room, rules)
        except RefusalError as error:
            raise RefusalError(error.refused.code, error.refused.message, fatal=True) from None


def check_reset(room: Room, reset: Reset) -> None:
    """A level may have other bodies and scenery, but is otherwise the same game."""
    if not (layout := reset.layout):
        return
    check_size(reset.level, MAX_LEVEL_BYTES, "A level")
    if (
        not reset.level
        or replace(room.level, bodies=layout.bodies, scenery=layout.scenery, seed=layout.seed)
        != layout
    ):
        raise MalformedError("a level must be named, and keep the game's settings")
    try:
        levels.check(layout, room.limits)
    except RefusalError as error:
        raise RefusalError(error.refused.code, error.refused.message) from None
    for rules in {listing.terms.rules for listing in layout.bodies}:
        policy.check(room, rules)


def reset(context: Context, reset: Reset) -> None:
    room = context.room
    check_reset(room, reset)
    if reset.layout:
        room.level, room.level_name = reset.layout, reset.level
    room.round += 1
    room.structure.contacts.clear()
    room.referee.state = room.referee.state if reset.keep_state else None
    for kept in (room.authority.requests, room.rolls, room.referee.counted, room.referee.hits):
        kept.clear()
    # Above every epoch of the old round, so that its snapshots cannot write the new one.
    room.top_epoch = max([room.top_epoch, *(body.epoch for body in room.bodies.values())]) + 1
    for member in [*room.members.values(), *room.admission.departed.values()]:
        member.last_avatar = None
        member.acknowledge(member.mail_start + len(member.mail))
        if member.link:
            member.link.fall_behind()
    start(room, room.top_epoch)
    for member in room.members.values():
        bodies.add_avatar(room, member, room.top_epoch)
    for body in room.bodies.values():
        body.contenders.update(room.members)
    members.reassign(room)


def catch_up(room: Room, member: Member, link: Link) -> list[bytes]:
    """The messages that bring a tab up to date, whatever it has missed."""
    if room.referee.token.player == member.id:
        referee.renew(room, member.id)
    seen = [body for body in room.bodies.values() if room.sees(member, body)]
    welcome = m.Welcome(
        m.Identity(room.id, room.round, member.id),
        room.incarnation,
        link.resume,
        room.now,
        member.done,
        member.mail_start,
        member.spawned,
        room.admission.settings,
        room.referee.token,
        room.referee.state,
        tuple(other.presence() for other in room.members.values()),
        tuple(room.appearance(body, member) for body in seen),
        tuple(order for orders in room.orders.values() for order in orders),
        tuple(room.rolls),
        allowance=_allowance(room),
        level=room.level_name,
        changes=room.changes_to(filter(partial(_is_apart, room), room.ledger.things), member),
        seed=room.level.seed,
        chat=tuple(room.chat),
        news=member.news,
        elsewhere=room.admission.elsewhere,
    )
    link.behind, link.resume, member.news = False, "", ""
    referee.dispatch(room)
    for body in seen:
        if body.owner == member.id and (body.supports or body.suspended_for):
            body.suspended_for = 0
            supports.review(room, body)
    return [encode(welcome), *member.mail, *link.drain()]


def _is_apart(room: Room, ref: Ref) -> bool:
    """Whether it comes with no body's Appear."""
    first = room.ledger.first(ref)
    return not any(number in room.bodies for number in subjects(ref, first.ends if first else ()))


def _allowance(room: Room) -> m.Allowance:
    limits = room.limits
    rates = (limits.message_bytes, limits.messages_per_second, limits.bytes_per_second)
    frame, messages, size = (min(rate, MAX_FLOAT) for rate in rates)
    return m.Allowance(frame, messages, size, limits.burst_seconds)
