"""An avatar's records carry its player's input only when it is new, and every tab still has it."""

import pytest
from desk import Desk
from rigs import restart_relay
from scenes import game_of, walker

from jostle._protocol import messages as m
from jostle._protocol.ids import BLOCK
from jostle._protocol.records import MOTION, Controls, Record
from jostle.testing import Sim
from jostle.visibility import Distance, RuleSet

LEFT, RIGHT = (-1, 0), (1, 0)


def walking(**settings):
    """Ann holds a key down, and Bob watches."""
    game = game_of(lambda space: {}, **settings)
    game.avatar(lambda room, space, player: walker(space, (-2 * player.seat, 0.5)))

    @game.control
    def walk(room, me, dt):
        me.body.velocity = me.axis.x, 0

    sim = Sim(game)
    ann, bob = sim.join("ann"), sim.join("bob")
    ann.key_down("ArrowRight")
    sim.run(1)
    return sim, ann, bob


def axis_of(player, heard_by):
    """The input with which one tab would replay another's avatar."""
    avatar = heard_by._client.world.scene.registry.avatars[player.room.me.id]
    return avatar.track.newest.controls and avatar.track.newest.controls.axis


def test_input_is_sent_once_for_each_change(monkeypatch):
    sim, ann, bob = walking()
    sent, send = [], ann._client.session.send
    monkeypatch.setattr(ann._client.session, "send", lambda each: (sent.append(each), send(each)))
    sim.run(0.5)
    ann.key_up("ArrowRight")
    ann.key_down("ArrowLeft")
    sim.run(0.5)
    records = [record for each in sent if isinstance(each, m.Snapshot) for record in each.records]
    assert len(records) >= 20
    assert [record.controls.axis for record in records if record.controls] == [LEFT]
    assert axis_of(ann, heard_by=bob) == LEFT


def test_a_late_joiner_and_a_reloaded_tab_have_input_that_was_sent_before():
    sim, ann, bob = walking()
    cat = sim.join("cat")
    bob.reload()
    sim.run(1)
    assert axis_of(ann, heard_by=cat) == axis_of(ann, heard_by=bob) == RIGHT


@pytest.mark.parametrize("cut_off", ["ann", "bob", "both"])
def test_a_change_while_a_tab_is_cut_off_arrives_afterwards(cut_off):
    sim, ann, bob = walking()
    peer = ann if cut_off == "ann" else bob
    peer.disconnect()
    ann.key_up("ArrowRight")
    ann.key_down("ArrowLeft")
    sim.run(0.3)
    restart_relay(sim) if cut_off == "both" else peer.reconnect()
    sim.run(1)
    assert axis_of(ann, heard_by=bob) == LEFT


def test_a_change_out_of_sight_comes_with_the_avatar():
    sim, ann, bob = walking(visibility=RuleSet(Distance(4)))
    name = ann.room.me.avatar
    sim.run_until(lambda: name not in bob.room.bodies)
    ann.key_up("ArrowRight")
    ann.key_down("ArrowLeft")
    sim.run_until(lambda: name in bob.room.bodies)
    sim.run(0.5)
    assert axis_of(ann, heard_by=bob) == LEFT


def test_a_lent_avatar_has_no_input_until_its_player_is_back():
    sim, ann, bob = walking()
    cat = sim.join("cat")
    sim.run(0.5)
    ann.stall(2.5)
    sim.run(2)
    assert bob.room.owns(ann.room.me.avatar)
    assert axis_of(ann, heard_by=cat) is None
    sim.run(1.5)
    assert axis_of(ann, heard_by=bob) == axis_of(ann, heard_by=cat) == RIGHT


def test_input_is_passed_on_once_and_a_joiner_gets_it_without_the_press():
    desk = Desk()
    ann, bob = desk.join(), desk.join()
    avatar = desk.room().bodies[ann.id * BLOCK]
    jump = Controls(RIGHT, ("Space",), ("Space",))
    for step, controls in enumerate([jump, None, None]):
        motion = MOTION.pack(0, step, 0, 1, 0, 0)
        record = Record(avatar.number, avatar.epoch, motion, 0, controls)
        ann.send(m.Snapshot(ann.id, step, records=(record,)))

    heard = [snapshot.records[0].controls for snapshot in bob.all(m.Snapshot)]
    assert heard == [jump, None, None]
    (shown,) = [each for each in desk.join().heard[0].bodies if each.body == avatar.number]
    assert shown.record.controls == Controls(RIGHT, ("Space",))
