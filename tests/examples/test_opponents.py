"""Each computer opponent scores by its own play, and other examples advise a lone player."""

from importlib import import_module

import pytest

from jostle.testing import Sim


def start_football(ann):
    if not ann.room.bodies["ball"].position:
        ann.room.push("ball", (0, 1))


def start_hockey(ann):
    ann.room.teleport(ann.room.me.avatar, (-7, 3.5))
    if ann.room.bodies["puck"].position.x < 0 and ann.room.bodies["puck"].velocity.length < 2:
        ann.room.push("puck", (1.5, 0.2))


def start_tanks(ann):
    if "Ready" in ann.draw().buttons:
        ann.press("Ready")


@pytest.mark.parametrize(
    ("name", "nudge", "has_scored"),
    [
        ("football", start_football, lambda state: state.score[1]),
        ("hockey", start_hockey, lambda state: state.score[1]),
        ("rally", lambda ann: ann.stick((1, 0)), lambda state: state.winner == "Computer 2"),
        ("tanks", start_tanks, lambda state: state.wrecks.get(2)),
    ],
)
def test_the_computer_beats_a_person_who_hardly_plays(name, nudge, has_scored):
    sim = Sim(import_module(f"jostle_examples.{name}").game)
    ann = sim.join("ann")
    while not has_scored(ann.room.state):
        assert sim.now < 90, ann.room.state
        nudge(ann)
        sim.run(1)
    bob = sim.join("bob")
    assert [(p.seat, p.name) for p in bob.room.players.values()] == [(0, "ann"), (1, "bob")]


def test_two_computers_pot_balls_for_a_spectator():
    sim = Sim(import_module("jostle_examples.pool").game)
    eve = sim.join("eve", spectate=True)
    sim.run_until(lambda: sum(eve.room.state.potted.values()) >= 3, 120)


def test_the_computer_leaves_the_kick_off_to_the_person():
    sim = Sim(import_module("jostle_examples.football").game)
    ann = sim.join("ann")
    sim.run(3)
    assert ann.room.bodies["ball"].position == (0, 0)


@pytest.mark.parametrize("name", ["climbers", "dice", "fog", "seesaw"])
def test_a_game_for_several_tells_a_lone_player_what_they_can_do(name):
    sim = Sim(import_module(f"jostle_examples.{name}").game)
    ann = sim.join("ann")
    sim.run_until(lambda: "send the link" in ann.draw().caption)
    sim.join("bob")
    sim.run_until(lambda: "send the link" not in ann.draw().caption)
