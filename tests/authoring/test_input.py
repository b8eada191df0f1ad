"""Mouse buttons, the wheel, released keys and gamepads, here and in a tab that replays them."""

import pytest
from scenes import box, game_of, walker

from jostle import Game, UsageError, _advice
from jostle.testing import Sim


def watching(read, **settings):
    """One peer, and a function that takes a step and returns what `read(me)` gave in it."""
    game, seen = Game(**settings), []
    game.control(lambda room, me, dt: seen.append(read(me)))
    sim = Sim(game)
    peer = sim.join("Ann")

    def step():
        sim.step()
        return seen[-1]

    return peer, step


@pytest.mark.parametrize("code", ["Space", "MouseLeft", "MouseRight", "GamepadA"])
def test_a_button_is_pressed_held_and_released(code):
    peer, step = watching(lambda me: (code in me.pressed, code in me.keys, code in me.released))
    peer.key_down(code)
    assert [step(), step()] == [(True, True, False), (False, True, False)]
    peer.key_up(code)
    peer.key_down(code)
    assert step() == (True, True, True)
    peer.key_up(code)
    assert [step(), step()] == [(False, False, True), (False, False, False)]
    peer.key_down(code)
    peer.key_up(code)
    assert [step(), step()] == [(True, True, False), (False, False, True)]


def test_the_left_button_is_the_pointers_and_a_hidden_tab_lets_go():
    peer, step = watching(lambda me: ("MouseLeft" in me.keys, me.pointer_down, set(me.released)))
    peer.point((1, 2), down=True)
    assert step() == (True, True, set())
    peer.hide()
    assert step() == (False, False, {"MouseLeft"})


def test_a_game_that_lists_the_keys_sees_only_the_keyboard():
    peer, step = watching(lambda me: (set(me.keys), list(me.pressed), len(me.pressed)))
    for code in ("MouseLeft", "GamepadA", "KeyE"):
        peer.key_down(code)
    peer.wheel(1)
    assert step() == ({"KeyE"}, ["KeyE"], 1)
    peer.key_up("KeyE")
    assert step() == (set(), [], 0)


def test_every_notch_counts_once():
    peer, step = watching(lambda me: me.wheel)
    peer.wheel(3)
    peer.wheel(-1)
    assert [step(), step()] == [2, 0]
    peer.wheel(-20)
    assert sum(step() for _ in range(5)) == -20
    with pytest.raises(UsageError, match="whole number"):
        peer.wheel(0.5)


@pytest.mark.parametrize(("y_down", "up"), [(False, 1), (True, -1)])
def test_sticks_and_the_pad_follow_the_games_axes(y_down, up):
    peer, step = watching(lambda me: (me.axis, me.aim), y_down=y_down)
    peer.key_down("GamepadUp")
    peer.aim((0, 3))
    assert step() == ((0, up), (0, 1))
    peer.key_up("GamepadUp")
    peer.stick((0.5, -0.25))
    assert step()[0] == (0.5, -0.25)


def pushing(control):
    """Bob leans on a crate that Ann owns, so that her tab replays his input."""
    game = game_of(
        lambda space: {"crate": box(space, (0, 0.5), (2, 1), 3)}, share={"ownership": "fixed"}
    )
    game.avatar(lambda room, space, player: walker(space, ((-8, -1.3)[player.seat], 0.5)))

    @game.control
    def walk(room, me, dt):
        me.body.apply_force_at_local_point((45 * me.axis.x, 0))
        control(room, me)

    sim = Sim(game)
    ann, bob = sim.join("Ann"), sim.join("Bob")
    bob.key_down("ArrowRight")
    sim.run(1)
    return sim, ann, bob


def test_another_tab_replays_each_of_them_once():
    seen = {}

    def control(room, me):
        if me.seat == 1:
            log = seen.setdefault(room.me.name, {"edges": [], "wheel": 0})
            log["edges"] += [("down", *me.pressed & {"MouseRight", "GamepadA"})]
            log["edges"] += [("up", *me.released & {"MouseRight", "GamepadA"})]
            log["edges"] = [edge for edge in log["edges"] if len(edge) > 1]
            log["wheel"] += me.wheel
            log["aim"] = me.aim

    sim, _, bob = pushing(control)
    bob.aim((0.5, -0.5))
    for code in ("MouseRight", "GamepadA"):
        for work in (bob.key_down, bob.key_up):
            work(code)
            bob.wheel(2)
            sim.run(0.2)
    sim.run(0.4)
    edges = [(way, code) for code in ("MouseRight", "GamepadA") for way in ("down", "up")]
    assert seen["Ann"] == seen["Bob"] == {"edges": edges, "wheel": 8, "aim": (0.5, -0.5)}


def test_a_predicted_room_runs_each_of_them_once_in_every_tab():
    game = Game(predict=True)
    game.avatar(lambda room, space, player: walker(space, (0, 5 * player.seat)))

    @game.control
    def speed_up(room, me, dt):
        clicks = 0.1 * ("MouseRight" in me.pressed) + 0.01 * ("GamepadA" in me.released)
        me.body.velocity = me.body.velocity.x + me.wheel + clicks, me.aim.y

    sim = Sim(game, rtt=0.25)
    ann, bob = sim.join("Ann"), sim.join("Bob")
    sim.run(1)
    bob.aim((0, 0.5))
    for notches in (2, 2, -1):
        bob.wheel(notches)
        for work in (bob.key_down, bob.key_up):
            work("MouseRight")
            work("GamepadA")
        sim.step()
    sim.run(0.4)
    for peer in (ann, bob):
        assert peer.room.bodies[bob.room.me.avatar].velocity == pytest.approx((3.33, 0.5))


def test_what_the_game_does_not_read_costs_no_bytes():
    def bytes_sent(fidget):
        sim, _, bob = pushing(lambda room, me: (list(me.keys), list(me.pressed)))
        for step in range(30):
            bob.key_up("KeyE") if step % 2 else bob.key_down("KeyE")
            if fidget:
                for code in ("MouseLeft", "MouseRight", "GamepadA"):
                    bob.key_down(code) if step % 3 else bob.key_up(code)
                bob.wheel(1)
                bob.aim((step / 30, 0))
            sim.step()
        return bob.bytes_sent

    assert bytes_sent(True) == bytes_sent(False)


def test_a_phone_needs_no_button_for_a_second_way_to_do_one_thing():
    def read(me):
        return me.keys & {"Space", "GamepadA"}, {"GamepadRT", "MouseRight"} & me.pressed

    peer, step = watching(lambda me: (*read(me), "GamepadB" in me.keys))
    peer.key_down("GamepadRT")
    assert step() == (set(), {"GamepadRT"}, False)
    assert peer._client.input.hands.interest.needed == {"Space", "MouseRight", "GamepadB"}


def test_a_misnamed_key_is_noticed_in_sim_where_it_would_work():
    peer, step = watching(lambda me: "space" in me.keys)
    peer.key_down("space")
    assert step()
    assert peer.notices == ['The game asks for the key "space". Browsers call it "Space".']


def test_a_misnamed_button_gets_advice():
    wrong, case = _advice.about_keys(["Mouse1", "MouseLeft", "GamepadRT", "gamepada"])
    assert "MouseLeft, MouseMiddle, MouseRight" in wrong
    assert '"GamepadA"' in case


def test_keys_can_be_compared_with_an_empty_set():
    game, found = Game(), []
    game.control(lambda room, me, dt: found.append(me.keys & set()))
    sim = Sim(game)
    sim.join("ann")
    sim.step()
    assert set(found) == {frozenset()}
