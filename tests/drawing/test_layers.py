from dataclasses import dataclass, field
from functools import partial

import pytest
from drawing.test_drawing import Page

from jostle import Game, UsageError
from jostle.testing import Sim


def dots(screen, places):
    for place in places:
        screen.circle(place, 1)


def test_a_layer_is_drawn_and_sent_once_until_its_arguments_change():
    places, runs = [[1, 2]], []

    def counted(screen, places):
        runs.append(len(places))
        dots(screen, places)

    page = Page(lambda room, screen: screen.layer(counted, places))
    ((id, commands),) = page.first["layers"]
    assert [command[:4] for command in commands] == [["circle", False, 1, 2]]
    frame = page.frame()
    assert (frame["commands"], "layers" in frame, runs) == ([["layer", False, id]], False, [1])

    places[0][1] = 5
    frame = page.frame()
    assert (frame["layers"][0][1][0][:4], frame["goneLayers"]) == (["circle", False, 1, 5], [id])
    places = [[1, 5]]
    assert "layers" not in page.frame()


def test_a_layer_follows_the_rooms_state_in_every_tab_and_sim_lists_its_calls():
    @dataclass
    class Ground:
        craters: list = field(default_factory=list)

    game, runs = Game(state=Ground), []

    def ground(screen, state):
        runs.append(1)
        screen.rect((0, 0), (9, 9))
        with screen.erasing():
            dots(screen, state.craters)

    game.draw(lambda room, screen: screen.layer(ground, room.state))

    @game.rule
    def dig(room, sender):
        room.state.craters.append((1, 2))

    sim = Sim(game)
    peers = sim.join("ann"), sim.join("bob")
    assert [len(peer.draw().of("rect")) for peer in peers * 2] == [1] * 4
    peers[1].room.call(dig)
    sim.run(1)
    for peer in peers * 2:
        assert [(d.kind, d.erases) for d in peer.draw()[:2]] == [("rect", False), ("circle", True)]
    assert len(runs) == 4


@pytest.mark.parametrize(
    "show",
    [
        lambda screen, x: screen.layer(dots, [(x, 0)]),
        lambda screen, x: screen.layer(lambda screen: dots(screen, [(x, 0)])),
        lambda screen, x: screen.layer(partial(dots, places=[(x, 0)])),
    ],
    ids=["arguments", "lambda", "partial"],
)
def test_one_function_makes_many_layers_and_each_is_kept_while_others_come_and_go(show):
    shown = [1, 2, 3]
    page = Page(lambda room, screen: [show(screen, x) for x in shown])
    ids = {commands[0][2]: id for id, commands in page.first["layers"]}
    for shown[:] in ([2, 3], [], [3, 1]):
        frame = page.frame()
        assert ([id for _, _, id in frame["commands"]], frame.get("layers")) == (
            [ids[x] for x in shown],
            None,
        )
    shown[:] = [3, 4]
    assert [commands[0][2] for _, commands in page.frame()["layers"]] == [4]


def test_layers_that_are_no_longer_shown_do_not_pile_up():
    def draw(room, screen):
        now = room.now
        screen.layer(lambda screen: screen.text(now, (0, 0)))

    page = Page(draw)
    frames = [page.frame() for _ in range(100)]
    assert sum(len(frame.get("goneLayers", ())) for frame in frames) > 60


def test_fixed_things_in_a_layer_ignore_the_camera():
    def both(screen):
        screen.text("score", (0, 5), fixed=True)
        screen.layer(dots, [(0, 0)])

    frame = Page(lambda room, screen: screen.layer(both)).first
    drawn = {id: [kind for kind, *_ in commands] for id, commands in frame["layers"]}
    shown = [(fixed, drawn[id]) for _, fixed, id in frame["commands"]]
    assert shown == [(False, ["circle"]), (True, ["text"])]


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda s: s.layer(lambda s: s.space()), UsageError, "screen.space is needed in every"),
        (lambda s: s.layer(lambda s: s.button("Go", (0, 0))), UsageError, "screen.button"),
        (lambda s: s.erasing().__enter__(), UsageError, "Only a layer"),
        (lambda s: s.layer(dots(s, [])), TypeError, "not layer"),
    ],
)
def test_a_mistake_with_a_layer_names_its_fix(draw, error, words):
    with pytest.raises(error, match=words):
        Page(lambda room, screen: draw(screen))
