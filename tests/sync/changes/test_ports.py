"""Games that were written for one keyboard end in every tab as they do on one machine."""

from dataclasses import replace

import pymunk
import pytest
from accounts import assert_alike
from doings import both_modes
from one_machine import in_tabs, on_one_machine
from ports import PORTS, SERVES, taps


def tally(room):
    space = room.space
    radii = sorted(shape.radius for shape in space.shapes if isinstance(shape, pymunk.Circle))
    counts = room.state and (room.state.made, room.state.gone)
    parts = len(space.bodies), len(space.shapes), len(space.constraints)
    return *parts, radii, getattr(space, "score", None), counts


def places(room):
    return [body.position for body in room.space.bodies if body.shapes]


def farthest(room, truth):
    pairs = (places(room), places(truth)), (places(truth), places(room))
    return max(min((a - b).length for b in others) for ours, others in pairs for a in ours)


@both_modes
@pytest.mark.parametrize("rtt", [pytest.param(0.1, marks=pytest.mark.thorough), 0.25])
@pytest.mark.parametrize("name", PORTS)
def test_a_port_ends_as_on_one_machine(name, rtt, predict):
    port = PORTS[name]
    truth, peers = on_one_machine(port), in_tabs(port, rtt, predict)
    for peer in peers:
        assert tally(peer.room) == tally(truth), peer.name
        assert farthest(peer.room, truth) <= port.within, peer.name
        assert not peer.notices
    assert_alike(peers)


def test_a_removal_that_a_joiner_hears_of_after_undoing_its_own_guess_stands():
    moves = [("ArrowRight", *each) for each in ((29, 16), (78, 18), (151, 14))]
    port = replace(PORTS["breakout"], script=taps(*SERVES, *moves))
    assert_alike(in_tabs(port, 0.25, predict=True))
