"""An author's mistake raises in the tab that made it, and names the fix."""

import math
from dataclasses import dataclass
from itertools import count

import pymunk
import pytest
from scenes import ball, box, game_of, with_walkers

from jostle import Game, UsageError
from jostle._protocol import messages
from jostle._protocol.wire import read_downward
from jostle.testing import JoinError, Sim


def massless(room, space):
    body = pymunk.Body()
    space.add(body, pymunk.Circle(body, 1))
    room.share("ball", body)


SET_UPS = {
    r"space\.add": lambda room, space: room.share("ball", pymunk.Body(1, 1)),
    "used twice": lambda room, space: [room.share("a", ball(space, (x, 0))) for x in (0, 1)],
    "already shared": lambda room, space: [
        room.share(n, b) for b in [ball(space, (0, 0))] for n in "ab"
    ],
    "pymunk.Body is needed": lambda room, space: room.share("a", *ball(space, (0, 0)).shapes),
    "has no mass": massless,
    "not a finite number": lambda room, space: room.share("a", ball(space, (math.inf, 0))),
    "one of 'touch'": lambda room, space: room.share("a", ball(space, (0, 0)), ownership="mine"),
    "RuleSet": lambda room, space: room.share("a", ball(space, (0, 0)), visibility=[]),
    "room.me is not known": lambda room, space: room.me,
    "run in every tab": lambda room, space: room.reset(),
}


@pytest.mark.parametrize("fix", SET_UPS)
def test_a_mistake_in_set_up(fix):
    game = Game()
    game.setup(SET_UPS[fix])
    with pytest.raises(UsageError, match=fix):
        Sim(game).join()


game = game_of(lambda space: {"crate": box(space, (0, 0.5))})


@game.prefab
def forgetful(room, space):
    ball(space, (0, 0))


@game.event
def ping(room, sender, what):
    pass


CALLS = {
    r"belongs in @game\.setup": lambda room: room.share("late", ball(room.space, (0, 0))),
    r"@game\.prefab": lambda room: room.spawn(ping),
    r"@game\.rule": lambda room: room.call(ping),
    "returned None": lambda room: room.spawn(forgetful),
    "do not fit forgetful": lambda room: room.spawn(forgetful, size=2),
    "do not fit ping": lambda room: room.emit(ping),
    "holds a object": lambda room: room.emit(ping, object()),
    "the limit is 4096": lambda room: room.set_data("crate", text="x" * 5000),
    "needs about=": lambda room: room.emit(ping, 1, to="owner"),
    "not finite": lambda room: room.teleport("crate", (math.nan, 0)),
}


@pytest.mark.parametrize("fix", CALLS)
def test_a_mistaken_call_changes_nothing_for_anyone(fix):
    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    with pytest.raises(UsageError, match=fix):
        CALLS[fix](ann.room)
    sim.run(0.5)
    assert list(ann.room.bodies) == list(bob.room.bodies) == ["crate"]


def test_mistakes_in_declaring_a_game():
    @dataclass
    class NoDefault:
        score: int

    for fix, mistake in {
        "positive": lambda: Game(size=20),
        "state=Score": lambda: Game(state=NoDefault(0)),
        "needs a default": lambda: Sim(Game(state=NoDefault)).join(),
        r"\(room, me, dt\)": lambda: Game().control(lambda room, me: None),
        "one setup function": lambda: game.setup(massless),
    }.items():
        with pytest.raises(UsageError, match=fix):
            mistake()


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(KeyError, match="Did you mean 'crate'"):
        Sim(game).join().room.pose("crat")


TABS = count(1)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda s: {"a": ball(s, (0, 0), next(TABS))}, "shapes or settings of 'a'"),
        (lambda s: {f"a{next(TABS)}": ball(s, (0, 0))}, "where the room has"),
        (
            lambda s: box(s, (next(TABS), 0), body_type=pymunk.Body.STATIC) and {},
            "static",
        ),
    ],
)
def test_a_set_up_that_differs_between_tabs_is_named(build, cause):
    sim = Sim(game_of(build))
    sim.join("ann")
    with pytest.raises(JoinError, match=rf"{cause}.*random module"):
        sim.join("bob")


@pytest.mark.parametrize("where", ["begin", "separate", "velocity_func"])
def test_an_exception_in_a_pymunk_callback_reaches_the_author(where):
    def fail(*_):
        raise LookupError("mine")

    def build(space):
        body = ball(space, (0, 1), elasticity=1)
        if where == "velocity_func":
            body.velocity_func = fail
        else:
            space.on_collision(**{where: fail})
        return {"ball": body}

    sim = Sim(game_of(build))
    with pytest.raises(LookupError, match="mine"):  # noqa: PT012
        sim.join()
        sim.run(2)


def test_a_body_that_turns_nan_is_named():
    sim = Sim(game)
    sim.join().room.bodies["crate"].velocity = math.nan, 0
    with pytest.raises(UsageError, match=r"'crate'.*not a finite number"):
        sim.run(0.1)


def test_only_keys_that_the_game_reads_leave_the_tab():
    jumpy = with_walkers(game_of(lambda space: {}), [(0, 0.5), (3, 0.5)])
    jumpy._hooks.control = lambda room, me, dt: "Space" in me.keys
    sim = Sim(jumpy)
    ann, bob = sim.join("ann"), sim.join("bob")
    sent, receive = [], bob._client.receive

    def note(frame, now):
        snapshots = [each for each in read_downward(frame) if isinstance(each, messages.Snapshot)]
        sent.extend(r.controls for each in snapshots for r in each.records if r.controls)
        receive(frame, now)

    bob._client.receive = note
    ann.point((3, 3), down=True)
    for code in ("KeyP", "Space", "KeyW"):
        ann.key_down(code)
    sim.run(0.5)
    assert {key for each in sent for key in each.keys} == {"Space"}
    assert {(each.axis, each.pointer) for each in sent} == {((0, 0), (0, 0))}
