import json
import struct
import sys
from math import nan

import pymunk
import pytest

from jostle import Game
from jostle._drawing.stage import Stage
from jostle.testing import Sim


class Page:
    """A 400 by 240 pixel canvas on a 20 by 12 game: 20 pixels to a unit."""

    def __init__(self, draw=None, balls=3):
        game = Game("Balls")

        @game.setup
        def level(room, space):
            for number in range(balls):
                room.share(f"ball{number}", add_ball(space, (number * 3, 0)))

        if draw:
            game.draw(draw)
        self.sim = Sim(game)
        self.peer = self.sim.join("ann")
        self.room = self.peer.room
        self.stage = Stage(self.peer._client)
        self.stage.camera.resize(400, 240)
        self.first = self.frame()

    def frame(self):
        self.sim.step()
        packed = self.stage.render(self.peer._time)
        (length,) = struct.unpack_from("<I", packed)
        values = memoryview(packed)[-(-(4 + length) // 8) * 8 :].cast("d")
        self.after = list(values[1 + len(values) // 2 :])
        return json.loads(packed[4 : 4 + length])

    def shape(self, name):
        return next(iter(self.room.bodies[name].shapes))


def add_ball(space, position):
    body = pymunk.Body(1, 1)
    body.position = position
    space.add(body, pymunk.Circle(body, 1))
    return body


def test_geometry_is_sent_once_and_poses_every_frame():
    page = Page()
    assert [shape["radius"] for shape in page.first["shapes"]] == [1, 1, 1]
    ball = page.room.bodies["ball1"]
    ball.velocity = 0, 60

    frame = page.frame()

    assert not frame.keys() & {"shapes", "gone", "joints", "ids", "players"}
    row = page.first["ids"].index(ball.id) * 6
    assert page.after[row + 1 : row + 3] == pytest.approx([3, 1])


def test_only_the_shapes_that_changed_are_sent():
    page = Page(balls=40)
    keys = {shape["body"]: shape["key"] for shape in page.first["shapes"]}
    bodies, space = page.room.bodies, page.room.space
    page.shape("ball0").color = (255, 0, 0, 128)
    page.shape("ball1").hidden = True
    page.shape("ball2").color = "blue"
    space.remove(page.shape("ball2"))
    new = add_ball(space, (0, 9))

    frame = page.frame()

    recoloured, hidden, added = frame["shapes"]
    assert (recoloured["key"], recoloured["color"]) == (keys[bodies["ball0"].id], "#ff000080")
    assert hidden == {"key": keys[bodies["ball1"].id]}
    assert added["body"] == new.id in frame["ids"]
    assert frame["gone"] == [keys[bodies["ball2"].id]]


def test_a_look_that_is_deleted_shows_at_once_and_one_set_through_vars_soon():
    page = Page(balls=200)
    page.shape("ball17").color = "blue"
    assert [shape["color"] for shape in page.frame()["shapes"]] == ["blue"]
    del page.shape("ball17").color
    assert [shape["color"] for shape in page.frame()["shapes"]] == [None]
    vars(page.shape("ball0"))["color"] = "red"
    sent = [shape for _ in range(30) for shape in page.frame().get("shapes", [])]
    assert [shape["color"] for shape in sent] == ["red"]


def test_a_change_in_place_is_found():
    page = Page(balls=40)
    page.shape("ball17").unsafe_set_radius(0.5)
    sent = [shape for _ in range(10) for shape in page.frame().get("shapes", [])]
    assert [shape["radius"] for shape in sent] == [0.5]


def test_joints_come_and_go():
    page = Page()
    a, b = page.room.bodies["ball0"], page.room.bodies["ball1"]
    spring, secret = pymunk.DampedSpring(a, b, (0, 1), (0, 0), 3, 1, 1), pymunk.PinJoint(a, b)
    secret.hidden = True
    page.room.space.add(spring, secret, pymunk.SimpleMotor(a, b, 0))
    (drawn,) = page.frame()["joints"]
    assert (drawn["kind"], drawn["a"], drawn["points"]) == ("spring", a.id, [0, 1, 0, 0])
    page.room.space.remove(spring)
    assert page.frame()["joints"] == []


def test_python_run_for_a_frame_does_not_grow_with_the_bodies():
    def lines_run(balls):
        page = Page(balls=balls)
        page.stage.show_owners = True
        page.sim.run(3)
        page.frame()
        page.sim.step()
        events = []

        def trace(*event):
            events.append(event)
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            page.stage.render(page.peer._time)
        finally:
            sys.settrace(previous)
        return len(events)

    assert 0 < lines_run(1000) <= lines_run(20) * 1.1


def test_the_overlay_follows_the_owners():
    page = Page()
    bob = page.sim.join("bob")
    page.stage.show_owners = True
    ball = page.room.bodies["ball0"].id
    assert dict(page.frame()["owners"])[ball] == page.room.me.color
    bob.room.grab("ball0")
    page.sim.run(1)
    assert dict(page.frame()["owners"])[ball] == bob.room.me.color
    page.stage.show_owners = False
    assert page.frame()["owners"] is None


def test_a_frame_has_one_caption_over_all_else():
    def draw(room, screen):
        for text in captions:
            screen.caption(text)
        screen.space()

    captions = ["Old", 7]
    page = Page(draw)
    assert page.first["commands"][1:] == [["caption", True, "7"]]
    captions.clear()
    assert page.frame()["commands"][1:] == []


class TestButtons:
    CENTER, OUTSIDE = (200, 120), (10, 10)

    @pytest.fixture
    def page(self):
        def draw(room, screen):
            screen.follow((50, 50), zoom=2)
            for label, options in buttons.items():
                if screen.button(label, (0, 0), (4, 2), fixed=True, **options):
                    clicks.append(label)

        clicks, buttons = [], {"Go": {}}
        page = Page(draw)
        page.clicks, page.buttons = clicks, buttons
        return page

    def stroke(self, page, start, end):
        """Returns whether the game saw the pointer go down."""
        page.stage.point(start, True)
        page.stage.point(end, True)
        page.frame()
        seen = page.room.me.pointer_down
        page.stage.point(end, False)
        page.frame()
        page.frame()
        return seen

    def test_a_click_counts_once_and_is_swallowed(self, page):
        assert not self.stroke(page, self.CENTER, self.CENTER)
        assert page.clicks == ["Go"]

    @pytest.mark.parametrize(("then", "pressed"), [("Go", 2), ("Go 2", 2), ("Stop", 1), (None, 1)])
    def test_a_double_click_presses_nothing_that_takes_its_buttons_place(self, page, then, pressed):
        page.buttons.clear()
        page.buttons["Go 1" if then == "Go 2" else "Go"] = {}
        page.frame()
        self.stroke(page, self.CENTER, self.CENTER)
        page.buttons.clear()
        page.buttons.update({then: {}} if then else {})
        page.frame()
        assert not self.stroke(page, self.CENTER, self.CENTER)
        assert len(page.clicks) == pressed
        page.sim.run(0.6)
        page.frame()
        assert self.stroke(page, self.CENTER, self.CENTER) == (then is None)
        assert len(page.clicks) == pressed + bool(then)

    def test_sliding_off_cancels(self, page):
        assert not self.stroke(page, self.CENTER, self.OUTSIDE)
        assert page.clicks == []

    def test_a_drag_that_ends_on_a_button_stays_a_drag(self, page):
        assert self.stroke(page, self.OUTSIDE, self.CENTER)
        assert page.clicks == []
        assert not page.room.me.pointer_down

    def test_a_disabled_button_swallows_and_does_nothing(self, page):
        page.buttons["Go"]["enabled"] = False
        page.frame()
        assert not self.stroke(page, self.CENTER, self.CENTER)
        assert page.clicks == []

    def test_the_button_on_top_gets_the_click(self, page):
        page.buttons["Over"] = {}
        page.frame()
        self.stroke(page, self.CENTER, self.CENTER)
        assert page.clicks == ["Over"]

    def test_a_click_does_not_wait_for_a_button_to_come_back(self, page):
        page.stage.point(self.CENTER, True)
        page.stage.point(self.CENTER, False)
        page.buttons.clear()
        page.frame()
        page.buttons["Go"] = {}
        page.frame()
        assert page.clicks == []


def test_a_still_pointer_moves_through_the_world_with_the_camera():
    target = [0, 0]
    bounds = pymunk.BB(-100, -100, 30, 100)
    page = Page(lambda room, screen: screen.follow(target, zoom=2, smoothing=0, bounds=bounds))
    page.stage.point((240, 80), False)
    target[0] = 500
    assert page.frame()["camera"] == [25, 0, 2]
    page.frame()
    assert page.room.me.pointer == (26, 1)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda screen: screen.circle(3, 1), "center must be two numbers"),
        (lambda screen: screen.circle((0, nan), 1), "center must be finite"),
        (lambda screen: screen.circle((0, 0), -1), "radius must not be negative"),
        (lambda screen: screen.line((0, 0), (1, 1), 7), "a colour is like"),
        (lambda screen: screen.text("a", (0, 0), align="top"), "align must be"),
        (lambda screen: screen.image("../a.png", (0, 0), 1), "beside the game"),
        (lambda screen: screen.follow((0, 0), zoom=0), "zoom must be above 0"),
        (lambda screen: screen.follow((0, 0), bounds=(0, 0, 1, 1)), "must be a pymunk.BB"),
        (lambda screen: screen.pose(None), "takes a pymunk.Body"),
    ],
)
def test_a_mistake_raises_where_it_is_made(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Page(lambda room, screen: draw(screen))
