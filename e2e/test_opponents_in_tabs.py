"""One person plays each of the five games against the computer, with keys and the mouse alone."""

import time

import pytest
from pymunk import Vec2d

pytestmark = pytest.mark.jostle("tanks")
PATIENCE_SECONDS = 360


def at(body):
    return Vec2d(body.x, body.y)


def steer(tab, way, *more):
    arrows = {"Right": way.x, "Left": -way.x, "Up": way.y, "Down": -way.y}
    keys = [f"Arrow{name}" for name, push in arrows.items() if push > way.length / 3]
    with tab.holding(*keys, *more):
        tab.page.wait_for_timeout(150)


def football(tab, world):
    toward = at(world.bodies["ball"]) - at(world.avatars[world.me])
    steer(tab, toward - (0.4, 0), *["Space"] * (toward.x > 0))
    return not world.state["seconds"]


def hockey(tab, world):
    puck = at(world.bodies["puck"])
    # Backing off after each stroke lets the puck out of a corner.
    stroke = [puck - (1.3, -puck.y / 6), puck + Vec2d(0.5, 0)] * (puck.x < 0)
    for x, y in [*stroke, (-4, 3.5)]:
        with tab.dragging((max(x, -7.5), y)):
            tab.page.wait_for_timeout(200)
    return 7 in world.state["score"]


def pool(tab, world):
    cue, *balls = (at(body) for body in world.bodies.values())
    if balls and world.state["turn"] == world.me and not world.state["rolling"]:
        with tab.dragging(tuple(cue)):
            tab.point(tuple(cue - (min(balls, key=cue.get_distance) - cue).scale_to_length(0.2)))
            tab.page.wait_for_timeout(100)
    tab.page.wait_for_timeout(300)
    return world.state["winners"]


def rally(tab, world):
    steer(tab, Vec2d(-1 if world.me in world.state["turned"] else 1, 0))
    return world.state["winner"]


def tanks(tab, world):
    if world.state["starts"] is None and world.me not in world.state["ready"]:
        tab.press("KeyR")
    rival = next(at(body) for id, body in world.avatars.items() if id != world.me)
    tab.point(tuple(rival))
    steer(tab, (rival - at(world.avatars[world.me])).rotated(0.6), "MouseLeft")
    return world.state["winner"]


@pytest.mark.thorough
@pytest.mark.parametrize("play", [football, hockey, pool, rally, tanks])
def test_one_person_plays_to_the_end(tabs, play):
    tab = tabs.open("Ann", game=play.__name__)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not play(tab, world := tab.wait_for(lambda world: len(world.players) == 2)):
        assert time.monotonic() < deadline, world.state
    assert not world.away


def test_a_friend_takes_the_computers_seat_in_mid_game(tabs):
    ann = tabs.open("Ann", game="tanks")
    ann.press("KeyR")
    ann.wait_for_state(lambda state: state["starts"])
    _, computer = ann.inspect().players
    ann.wait_for(lambda world: world.avatars[computer].x < 8)
    ann.page.click("#open-players")
    assert "Computer 2" in ann.page.inner_text("#player-list")
    assert not ann.page.get_by_role("button", name="Remove").count()

    bob = tabs.open("Bob", game="tanks")
    world = ann.wait_for(lambda world: world.players == [world.me, bob.me])
    assert world.state["starts"]
    assert bob.wait_for(lambda world: world.me in world.avatars).avatars[bob.me].x == 9.5
