import math
import os
import queue
import re
import signal
import socket
import tempfile
import threading
import time
from contextlib import suppress

import pytest

from jostle.testing.browser import _launch

os.environ.setdefault("JOSTLE_RUNTIME_SOURCE", "registries")
# A relay that names no store of its own must not use the real default one.
os.environ["JOSTLE_STORE"] = "none"
# Nor may the ids of the tests' games be remembered beside those of real ones.
_STATE = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = _STATE.name
# A run started in the background ignores Ctrl+C, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Each window would spend a second drawing its address bar's menu. This list takes the place of
# Playwright's own, so it repeats those that Playwright depends on or that keep Chromium offline.
UNWANTED = """WebUIOmniboxPopup WebUIOmniboxAimPopup AimEnabled DestroyProfileOnBrowserClose
    AvoidUnnecessaryBeforeUnloadCheckSync AvoidCorsURLLoaderRestartOnRedirect PaintHolding
    HttpsUpgrades HttpsFirstBalancedModeAutoEnable LensOverlay MediaRouter OptimizationHints
    NetworkTimeServiceQuerying PreconnectToSearch"""
FLAGS = [
    f"--disable-features={','.join(UNWANTED.split())}",
    # A test's tab lives for seconds, too few to repay optimising all but the hottest WebAssembly.
    "--js-flags=--wasm-tiering-budget=300000000",
]


# Not for the whole run: while Playwright is up, `asyncio.run` fails in this thread.
@pytest.fixture(scope="module")
def shared_browser():
    # As players have it: the cache changes what leaving a page does.
    with _launch(back_forward_cache=True, flags=FLAGS) as browser:
        yield browser


@pytest.fixture
def _jostle_browser(shared_browser):
    """A file's tests share one Chromium. Tabs have their own contexts, so nothing carries over."""
    yield shared_browser
    for context in shared_browser.contexts:
        context.close()


@pytest.fixture
def chromium(request):
    """For a test that makes its own pages."""
    return request.getfixturevalue("_jostle_browser")


# As much as a tunnel's proxy takes in before it pushes back.
_BUFFER_BYTES, _PACKET_BYTES = 2 * 1024 * 1024, 1448


class Cable:
    """A TCP proxy on loopback between tab and relay, which a test can cut, mend and narrow."""

    def __init__(self, relay_port):
        self.bits_per_second = math.inf
        self.requests = []  # the path and query of each
        self._relay_port = relay_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._whole = True
        self._lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        with self._lock:
            self._whole = False
            while self._sockets:
                _hang_up(self._sockets.pop())

    def mend(self):
        self._whole = True

    def close(self):
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                tab, _ = self._listener.accept()
                with self._lock:
                    if not self._whole:
                        _hang_up(tab)
                        continue
                    relay = socket.create_connection(("127.0.0.1", self._relay_port))
                    self._sockets += [tab, relay]
                for ends in [(tab, relay), (relay, tab)]:
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    waiting = queue.Queue(_BUFFER_BYTES // _PACKET_BYTES)
                    for work, end in zip((_fill, self._drain), ends, strict=True):
                        threading.Thread(target=work, args=(end, waiting), daemon=True).start()

    def _drain(self, sink, waiting):
        free = 0
        with suppress(OSError):
            while data := waiting.get():
                if request := re.match(rb"[A-Z]+ (/\S*) HTTP/1", data):
                    self.requests.append(request[1].decode())
                if self.bits_per_second < math.inf:
                    free = max(free, time.monotonic()) + 8 * len(data) / self.bits_per_second
                    time.sleep(max(0, free - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def _fill(source, waiting):
    with suppress(OSError):
        while data := source.recv(_PACKET_BYTES):
            waiting.put(data)
    waiting.put(b"")


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


@pytest.fixture
def cable(relay):
    cable = Cable(relay.port)
    yield cable
    cable.close()


@pytest.fixture
def other_cable(relay):
    cable = Cable(relay.port)
    yield cable
    cable.close()
