"""Sim's lines lose, narrow and hold as they say, and still deliver everything in order."""

import pytest

from jostle import Game, UsageError
from jostle.testing import Sim


def chatter(**network):
    """Bob emits at every step. Returns the Sim, Bob, and how long each event took to reach Ann."""
    game, took = Game("Chatter"), []

    @game.event
    def word(room, sender, number, sent, padding): ...

    sim = Sim(game, jitter=0, **network)
    ann, bob = sim.join("Ann"), sim.join("Bob")
    handle = ann._client._handle

    def timed(message, now):
        if hasattr(message, "arguments"):
            number, sent, _ = ann._client.codec.unpack(message.arguments, tuple)
            assert number == len(took)
            took.append(sim.now - sent)
        handle(message, now)

    def talk(steps, size=0):
        for number in range(steps):
            bob.room.emit(word, number, sim.now, "x" * size)
            sim.step()
        sim.run_until(lambda: len(took) == steps)
        return took

    ann._client._handle = timed
    return bob, talk


def test_a_lost_packet_comes_a_round_trip_and_200_ms_late_and_holds_up_the_rest():
    bob, talk = chatter()
    bob.set_link(loss=0.01)
    took = talk(1200)
    assert max(took) - min(took) == pytest.approx(0.3, abs=0.02)
    assert 0.05 < sum(each > min(took) + 0.02 for each in took) / len(took) < 0.3


def test_a_sim_with_loss_gives_it_to_everyone():
    took = chatter(loss=0.05)[1](120)
    assert max(took) > 0.4


def test_what_does_not_fit_a_narrow_line_queues():
    bob, talk = chatter()
    bob.set_link(bits_per_second=240_000)
    assert max(talk(60, size=900)) == pytest.approx(1.1, abs=0.1)


def test_a_hold_delivers_nothing_and_then_everything():
    bob, talk = chatter()
    bob.hold(0.5)
    took = talk(60)
    assert took[0] == pytest.approx(0.55)
    assert took[-1] < 0.12


@pytest.mark.parametrize("wrong", [{"loss": 1}, {"loss": -0.1}, {"bits_per_second": 200}])
def test_an_impossible_line_is_refused(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        Sim(Game("Empty")).join("Ann").set_link(**wrong)
