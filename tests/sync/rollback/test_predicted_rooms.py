"""The rest of a room works when it is predicted: people, tokens, sight and platforms."""

import subprocess
import sys
from collections import deque

import pymunk
import pytest
from rigs import car, restart_relay
from scenes import assert_agree, box, game_of, trace, with_walkers
from sync.rollback.test_rewinds_repeat_nothing import count_goals, fidget, start, table

from jostle import Game, visibility
from jostle._protocol import messages
from jostle._protocol.wire import encode, read_downward
from jostle._sync.rollback.ticks import HISTORY, WINDOW


def yard(**settings):
    def crates(space):
        return {f"crate{n}": box(space, (2, 0.5 + n)) for n in range(3)}

    game = game_of(crates, predict=True, **settings)
    return with_walkers(game, [(0, 0.5), (-4, 0.5), (-6, 0.5)], friction=0.4)


def all_asleep(sim):
    return all(body.is_sleeping for peer in sim.peers for body in peer.room.space.bodies)


def test_a_game_that_does_not_predict_loads_none_of_it():
    code = (
        "import sys; from jostle import Game; from jostle.testing import Sim\n"
        "Sim(Game()).join('a')\n"
        "assert not [name for name in sys.modules if 'rollback' in name or 'predicted' in name]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_my_own_input_shows_within_two_steps_and_a_correction_is_eased():
    sim, a, b = start(table((-4, 0), (-4, 5)), 2)
    name = a.room.me.avatar
    a.key_down("ArrowLeft")
    sim.run(2 / 60)
    assert a.room.pose(name)[0].x < -4.1
    seen = trace(sim, 1.5, lambda: (b.room.pose(name)[0].x, b.room.bodies[name].position.x))
    drawn, true = ([x - y for x, y in zip(xs, xs[1:])] for xs in zip(*seen))  # noqa: B905, RUF007
    assert max(true) > 1.1
    assert max(drawn) < 0.35
    assert seen[-1] == pytest.approx((a.room.bodies[name].position.x,) * 2, abs=0.01)


def test_a_pile_is_claimed_by_touch_falls_asleep_and_reaches_joiners_reloads_and_restarts():
    sim, a, b = start(yard(), 2, rtt=0.1)
    b.room.claim("crate0")
    sim.run(0.6)
    a.key_down("ArrowRight")
    sim.run(1.2)
    late = sim.join("late")
    sim.join("watcher", spectate=True)
    a.key_up("ArrowRight")
    b.reload()
    assert late.room.owner("crate0") == a.room.me.id
    sim.run_until(lambda: all_asleep(sim))
    sim.run(1)
    assert late.room.bodies["crate0"].position.x > 2.2
    assert_agree(sim.peers)
    place = a.room.bodies["crate0"].position
    restart_relay(sim)
    assert a.room.bodies["crate0"].position == pytest.approx(place, abs=0.002)
    b.key_down("ArrowLeft")
    sim.run(0.5)
    assert late.room.bodies[b.room.me.avatar].velocity == pytest.approx(b.room.me.body.velocity)
    assert b.room.me.body.velocity.x < -1


def test_a_sleeping_pile_sleeps_through_rewinds():
    sim, a, b = start(yard(), 2, rtt=0.1)
    sim.run_until(lambda: all_asleep(sim))
    sim.run(1)
    b.key_down("ArrowLeft")
    assert all(trace(sim, 0.5, lambda: a.room.bodies["crate2"].is_sleeping))
    assert a.room.bodies[b.room.me.avatar].velocity.x < -1


@pytest.mark.parametrize("trouble", ["slow", "hidden", "frozen", "lost"])
def test_one_player_in_trouble_holds_nobody_up(trouble):
    game = table((-4, -5), (-4, 5), ball_at=(4, 0))
    count_goals(game)
    sim, a, b = start(game, 2, rtt=0.1)
    b.key_down("ArrowUp")
    sim.run(0.2)
    {
        "slow": lambda: b.set_rtt(1.4),
        "hidden": b.hide,
        "frozen": lambda: b.stall(3),
        "lost": b.crash,
    }[trouble]()
    a.room.bodies["ball"].velocity = 9, 0
    assert sim.run_until(lambda: a.room.state.notes) < 0.4 + WINDOW / 60
    sim.run(0.8)
    b.key_up("ArrowUp")
    sim.run(3)
    other = a.room.bodies[b.room.me.avatar]
    assert other.velocity == (0, 0)
    assert a.room.state.notes == ["goal"]
    assert len(a.room._world.history.savepoints) <= HISTORY / 3 + 3
    if trouble != "lost":
        assert other.position == pytest.approx(b.room.me.body.position, abs=0.011)


def test_a_hidden_players_input_goes_to_nobody_who_cannot_see_them():
    game = table((-4, -5), (-4, 5), (-2, 5))
    game.visibility = visibility.RuleSet(visibility.Distance(4))
    sim, far, b, near = start(game, 3, rtt=0.05)
    heard = {far: set(), near: set()}
    for peer, senders in heard.items():

        def tap(frame, now, senders=senders, receive=peer._client.receive):
            senders |= {m.player for m in read_downward(frame) if isinstance(m, messages.Input)}
            receive(frame, now)

        peer._client.receive = tap
    fidget(sim, b, 0.3)
    assert heard == {far: set(), near: {b.room.me.id}}
    b.key_down("ArrowDown")
    sim.run_until(lambda: b.room.me.avatar in far.room.bodies)
    sim.run(0.35)
    assert far.room.bodies[b.room.me.avatar].position == pytest.approx(
        b.room.me.body.position, abs=0.011
    )


def test_a_push_acts_once_at_the_same_tick_in_every_tab():
    sim, a, b = start(table((-4, -5), (-4, 5)), 2)
    b.room.push("ball", (0, 2))
    a.room.push("ball", (1, 0))
    fidget(sim, a, 1)
    late = sim.join("late", spectate=True)
    sim.run(0.6)
    for peer in (a, b, late):
        assert peer.room.bodies["ball"].velocity == pytest.approx((1, 2), abs=0.002)
    assert a.room.bodies["ball"].position == b.room.bodies["ball"].position


def test_two_drag_one_body_together_and_a_third_sees_it_in_the_present():
    game = game_of(lambda space: {"plank": box(space, (0, 0.25), (4, 0.5), 3)}, predict=True)
    game.update(lambda room, dt: room.drag(20, together=True))
    sim, a, b, c = start(game, 3, rtt=0.1)
    a.point((-1.8, 0.25), down=True)
    sim.run(0.3)
    a.point((-1.8, 3), down=True)
    b.point((1.8, 0.25), down=True)
    sim.step()
    b.point((1.8, 3), down=True)
    sim.run(0.6)
    heights = [peer.room.bodies["plank"].position.y for peer in (a, b, c)]
    assert 0.8 < heights[0] < 2.8
    assert heights == pytest.approx([heights[0]] * 3, abs=0.011)
    a.point((0, 0))
    b.point((0, 0))
    sim.run(0.5)
    assert [len(peer.room.space.constraints) for peer in (a, b, c)] == [0, 0, 0]


def test_a_lift_carries_its_riders_alike_in_every_tab():
    game = Game("Lift", predict=True)

    @game.setup
    def level(room, space):
        space.gravity = 0, -9.81
        deck = pymunk.Body(body_type=pymunk.Body.KINEMATIC)
        shape = pymunk.Poly.create_box(deck, (8, 0.5))
        shape.friction = 1
        space.add(deck, shape)
        room.platform("lift", deck, [(0, 0), (2, 6)], 3, 3)
        room.share("crate", box(space, (2, 0.75)))

    sim, a, b = start(with_walkers(game, [(-2, 0.75), (0, 0.75)], friction=1), 2)
    b.room.platforms["lift"].go_to(1)
    sim.run(1.2)
    late = sim.join("late", spectate=True)
    sim.run(0.6)
    for name, body in a.room.bodies.items():
        for peer in (b, late):
            assert peer.room.bodies[name].position.get_distance(body.position) < 0.011, name
            assert peer.room.pose(name)[0].get_distance(body.position) < 0.05, name
    on_deck = a.room.bodies["crate"].position - a.room.bodies["lift"].position
    assert on_deck == pytest.approx((2, 0.75), abs=0.02)
    assert a.room.bodies["lift"].position.y > 2


def test_a_carried_body_is_thrown_alike_in_every_tab():
    sim, a, b = start(table((-1, 0), (-4, 5)), 2)
    a.room.attach("ball", a.room.me.avatar, (0.2, 0))
    a.key_down("ArrowDown")
    fidget(sim, b, 0.5)
    a.room.attach("ball", a.room.me.avatar, (1, 0))
    sim.step()
    a.room.detach("ball")
    a.room.bodies["ball"].velocity = 3, 0
    fidget(sim, b, 0.7)
    for peer in (a, b):
        assert peer.room.bodies["ball"].position == pytest.approx((2.1, -3.1), abs=0.011)
        assert peer.room.bodies[a.room.me.avatar].position.x == -1


def test_a_spawned_car_reaches_everyone_in_the_present_with_its_wheels():
    game = yard()

    @game.prefab
    def truck(room, space):
        body = car(space, (-12, 0))
        for motor in body.motors:
            motor.rate = -8
        return body

    sim, a, b = start(game, 2)
    name = a.room.spawn(truck)
    b.key_down("ArrowRight")
    sim.run(1)
    here, there = a.room.bodies[name], b.room.bodies[name]
    assert abs(here.velocity.x) > 1
    for own, copy in zip((here, *here.wheels), (there, *there.wheels), strict=True):
        assert copy.position == pytest.approx(own.position, abs=0.005)


def test_a_tab_that_falls_behind_rewinds_less_and_tells_its_author_why():
    def rewound(behind):
        sim, a, b = start(table((-4, -5), (-4, 5)), 2, rtt=0.25)
        client, steps = a._client, iter(range(10**6))
        client.advice = deque()
        if behind:
            step = client.step
            client.step = lambda now: step(now, next(steps) % 2)
        for turn in range(260):
            (b.key_up if turn % 4 > 1 else b.key_down)("ArrowUp")
            sim.step()
        b.key_up("ArrowUp")
        extra = client.world.pacing.extra_steps
        sim.run(1.2)
        assert a.room.bodies[b.room.me.avatar].position == pytest.approx(b.room.me.body.position)
        return extra, list(client.advice)

    (usual, quiet), (held_back, (advice,)) = rewound(False), rewound(True)
    assert quiet == []
    assert held_back < usual / 2
    assert "cannot keep up with predict=True" in advice


def test_input_costs_under_a_kilobyte_a_second_however_it_moves():
    game = table((-4, -5), (-4, 5))
    game.actions.append(lambda room, me: (me.pointer, me.aim, "Space" in me.keys))
    sim, a, _ = start(game, 2, rtt=0.05)
    sent, send = [], a._client.session.send
    a._client.session.send = lambda message: (sent.append(message), send(message))
    for step in range(120):
        a.point((step / 7, step / 9))
        a._client.input.stick((step / 121, 0.3))
        a._client.input.aim((0.3, step / 121))
        if step % 20 == 0:
            (a.key_up if step % 40 else a.key_down)("Space")
        sim.step()
    sizes = [len(encode(each)) for each in sent if isinstance(each, messages.Input)]
    assert 500 < sum(sizes) / 2 <= 1000
