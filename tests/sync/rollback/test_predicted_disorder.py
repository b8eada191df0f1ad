"""The chaos test and the random play of every example, with prediction on."""

import copy

import pytest
from examples import test_random_play as random_play
from sync.test_chaos import chaos


def sweep_predicted_chaos(seed):
    chaos(seed, busy=seed % 4 == 0, predict=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.grid(1)
def test_eight_unreliable_players_of_a_predicted_game_agree_once_it_is_quiet(seed):
    sweep_predicted_chaos(seed)


def predicted(games):
    games = {name: copy.copy(game) for name, game in games.items()}
    for game in games.values():
        game.predict = True
    return games


@pytest.mark.slow
@pytest.mark.parametrize(("name", "seed"), [("playground", 0), ("playground", 67), ("rally", 0)])
def test_no_screen_has_a_body_in_the_scenery_and_all_agree_in_the_end(name, seed):
    """In seed 67, one tab goes on with a drag that has ended, and hurls a crate at a wall."""
    seen = random_play.play(predicted(random_play.examples())[name], seed, faults=True)
    assert not random_play.faults_in(seen, ["depth", "apart", "owners", "restless"])


@pytest.mark.slow
def test_of_two_who_each_have_one_spot_in_their_own_tab_one_gives_way():
    """In this play a newcomer is put where a player stands, who leans on a third by the wall."""
    game = random_play.with_sight(predicted(random_play.examples())["lift"])
    seen = random_play.play(game, 50642, faults=True)
    assert not random_play.faults_in(seen, ["apart", "restless"])
