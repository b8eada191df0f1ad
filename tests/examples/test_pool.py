"""Pool can be played to its end."""

import pytest
from scenes import assert_agree

from jostle.testing import Sim
from jostle_examples import pool


def drag(sim, peer, start, end):
    peer.point(start, down=True)
    sim.step()
    peer.point(end)


def shoot(sim, peer, toward, draw_back):
    """Play one shot with the pointer, and wait for the table to be still."""
    sim.run_until(lambda: pool.may_shoot(peer.room))
    shots, cue = peer.room.state.shots, peer.room.bodies["cue"].position
    pointer = cue - (toward - cue).normalized() * draw_back
    drag(sim, peer, cue, pointer)
    sim.run_until(lambda: all(p.room.state.shots > shots for p in sim.peers), 15)


@pytest.fixture
def table():
    sim = Sim(pool.game, rtt=0.25)
    return sim, sim.join("ann"), sim.join("bob")


def test_a_break_scatters_the_rack_and_both_see_the_same_table(table):
    sim, ann, _ = table
    racked = {name: body.position for name, body in ann.room.bodies.items()}
    shoot(sim, ann, racked["ball0"], 0.6)
    sim.run(1.5)
    now = {name: body.position for name, body in ann.room.bodies.items()}
    assert sum(racked[name].get_distance(place) > 0.1 for name, place in now.items()) >= 6
    assert all(abs(x) < pool.END and abs(y) < pool.SIDE for x, y in now.values())
    assert_agree(sim.peers)


def test_a_miss_passes_the_turn_and_the_last_pot_ends_the_game(table):
    sim, ann, bob = table
    shoot(sim, ann, (-1, 0), 0.02)
    sim.run_until(lambda: pool.may_shoot(bob.room))
    assert not pool.may_shoot(ann.room)
    for number in range(8):
        bob.room.teleport(f"ball{number}", pool.POCKETS[number % 6])
    bob.room.teleport("ball8", (0, 0.45))
    bob.room.teleport("cue", (0, 0.2))
    shoot(sim, bob, (0, 0.45), 0.06)
    assert (ann.room.state.potted, ann.room.state.winners) == ({bob.room.me.id: 9}, "bob")


def test_the_others_see_the_shooters_cue(table):
    sim, ann, bob = table
    sim.run_until(lambda: pool.may_shoot(ann.room))
    bob.point((0, 0), down=True)
    sim.run(0.5)
    assert ann.draw().of("line") == bob.draw().of("line") == []
    ann.point((-0.9, 0.1), down=True)
    sim.run(0.5)
    assert ann.draw().of("line") == bob.draw().of("line") != []


def line_up_a_pot(sim, peer, name):
    sim.run_until(lambda: pool.may_shoot(peer.room))
    peer.room.teleport("cue", (0, 0.2 if name == "cue" else -0.3))
    if name != "cue":
        peer.room.teleport(name, (0, 0.4))
    sim.run(0.2)
    cue = peer.room.bodies["cue"].position
    drag(sim, peer, cue, cue - (0, 0.09))


@pytest.mark.parametrize("how", ["reload", "reopen", "leave"])
def test_a_pot_stays_with_a_shooter_who_goes_while_the_balls_roll(table, how):
    sim, ann, bob = table
    line_up_a_pot(sim, ann, "ball0")
    sim.run(0.1)
    if how == "reload":
        ann.reload()
    else:
        ann.close() if how == "reopen" else ann.leave()
    sim.run(4)
    if how == "reopen":
        ann = sim.join(browser=ann)
    sim.run_until(lambda: pool.may_shoot((bob if how == "leave" else ann).room))
    assert bob.room.state.potted == {1: 1}


def test_neither_a_click_nor_a_drag_that_escape_ends_takes_a_shot(table):
    sim, ann, _ = table
    sim.run_until(lambda: pool.may_shoot(ann.room))
    drag(sim, ann, (-1, 0), (-1, 0))
    sim.run(0.5)
    ann.point((-0.7, 0), down=True)
    sim.step()
    ann.key_down("Escape")
    ann.point((-1, 0), down=True)
    sim.step()
    assert ann.draw().of("line") == []
    ann.point((-1, 0))
    sim.run(0.5)
    assert ann.room.bodies["cue"].position == pool.SPOT


def test_a_foul_is_explained_to_both(table):
    sim, ann, bob = table
    line_up_a_pot(sim, ann, "cue")
    sim.run_until(lambda: pool.may_shoot(bob.room))
    assert all("Foul! Potting the white ends the turn." in p.draw().texts for p in (ann, bob))
