"""The example games, played in real tabs."""

import struct

import pytest

from jostle_examples import lift

ROOM = """
import gc
from jostle._client.client import Client

room = next(thing for thing in gc.get_objects() if isinstance(thing, Client)).room
"""


def run(tab, code):
    """Run Python in a tab, where walking to an exact spot would depend on the machine's speed."""
    return tab.page.workers[-1].evaluate("(code) => pyodide.runPython(code)", ROOM + code)


def named(world, prefix):
    return [name for name in world.bodies if name.startswith(prefix)]


@pytest.mark.jostle("fireworks")
@pytest.mark.thorough
def test_a_rocket_is_taken_carried_and_lit(tabs):
    ann, bob = tabs(2)
    bobs = bob.me
    with bob.holding("ArrowLeft"):
        (name,) = named(ann.wait_for(lambda world: named(world, "rocket")), "rocket")
    with bob.holding("ArrowRight"):
        world = ann.wait_for(lambda world: world.avatars[bobs].x > 3)
    assert world.bodies[name].x - world.avatars[bobs].x == pytest.approx(0.65, abs=0.02)
    bob.press("Space")
    # It hangs where it burst for longer than a busy machine can miss.
    ann.wait_for_body(name, lambda rocket: rocket.y > 0)
    ann.wait_for(lambda world: name not in world.bodies)


@pytest.mark.jostle("lift")
@pytest.mark.thorough
def test_two_tabs_ride_the_lift(tabs):
    ann, bob = tabs(2)
    for tab, x in ((ann, 0.8), (bob, -0.8)):
        run(tab, f"room.teleport(room.me.avatar, ({x}, {lift.FLOORS[0] + 0.7}))")
    for tab in (ann, bob):
        tab.wait_for(lambda world: all(abs(rider.x) < 1 for rider in world.avatars.values()))
    ann.click((-lift.SHAFT - 1, lift.FLOORS[2] + 2.2))
    gaps = []

    def arrived(world):
        deck = world.bodies["lift"].y
        gaps.extend(abs(rider.y - deck - 0.62) for rider in world.avatars.values())
        return deck == lift.FLOORS[2]

    bob.wait_for(arrived)
    ann.wait_for(arrived)
    assert sorted(gaps)[len(gaps) // 2] < 0.02
    assert max(gaps[-2:]) < 0.02


@pytest.mark.jostle("fog")
@pytest.mark.thorough
def test_the_gem_is_in_no_frame_of_a_tab_that_is_far_from_it(tabs):
    ann = tabs.open("ann")
    frames = []

    def listen(socket):
        socket.on("framereceived", lambda payload: frames.append(payload))

    bob = tabs.open("bob")
    bob.page.on("websocket", listen)
    bob.reload()
    x, y = 33.1234, -34.5678
    name = run(ann, f"room.spawn(room._runner.hooks.named['prefab']['gem'], x={x}, y={y})")
    run(ann, f"room.set_data({name!r}, note='SECRET'); room.rename('Witness')")
    bob.page.get_by_text("Witness").first.wait_for(state="attached")
    secrets = [b"SECRET", struct.pack("<d", x)]
    heard = b"".join(frames)
    assert b"Witness" in heard
    assert not any(secret in heard for secret in secrets)
    assert ann.me not in bob.inspect().avatars

    run(bob, f"room.teleport(room.me.avatar, ({x - 3}, {y}))")
    bob.wait_for_body(name)
    assert all(secret in b"".join(frames) for secret in secrets)
