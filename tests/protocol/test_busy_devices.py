from math import inf

from jostle._protocol.flow import Flow, echo


def test_a_limit_that_a_busy_device_has_caused_is_forgotten():
    flow = Flow()
    flow.echoed(echo(flow.sent(10, 0), 0.01), 0.02)
    probes = [flow.sent(12_000, 0.1 + n / 20) for n in range(4)]
    for n, probe in enumerate(probes):
        flow.echoed(echo(probe, 0.5 + n / 2), 0.51 + n / 2)
    flow.excuse(busy=False)
    assert flow.bits_per_second(3) < 300_000
    flow.excuse(busy=True)
    assert flow.bits_per_second(3) == inf
