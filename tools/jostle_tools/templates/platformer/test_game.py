"""`sim` runs game.py for several players on a simulated network, faster than real time."""

CRATE = "body#0.0"  # the first moving body that set-up adds


def test_a_crate_that_one_player_pushes_moves_for_the_other(sim):
    ann, bob = sim.join("Ann"), sim.join("Bob")

    bob.key_down("ArrowRight")
    sim.run_until(lambda: ann.room.bodies[CRATE].position.x > 1)
    bob.key_up("ArrowRight")
    sim.run(3)

    assert ann.room.owner(CRATE) == bob.room.me.id
    for_ann, for_bob = ann.room.bodies[CRATE], bob.room.bodies[CRATE]
    assert for_ann.position.get_distance(for_bob.position) < 0.01


def test_only_players_are_told_the_keys(sim):
    ann, watcher = sim.join("Ann"), sim.join("Cat", spectate=True)

    assert "Space" in ann.draw().caption  # this runs @game.draw
    assert watcher.draw().caption == ""
