"""Chromium driven over the bare DevTools protocol. Playwright never lets a tab be hidden."""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from jostle.testing.browser import World, _find_chromium

TIMEOUT_SECONDS = 120
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-port=0",
    "--window-size=900,700",
]


def until(read, condition=bool):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition(value := read()):
        assert time.monotonic() < deadline, f"waited in vain, and last saw {value}"
        time.sleep(0.025)
    return value


class Window:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)

    def call(self, method, session=None, **params):
        request = {"id": next(self._ids), "method": method, "params": params}
        self._socket.send(json.dumps(request | ({"sessionId": session} if session else {})))
        while (reply := json.loads(self._socket.recv(TIMEOUT_SECONDS))).get("id") != request["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, url):
        """Open a tab in front of the others."""
        target = self.call("Target.createTarget", url=url)["targetId"]
        session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        tab = RawTab(self, session)
        until(lambda: tab.evaluate("Boolean(window.jostle)"))
        tab.evaluate("jostle.ready")
        return tab


class RawTab:
    def __init__(self, window, session):
        self._window = window
        self._session = session

    def call(self, method, **params):
        return self._window.call(method, self._session, **params)

    def evaluate(self, code):
        reply = self.call(
            "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def inspect(self):
        return World._read(self.evaluate("jostle.inspect()"))

    def wait_for(self, condition):
        return until(self.inspect, condition)

    def mouse(self, event, x, y):
        pixel = self.evaluate(f"jostle.locate({x}, {y})")
        buttons = int(event != "mouseReleased")
        self.call("Input.dispatchMouseEvent", type=event, button="left", buttons=buttons, **pixel)


@contextmanager
def chromium(profile):
    executable = _find_chromium()
    if executable is None:
        with sync_playwright() as playwright:
            executable = playwright.chromium.executable_path
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [executable, *FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * as_root]
    process = subprocess.Popen([*command, "about:blank"], stderr=subprocess.DEVNULL)
    try:
        file = profile / "DevToolsActivePort"

        def address():
            assert process.poll() is None, "Chromium did not start"
            return file.read_text().split() if file.exists() else []

        port, path = until(address, lambda words: len(words) == 2)
        with connect(f"ws://127.0.0.1:{port}{path}", proxy=None, ping_interval=None) as socket:
            yield Window(socket)
    finally:
        process.terminate()
        process.wait(TIMEOUT_SECONDS)
