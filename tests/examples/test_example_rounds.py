"""What the examples show and offer: results, buttons and hints, to players and spectators."""

import re

import pytest

from jostle._drawing.stage import Stage
from jostle.testing import Sim
from jostle_examples import dice, fireworks, fog, hockey, lift, playground, seesaw


def room_of(example, *names):
    sim = Sim(example.game)
    peers = [sim.join(name, spectate=name == "watcher") for name in names]
    sim.run(1)
    return sim, *peers


def drawn(peer, window=(900, 600)):
    stage = Stage(peer._client)
    stage.camera.resize(*window)
    stage.render(peer._time)
    return stage


def words(peer):
    drawing = peer.draw()
    labels = [button.label for button in drawing.of("button")]
    return " | ".join([*drawing.texts, *labels, drawing.caption])


def score_goals(sim, shooter, count):
    for _ in range(count):
        shooter.room.claim("puck")
        sim.run(0.3)
        shooter.room.teleport("puck", (7.8, 0), velocity=(8, 0))
        sim.run(1)


def test_air_hockey_starts_level_when_an_opponent_arrives_but_not_when_one_reloads():
    sim, ann = room_of(hockey, "ann")
    score_goals(sim, ann, 2)
    assert ann.room.state.score == [2, 0]
    bob = sim.join("bob")
    sim.run(1)
    assert ann.room.state.score == bob.room.state.score == [0, 0]
    score_goals(sim, ann, 1)
    bob.reload()
    sim.join("watcher", spectate=True)
    sim.run(1)
    assert bob.room.state.score == [1, 0]
    bob.leave()
    sim.run(1)
    cat = sim.join("cat")
    sim.run(1)
    assert cat.room.state.score == [0, 0]


def test_air_hockey_names_who_won_and_not_who_has_their_seat():
    sim, ann, bob, watcher = room_of(hockey, "ann", "bob", "watcher")
    score_goals(sim, ann, hockey.TO_WIN + 1)
    assert bob.room.state.score == [hockey.TO_WIN, 0]
    assert "Play again" not in words(watcher)
    ann.leave()
    bob.leave()
    sim.run(1)
    cat = sim.join("cat")
    sim.run(1)
    assert cat.room.me.seat == 0
    assert "ann wins!" in words(cat)
    assert "ann wins!" in words(watcher)
    cat.press("Play again")
    sim.run(1)
    score_goals(sim, cat, 1)
    assert watcher.room.state.score == [1, 0]


@pytest.mark.parametrize("mallet", [(-3, 0), (-2.2, 0.3), (-3, -1), (-3, -1.4), (-3, -2.6)])
def test_a_served_puck_is_clear_of_the_mallet(mallet):
    sim, ann, _ = room_of(hockey, "ann", "bob")
    ann.room.teleport("puck", (5, 0))
    ann.room.teleport(ann.room.me.avatar, mallet)
    sim.run(0.5)
    ann.room.call(hockey.goal, 0)
    sim.run_until(lambda: ann.room.bodies["puck"].position.x < 0)
    assert ann.room.bodies["puck"].position.get_distance(mallet) > 0.65 + 0.38


def test_fog_is_won_by_three_gems_and_can_be_played_again():
    sim, ann, bob, cat = room_of(fog, "ann", "bob", "cat")

    def find_a_gem():
        sim.run_until(lambda: bob.room.state.gem)
        (room,) = sim._network.hub.rooms.values()
        (gem,) = (body for body in room.bodies.values() if body.prefab)
        bob.room.teleport(bob.room.me.avatar, gem.position, velocity=(0, 0))
        found = bob.room.state.found["blue"]
        sim.run_until(lambda: bob.room.state.found["blue"] > found)

    for _ in range(fog.TO_WIN):
        assert "wins" not in words(ann)
        find_a_gem()
    sim.run(2)
    assert "Blue wins!" in words(ann)
    assert not ann.room.state.gem
    ann.press("Play again")
    sim.run(1)
    find_a_gem()
    assert (bob.room.state.found, bob.room.state.winner) == ({"red": 0, "blue": 1}, "")
    assert [player.name for player in cat.room.players.values() if player.body] == ["ann", "cat"]


@pytest.mark.parametrize("example", [dice, fireworks, fog, hockey, lift, playground, seesaw])
def test_only_players_are_told_how_to_play(example):
    sim, ann, watcher = room_of(example, "ann", "watcher")
    sim.run(1)
    orders = r"(?i)arrows|space|drag|walk|push|call"
    assert re.search(orders, words(ann))
    assert not re.search(orders, words(watcher))
    assert not any(button.enabled for button in drawn(watcher).buttons._drawn)


@pytest.mark.parametrize("window", [(360, 500), (390, 730), (900, 600)])
def test_the_lifts_count_is_in_view(window):
    _, ann = room_of(lift, "ann")
    stage = drawn(ann, window)
    ((_, fixed, _, x, y, size, _, align),) = (
        c for c in stage.display_list.commands if "Delivered: 0" in c
    )
    camera = stage.camera
    corner = camera.to_world((window[0], 0), fixed)
    assert align == "right"
    assert 0 < x < corner.x
    assert 0 < y < corner.y - size / 2
    assert size * camera.scale > 10
