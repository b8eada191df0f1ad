"""The example games can be played, and air hockey keeps a fair score."""

from pathlib import Path

import pytest
from scenes import assert_agree, trace

from jostle._drawing.stage import Stage
from jostle.testing import Sim
from jostle_examples import fireworks, fog, hockey, lift, playground, seesaw


def two(example, **settings):
    sim = Sim(example.game, **settings)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(1)
    return sim, ann, bob


def shoot(shooter, speed=12):
    shooter.room.teleport("puck", (-3, 0), velocity=(speed, 0))


def test_air_hockey_is_short():
    assert len(Path(hockey.__file__).read_text().splitlines()) <= 120


@pytest.mark.parametrize("victim", ["referee and shooter", "defender"])
@pytest.mark.parametrize("step", range(40, 84, 2))
@pytest.mark.grid(12)
def test_a_goal_counts_once_whoever_crashes_around_it(victim, step):
    sim, ann, bob = two(hockey)
    watcher = sim.join("cat", spectate=True)
    bob.room.teleport(bob.room.me.avatar, (4, 3))
    shoot(ann)
    sim.run(step / 60)
    gone, left = (bob, ann) if victim == "defender" else (ann, bob)
    gone.crash()
    sim.run(4)
    assert left.room.state.score == watcher.room.state.score == [1, 0]
    assert left.room.pose("puck")[0] == (3, 0)


def last_moment_block(delay, speed, seed=1):
    """The defender lunges across the goal. Returns whether they saw a block, and the score."""
    sim, ann, bob = two(hockey, rtt=0.15, seed=seed)
    bob.room.teleport(bob.room.me.avatar, (7, 3))
    sim.run(0.5)
    shoot(ann, speed)
    sim.run(9.3 / speed - 0.35 + delay)
    bob.point((7, 0), down=True)
    seen = trace(sim, 0.7, lambda: bob.room.bodies["puck"].velocity.x < 0)
    sim.run(0.5)
    return any(seen), ann.room.state.score[0]


@pytest.mark.parametrize("speed", [9, 15])
@pytest.mark.grid(1)
def test_a_shot_that_the_defender_saw_blocked_is_no_goal(speed):
    outcomes = {last_moment_block(step / 60, speed) for step in range(0, 36, 2)}
    assert outcomes == {(True, 0), (False, 1)}


def test_a_mallet_keeps_to_its_own_half():
    sim, ann, _ = two(hockey)
    ann.key_down("ArrowRight")
    assert max(trace(sim, 3, lambda: ann.room.me.body.position.x)) < -0.6


def test_the_score_lasts_while_the_computer_stands_in_for_a_rival():
    sim, ann, bob = two(hockey)
    shoot(ann)
    bob.room.teleport(bob.room.me.avatar, (4, 3))
    sim.run_until(lambda: bob.room.state.score == [1, 0])
    bob.close()
    sim.run_until(lambda: any(player.computer for player in ann.room.players.values()), 20)
    again = sim.join(browser=bob)
    sim.run(1)
    assert again.room.state.score == [1, 0]


def test_a_rocket_is_taken_lit_and_seen_to_burst():
    sim, ann, bob = two(fireworks)
    bob.key_down("ArrowLeft")
    sim.run_until(lambda: fireworks.rockets(bob.room))
    bob.key_up("ArrowLeft")
    bob.key_down("ArrowRight")
    sim.run(1)
    bob.key_up("ArrowRight")
    (name,) = fireworks.rockets(ann.room)
    assert ann.room.parent(name) == bob.room.me.avatar
    sim.run(1)
    bob.key_down("Space")
    sim.run_until(lambda: ann.room.bodies[name].burst)
    assert ann.room.pose(name)[0].y > 1.5
    assert not ann.room.owns(name)
    sim.run(2)
    assert name not in ann.room.bodies


def test_a_rocket_that_brushes_its_player_still_goes_up():
    sim, ann, bob = two(fireworks)
    bob.key_down("ArrowLeft")
    sim.run_until(lambda: fireworks.rockets(ann.room))
    (name,) = fireworks.rockets(ann.room)
    bob.key_up("ArrowLeft")
    bob.key_down("Space")
    sim.run_until(lambda: ann.room.bodies[name].burst)
    assert ann.room.pose(name)[0].y > 1.5


def test_the_see_saws_crate_takes_two():
    sim, ann, bob = two(seesaw)
    ann.key_down("ArrowRight")
    sim.run(3)
    budged = bob.room.pose("crate")[0].x
    sim.run(1)
    assert bob.room.pose("crate")[0].x == pytest.approx(budged, abs=0.01)
    bob.key_down("ArrowRight")
    sim.run(4)
    assert bob.room.pose("crate")[0].x > budged + 3


def test_a_crate_goes_up_in_the_lift_and_is_delivered():
    sim, ann, bob = two(lift)
    ann.key_down("ArrowRight")
    sim.run_until(lambda: ann.room.me.body.position.x > -1.5)
    ann.key_up("ArrowRight")
    sim.run(1)
    bob.room.platforms["lift"].go_to(2)
    sim.run_until(lambda: ann.room.platforms["lift"].stop == 2)
    ann.key_down("ArrowRight")
    sim.run_until(lambda: bob.room.state.delivered)
    sim.run(4)
    assert bob.room.state.delivered == 1
    assert bob.room.pose("crate0")[0].y < lift.FLOORS[1]
    assert_agree([ann, bob], 0.01)


def test_a_crate_slides_out_of_a_corner_of_the_depot_but_only_the_lift_raises_it():
    sim, ann, bob = two(lift)
    ann.room.teleport("crate1", (11.2, -5.5))
    sim.run(1)
    for pointer in ((11.2, -5.5), (11.2, 0)):
        bob.point(pointer, down=True)
        sim.run(1)
    assert ann.room.pose("crate1")[0].y < -5.2
    bob.point((8, -5.5), down=True)
    sim.run_until(lambda: ann.room.pose("crate1")[0].x < 9)


@pytest.mark.parametrize("example", [fireworks, fog, lift, playground, seesaw])
def test_an_upright_phone_shows_its_own_player_at_a_fair_size(example):
    _, _, bob = two(example)
    stage = Stage(bob._client)
    camera, body = stage.camera, bob.room.me.body
    camera.resize(390, 730)
    stage.render(bob._time)
    (box,) = (shape.bb for shape in body.shapes)
    assert (box.top - box.bottom) * camera.scale * camera.zoom > 24
    assert camera.to_world((0, 0)).x < body.position.x < camera.to_world((390, 0)).x


def test_nothing_in_the_fog_covers_the_map():
    _, ann, _ = two(fog)
    kinds = [item.kind for item in ann.draw()]
    assert kinds.index("space") < kinds.index("rect")


def test_the_gem_is_seen_only_from_close_by_and_counts_for_the_finders_team():
    sim, ann, bob = two(fog)
    cat = sim.join("cat")
    cat.room.teleport(cat.room.me.avatar, (0, 0))
    sim.run(1.5)
    name = bob.room.state.gem
    assert not any(name in peer.room.bodies for peer in sim.peers)
    assert [player.id for player in ann.room.players.values() if player.body] == [1, 3]
    assert len(bob.room.bodies) < 15
    x, y = next(b for b in sim._network.hub.rooms["", "sim"].bodies.values() if b.prefab).position
    bob.room.teleport(bob.room.me.avatar, (x - 3, y))
    sim.run(0.5)
    assert name in bob.room.bodies
    bob.room.teleport(bob.room.me.avatar, (x, y))
    sim.run(2)
    assert ann.room.state.found == {"red": 0, "blue": 1}
    assert ann.room.state.gem not in ("", name)


@pytest.mark.parametrize("pointer", [(9, -3.7), (9, 0), (5, 3)])
def test_walking_and_dragging_at_once_does_not_make_one_player_two(pointer):
    sim, ann, bob = two(seesaw)
    ann.key_down("ArrowRight")
    sim.run(3)
    budged = bob.room.pose("crate")[0]
    ann.point(budged, down=True)
    sim.step()
    ann.point(pointer, down=True)
    sim.run(4)
    assert bob.room.pose("crate")[0].x == pytest.approx(budged.x, abs=0.05)


def test_one_who_pushes_and_another_who_drags_move_the_see_saws_crate():
    sim, ann, bob = two(seesaw)
    ann.key_down("ArrowRight")
    sim.run(3)
    budged = bob.room.pose("crate")[0]
    bob.point(budged, down=True)
    sim.step()
    bob.point((9, -2), down=True)
    sim.run(4)
    assert ann.room.pose("crate")[0].x > budged.x + 1


def test_number_keys_call_the_lift():
    sim, ann, bob = two(lift)
    for key, stop in (("Digit3", 2), ("Digit2", 1), ("Digit1", 0)):
        bob.key_down(key)
        sim.run_until(lambda stop=stop: ann.room.platforms["lift"].stop == stop)


def ride_past_a_crate(x, floor, start, end):
    """Returns where the crate ends up, having checked that it was neither crushed nor shot off."""
    sim, ann, bob = two(lift)
    ann.room.platforms["lift"].go_to(start)
    sim.run_until(lambda: ann.room.platforms["lift"].stop == start)
    ann.room.teleport("crate0", (x, lift.FLOORS[floor] + 0.5))
    sim.run(1)
    bob.room.platforms["lift"].go_to(end)
    crate = ann.room.bodies["crate0"]
    (box,) = crate.shapes
    for _ in range(6 * 60):
        sim.step()
        contacts = ann.room.space.shape_query(box)
        assert all(p.distance > -0.12 for hit in contacts for p in hit.contact_point_set.points)
        assert crate.velocity.length < 6
    assert bob.room.pose("crate0")[0].get_distance(crate.position) < 0.01
    return crate.position


@pytest.mark.parametrize("overhang", [0.1, 0.2, 0.3])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_crate_that_overhangs_the_deck_is_nudged_aboard(side, overhang):
    x, y = ride_past_a_crate(side * (lift.SHAFT - 0.5 + overhang), 0, 0, 2)
    assert abs(x) < lift.SHAFT - 0.4
    assert y == pytest.approx(lift.FLOORS[2] + 0.5, abs=0.03)


@pytest.mark.parametrize(("start", "end"), [(0, 2), (2, 0)])
def test_a_crate_that_overhangs_a_landing_is_nudged_back(start, end):
    x, y = ride_past_a_crate(-(lift.SHAFT + 0.3), 1, start, end)
    assert x < -lift.SHAFT - 0.4
    assert y == pytest.approx(lift.FLOORS[1] + 0.5, abs=0.03)


def test_what_falls_down_the_shaft_comes_back():
    sim, ann, bob = two(lift)
    bob.key_down("Digit3")
    sim.run(3)
    ann.key_down("ArrowRight")
    sim.run_until(lambda: ann.room.me.body.position.y < lift.FLOORS[0])
    ann.key_up("ArrowRight")
    sim.run(5)
    for name in ("crate0", ann.room.me.avatar):
        x, y = bob.room.pose(name)[0]
        assert x > lift.SHAFT
        assert lift.FLOORS[0] < y < lift.FLOORS[1]
    assert bob.room.state.delivered == 0
