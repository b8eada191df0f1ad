"""Drives the system's Firefox over WebDriver BiDi. Playwright can only drive a build of its own."""

import json
import shutil
from contextlib import contextmanager
from itertools import count

from commands import PATIENCE_SECONDS, Command
from websockets.sync.client import connect

# With no names to look up, Firefox calls nobody. The tests use addresses.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    def __init__(self, socket):
        self.errors = []
        self._socket = socket
        self._ids = count(1)
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        answer = self._call(
            "script.evaluate",
            expression=f"Promise.resolve({expression}).then((it) => JSON.stringify(it ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def key(self, value, down):
        action = {"type": "keyDown" if down else "keyUp", "value": value}
        self._act({"type": "key", "id": "keys", "actions": [action]})

    def point(self, x, y):
        """Move the mouse to a point of the game."""
        pixel = self.evaluate(f"jostle.locate({x}, {y})")
        self._mouse({"type": "pointerMove", "x": round(pixel["x"]), "y": round(pixel["y"])})

    def button(self, down):
        self._mouse({"type": "pointerDown" if down else "pointerUp", "button": 0})

    def _mouse(self, action):
        self._act({"type": "pointer", "id": "mouse", "actions": [action]})

    def _act(self, source):
        self._call("input.performActions", context=self._context, actions=[source])

    def _call(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE_SECONDS))).get("id") != id:
            if message.get("params", {}).get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def launch(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "This test needs Firefox. On Debian: sudo apt install firefox-esr"
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    options = ("--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
    with Command(program, *options) as process:
        address = process.expect(r"ws://127\.0\.0\.1:\d+")
        with connect(f"{address}/session", proxy=None, max_size=None) as socket:
            yield Firefox(socket)
