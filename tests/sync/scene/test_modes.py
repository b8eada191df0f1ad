"""A body's authority and mode, in real play."""

from random import Random

import pytest
from scenes import box, game_of, trace
from sync.test_chaos import arena, fidget

from jostle._sync.scene.states import Authority, Mode
from jostle.testing import Sim


def states(sim, peer, seconds):
    entity = peer.room._world.scene.registry.find("crate")
    seen = [(entity.authority, entity.mode)]
    seen += trace(sim, seconds, lambda: (entity.authority, entity.mode))
    return list(dict.fromkeys(seen))


@pytest.mark.parametrize(
    ("policy", "waiting"),
    [
        ("touch", (Authority.CLAIMED, Mode.SIMULATED)),
        ("request", (Authority.REQUESTED, Mode.RESTING)),
    ],
)
def test_a_claim_leads_to_ownership_by_way_of_one_state(policy, waiting):
    sim = Sim(game_of(lambda space: {"crate": box(space, (0, 0.5))}, share={"ownership": policy}))
    _, bob = sim.join("ann"), sim.join("bob")
    sim.run(2)
    assert states(sim, bob, 0.1) == [(Authority.REMOTE, Mode.RESTING)]
    bob.room.claim("crate")
    assert states(sim, bob, 1) == [waiting, (Authority.OWNED, Mode.SIMULATED)]


def test_a_claim_that_the_relay_would_refuse_is_refused_at_once():
    sim = Sim(game_of(lambda space: {"crate": box(space, (0, 0.5))}), rtt=0.04)
    ann, bob = sim.join("ann"), sim.join("bob")
    for peer in (bob, ann):
        peer.room.claim("crate")
        sim.run(0.2)
    bob.room.claim("crate")
    assert not bob.room.owns("crate")


def test_each_modes_data_lasts_just_as_long_as_the_mode():
    random, sim = Random(0), Sim(arena()[0])
    peers, seen = [sim.join(name) for name in "abc"], set()
    for _ in range(300):
        fidget(random.choice(peers), random)
        sim.step()
        for world in (peer.room._world for peer in peers):
            for entity in world.scene.registry.by_number.values():
                mode = entity.mode
                seen.add(mode)
                assert entity.mine == (mode is Mode.SIMULATED)
                assert (entity in world.replay.leads) == (mode is Mode.REPLAYED)
                if mode is not Mode.REPLAYED:
                    assert (entity.track.rest is not None) == (mode is Mode.RESTING)
                assert not (mode is Mode.RESTING and entity in world.copies.moving)
    assert seen >= {Mode.INTERPOLATED, Mode.RESTING, Mode.FORECAST, Mode.REPLAYED}
