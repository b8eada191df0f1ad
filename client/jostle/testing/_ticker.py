"""Ticks the watchdog outside a browser, for `Sim` and bots. It works in the main thread only."""

import _thread
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from jostle._authoring.watchdog import TICK_SECONDS, watchdog

# The system never sends it: Python is only told to run its handler. Windows has few to choose from.
_SIGNAL = getattr(signal, "SIGVTALRM", signal.SIGABRT)
# Ticks follow the CPU's time, so that a busy machine fails no test. A loop that only sleeps uses
# none, and is stopped this many times later.
_IDLE_FACTOR = 10


class _Ticker:
    def __init__(self) -> None:
        self._depth = 0
        self._wanted = threading.Event()
        self._thread: threading.Thread | None = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        if not (self._thread and self._thread.is_alive()):  # as after a fork
            signal.signal(_SIGNAL, watchdog.tick)
            self._wanted = threading.Event()
            self._thread = threading.Thread(target=self._run, name="jostle-watchdog", daemon=True)
            self._thread.start()
        self._depth += 1
        if not self._wanted.is_set():
            self._wanted.set()
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                watchdog.rest()

    def _run(self) -> None:
        last, naps = time.process_time(), 0
        while self._wanted.wait():
            time.sleep(TICK_SECONDS)
            naps += 1
            self._wanted.clear()
            if not self._depth:
                continue
            self._wanted.set()
            if (used := time.process_time() - last) > 0.8 * TICK_SECONDS or naps >= _IDLE_FACTOR:
                last, naps = last + used, 0
                _thread.interrupt_main(_SIGNAL)


watched = _Ticker()
"""Inside `with watched():`, a function of the game's that never returns is stopped."""
