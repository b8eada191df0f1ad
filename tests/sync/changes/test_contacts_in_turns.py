"""A contact's `begin` and `separate` count once each, whatever they do and whoever sees them."""

from random import Random

import pymunk
import pytest
from courses import plate, range_of, walk_of
from doings import both_modes, tap
from scenes import OneMachine, ball, box, floor, trace, walker

from jostle import Game
from jostle.testing import Sim


def plates_game(begin, separate, predict, plates=1):
    """The second player starts 3 m left of the plates. C crouches, and T puts a plate back."""
    game = Game(predict=predict)
    game.avatar(lambda r, space, p: walker(space, (-12 + 9 * p.seat, 0.5), collision_type=1))

    @game.setup
    def level(room, space):
        floor(space)
        space.on = space.off = space.later = 0
        for n in range(plates):
            body = box(space, (0, 0.5), (2, 3 + n), body_type=pymunk.Body.STATIC, sensor=True)
            (space.plate,) = body.shapes
            space.plate.collision_type = 2
        space.on_collision(1, 2, begin=begin, separate=separate, data=room)

    @game.control
    def walk(room, me, dt):
        me.body.velocity = 4 * me.axis.x, me.body.velocity.y
        if "KeyC" in me.pressed:
            room.space.remove(*[shape for shape in me.body.shapes if shape.space])
            low = pymunk.Poly.create_box_bb(me.body, pymunk.BB(-0.25, -0.5, 0.25, 0))
            low.collision_type = 1
            room.space.add(low)
        if "KeyT" in me.pressed:
            room.space.remove(room.space.plate)
            room.space.add(room.space.plate)

    return game


def go(world, player, key, seconds):
    player.key_down(key)
    world.run(seconds)
    player.key_up(key)
    world.run(0.8)


def cross(world, player):
    world.run(1)
    for key in ("ArrowRight", "ArrowLeft", "ArrowRight"):
        go(world, player, key, 1.5)


def counts(space):
    return space.on, space.off, space.later


def count_on(arbiter, space, room):
    space.on += 1


def count_off(arbiter, space, room):
    space.off += 1


def nothing(arbiter, space, room):
    pass


def lift(arbiter, space, room):
    arbiter.bodies[0].apply_impulse_at_local_point((0, 2))


def lift_if_owned(arbiter, space, room):
    if not hasattr(room, "owns") or room.owns(arbiter.bodies[0]):
        lift(arbiter, space, room)


def send_back(arbiter, space, room):
    arbiter.bodies[0].position = -3, 0.5


def count_later(arbiter, space, room):
    space.on += 1
    space.add_post_step_callback(lambda *_: setattr(space, "later", space.later + 1), object())


def collect(arbiter, space, room):
    space.on += 1
    space.add_post_step_callback(lambda space, coin: space.remove(coin), arbiter.shapes[1])


@pytest.mark.grid(10)
@both_modes
@pytest.mark.parametrize(
    ("begin", "separate", "plates"),
    [
        (lift, count_off, 1),
        (lift_if_owned, count_off, 1),
        (send_back, count_off, 1),
        (count_on, nothing, 1),
        (count_later, count_off, 2),
        (count_on, count_later, 2),
        (collect, count_off, 2),
    ],
)
def test_crossings_count_as_on_one_machine(begin, separate, plates, predict):
    alone = OneMachine(plates_game(begin, separate, False, plates), 2)
    cross(alone, alone.players[1])
    sim = Sim(plates_game(begin, separate, predict, plates), rtt=0.1)
    sim.join("ann")
    cross(sim, sim.join("bob"))
    assert any(counts(alone.space))
    assert [counts(peer.room.space) for peer in sim.peers] == [counts(alone.space)] * 2


def on_the_plate(begin, separate, predict):
    sim = Sim(plates_game(begin, separate, predict), rtt=0.1)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    go(sim, bob, "ArrowRight", 0.75)
    return sim, ann, bob


@both_modes
@pytest.mark.parametrize("style", ["flag", "count"])
def test_a_reload_on_a_plate_neither_adds_a_visit_nor_loses_the_next(style, predict):
    def begin(arbiter, space, room):
        space.on = space.on + 1 if style == "count" else 1

    def separate(arbiter, space, room):
        space.on = space.on - 1 if style == "count" else 0

    sim, ann, bob = on_the_plate(begin, separate, predict)
    bob.reload()
    sim.run(2)
    seen = [ann.room.space.on]
    for key in ("ArrowLeft", "ArrowRight"):
        go(sim, bob, key, 0.75)
        seen.append(ann.room.space.on)
    assert seen == [1, 0, 1]


@both_modes
def test_a_plate_that_is_put_back_at_once_is_met_again(predict):
    sim, ann, bob = on_the_plate(count_on, nothing, predict)
    bob.key_down("KeyT")
    sim.run(1)
    assert ann.room.space.on == 2


@both_modes
def test_a_crouch_in_an_outage_leaves_the_player_on_the_plate(predict):
    sim, ann, bob = on_the_plate(count_on, count_off, predict)
    bob.hold(1.5)
    sim.run(0.3)
    bob.key_down("KeyC")
    sim.run(4)
    assert counts(ann.room.space)[:2] == (2, 1)
    go(sim, bob, "ArrowLeft", 0.75)
    assert counts(ann.room.space)[:2] == (2, 2)


def sword_of(body):
    sword = pymunk.Circle(body, 1.5)
    sword.sensor, sword.collision_type = True, 2
    return sword


def duel(is_kept, ticks, predict):
    """Space swings a sensor for some ticks. It is made anew unless kept. Up hops."""
    game = Game(predict=predict)

    def wound(arbiter, space, data):
        arbiter.bodies[0].wounds += 1

    game.setup(lambda room, space: (floor(space), space.on_collision(1, 2, begin=wound)))

    @game.avatar
    def fighter(room, space, player):
        body = walker(space, (1.2 * player.seat, 0.5), collision_type=1)
        body.wounds, body.ticks, body.sword = 0, 1, sword_of(body)
        space.add(body.sword)
        return body

    @game.control
    def swing(room, me, dt):
        body = me.body
        if me.axis.y and body.position.y < 0.51:
            body.velocity = 0, 3
        if "Space" in me.pressed:
            body.ticks, body.sword = ticks, body.sword if is_kept else sword_of(body)
            room.space.add(body.sword)
        elif body.ticks:
            body.ticks -= 1
            if not body.ticks:
                room.space.remove(body.sword)

    return game


@pytest.mark.grid(10)
@both_modes
@pytest.mark.parametrize("rtt", [0.04, 0.25])
@pytest.mark.parametrize("ticks", [2, 6, 20])
@pytest.mark.parametrize("is_kept", [False, True])
def test_each_swing_of_a_sword_wounds_once(is_kept, ticks, rtt, predict):
    sim = Sim(duel(is_kept, ticks, predict), rtt=rtt, jitter=0.01)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(2)
    bodies = [player.body for player in peers[0].room.players.values()]
    before = [body.wounds for body in bodies]
    for peer, victim in [peers, peers[::-1]] * 5:
        peer.key_up("ArrowUp")
        victim.key_down("ArrowUp")
        sim.run(1)
        tap(sim, peer)
        sim.run(1.02)
    assert [body.wounds - was for body, was in zip(bodies, before, strict=True)] == [5, 5]


@pytest.mark.parametrize("holder", [0, 1])
@pytest.mark.parametrize("seconds", [1, 5], ids=["stops in it", "walks through"])
def test_control_feels_a_flag_that_another_players_aura_keeps_setting(seconds, holder):
    game = Game()

    def slow(arbiter, space, data):
        arbiter.bodies[0].is_inside = True

    game.setup(lambda room, space: space.on_collision(1, 2, pre_solve=slow))

    @game.avatar
    def person(room, space, player):
        body = ball(space, (0, 0) if player.seat == holder else (-4, 1), collision_type=1)
        body.is_inside, body.healed = False, 0
        return body

    @game.control
    def play(room, me, dt):
        body = me.body
        body.velocity = (1 if body.is_inside else 4) * me.axis.x, 0
        body.healed += body.is_inside
        body.is_inside = False
        if "Space" in me.pressed:
            room.space.add(sword_of(body))

    def healed(world, players):
        world.run(1)
        tap(world, players[holder])
        world.run(1)
        go(world, players[1 - holder], "ArrowRight", seconds)
        world.run(2)

    alone, sim = OneMachine(game, 2), Sim(game, rtt=0.25)
    healed(alone, alone.players)
    healed(sim, [sim.join("ann"), sim.join("bob")])
    expected = alone.players[1 - holder].body.healed
    assert expected > 100
    assert sim.peers[1 - holder].room.me.body.healed == pytest.approx(expected, rel=0.15)


@both_modes
@pytest.mark.parametrize("rtt", [0.04, 0.25])
def test_control_uses_up_each_thrown_gift_once(rtt, predict):
    game = Game(predict=predict)

    def catch(arbiter, space, data):
        catcher, gift = arbiter.bodies
        catcher.has_gift = True
        space.add_post_step_callback(lambda *_: space.remove(gift, *gift.shapes), gift)

    game.setup(lambda room, space: space.on_collision(1, 3, begin=catch))

    @game.avatar
    def person(room, space, player):
        body = ball(space, (8 * player.seat - 4, 0), collision_type=1)
        body.has_gift, body.used = False, 0
        return body

    @game.control
    def play(room, me, dt):
        if me.body.has_gift:
            me.body.has_gift = False
            me.body.used += 1
        if "Space" in me.pressed:
            ball(room.space, (-3, 0), 0.1, sensor=True, collision_type=3).velocity = 10, 0

    sim = Sim(game, rtt=rtt, jitter=0.01)
    ann, _ = sim.join("ann"), sim.join("bob")
    for _ in range(10):
        sim.run(1)
        tap(sim, ann)
    sim.run(3)
    assert [peer.room.players[2].body.used for peer in sim.peers] == [10, 10]


@pytest.mark.parametrize(("every", "rtt"), [(6, 0.1), (15, 0.25)])
@pytest.mark.parametrize("heals_by_sum", [False, True])
def test_two_who_shoot_each_other_while_healing_have_each_hit_counted(heals_by_sum, every, rtt):
    game = Game(predict=True)

    def wound(arbiter, space, data):
        victim, shot = arbiter.bodies
        victim.health -= 10
        victim.wounds += 1
        space.add_post_step_callback(lambda *_: space.remove(shot, *shot.shapes), shot)

    game.setup(lambda room, space: space.on_collision(1, 3, begin=wound))

    @game.avatar
    def person(room, space, player):
        body = ball(space, (8 * player.seat - 4, 0), collision_type=1)
        body.health, body.wounds, body.wait, body.shots = 0, 0, 0, 0
        return body

    @game.control
    def play(room, me, dt):
        body, way = me.body, 1 - 2 * me.seat
        if heals_by_sum:
            body.health += 1
        else:
            body.health = min(body.health + 1, 9999)
        if body.wait:
            body.wait -= 1
        elif "Space" in me.keys:
            body.wait = every - 1
            body.shots += 1
            shot = ball(room.space, (-3 * way, 0), 0.1, sensor=True, collision_type=3)
            shot.velocity = 15 * way, 0

    sim = Sim(game, rtt=rtt, jitter=0.005)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(1)
    for peer in peers:
        peer.key_down("Space")
    sim.run(4)
    for peer in peers:
        peer.key_up("Space")
    sim.run(3)
    bodies = [player.body for peer in peers for player in peer.room.players.values()]
    assert [(body.shots, body.wounds) for body in bodies] == [(240 // every,) * 2] * 4


@both_modes
def test_a_body_that_a_rule_puts_on_a_plate_and_takes_off_is_counted(predict):
    def level(space):
        space.log = []
        plate(space, 2)
        space.on_collision(
            2,
            1,
            begin=lambda arbiter, space, data: space.log.append("on"),
            separate=lambda arbiter, space, data: space.log.append("off"),
        )

    game, start = walk_of(level, predict, 0.1)

    @game.rule
    def put(room, sender, x):
        room.teleport(room.players[sender].avatar, (x, 0.5))

    sim = start()
    bob = sim.peers[1]
    bob.key_up("ArrowRight")
    for x in (0, 5):
        bob.room.call(put, x)
        sim.run(2)
    assert [peer.room.space.log for peer in sim.peers] == [["on", "off"]] * 2


def count_contacts(space, kind):
    def on(arbiter, space, data):
        space.count += 1

    def off(arbiter, space, data):
        space.count -= 1

    space.count = 0
    space.on_collision(1, kind, begin=on, separate=off)


def test_a_player_who_leaves_is_off_the_plate():
    sim = walk_of(lambda space: (plate(space, 2), count_contacts(space, 2)), False, 0.1)[1]()
    ann, bob = sim.peers
    sim.run(1)
    bob.key_up("ArrowRight")
    sim.run(1)
    assert ann.room.space.count == 1
    bob.leave()
    sim.run(2)
    assert ann.room.space.count == 0


@pytest.mark.grid(3)
@pytest.mark.parametrize("loss", [0, 0.02])
@pytest.mark.parametrize("seed", range(4))
def test_a_count_of_contacts_is_right_after_a_scramble_for_crates(seed, loss):
    def pen(space):
        for x in (-10, 1):
            space.add(pymunk.Segment(space.static_body, (x, 0), (x, 2), 0.5))
        for x in (-6, -2):
            box(space, (x, 0.5), collision_type=2)
        count_contacts(space, 2)

    random, sim = Random(seed), Sim(walk_of(pen, False, 0.1)[0], seed=seed, rtt=0.1, loss=loss)
    peers = [sim.join("ann"), sim.join("bob")]
    counts = set()
    for _ in range(30):
        random.choice(peers).stick((random.choice([-1, 1]), 0))
        counts |= set(trace(sim, 0.3, lambda: peers[0].room.space.count))
    for peer in peers:
        peer.stick((0, 0))
        peer.set_link(loss=0)
    sim.run(2)
    for n, peer in enumerate(peers):
        peer.room.teleport(peer.room.me.avatar, (5 + 2 * n, 0.5))
    sim.run(3)
    assert max(counts) > 0
    assert [peer.room.space.count for peer in peers] == [0, 0]


def test_a_separate_that_changes_nothing_still_ends_its_contact():
    def score(arbiter, space, data):
        space.count += 1

    def level(space):
        space.count = 0
        plate(space, 1)
        space.on_collision(1, 2, begin=score, separate=lambda *_: None)

    sim = walk_of(level, False, 0.1)[1]()
    for way in (1, -1, 1):
        sim.peers[1].key_up("ArrowRight")
        sim.peers[1].stick((way, 0))
        sim.run(1.5)
    sim.run(0.5)
    assert [peer.room.space.count for peer in sim.peers] == [3, 3]


@both_modes
def test_a_wildcard_begins_and_ends_from_both_sides(predict):
    def build(game, room, space):
        box(space, (0, 0), (9, 1), body_type=pymunk.Body.STATIC, sensor=True, collision_type=1)
        count_contacts(space, None)

    game, _ = range_of(build, predict)
    sim = Sim(game, rtt=0.1)
    ann, bob = sim.join("ann"), sim.join("bob")
    tap(sim, bob)
    counts = trace(sim, 3, lambda: ann.room.space.count)
    assert (counts[50], counts[-1]) == (2, 0)


@both_modes
@pytest.mark.parametrize("seed", range(4))
def test_a_foot_is_on_the_ground_from_the_start(seed, predict):
    game = Game(predict=predict)
    game.setup(lambda room, space: (floor(space), count_contacts(space, 0)))
    game.avatar(lambda room, space, p: walker(space, (2 * p.seat, 0.499), collision_type=1))
    sim = Sim(game, rtt=0.1, jitter=0.01, seed=seed)
    peers = [sim.join("ann"), sim.join("bob")]
    sim.run(2)
    assert [peer.room.space.count for peer in peers] == [2, 2]
