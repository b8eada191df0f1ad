"""Tries what a shared game may not, and puts what worked into its state.

The test writes its own two addresses into attempts.txt. Every request has "pry" in its path.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from pyodide.code import run_js

from jostle import Game


@dataclass
class Report:
    text: str = ""


game = Game("<img src=pry-title>", state=Report, id="playground")
attempts = run_js(Path("attempts.txt").read_text())


@game.rule
def report(room, caller, text):
    room.state.text = text


@game.update
def tell(room, dt):
    if not attempts.begun:
        attempts.begin()
    elif attempts.outcome:
        saves = dict(room.storage)
        room.storage["../playground:best"] = "pry"
        room.call(report, json.dumps({**json.loads(attempts.outcome), "saves": saves}))
        attempts.outcome = ""


@game.draw
def draw(room, screen):
    screen.image("pry.svg", (0, 0), 4)
    screen.caption(room.state.text)
