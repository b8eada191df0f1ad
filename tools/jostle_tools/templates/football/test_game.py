"""`sim` runs game.py for several players on a simulated network, faster than real time."""


def test_a_goal_counts_once_for_everyone(sim):
    ann, bob = sim.join("Ann"), sim.join("Bob")
    bob.key_down("ArrowUp")  # out of the way
    sim.run(1)

    ann.key_down("ArrowRight")
    sim.run_until(lambda: ann.room.state.left)
    ann.key_up("ArrowRight")
    sim.run(1)

    late = sim.join("Cat")
    for peer in (ann, bob, late):
        assert (peer.room.state.left, peer.room.state.right) == (1, 0)
        assert peer.draw().texts == ["1 : 0"]
        assert peer.room.space.ball.position.length < 0.1


def test_only_players_are_told_the_keys(sim):
    ann, watcher = sim.join("Ann"), sim.join("Cat", spectate=True)

    assert "Arrows" in ann.draw().caption  # this runs @game.draw
    assert watcher.draw().caption == ""
