"""S scores, B calls a rule that has a bug, E sends an event that has one, and L loops."""

from dataclasses import dataclass

from jostle import Game


@dataclass
class Score:
    points: int = 0
    padding: bytes = bytes(1000)


game = Game("Buggy", state=Score)


@game.rule
def score(room, sender):
    room.state.points += 1


@game.rule
def broken(room, sender):
    room.state.points += 100
    raise ValueError("<b>boom</b>")


@game.event
def shout(room, sender):
    return {}["word"]


@game.rule
def endless(room, sender):
    while room.state.points >= 0:
        room.state.points += 1


@game.control
def control(room, me, dt):
    if "KeyS" in me.pressed:
        room.call(score)
    if "KeyB" in me.pressed:
        room.call(broken)
    if "KeyL" in me.pressed:
        room.call(endless)
    if "KeyE" in me.pressed:
        room.emit(shout, to="others")


@game.draw
def draw(room, screen):
    screen.caption(f"{room.state.points} points")
