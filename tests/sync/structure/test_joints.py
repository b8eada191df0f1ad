"""Joints that are made, changed, removed and broken in play."""

from dataclasses import replace

import pymunk
import pytest
from rigs import restart_relay
from scenes import ball, box, game_of, log_of

from jostle import Game, UsageError
from jostle._physics.constraints import kind_of
from jostle.testing import Sim
from jostle.visibility import Distance, RuleSet

P, Q = (0.1, 0.2), (-0.3, 0.1)
MAKERS = [
    lambda a, b: pymunk.PinJoint(a, b, P, Q),
    lambda a, b: pymunk.SlideJoint(a, b, P, Q, 0.5, float("inf")),
    lambda a, b: pymunk.PivotJoint(a, b, (1, 0)),
    lambda a, b: pymunk.GrooveJoint(a, b, (-3, 0), (3, 0), (0, 0)),
    lambda a, b: pymunk.DampedSpring(a, b, P, Q, 1.6, 30, 2),
    lambda a, b: pymunk.DampedRotarySpring(a, b, 0, 30, 2),
    lambda a, b: pymunk.RotaryLimitJoint(a, b, -1, 2),
    lambda a, b: pymunk.RatchetJoint(a, b, 0.1, 0.5),
    lambda a, b: pymunk.GearJoint(a, b, 0, 2),
    lambda a, b: pymunk.SimpleMotor(a, b, 0),
]


def pair(**settings):
    return game_of(lambda s: {"a": ball(s, (0, 0)), "b": ball(s, (2, 0))}, False, **settings)


def account(room):
    return {
        name: (
            type(j),
            room.name_of(j.a),
            room.name_of(j.b),
            kind_of(j).read(j),
            vars(j).get("color"),
        )
        for name, j in room.joints.items()
        if j in room.space.constraints
    }


@pytest.mark.parametrize("by_rule", [False, True])
def test_every_kind_reaches_every_tab_a_late_joiner_and_a_restarted_relay(by_rule):
    game = pair()

    @game.rule
    def tie(room, sender):
        for make in MAKERS:
            joint = make(room.bodies["a"], room.bodies["b"])
            joint.max_force, joint.collide_bodies, joint.color = 0, False, "red"
            room.add_joint(joint)

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    if by_rule:
        bob.room.call(tie)
    else:
        tie(bob.room, None)
        assert len(account(bob.room)) == 10
    sim.run(1)
    expected = account(bob.room)
    assert len({kind for kind, *_ in expected.values()}) == 10
    assert account(ann.room) == account(sim.join("late").room) == expected
    restart_relay(sim)
    ann.reload()
    assert all(account(peer.room) == expected for peer in sim.peers)
    ann.room.remove_joint(first := next(iter(expected)))
    sim.run(1)
    assert all(account(peer.room).keys() == expected.keys() - {first} for peer in sim.peers)
    owner = next(peer for peer in sim.peers if peer.room.owns("b"))
    owner.room.despawn("b")
    sim.run(1)
    sim.join("later")
    assert not any(peer.room.joints or peer.room.space.constraints for peer in sim.peers)


def test_a_joint_can_hold_to_any_scenery():
    game = Game("Hooks")

    @game.setup
    def level(room, space):
        space.mill = box(space, (0, 3), body_type=pymunk.Body.KINEMATIC)
        deck = box(space, (0, -3), body_type=pymunk.Body.KINEMATIC)
        room.platform("lift", deck, [(0, -3), (5, -3)], 1, 1)
        room.share("a", ball(space, (0, 0)))

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    nail = pymunk.Body(body_type=pymunk.Body.STATIC)
    nail.position = 4, 1
    room = ann.room
    ends = [room.space.static_body, room.space.mill, room.bodies["lift"], nail]
    names = [room.add_joint(pymunk.PinJoint(end, room.bodies["a"])) for end in ends]
    sim.run(1)
    room = bob.room
    *known, new = (room.joints[name].a for name in names)
    assert known == [room.space.static_body, room.space.mill, room.bodies["lift"]]
    assert new.position == (4, 1)


@pytest.mark.parametrize("made", ["in play", "in set-up", "named in set-up"])
def test_an_owners_change_reaches_the_others(made):
    game = Game("Winch")

    def rope(room):
        return pymunk.SlideJoint(room.space.static_body, room.bodies["a"], (0, 5), (0, 0), 0, 5)

    @game.setup
    def level(room, space):
        space.gravity = 0, -10
        room.share("a", ball(space, (0, 0)))
        if made != "in play":
            (space.add if made == "in set-up" else room.add_joint)(rope(room))

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    if made == "in play":
        bob.room.add_joint(rope(bob.room))
    sim.run(2)
    for _ in range(60):
        next(iter(ann.room.space.constraints)).max -= 0.05
        sim.step()
    sim.run(1)
    sim.join("late").room.claim("a")
    sim.run(2)
    for peer in sim.peers:
        assert [joint.max for joint in peer.room.space.constraints] == [pytest.approx(2)]
        assert peer.room.pose("a")[0].y == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize("retreat", [[-16], [-30, -16]])
@pytest.mark.parametrize("made", ["set-up", "prefab", "add_joint"])
def test_a_joint_leaves_sight_with_either_body_and_comes_back(made, retreat):
    game = Game("Trailer", visibility=RuleSet(Distance(15)))
    game.avatar(lambda room, space, player: ball(space, (-5, 2 + player.seat)))

    @game.setup
    def level(room, space):
        if made != "prefab":
            room.share("cart", ball(space, (0, 0)))
            room.share("trailer", ball(space, (-2, 0)))
        if made == "set-up":
            space.add(pymunk.PinJoint(room.bodies["cart"], room.bodies["trailer"]))

    @game.prefab
    def cart(room, space):
        return ball(space, (0, 0))

    @game.prefab
    def trailer(room, space, behind):
        hitch, body = room.bodies[behind], ball(space, (-2, 0))
        space.add(pymunk.PinJoint(hitch, body))
        return body

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    front = ann.room.spawn(cart) if made == "prefab" else "cart"
    back = ann.room.spawn(trailer, behind=front) if made == "prefab" else "trailer"
    if made == "add_joint":
        ann.room.add_joint(pymunk.PinJoint(ann.room.bodies[front], ann.room.bodies[back]))
    sim.run(1)
    for x in retreat:
        bob.room.teleport(bob.room.me.avatar, (x, 3))
        sim.run(1)
        assert not bob.room.space.constraints
        assert (back in bob.room.bodies) == (x == -16)
    bob.room.teleport(bob.room.me.avatar, (-5, 3))
    sim.run(1)
    assert [joint.distance for joint in bob.room.space.constraints] == [2]
    bob.room.grab(front)
    sim.run(0.5)
    bob.room.bodies[front].velocity = 2, 0
    sim.run(3)
    assert bob.room.pose(front)[0].x == pytest.approx(3, abs=0.1)
    bob.room.despawn(front)
    sim.run(0.5)
    late = sim.join("late")
    sim.run(0.5)
    assert (back in late.room.bodies, len(late.room.space.constraints)) == (True, 0)
    assert late.notices == bob.notices == []


def test_a_joint_to_a_hidden_body_is_not_sent():
    sim = Sim(pair())
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.room.blacklist("b", bob.room.me.id)
    sim.run(1)
    heard = []
    bob._client.world.replica._take = lambda changes: heard.extend(changes) or {}
    name = ann.room.add_joint(pymunk.PinJoint(ann.room.bodies["a"], ann.room.bodies["b"]))
    sim.run(1)
    bob.disconnect()
    bob.reconnect()
    sim.run(1)
    assert not heard
    ann.room.blacklist("b", bob.room.me.id, False)
    sim.run(1)
    assert len(heard) == 1
    assert name in ann.room.joints


def falling_weight(substeps=1):
    """It falls 2 m on a slack rope, which it then breaks."""
    game = Game("Drop", substeps=substeps)

    @game.setup
    def level(room, space):
        space.gravity = 0, -10
        weight = ball(space, (0, 0))
        room.share("weight", weight)
        for length, strength in ((0, None), (2, 100)):
            rope = pymunk.SlideJoint(space.static_body, weight, (0, 0), (0, 0), 0, length)
            room.add_joint(rope, breaks_at=strength)

    return game


@pytest.mark.parametrize("mishap", ["claim", "crash", "disconnect"])
@pytest.mark.parametrize("rtt", [0.1, 0.25])
def test_a_joint_breaks_once_with_a_mishap_at_any_step(mishap, rtt):
    for when in range(34, 52, 6):
        check_breaks_once(mishap, rtt, when)


def sweep_breaks(seed):
    check_breaks_once(["claim", "crash", "disconnect"][seed % 3], [0.1, 0.25][seed % 2], seed // 6)


def check_breaks_once(mishap, rtt, when):
    game = falling_weight()
    log = log_of(game, "break")
    sim = Sim(game, rtt=rtt)
    ann, bob, cat = (sim.join(name) for name in "abc")
    catch, rope = ann.room.joints
    ann.room.remove_joint(catch)
    for _ in range(when):
        sim.step()
    if mishap == "claim":
        bob.room.claim("weight")
    else:
        getattr(ann, mishap)()
    sim.run(2.5)
    ann.reconnect()
    sim.run(1)
    for peer in (bob, cat) if mishap == "crash" else (ann, bob, cat):
        assert log[peer.room.me.id] == [("break", rope)], (when, peer.name)
        assert not peer.room.joints
        assert not peer.room.space.constraints
        assert peer.room.pose("weight")[0].y < -5


@pytest.mark.parametrize("substeps", [1, 4])
@pytest.mark.parametrize(("strength", "holds"), [(10.5, True), (9.5, False)])
def test_breaks_at_is_a_force_that_no_copy_judges(substeps, strength, holds):
    game = falling_weight(substeps)
    log = log_of(game, "break")
    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    room = ann.room
    room.remove_joint(next(iter(room.joints)))
    hook = pymunk.PivotJoint(room.space.static_body, room.bodies["weight"], (0, 0))
    name = room.add_joint(hook, breaks_at=strength)
    sim.run(0.5)
    bob.room.bodies["weight"].velocity = 0, -50
    sim.run(0.3)
    assert (name in bob.room.joints) == holds
    sim.join("late")
    assert (("break", name) in log.get(1, [])) != holds
    assert [name in peer.room.joints for peer in sim.peers] == [holds] * 3


@pytest.mark.parametrize(("force", "breaks"), [(30, False), (50, True)])
def test_a_rope_between_two_players_breaks_once_and_only_under_its_load(force, breaks):
    game = game_of(lambda space: setattr(space, "damping", 0.1) or {}, False)
    game.avatar(lambda room, space, player: ball(space, (2 * player.seat, 0), mass=5))
    log = log_of(game, "break")

    @game.control
    def pull(room, me, dt):
        if me.axis.x:
            me.body.apply_force_at_local_point((force * me.axis.x, 0))

    sim = Sim(game, rtt=0.25)
    ann, bob, _ = (sim.join(name) for name in "abc")
    ends = [ann.room.players[id].body for id in (1, 2)]
    name = ann.room.add_joint(pymunk.SlideJoint(*ends, (0, 0), (0, 0), 0, 2), breaks_at=40)
    sim.run(1)
    ann.key_down("ArrowLeft")
    bob.key_down("ArrowRight")
    sim.run(3)
    assert log == ({id: [("break", name)] for id in (1, 2, 3)} if breaks else {})


def test_a_joint_can_be_made_in_a_collision_callback():
    game = Game("Darts")

    @game.setup
    def level(room, space):
        room.share("target", box(space, (3, 0), (1, 8), mass=50, collision_type=2))

        def stick(arbiter, space, data):
            arrow, target = arbiter.bodies
            if room.owns(room.name_of(arrow)):
                joint = pymunk.PivotJoint(arrow, target, arrow.position)
                joint.collide_bodies = False
                room.add_joint(joint)

        space.on_collision(1, 2, begin=stick)

    @game.prefab
    def arrow(room, space, y):
        return ball(space, (0, y), 0.1, 0.1, velocity=(5, 0), collision_type=1)

    sim = Sim(game)
    archers = [sim.join("ann"), sim.join("bob")]
    for shot in range(8):
        archers[shot % 2].room.spawn(arrow, y=shot / 2 - 2)
        sim.run(1)
    sim.join("late")
    assert [len(peer.room.space.constraints) for peer in sim.peers] == [8] * 3


def test_a_full_room_refuses_a_joint_and_stays_open():
    game = pair()

    @game.rule
    def tie(room, sender):
        return room.add_joint(pymunk.PinJoint(room.bodies["a"], room.bodies["b"]))

    sim = Sim(game)
    hub = sim._network.hub
    hub.limits = replace(hub.limits, joints_per_room=2)
    ann, bob = sim.join("ann"), sim.join("bob")
    names = [tie(ann.room, None) for _ in range(3)]
    sim.run(0.5)
    bob.room.call(tie)
    sim.run(1)
    assert list(ann.room.joints) == list(bob.room.joints) == names[:2]
    assert "A room holds at most 2 joints." in ann.notices
    assert "at most 2 joints" in bob.notices[0]
    assert ann._client.status == bob._client.status == "playing"


def test_mistakes_with_joints_name_their_fix():
    sim = Sim(pair())
    room, watcher = sim.join().room, sim.join(spectate=True).room
    a, b = room.bodies["a"], room.bodies["b"]
    added, hooked = pymunk.PinJoint(a, b), pymunk.PinJoint(a, b)
    hooked.pre_solve = lambda *_: None
    room.add_joint(added)
    loose = ball(room.space, (9, 9))
    for message, mistake in {
        "takes a joint": lambda: room.add_joint(a),
        "added already": lambda: room.add_joint(added),
        "at least 0": lambda: room.add_joint(pymunk.PinJoint(a, b), breaks_at=-1),
        "cannot be sent": lambda: room.add_joint(hooked),
        "only this tab has": lambda: room.add_joint(pymunk.PinJoint(a, loose)),
        "into NaN": lambda: room.add_joint(pymunk.SimpleMotor(a, b, float("nan"))),
        "spectator": lambda: watcher.add_joint(pymunk.PinJoint(*watcher.bodies.values())),
    }.items():
        with pytest.raises(UsageError, match=message):
            mistake()
    with pytest.raises(KeyError):
        room.remove_joint("rope")
    sim.run(1)
    assert len(room.joints) == len(watcher.joints) == 1


def test_hundreds_of_joints_may_change_on_every_step():
    game = Game("Muscles")

    @game.setup
    def level(room, space):
        room.share("a", body := ball(space, (0, 0)))
        space.springs = [
            pymunk.DampedRotarySpring(space.static_body, body, 0, 0, 0) for _ in range(300)
        ]
        space.add(*space.springs)

    sim = Sim(game)
    hub = sim._network.hub
    hub.limits = replace(hub.limits, burst_seconds=0.5)
    ann, bob = sim.join("ann"), sim.join("bob")
    for step in range(100):
        for spring in ann.room.space.springs:
            spring.rest_angle = step
        sim.step()
    sim.run(1)
    assert ann.notices == []
    assert {spring.rest_angle for spring in bob.room.space.springs} == {99}
