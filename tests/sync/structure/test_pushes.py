"""A push acts exactly once, whoever owns the body."""

import pymunk
import pytest
from rigs import restart_relay
from scenes import STEP, ball, box, floor, game_of

from jostle import UsageError
from jostle.testing import Sim


def barrel():
    game = game_of(lambda space: {"barrel": ball(space, (0, 0), mass=2)}, False)

    @game.rule
    def blast(room, sender):
        room.push("barrel", (2, 0))

    game.blast = blast
    return game


PUSHERS = ["owner", "taker", "third", "rule"]
MISHAPS = ["claim", "grab", "crash", "disconnect", "reload"]


def check_acts_once(pusher, mishap, rtt, when):
    """The mishap comes `when` steps after the push, or before it."""
    sim = Sim(game := barrel(), rtt=rtt)
    third, owner, taker = (sim.join(name) for name in ("third", "owner", "taker"))
    owner.room.claim("barrel")
    owner.room.bodies["barrel"].velocity = 0, 0.5
    sim.run(1.2)
    for step in range(min(0, when), max(0, when) + 1):
        if step == 0 and pusher == "rule":
            taker.room.call(game.blast)
        elif step == 0:
            next(p for p in sim.peers if p.name == pusher).room.push("barrel", (2, 0))
        if step == when and mishap in ("claim", "grab"):
            getattr(taker.room, mishap)("barrel")
        elif step == when:
            getattr(owner, mishap)()
        sim.step()
    sim.run(1.8)
    owner.reconnect()
    sim.run(1.2)
    unsent = (pusher, mishap) == ("owner", "crash") and when <= 0
    for peer in (third, taker):
        speed = peer.room.bodies["barrel"].velocity.x
        assert speed == pytest.approx(0 if unsent else 1, abs=0.01), (when, peer.name)


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("pusher", PUSHERS)
@pytest.mark.grid(10)
def test_a_push_acts_once_with_a_mishap_around_it(pusher, mishap):
    for rtt, when in ((0.1, -2), (0.1, 7), (0.25, 14)):
        check_acts_once(pusher, mishap, rtt, when)


def sweep_pushes(seed):
    """2,000 seeds cover every step from 20 before the push to 29 after, at both delays."""
    rtt, when = [0.1, 0.25][seed // 20 % 2], seed // 40 % 50 - 20
    check_acts_once(PUSHERS[seed % 4], MISHAPS[seed // 4 % 5], rtt, when)


def test_a_push_outlasts_a_restart_and_is_not_repeated_for_later_owners():
    sim = Sim(barrel())
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.stall(0.5)
    bob.room.push("barrel", (2, 0))
    sim.run(0.2)
    restart_relay(sim)
    for seconds in (1, 5, 6):
        sim.run(seconds)
        late = sim.join()
        late.room.claim("barrel")
        sim.run(0.3)
        assert late.room.owner("barrel") == late.room.me.id
        assert late.room.bodies["barrel"].velocity == pytest.approx((1, 0), abs=0.01)


def test_a_push_at_a_point_turns_the_body_and_its_owner_feels_it_at_once():
    sim = Sim(barrel())
    ann, bob = sim.join("ann"), sim.join("bob")
    body = ann.room.bodies["barrel"]
    ann.room.push("barrel", (0, 2))
    assert body.velocity == (0, 1)
    sim.run(1)
    bob.room.push("barrel", (0, 1), at=bob.room.bodies["barrel"].local_to_world((0.25, 0)))
    sim.run(1)
    assert body.angular_velocity == pytest.approx(0.25 / body.moment)
    with pytest.raises(UsageError, match="not finite"):
        bob.room.push("barrel", (float("nan"), 0))


PLACES = [(3 * (-1) ** index, 0.5 + index // 2) for index in range(6)]


def blow(body):
    return (body.position - (0, -2)).normalized() * (6 + 2 * body.position.y)


@pytest.mark.parametrize("rtt", [0.1, 0.25])
@pytest.mark.parametrize("policy", ["touch", "takeover"])
def test_a_blast_throws_piles_as_on_one_machine_whoever_owns_them(policy, rtt):
    space = pymunk.Space()
    space.collision_slop = 0.005
    floor(space, elasticity=0)
    truth = [box(space, at) for at in PLACES]
    for step in range(180 + 53):
        for body in truth if step == 180 else ():
            body.apply_impulse_at_world_point(blow(body), body.position)
        space.step(STEP)

    game = game_of(lambda space: {})

    @game.prefab
    def crate(room, space, at):
        return box(space, at)

    sim = Sim(game, rtt=rtt)
    peers = [sim.join(name) for name in "abc"]
    names = []
    for index, at in enumerate(PLACES):
        names.append(peers[index % 3].room.spawn(crate, at=at, ownership=policy))
        sim.run(0.6)
    sim.run(2)
    for name in names:
        peers[1].room.push(name, blow(peers[1].room.bodies[name]))
    paths = {name: [] for name in names}
    for _ in range(100):
        sim.step()
        for name, path in paths.items():
            body = peers[peers[0].room.owner(name) - 1].room.bodies[name]
            if path or body.velocity.length > 1:
                path.append(body.position)
    shares = [
        path[52].get_distance(at) / body.position.get_distance(at)
        for path, body, at in zip(paths.values(), truth, PLACES, strict=True)
    ]
    assert shares == pytest.approx([1] * 6, abs=0.15)
