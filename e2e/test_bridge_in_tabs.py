"""Parts, joints from a rule and breaks, in real tabs."""

import pytest


def lay(tab, *points):
    for point in points:
        tab.click(point)


def wait_for_outcome(tabs):
    return {tab.wait_for_state(lambda state: state["outcome"])["outcome"] for tab in tabs}


@pytest.mark.jostle("bridge")
@pytest.mark.thorough
def test_a_bridge_breaks_under_the_truck_until_it_is_braced(tabs):
    ann, bob = both = tabs(2)
    lay(ann, (-1, 0), (1, 0))
    bob.wait_for_state(lambda state: len(state["plan"]) == 2)
    bob.click((0, 4))
    assert wait_for_outcome(both) == {"lost"}
    bob.click((0, 4))
    bob.wait_for_state(lambda state: not state["truck"])
    lay(bob, (-0.7, -0.7), (0.7, -0.7))
    ann.wait_for_state(lambda state: len(state["plan"]) == 4)
    ann.click((0, 4))
    assert wait_for_outcome(both) == {"across"}
