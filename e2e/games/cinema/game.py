"""Pictures, layers, particles and music, in pixels with y down. The test makes its files."""

from math import pi

import pymunk

from jostle import Game, Sprite

game = Game("Cinema", size=(200, 120), y_down=True)

# sheet.png is 4 by 2 pixels. Its right half is red, green above blue, white.
RIGHT_HALF = 2, 0, 2, 2


@game.setup
def level(room, space):
    for name, x, angle in [("upright", 40, 0), ("turned", 100, pi / 2)]:
        body = pymunk.Body(1, 1)
        body.position, body.angle = (x, 30), angle
        body.image = Sprite("sheet.png", frame=RIGHT_HALF, smooth=False)
        space.add(body, pymunk.Poly.create_box(body, (40, 40)))
        room.share(name, body)
    room.music("tune.wav", 0.5)


@game.control
def control(room, me, dt):
    if "KeyB" in me.pressed:
        down = {"angle": pi / 2, "spread": 0, "speed": 20}
        room.burst((40, 70), "#ffff00", count=200, size=14, seconds=10, **down)
        room.shake(5, 10)
        room.play("tune.wav", pitch=2)
    if "KeyM" in me.pressed:
        room.music(None)


def lawn(screen, hole):
    for n in range(9):
        tile = {"frame": (3, 0, 1, 1), "smooth": False, "angle": n * pi / 2}
        screen.image("sheet.png", (70 + 7.3 * n, 110), (7.3, 7.3), **tile)
    with screen.erasing():
        screen.circle(hole, 2)


@game.draw
def draw(room, screen):
    screen.background("#000000")
    zoomed = "KeyZ" in room.me.keys
    screen.follow((122, 110) if zoomed else (100, 60), zoom=20 if zoomed else 1, smoothing=0)
    screen.rect((120, 110), (6, 6), "#0000ff")
    screen.layer(lawn, (120, 110))
    screen.space()
    screen.image("sheet.png", (160, 30), 40, frame=RIGHT_HALF, smooth=False, fixed=True)
    screen.image("sheet.png", (160, 90), 40, frame=RIGHT_HALF, fixed=True)
    if "KeyL" in room.me.keys:
        screen.image("late.svg", (100, 90), 10)
