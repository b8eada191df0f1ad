import json
import sys
from math import pi
from pathlib import Path

import pymunk
import pytest
from drawing.test_drawing import Page, add_ball
from scenes import box, floor, with_walkers

from jostle import Game, Sprite, UsageError
from jostle._browser import Driver
from jostle.testing import Sim


def pictures(frame):
    return [shape["image"] for shape in frame.get("shapes", ()) if "image" in shape]


def test_a_bodys_picture_fits_its_shapes_and_is_sent_only_when_it_changes():
    page = Page(balls=40)
    ball, space = page.room.bodies["ball7"], page.room.space
    ball.image = Path("art/ball.png")
    (sent,) = page.frame()["shapes"]
    assert (sent["body"], sent["image"]) == (ball.id, ["art/ball.png", 0, 0, 2, 2, None, True])
    ball.velocity = 1, 0
    assert not any("shapes" in page.frame() for _ in range(12))

    nose, feeler = pymunk.Circle(ball, 1, (2, 0)), pymunk.Circle(ball, 9)
    nose.hidden = feeler.sensor = True
    space.add(nose, feeler)
    assert pictures(page.frame()) == [["art/ball.png", 1, 0, 4, 2, None, True]]
    space.remove(nose)
    assert pictures(page.frame()) == [["art/ball.png", 0, 0, 2, 2, None, True]]

    ball.image = Sprite("sheet.png", -3, frame=(16, 0, 16, 8), smooth=False, offset=(0, 1))
    assert pictures(page.frame()) == [["sheet.png", 0, 1, -3, None, [16, 0, 16, 8], False]]
    ball.image = None
    assert page.frame()["shapes"] == [{"key": sent["key"]}]


def test_a_picture_comes_and_goes_with_its_body_and_its_round():
    page = Page()
    bodies = [add_ball(page.room.space, (0, y)) for y in (5, 9)]
    for body in bodies:
        body.image = "ball.png"
    keys = [shape["key"] for shape in page.frame()["shapes"] if "image" in shape]
    page.room.space.remove(bodies[0], *bodies[0].shapes)
    assert set(page.frame()["gone"]) & set(keys) == {keys[0]}
    page.room.reset()
    page.sim.run(1)
    assert keys[1] in page.frame()["gone"]


@pytest.mark.parametrize("own", [3, "v1.2", ["a.png"], Path("/game/a.png")])
def test_a_games_own_use_of_the_name_image_is_left_alone(own):
    page = Page()
    page.room.bodies["ball0"].image = own
    assert "shapes" not in page.frame()
    (advice,) = page.peer.notices
    assert advice.startswith("body.image is")


def test_pictures_run_no_python_for_each_body():
    def calls(balls):
        page, events = Page(balls=balls), []
        for body in page.room.bodies.values():
            body.image = Sprite("ball.png")
        page.frame()
        for body in page.room.bodies.values():
            body.image, body.velocity = Sprite("ball.png"), (0, 1)
        page.frame()
        page.sim.step()
        sys.setprofile(lambda frame, event, _: events.append(event))
        page.stage.render(page.peer._time)
        sys.setprofile(None)
        return events.count("call")

    assert calls(400) <= calls(40)


def test_a_speech_bubble_clears_a_picture_that_is_taller_than_the_avatar():
    sim = Sim(with_walkers(Game(chat=True), [(0, 0)]))
    ann = sim.join("ann")
    ann.room.me.body.image = Sprite("giant.png", (1, 6))
    ann.say("Hello")
    sim.run(0.5)
    ann.draw()
    (bubble,) = (c for c in ann._page.stage.display_list.commands if c[0] == "bubble")
    assert bubble[3] - ann.room.me.body.position.y == pytest.approx(3)


GAME = """
import pymunk
from jostle import Game, Sprite
game = Game(size=(800, 600), y_down=True)

@game.setup
def level(room, space):
    space.add(pymunk.Circle(space.static_body, 10, (100, 200)))
    space.static_body.image = Sprite("post.png", offset=(0, -5))
    room.burst((100, 200), ["red", (0, 0, 255)], angle=1, gravity=(0, 900))
    room.shake()
    room.music("tune.ogg", 0.5)
    room.play("pop", pitch=2)
"""


def test_the_page_is_told_of_effects_once_and_in_the_painters_axes(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    driver = Driver(str(tmp_path / "game.py"), "")
    driver.join("ann", "", "", False)

    news = json.loads(driver.news(0))
    burst, shake = news["effects"]
    assert (burst["at"], burst["angle"], burst["gravity"]) == ([100, -200], -1, [0, -900])
    assert burst["colors"] == ["red", "#0000ff"]
    assert 100 < burst["speed"] < 1000, "the defaults suit a game in pixels"
    assert 3 < shake["distance"] < 30
    assert (news["music"], news["sounds"]) == (["tune.ogg", 0.5], [["pop", 1, 2]])
    assert driver.news(0) is None
    driver._client.room.music(None)
    assert json.loads(driver.news(0)) == {"music": None}
    changes = driver._stage._scenery.changes(driver._client.room.space)
    assert pictures(changes) == [("post.png", 100, -195, 20, 20, None, True)]


def test_control_that_runs_for_another_player_sets_nothing_off():
    game, replayed = Game(), []

    @game.setup
    def level(room, space):
        floor(space)
        room.share("crate", box(space, (0, 0.5)))

    walk = with_walkers(game, [(-1.5, 0.5), (1.5, 0.5)])._hooks.control

    def control(room, me, dt):
        walk(room, me, dt)
        if me is not room.me:
            replayed.append(me.id)
            room.play("pop")
            room.music("tune.ogg")
            room.burst((0, 0))
            room.shake()

    game._hooks.control = control
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.key_down("ArrowRight")
    bob.key_down("ArrowLeft")
    sim.run_until(lambda: len(replayed) > 10)
    for peer in (ann, bob):
        assert (peer.sounds, peer.music, peer.effects) == ([], None, [])
    ann.room.burst((1, 2), (255, 0, 0), angle=pi)
    assert [(burst.at, burst.colors) for burst in ann.effects] == [((1, 2), ("#ff0000",))]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda room: room.play("pop", pitch=0), "pitch must be at least"),
        (lambda room: room.play("../pop.wav"), "beside the game"),
        (lambda room: room.music(3), "music must be text"),
        (lambda room: room.burst((0, 0), count=10**6), "from 0 to 500"),
        (lambda room: room.burst((0, 0), []), "a colour is like"),
        (lambda room: room.burst("ball"), r"must be \(x, y\)"),
        (lambda room: room.shake(seconds=60), "at most 10"),
        (lambda room: Sprite("sheet.png", frame=3), r"\(left, top, width, height\)"),
        (lambda room: Sprite("sheet.png", frame=(0, 0, 0, 8)), "have a size"),
        (lambda room: Sprite("/etc/a.png"), "beside the game"),
    ],
)
def test_a_mistake_raises_where_it_is_made(mistake, message):
    with pytest.raises((UsageError, TypeError, ValueError), match=message):
        mistake(Sim(Game()).join().room)
