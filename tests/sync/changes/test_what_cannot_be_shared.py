"""Mistakes raise at the author's line, limits refuse clearly, and secrets stay secret."""

import random
import threading
import traceback
from dataclasses import replace

import pymunk
import pytest
from accounts import account
from doings import Table, both_modes, skin
from scenes import ball

from jostle import Game, UsageError
from jostle.testing import Sim
from jostle.visibility import Distance, Nobody, RuleSet

score = 0


def closure(room):
    room.bodies["a"].velocity_func = lambda *_: room  # here


def lock(room):
    room.bodies["a"].lock = threading.Lock()  # here


def lock_in_a_list(room):
    room.space.log.append(threading.Lock())  # here


def massless(room):
    body = pymunk.Body()
    room.space.add(body, pymunk.Circle(body, 1))  # here


def huge(room):
    room.bodies["a"].text = "x" * 70_000  # here


def handler(room):
    room.space.on_collision(1, 2, begin=print)  # here


def avatar(room):
    room.space.remove(room.me.body)  # here


def one_list_twice(room):
    room.space.team.append(1)  # here


def step(room):
    room.space.step(1 / 60)  # here


def rebind(room):
    global score
    score += 1  # here


def authors_line(error):
    return [
        each for each in traceback.extract_tb(error.__traceback__) if each.filename == __file__
    ][-1].line


@pytest.mark.parametrize("context", ["control", "rule"])
@pytest.mark.parametrize(
    ("mistake", "fix"),
    [
        (closure, "@game.prefab"),
        (lock, "start the attribute's name with _"),
        (massless, "Set shape.mass"),
        (huge, "the limit is 65536"),
        (handler, "in @game.setup"),
        (avatar, "cannot be removed"),
        (one_list_twice, "Keep it in one attribute"),
        (step, "Delete this call"),
        (lock_in_a_list, "The log of the space"),
    ],
)
def test_it_raises_at_the_authors_line_and_changes_nothing(mistake, fix, context):
    def prepare(room, space):
        space.log = []
        space.team = room.bodies["b"].team = []

    table = Table(mistake, context, prepare=prepare)
    before = account(table.ann.room)
    if (mistake, context) == (huge, "rule"):
        table.act()
        table.sim.run(1)
        assert fix in table.bob.notices[0]
    else:
        with pytest.raises(UsageError, match=fix) as raised:  # noqa: PT012
            table.act()
            table.sim.run(1)
        assert authors_line(raised.value).endswith("# here")
    assert account(table.ann.room) == before


@pytest.mark.parametrize("context", ["rule", "step"])
def test_a_global_is_refused_where_only_the_referee_would_have_it(context):
    table = Table(rebind, context)
    table.act()
    with pytest.raises(UsageError, match=r"global 'score'.*room\.state") as raised:
        table.sim.run(1)
    assert (authors_line(raised.value), score) == ("score += 1  # here", 0)


def test_in_sim_a_rebound_global_is_each_peers_own():
    game, drawn = Game(), []

    @game.control
    def click(room, me, dt):
        global clicks
        clicks = globals().get("clicks", 0) + ("Space" in me.pressed)

    game.draw(lambda room, screen: drawn.append(clicks))
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.key_down("Space")
    sim.run(1)
    ann.draw(), bob.draw()
    assert drawn == [1, 0]


def test_update_may_add_a_moving_body_only_as_decoration():
    game, local = Game(), [True]

    @game.update
    def rain(room, dt):
        drop = pymunk.Body(1, 1)
        room.space.add(drop)  # here
        if local[0]:
            room.local(drop)

    sim = Sim(game)
    assert sim.join().room.space.bodies
    local[0] = False
    with pytest.raises(UsageError, match=r"@game\.step or @game\.control.*room\.local") as raised:
        sim.step()
    assert authors_line(raised.value).endswith("# here")


def test_a_step_that_fails_is_undone_whole():
    def act(room):
        ball(room.space, (5, 5))
        room.space.remove(room.bodies["b"], room.space.wall)
        room.bodies["a"].position, room.bodies["a"].mass = (9, 9), 9
        room.state.things.append(1)
        raise KeyError

    table = Table(act, "step")
    before = account(table.ann.room)
    table.act()
    with pytest.raises(KeyError):
        table.sim.run(1)
    room = table.ann.room
    assert (account(room), room.bodies["a"].position, room.state.things) == (before, (0, 0), [])


@pytest.mark.parametrize("context", ["control", "rule"])
def test_a_room_keeps_only_so_many_changes(context):
    def act(room):
        for n in range(9):
            setattr(room.space, f"n{n}", n)

    table = Table(act, context)
    hub = table.sim._network.hub
    for room in hub.rooms.values():
        room.limits = replace(hub.limits, changes_per_room=5)
    table.act()
    kept = [sum(hasattr(room.space, f"n{n}") for n in range(9)) for room in table.rooms()]
    assert kept == [5 * (context == "control")] * 3
    assert "at most 5 shapes, settings and attributes" in table.bob.notices[0]


@both_modes
@pytest.mark.parametrize("context", ["control", "rule"])
def test_no_change_to_a_hidden_body_reaches_a_tab_that_may_not_see_it(context, predict):
    def act(room):
        if secret := room.bodies.get("a"):
            secret.word, skin(secret).color = "swordfish", "papayawhip"
            tail = pymunk.Circle(secret, 0.1)
            joint = pymunk.PinJoint(secret, room.bodies["b"])
            tail.word, joint.word = "tailword", "jointword"
            room.space.add(tail, joint)

    table = Table(act, context, predict=predict)
    ann, bob = table.ann, table.bob
    ann.room.blacklist("a", bob.room.me.id)
    table.sim.run(1)
    table.act(ann)
    table.sim.run(1.5)
    bob.reload()
    words = ("swordfish", "papayawhip", "tailword", "jointword")
    assert [bob.has_received(word) for word in words] == [False] * 4
    ann.room.blacklist("a", bob.room.me.id, False)
    table.sim.run(1)
    assert account(bob.room) == account(ann.room)
    assert bob.room.bodies["a"].word == "swordfish"


@pytest.mark.parametrize("random_scenery", [False, True])
def test_set_ups_seed_does_not_tell_where_a_hidden_body_is(random_scenery):
    game = Game()

    @game.setup
    def level(room, space):
        space.add(pymunk.Circle(space.static_body, 1, (0, 20 + random_scenery * random.random())))
        space.chest = ball(space, (random.uniform(-900, 900), 0))
        room.share("chest", space.chest, visibility=RuleSet(Nobody()))

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    assert ("chest" in ann.room.bodies, "chest" in bob.room.bodies) == (True, False)
    assert abs(bob.room.space.chest.position.x - ann.room.space.chest.position.x) > 1


def test_a_seed_that_would_tell_is_refused():
    game = Game(visibility=RuleSet(Distance(3)))

    @game.setup
    def level(room, space):
        ball(space, (random.uniform(-9, 9), 0))
        space.add(pymunk.Circle(space.static_body, 1, (0, random.uniform(20, 90))))

    with pytest.raises(UsageError, match="Add all scenery before the bodies"):
        Sim(game).join()
