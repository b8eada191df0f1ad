"""A match of football can be played to its end."""

from jostle._protocol.actions import Call
from jostle.testing import Sim
from jostle_examples import football


def test_a_kick_scores_the_clock_runs_out_and_a_new_match_begins():
    sim = Sim(football.game)
    ann, bob = sim.join("ann"), sim.join("bob")
    bob.key_down("ArrowUp")
    ann.key_down("ArrowRight")
    ann.key_down("Space")
    sim.run_until(lambda: "Goal for Red!" in bob.draw().texts)
    ann.key_up("ArrowRight")
    bob.key_up("ArrowUp")
    sim.run_until(lambda: ann.room.round == 1)
    assert (bob.room.state.score, bob.room.bodies["ball"].position) == ([1, 0], (0, 0))
    assert 0 < bob.room.state.seconds < football.MATCH_SECONDS

    for _ in range(football.MATCH_SECONDS):
        ann.room._world.acting.do(Call("tick", b"\x90"))
    sim.run_until(lambda: "Red wins!" in bob.draw().texts)
    bob.press("Play again")
    sim.run_until(lambda: ann.room.state.score == [0, 0])


def test_when_a_team_is_two_short_a_player_crosses_over_and_a_newcomer_evens_it_again():
    sim = Sim(football.game)
    ann, bob, cat = map(sim.join, ["ann", "bob", "cat"])

    def shirts(peer):
        players = peer.room.players.values()
        return [football.COLORS.index(next(iter(p.body.shapes)).color) for p in players]

    bob.leave()
    sim.run_until(lambda: shirts(ann) == shirts(cat) == [0, 1])
    left = ann.room.state.seconds
    sim.run_until(lambda: ann.room.state.seconds < left)
    *_, eve = map(sim.join, ["dan", "eve"])
    assert shirts(eve) == shirts(ann) == [0, 1, 0, 1]
