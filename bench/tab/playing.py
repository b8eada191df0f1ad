"""Runs in Pyodide: eight people who work an example's controls at random."""

import random
from random import Random

import predicting

# Every tab presses its first button then, which starts a match that waits for one.
_START_STEP = 40
_WHIMS_PER_STEP = 3 / 60


class Tab(predicting.Tab):
    def __init__(self, hub, file, seat, now):
        super().__init__(hub, file, seat, now)
        self.random, self.steps = Random(seat), 0

    def use_controls(self):
        client, buttons = self.driver._client, self.driver._stage.buttons
        self.steps += 1
        if self.steps == _START_STEP and buttons._drawn:
            buttons.press(buttons._drawn[0].label)
        if self.random.random() < _WHIMS_PER_STEP:
            self._whim(client, client.input, self.random)

    def _whim(self, client, input, random):
        input.stick((random.choice((-1, 0, 1)), random.choice((-1, 0, 1))))
        for code in sorted(input.wanted_keys):
            (input.key_down if random.random() < 0.3 else input.key_up)(code)
        bodies = list(client.room.bodies.values())
        if bodies and not input.hands.now.pointer_down and random.random() < 0.5:
            input.point(random.choice(bodies).position, True)
        else:
            x, y = (random.uniform(-0.45, 0.45) * side for side in client.game.size)
            input.point((x, y), random.random() < 0.4)


def play(file, steps):
    random.seed(1)
    tabs, rows = predicting.run(Tab, file, steps)
    clients = [tab.driver._client for tab in tabs]
    if absent := [client.refusal for client in clients if client.status != "playing"]:
        raise RuntimeError(f"Some tabs are not playing {file}: {absent}")
    return {"ms": rows, "seated": sum(client.room.me.seat is not None for client in clients)}
