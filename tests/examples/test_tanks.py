from pathlib import Path

import pytest
from pymunk import Vec2d

from jostle.testing import Sim
from jostle_examples import tanks


def lobby(rtt=0.1):
    sim = Sim(tanks.game, rtt=rtt)
    ann, bob = sim.join("ann"), sim.join("bob")
    sim.run(0.5)
    return sim, ann, bob


def fight(rtt=0.1):
    sim, ann, bob = lobby(rtt)
    ann.press("Ready")
    bob.key_down("GamepadA")
    sim.run_until(lambda: bob.room.state.starts and bob.room.now > bob.room.state.starts)
    return sim, ann, bob


def put(sim, places):
    for peer, place in places.items():
        peer.room.teleport(peer.room.me.avatar, place, velocity=(0, 0))
    sim.run(0.7)


def shoot(sim, peer, at):
    peer.point(at)
    sim.run(0.3)
    peer.key_down("MouseLeft")
    sim.run(0.1)
    peer.key_up("MouseLeft")
    sim.run(1.2)


def test_the_match_waits_until_everyone_is_ready_and_goes_on_if_one_leaves():
    sim, ann, bob = lobby()
    watcher = sim.join("cat", spectate=True)
    ann.press("Ready")
    sim.run(1)
    assert watcher.draw().texts == ["ann: ready", "bob: not ready"]
    assert (watcher.draw().buttons, watcher.draw().caption) == ([], "")
    ann.press("Not ready")
    bob.press("Ready")
    sim.run(1)
    assert ann.room.state.starts is None
    ann.press("Ready")
    sim.run(0.8)
    assert watcher.draw().texts == ["ann: 0 of 3", "bob: 0 of 3", "3"]
    bob.leave()
    sim.run(1)
    assert ann.draw().texts[:2] == ["ann: 0 of 3", "Computer: 0 of 3"]


@pytest.mark.parametrize("rtt", [0.02, 0.25])
def test_three_wrecks_win_and_the_next_match_is_in_the_other_arena(rtt):
    sim, ann, bob = fight(rtt)
    first_floor = ann.draw().of("image")[0].file
    for shot in range(1, 10):
        put(sim, {bob: (-2, -5), ann: (2, -5)})
        shoot(sim, bob, (2, -5))
        assert ann.room.me.body.position.x > 2.3, "the blast throws her back"
        assert ann.room.state.wounds == {ann.room.me.id: shot % 3}
    assert "bob wins!" in ann.draw().texts
    sim.run_until(lambda: ann.room.level == 1)
    assert ann.draw().of("image")[0].file != first_floor
    assert "Ready" in ann.draw().buttons

    files = {sound.name for sound in ann.sounds if "." in sound.name}
    files |= {ann.music.file, first_floor, *(drawn.file for drawn in ann.draw().of("image"))}
    assert len(files) == 6
    assert all((Path(tanks.__file__).parent / file).is_file() for file in files)


def test_a_barrel_that_two_players_hit_explodes_once_and_throws_a_crate_for_both():
    sim, ann, bob = fight()
    put(sim, {ann: (-3.5, 5.3), bob: (0.5, 2.5)})
    for peer in (ann, bob):
        peer.point((-3.5, 2.5), down=True)
        peer.key_down("MouseLeft")
    sim.run(0.5)
    for peer in (ann, bob):
        peer.key_up("MouseLeft")
    sim.run(4)
    for peer in (ann, bob):
        assert "barrel -3.5 2.5" not in peer.room.bodies
        assert [sound.volume for sound in peer.sounds].count(tanks.BARREL_REACH / 3) == 1
    crates = [peer.room.pose("crate -2.5 3.5")[0] for peer in (ann, bob)]
    assert crates[0].get_distance((-2.5, 3.5)) > 1
    assert crates[0].get_distance(crates[1]) < 0.02


def test_the_stick_aims_until_the_mouse_moves_and_others_see_the_turret():
    sim, ann, bob = lobby()

    def aim_as_bob_sees_it():
        sim.run(1)
        return Vec2d(1, 0).rotated(bob.draw().of("image")[1].angle)

    ann.aim((0, -0.6))
    sim.run(0.5)
    ann.aim((0, 0))
    assert aim_as_bob_sees_it() == pytest.approx((0, -1), abs=0.02)
    ann.point((-20, 4.5))
    assert aim_as_bob_sees_it() == pytest.approx((-1, 0), abs=0.02)
    assert not ann.sounds, "half a push on the stick does not fire"
