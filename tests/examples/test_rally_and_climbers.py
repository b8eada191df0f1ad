"""The two games of joints can be played to their ends."""

import math

import pytest
from scenes import assert_agree, trace

from jostle.testing import Sim
from jostle_examples import climbers, rally


def test_two_cars_race_to_the_flag_and_back_and_one_wins():
    sim = Sim(rally.game, rtt=0.25)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run_until(lambda: all(p.room.state.starts_at and not p.room.state.solo for p in peers))
    sim.run(0.5)
    closest = math.inf
    while not all(peer.room.state.winner for peer in peers):
        assert sim.now < 60
        for peer in peers:
            room = peer.room
            ahead = -1 if room.me.id in room.state.turned else 1
            peer.key_up("ArrowLeft" if ahead > 0 else "ArrowRight")
            peer.key_down("ArrowRight" if ahead > 0 else "ArrowLeft")
            if room.now < room.state.starts_at:
                assert abs(room.me.body.velocity.x) < 0.1
            left, right = (player.body.position for player in room.players.values())
            closest = min(closest, left.get_distance(right))
            # Nose to nose, the one who is on the way home hops.
            stuck = ahead < 0 and left.get_distance(right) < 3 and sim._steps % 90 == 0
            (peer.key_down if stuck else peer.key_up)("Space")
        sim.step()
    assert closest < 2.5
    assert f"{peers[0].room.state.winner} wins!" in peers[1].draw().texts


def test_the_first_race_is_counted_down_and_again_for_a_second_driver():
    sim = Sim(rally.game)
    ann = sim.join("ann")
    ann.key_down("ArrowRight")
    for name in ("bob", None):
        sim.run_until(lambda: "1" in ann.draw().texts)
        assert ann.room.me.body.position.x == pytest.approx(rally.START - 2, abs=0.2)
        sim.run_until(lambda: ann.room.me.body.position.x > rally.START)
        if name:
            sim.join(name)


def roped_pair():
    sim = Sim(climbers.game, rtt=0.25)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run_until(lambda: all(len(p.room.state.party) == 2 and p.room.joints for p in peers))
    return sim, peers


def test_a_slack_rope_lies_on_the_ground():
    _, (ann, _) = roped_pair()
    heights = [line.end[1] for line in ann.draw().of("line") if line.end[1] < 1]
    assert 0 < min(heights) < 0.1


def steer(peer, x):
    body = peer.room.me.body
    miss = x - body.position.x - body.velocity.x * 0.2
    (peer.key_down if miss > 0.2 else peer.key_up)("ArrowRight")
    (peer.key_down if miss < -0.2 else peer.key_up)("ArrowLeft")


def go_up(peer, ledge):
    """A step of climbing as a player would: hook a ledge from below, reel in, and jump through."""
    (left, right, top), room = ledge, peer.room
    body, middle = room.me.body, (left + right) / 2
    hook = climbers.hook_of(room, body)
    bite = (max(left + 0.8, min(right - 0.8, body.position.x)), top - 0.5)
    under = body.position.y < top - 1
    peer.key_up("Space")
    if hook and hook.max <= 0.8 and left < body.position.x < right:
        peer.key_down("Space")
    peer.point(
        bite, down=bool(hook) or (under and body.velocity.y < 1 and not room.me.pointer_down)
    )
    steer(peer, bite[0] if hook else body.position.x if under else middle)
    return abs(body.position.y - top - 0.55) < 0.05 and abs(body.velocity.y) < 0.01


def test_two_climbers_hook_their_way_to_the_summit():
    sim, peers = roped_pair()
    assert "28 m to the flag" in peers[0].draw().texts
    for index in (1, 3, 5, 7, 8):
        ledge = climbers.LEDGES[index]
        sim.run_until(lambda ledge=ledge: all([go_up(peer, ledge) for peer in peers]), 20)  # noqa: C419
    sim.run_until(lambda: all(peer.room.state.seconds for peer in peers))
    assert "Climb again" in peers[0].draw().buttons


def test_a_climber_who_steps_off_a_ledge_hangs_from_a_friend():
    sim, (ann, bob) = roped_pair()
    left, _, top = climbers.LEDGES[4]
    for peer, x in ((ann, left + 3.5), (bob, left + 0.5)):
        peer.room.teleport(peer.room.me.avatar, (x, top + 0.6))
    sim.run(1.5)
    assert ann.room.me.body.position.get_distance((left + 3.5, top + 0.55)) < 0.05
    bob.key_down("ArrowLeft")
    sim.run(0.3)
    bob.key_up("ArrowLeft")
    heights = trace(sim, 4, lambda: bob.room.me.body.position.y)
    assert top - climbers.ROPE < min(heights) < top - 4
    assert left < ann.room.me.body.position.x < left + 3.3
    for peer in (ann, bob):
        peer.room.space.damping = 0.05
    sim.run(4)
    assert_agree([ann, bob], 0.05)


def test_a_newcomer_joins_the_climbers_where_they_are():
    sim, peers = roped_pair()
    left, _, top = climbers.LEDGES[4]
    for peer in peers:
        peer.room.teleport(peer.room.me.avatar, (left + 2, top + 0.6))
    sim.run(1)
    peers.append(sim.join("cat"))
    sim.run_until(lambda: all(len(peer.room.joints) == 2 for peer in peers))
    sim.run(1)
    assert all(top < peer.room.me.body.position.y < top + 1 for peer in peers)
