import pytest
from random_calls import play


def sweep_calls(seed):
    """Random pymunk calls among faults. Seeds take each mix of mode, visibility and round trip."""
    play(seed, predict=bool(seed // 4 % 2), hides=bool(seed // 2 % 2), rtt=[0.1, 0.25][seed % 2])


@pytest.mark.grid(2)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rtt", [0.1, 0.25])
@pytest.mark.parametrize("hides", [False, True])
@pytest.mark.parametrize("predict", [False, True])
def test_all_tabs_end_alike_and_each_call_counts_once(predict, hides, rtt, seed):
    play(seed, predict=predict, hides=hides, rtt=rtt)


@pytest.mark.thorough
def test_a_collision_that_a_stalled_tab_finds_again_is_reported_once():
    play(7003, predict=True, rtt=0.25)


@pytest.mark.thorough
def test_a_shot_that_a_restarted_relay_has_lost_keeps_its_attributes_in_rewinds():
    play(7001, predict=True, hides=True, rtt=0.25)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", [9613, 9645], ids=["undone by late input", "gone before it came"])
def test_a_deep_rewind_ends_on_the_relays_last_word(seed):
    play(seed, predict=True, rtt=0.25)


@pytest.mark.thorough
def test_what_a_collision_added_stays_though_its_report_waited_beyond_any_rewind():
    play(12317, predict=True, rtt=0.25)
