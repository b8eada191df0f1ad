import pytest
from random_calls import play


@pytest.mark.grid(4)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rtt", [0.1, 0.25])
@pytest.mark.parametrize("hides", [False, True])
@pytest.mark.parametrize("predict", [False, True])
def test_all_tabs_end_alike_and_each_call_counts_once(predict, hides, rtt, seed):
    play(seed, predict=predict, hides=hides, rtt=rtt)
