import json

import pytest

from jostle._dice.throw import Throw

pytestmark = pytest.mark.jostle("dice")

ROLL_BUTTON = -2.1, -6.2

LAST_ROLL = """
import gc, json
from jostle._client.client import Client

room = next(thing for thing in gc.get_objects() if isinstance(thing, Client)).room
showing = room.rolls[-1]._showing
json.dumps(showing.resting and showing.recording and {
    "seed": showing.rolled.seed,
    "start": showing.start,
    "values": showing.rolled.values,
    "frames": list(showing.recording.frames),
    "drawn": showing.now()[0],
})
"""
ROLL_TEN = LAST_ROLL.partition("showing =")[0] + "room.roll(10)"


def run(tab, script):
    return tab.page.workers[-1].evaluate("(script) => pyodide.runPython(script)", script)


def landed(tab, dice):
    def read():
        roll = json.loads(run(tab, LAST_ROLL))
        return roll if roll and len(roll["values"]) == dice else None

    tab.wait_for(lambda _: read())
    return read()


def recorded_here(roll):
    throw = Throw(roll["seed"], tuple(roll["values"]))
    while not throw.recording:
        throw.work()
    return list(throw.recording.frames)


def top_faces(roll):
    heights = [[axis[2] for axis in axes] for _, axes in roll["drawn"]]
    faces = [[*up, *(-height for height in reversed(up))] for up in heights]
    return [face.index(max(face)) + 1 for face in faces]


def ivory_pixels(tab):
    return tab.page.evaluate(
        """() => {
            const canvas = document.querySelector("canvas");
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            let count = 0;
            for (let i = 0; i < data.length; i += 4) count += data[i] > 245 && data[i + 2] > 225;
            return count;
        }"""
    )


@pytest.mark.thorough
def test_tabs_and_cpython_record_the_same_throw_and_show_the_drawn_values(tabs):
    ann, bob = tabs(2)
    anns = ann.me
    ann.wait_for_state(lambda state: state["turn"] == anns)
    empty = ivory_pixels(bob)
    ann.press("Space")
    state = bob.wait_for_state(lambda state: state["scored"])

    roll = landed(ann, 2)
    assert landed(bob, 2) == roll
    assert roll["frames"] == recorded_here(roll)
    assert top_faces(roll) == roll["values"]
    assert state["pot"] == (0 if 1 in roll["values"] else sum(roll["values"]))
    bob.wait_for(lambda _: ivory_pixels(bob) > empty + 500)

    thrower = ann if state["turn"] == anns else bob
    thrower.wait_for_state(lambda seen: seen == state)
    thrower.click(ROLL_BUTTON)
    ann.wait_for_state(lambda later: later["scored"] > state["scored"])

    # A tab that loads afterwards has the dice where they lie.
    bob.reload()
    assert landed(bob, 2)["drawn"] == landed(ann, 2)["drawn"] != roll["drawn"]

    # Ten dice hit each other often, so the least difference in arithmetic would grow.
    run(bob, ROLL_TEN)
    roll = landed(ann, 10)
    assert landed(bob, 10) == roll
    assert roll["frames"] == recorded_here(roll)
    assert top_faces(roll) == roll["values"]
