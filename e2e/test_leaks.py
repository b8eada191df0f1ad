"""A tab that plays for a long time, on a bad line, holds on to nothing."""

import pytest

pytestmark = pytest.mark.jostle("games/easel/game.py")

RECONNECTS = 50
MESSAGES = 10_000
BURST = MESSAGES // RECONNECTS

# At a game's own pace this would take ten minutes, so each welcome is met with a burst of
# heartbeats, in a frame each, which the relay answers.
HURRY = f"""
import gc
from jostle._sync.net import session
from jostle._protocol.messages import Ping

welcomed, ponged, welcomes, pongs = session.Session.welcomed, session.Session.ponged, 0, 0

def burst(self, welcome, now):
    global welcomes
    welcomes += 1
    welcomed(self, welcome, now)
    for _ in range({BURST}):
        self.send(Ping(now))

def count(self, pong, now):
    global pongs
    pongs += 1
    ponged(self, pong, now)

session.Session.welcomed, session.Session.ponged, session._FRAME_BYTES = burst, count, 0
"""

PROXIES = "[pyodide._module.pyproxy_alloc_map.size, pyodide._module._hiwire_num_refs()]"
# What malloc has given out, to Python and to C alike: `uordblks`, the eighth field of mallinfo.
HEAP_BYTES = """() => {
    pyodide.runPython("gc.collect()");
    const wasm = pyodide._module, info = wasm._malloc(40);
    wasm._mallinfo(info);
    const used = wasm.HEAPU32[info / 4 + 7];
    wasm._free(info);
    return used;
}"""


@pytest.mark.thorough
def test_ten_thousand_messages_each_way_and_fifty_reconnections_leak_nothing(tabs, cable):
    ann = tabs.open(url=cable.url)
    me = ann.me
    (worker,) = ann.page.workers

    def python(code):
        return worker.evaluate("(code) => pyodide.runPython(code)", code)

    def reconnect(times):
        for _ in range(times):
            welcomes, pongs = python("welcomes"), python("pongs")
            cable.cut()
            cable.mend()
            done = f"welcomes > {welcomes} and pongs >= {pongs + BURST}"
            ann.wait_for(lambda _, done=done: python(done))
        return worker.evaluate(HEAP_BYTES)

    python(HURRY)
    worker.evaluate("pyodide._module.enable_pyproxy_allocation_tracing()")
    proxies = worker.evaluate(PROXIES)
    with ann.holding("KeyD"):
        midway = reconnect(RECONNECTS // 2)
        at_last = reconnect(RECONNECTS // 2)

    assert python("pongs") >= MESSAGES
    assert ann.inspect().players == [me]
    assert worker.evaluate(PROXIES) == proxies
    # Keeping the smallest object for each message, one way, would take this much.
    assert at_last - midway < 16 * MESSAGES / 2

    worker.evaluate("void (self.leak = pyodide.runPython('bytearray(1_000_000)'))")
    assert worker.evaluate(PROXIES)[0] == proxies[0] + 1
    assert worker.evaluate(HEAP_BYTES) > at_last + 500_000
