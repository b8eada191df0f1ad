"""Plain pymunk calls and callbacks, in real tabs."""

import pytest

pytestmark = pytest.mark.jostle("games/breakout/game.py")

BAT = "body#0.0"
# The ball goes straight up and down, through the middle column.
LEFT = {f"body#0.{1 + n}" for n in range(27) if n % 9 != 4} | {BAT}


def test_the_second_player_breaks_bricks_for_everyone_and_for_good(tabs):
    ann, bob = tabs(2)
    bob.press("Space")
    for tab in (ann, bob):
        tab.wait_for(lambda world: len(world.bodies) == len(LEFT) + 1 and set(world.bodies) > LEFT)
    with bob.holding("ArrowRight"):
        ann.wait_for_body(BAT, lambda bat: bat.x > 80)
    bob.wait_for(lambda world: set(world.bodies) == LEFT)
    ann.reload()
    ann.wait_for(lambda world: set(world.bodies) == LEFT and world.bodies[BAT].x > 80)
