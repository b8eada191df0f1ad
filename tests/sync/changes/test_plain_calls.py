"""What the second player's code does with pymunk happens once, for everyone."""

import math
import random

import pymunk
import pytest
from accounts import assert_alike
from doings import Table, both_modes, both_trips, skin, tap
from rigs import restart_relay
from scenes import ball, box, floor

from jostle import Game, Sprite
from jostle.testing import Sim

CONTEXTS = ["control", "button", "rule", "step", "callback"]


class Rocket(pymunk.Body):
    def brake(self, gravity, damping, dt):
        pymunk.Body.update_velocity(self, gravity, 0.9, dt)


class Purse:
    def __init__(self):
        self.coins = [1]


def launch(room):
    rocket = Rocket(2, 3)
    rocket.position, rocket.velocity, rocket.velocity_func = (-5, 0), (0, 3), Rocket.brake
    rocket.target, rocket.purse = room.bodies["a"], Purse()
    rocket.hull = pymunk.Poly.create_box(rocket, (1, 0.5))
    room.space.add(rocket, rocket.hull)


def has_rocket(room):
    (rocket,) = [body for body in room.space.bodies if isinstance(body, Rocket)]
    whole = rocket.target is room.bodies["a"] and list(rocket.shapes) == [rocket.hull]
    return whole and rocket.purse.coins == [1] and abs(rocket.position.y - 0.5) < 0.06


def count(room):
    room.bodies["a"].hits += 1
    room.space.log.append("hit")


def prepare(room, space):
    room.bodies["a"].hits, space.log = 0, []
    space.door = box(space, (6, 0), body_type=pymunk.Body.STATIC)


def loosen(room):
    door = room.space.door
    door.body_type, door.mass, door.moment, door.velocity = pymunk.Body.DYNAMIC, 2, 2, (0, 1)


def assign(find, name, value):
    return lambda r: setattr(find(r), name, value), lambda r: getattr(find(r), name) == value


def a(room):
    return room.bodies["a"]


CALLS = {
    "a body": (launch, has_rocket),
    "a shape": (
        lambda r: r.space.add(pymunk.Circle(a(r), 0.1, (1, 0))),
        lambda r: len(a(r).shapes) == 2,
    ),
    "scenery": (
        lambda r: r.space.add(pymunk.Circle(r.space.static_body, 1, (-7, 0))),
        lambda r: len(r.space.point_query((-7, 0), 0, pymunk.ShapeFilter())) == 1,
    ),
    "a joint": (
        lambda r: r.space.add(pymunk.PinJoint(a(r), r.bodies["b"])),
        lambda r: [joint.distance for joint in r.space.constraints] == [3],
    ),
    "no body": (lambda r: r.space.remove(a(r), skin(a(r))), lambda r: "a" not in r.bodies),
    "no wall": (lambda r: r.space.remove(r.space.wall), lambda r: r.space.wall.space is None),
    "an impulse": (
        lambda r: a(r).apply_impulse_at_local_point((1, 0)),
        lambda r: a(r).velocity.x == pytest.approx(1, abs=0.002),
    ),
    "a force": (
        lambda r: a(r).apply_force_at_local_point((60, 0)),
        lambda r: a(r).velocity.x == pytest.approx(1, abs=0.002),
    ),
    "a velocity": assign(a, "velocity", (-1, 0)),
    "a position": assign(a, "position", (-4, 2)),
    "a mass": assign(a, "mass", 7),
    "friction": assign(lambda r: skin(a(r)), "friction", 0.9),
    "a picture": assign(a, "image", Sprite("hero.png", 2)),
    "a radius": (lambda r: skin(a(r)).unsafe_set_radius(1), lambda r: skin(a(r)).radius == 1),
    "damping": assign(lambda r: r.space, "damping", 0.5),
    "a static body's place": assign(lambda r: r.space.door, "position", (7, 1)),
    "a static body's type": (loosen, lambda r: r.space.door.position.y > 1),
    "a count": (count, lambda r: (a(r).hits, r.space.log) == (1, ["hit"])),
}


@pytest.mark.grid(24)
@both_trips
@both_modes
@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize("call", CALLS)
def test_it_counts_once_in_every_tab(call, context, predict, rtt):
    act, holds = CALLS[call]
    if (call, context) == ("a static body's type", "callback"):

        def act(room):
            room.space.add_post_step_callback(lambda *_: loosen(room), "loosen")

    table = Table(act, context, rtt=rtt, prepare=prepare, predict=predict)
    table.act()
    assert [holds(room) for room in table.rooms()] == [True] * 3


@pytest.mark.grid(8)
@both_modes
@pytest.mark.parametrize("call", sorted(CALLS.keys() - {"a body", "a static body's type"}))
def test_the_player_sees_it_at_once(call, predict):
    act, holds = CALLS[call]
    table = Table(act, rtt=0.25, prepare=prepare, predict=predict)
    table.act()
    assert holds(table.bob.room)


@both_modes
def test_a_player_who_starts_a_motor_sees_it_turn_at_once(predict):
    def motorise(room, space):
        space.motor = pymunk.SimpleMotor(space.static_body, room.bodies["a"], 0)
        space.add(space.motor)

    table = Table(
        lambda r: setattr(r.space.motor, "rate", 2), rtt=0.25, prepare=motorise, predict=predict
    )
    table.act()
    table.sim.run(0.1)
    assert a(table.bob.room).angle < -0.05
    assert [a(room).angular_velocity for room in table.rooms()] == [pytest.approx(-2, 0.01)] * 3


@both_modes
def test_it_outlasts_a_hand_over_a_reload_a_lost_referee_and_a_restart(predict):
    def act(room):
        for call in ("a shape", "scenery", "a joint", "no wall", "a mass", "friction", "a count"):
            CALLS[call][0](room)

    table = Table(act, prepare=prepare, predict=predict)
    table.act()
    sim, ann, bob = table.sim, table.ann, table.bob
    sim.run(1)
    cy = sim.join("cy")
    for mishap in (lambda: cy.room.claim("a"), bob.reload, ann.leave, lambda: restart_relay(sim)):
        mishap()
        sim.run(1)
        assert_alike(sim.peers)
        assert (a(bob.room).hits, a(bob.room).mass, bob.room.space.wall.space) == (1, 7, None)


@both_modes
@both_trips
def test_two_players_who_add_to_one_number_or_list_at_once_both_count(predict, rtt):
    table = Table(count, rtt=rtt, prepare=prepare, predict=predict)
    for _ in range(5):
        table.ann.key_down("Space")
        table.act()
        table.ann.key_up("Space")
        table.sim.step()
    assert [(a(room).hits, len(room.space.log)) for room in table.rooms()] == [(10, 10)] * 3


@both_modes
@pytest.mark.parametrize("call", ["no body", "a position", "friction", "a shape", "a count"])
def test_the_relay_refuses_a_change_to_a_fixed_body_and_the_guess_is_undone(call, predict):
    table = Table(CALLS[call][0], "button", prepare=prepare, share=["fixed"], predict=predict)
    table.act()
    for room in table.rooms():
        assert (a(room).position, a(room).hits, skin(a(room)).friction) == ((0, 0), 0, 0)
        assert len([shape for shape in a(room).shapes if shape.space]) == 1
    assert "held or fixed" in table.bob.notices[0]


@both_modes
def test_a_push_on_another_players_avatar_counts_once(predict):
    table = Table(
        lambda r: r.players[1].body.apply_impulse_at_local_point((0, -1)), predict=predict
    )
    table.act()
    speeds = [room.players[1].body.velocity.y for room in table.rooms()]
    assert speeds == pytest.approx([-1] * 3, abs=0.002)


@both_modes
@both_trips
@pytest.mark.parametrize("policy", ["touch", "takeover"])
def test_a_steady_force_or_velocity_adds_up_as_on_one_machine(policy, predict, rtt):
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        room.share("pushed", ball(space, (0, 0)), policy)
        room.share("steered", ball(space, (0, 3)), policy)

    @game.control
    def control(room, me, dt):
        if "Space" in me.keys:
            room.bodies["pushed"].apply_force_at_local_point((2, 0))
            room.bodies["steered"].velocity = 3, 0

    sim = Sim(game, rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    bob.key_down("Space")
    sim.run(1)
    bob.key_up("Space")
    sim.run(1.5)
    speeds = [body.velocity.x for body in ann.room.bodies.values()]
    assert speeds == pytest.approx([2, 3], abs=0.05)


@both_modes
@both_trips
def test_a_mouse_joint_pulls_and_goes_with_its_players_page(predict, rtt):
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        room.share("ball", ball(space, (0, 0)))
        space.hand = pymunk.Body(body_type=pymunk.Body.KINEMATIC)

    @game.control
    def pull(room, me, dt):
        room.space.hand.position = me.pointer
        if "MouseLeft" in me.pressed:
            me.joint = pymunk.PivotJoint(room.space.hand, room.bodies["ball"], (0, 0), (0, 0))
            me.joint.max_force = 500
            room.space.add(me.joint)

    sim = Sim(game, rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.point((-8, -8))
    bob.point((3, 0), down=True)
    sim.run(1)
    bob.point((3, 2), down=True)
    sim.run(2.5)
    for peer in (ann, bob, sim.join("late")):
        assert peer.room.pose("ball")[0] == pytest.approx((3, 2), abs=0.01)
        assert list(peer.room.space.constraints) == [peer.room.players[2].joint]
    bob.point((3, 2))
    bob.reload()
    sim.run(0.7)
    assert [len(peer.room.space.constraints) for peer in sim.peers] == [0] * 3


@both_modes
def test_a_body_that_is_removed_and_added_again_is_the_same_one(predict):
    def toggle(room):
        body = room.space.spare
        if body.space:
            room.space.remove(body, *body.shapes)
        else:
            body.position, body.turns = (4, 4), body.turns + 1
            room.space.add(body, *body.shapes)

    def prepare(room, space):
        space.spare = ball(space, (2, 2))
        space.spare.turns = 0

    table = Table(toggle, prepare=prepare, predict=predict)
    for peer in (table.bob, table.ann, table.ann, table.bob):
        table.act(peer)
        table.sim.run(0.8)
    for room in table.rooms():
        spare = room.space.spare
        assert (spare.space, skin(spare).space, spare.turns) == (room.space, room.space, 2)
        assert (spare.position, room.bodies[room.name_of(spare)]) == ((4, 4), spare)


@both_modes
def test_bodies_are_kept_in_the_state_and_passed_to_rules_and_events(predict):
    heard = []

    def act(room):
        new = ball(room.space, (-5, 0))
        new.worth = 5
        room.call(keep, new, room.bodies["a"])
        room.emit(show, skin(new))
        room.space.remove(room.bodies["a"])

    table = Table(act, predict=predict)

    @table.game.rule
    def keep(room, sender, new, gone):
        room.state.things += [new, new.worth, gone.mass, room.players[sender]]

    @table.game.event
    def show(room, sender, shape):
        heard.append((shape.body.worth, shape.space is room.space))

    table.act()
    for room in table.rooms():
        new, *rest = room.state.things
        assert (new in room.space.bodies, rest) == (True, [5, 1, room.players[2]])
    assert heard == [(5, True)] * 2


def test_decoration_stays_in_its_tab():
    def act(room):
        spark = ball(room.space, (-5, 0))
        room.local(spark)
        room.bodies["a"]._seen = object()

    table = Table(act)
    table.act()
    assert [len(room.space.bodies) - len(room.bodies) for room in table.rooms()] == [0, 1, 0]
    assert not hasattr(table.ann.room.bodies["a"], "_seen")


def heap(predict):
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        floor(space)
        space.add(pymunk.Circle(space.static_body, random.random(), (-9, random.random())))
        for n in range(random.randint(3, 9)):
            box(space, (2 * n, 3), (random.uniform(0.5, 1), 1)).luck = random.random()

    return game


@both_modes
def test_random_builds_the_same_level_in_every_tab_and_another_in_each_room_and_round(predict):
    def lucks(peer):
        return [body.luck for body in peer.room.bodies.values()]

    sim = Sim(heap(predict))
    ann, bob = sim.join("ann"), sim.join("bob")
    first = lucks(ann)
    assert_alike(sim.peers)
    bob.room.reset()
    sim.run(1)
    restart_relay(sim)
    sim.join("late")
    assert_alike(sim.peers)
    assert lucks(ann) != first != lucks(Sim(heap(predict), seed=2).join())


@both_modes
def test_step_runs_once_for_the_room_whoever_is_the_referee(predict):
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        space.steps = 0

    @game.step
    def step(room, dt):
        room.space.steps += 1
        if room.space.steps % 30 == 0:
            ball(room.space, (room.space.steps / 30, 0))

    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    ann.crash()
    sim.run(4)
    steps = bob.room.space.steps
    assert 180 < steps <= sim.now * 60
    assert sorted(round(body.position.x) for body in bob.room.space.bodies) == [
        *range(1, steps // 30 + 1)
    ]


@both_modes
@both_trips
def test_step_scores_once_when_it_puts_back_a_ball_that_another_tab_owns(predict, rtt):
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        room.share("ball", ball(space, (0, 0)))
        space.score = 0

    @game.control
    def kick(room, me, dt):
        if "Space" in me.pressed:
            room.claim("ball")
            room.bodies["ball"].velocity = 8, 0

    @game.step
    def goal(room, dt):
        if (body := room.bodies["ball"]).position.x > 6:
            room.space.score += 1
            body.position, body.velocity = (0, 0), (0, 0)

    sim = Sim(game, rtt=rtt)
    sim.join("ann")
    tap(sim, sim.join("bob"))
    sim.run(3)
    for peer in sim.peers:
        assert (peer.room.space.score, peer.room.pose("ball")[0]) == (1, (0, 0))


@both_modes
def test_a_change_of_gravity_or_of_scenery_wakes_all_that_it_concerns(predict):
    game = Game(predict=predict)

    @game.setup
    def level(room, space):
        floor(space)
        space.shelf = box(space, (-8, 2), body_type=pymunk.Body.STATIC)
        space.on_it = box(space, (-8, 3))
        space.add(pymunk.Segment(space.static_body, (-50, 9), (50, 9), 1))
        for x in range(0, 12, 2):
            box(space, (x, 0.5))

    @game.control
    def control(room, me, dt):
        if "KeyS" in me.pressed:
            skin(room.space.shelf).sensor = True
        if "KeyG" in me.pressed:
            room.space.gravity = 0, 10

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run_until(lambda: all(body.is_sleeping for body in ann.room.bodies.values()))
    tap(sim, bob, "KeyS")
    sim.run(2)
    assert [peer.room.space.on_it.position.y < 0.6 for peer in sim.peers] == [True] * 2
    tap(sim, bob, "KeyG")
    sim.run(3)
    assert min(body.position.y for peer in sim.peers for body in peer.room.bodies.values()) > 7


def drift(body, gravity, damping, dt):
    pymunk.Body.update_velocity(body, body.space.wind, damping, dt)


@both_modes
def test_a_sleeping_body_still_obeys_its_velocity_func(predict):
    def prepare(room, space):
        space.wind, room.bodies["a"].velocity_func = (0, 0), drift

    table = Table(lambda r: setattr(r.space, "wind", (1, 0)), prepare=prepare, predict=predict)
    table.sim.run_until(lambda: a(table.ann.room).is_sleeping)
    table.act()
    assert [math.floor(a(room).velocity.x) >= 1 for room in table.rooms()] == [True] * 3


@both_modes
@pytest.mark.parametrize("kind", [pymunk.Body.KINEMATIC, pymunk.Body.STATIC])
def test_a_sleeping_body_can_change_its_type(kind, predict):
    table = Table(lambda room: setattr(a(room), "body_type", kind), predict=predict)
    table.sim.run_until(lambda: all(a(peer.room).is_sleeping for peer in table.sim.peers))
    table.act()
    assert [(a(room).body_type, a(room).is_sleeping) for room in table.rooms()] == [
        (kind, False)
    ] * 3


def test_a_key_that_changes_at_every_step_goes_with_the_snapshots_and_rest_costs_nothing():
    game = Game()
    game.setup(lambda room, space: setattr(ball(space, (0, 0)), "fuel", 90))

    @game.control
    def burn(room, me, dt):
        for body in room.bodies.values():
            body.fuel = max(0, body.fuel - ("Space" in me.keys))

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(2)

    def actions_in_a_second():
        before = bob._client.session.ledger.serial
        sim.run(1)
        return bob._client.session.ledger.serial - before

    bob.key_down("Space")
    assert 18 <= actions_in_a_second() <= 22
    sim.run(1)
    assert (actions_in_a_second(), [body.fuel for body in ann.room.bodies.values()]) == (0, [0])
