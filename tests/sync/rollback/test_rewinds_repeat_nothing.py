"""A rewind runs `control` and collision callbacks again, and the game notices nothing twice."""

from dataclasses import dataclass, field

import pymunk
import pytest
from scenes import ball, floor, trace, walker

from jostle import Game
from jostle.testing import Sim

BALL, GOAL, PLAYER, LEDGE = 1, 2, 3, 4


@dataclass
class Tally:
    notes: list[str] = field(default_factory=list)


def table(*places, ball_at=(0, 0)):
    """Seen from above, with a goal from x = 5 on. Players run at 6 m/s."""
    game = Game("Table", state=Tally, predict=True)

    @game.setup
    def level(room, space):
        goal = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(5, -3, 500, 3))
        goal.sensor, goal.collision_type = True, GOAL
        space.add(goal)
        room.share("ball", ball(space, ball_at, elasticity=1, collision_type=BALL))
        for prepare in game.preparations:
            prepare(room, space)

    @game.avatar
    def avatar(room, space, player):
        body = ball(space, places[player.seat], 0.5, 50, elasticity=1, collision_type=PLAYER)
        body.fuel, body.trail = 30, []
        return body

    @game.control
    def run(room, me, dt):
        me.body.velocity = me.axis * 6
        for action in game.actions:
            action(room, me)

    game.preparations, game.actions = [], []
    return game


def count_goals(game):
    @game.hit(BALL, GOAL)
    def goal(room, sender, ball, goal):
        room.state.notes.append("goal")


def start(game, players, rtt=0.2):
    sim = Sim(game, rtt=rtt)
    peers = [sim.join(f"p{n}") for n in range(players)]
    sim.run(0.3)
    return sim, *peers


def fidget(sim, peer, seconds):
    """It makes every other tab rewind, several times a second."""
    for step in range(round(seconds * 60)):
        if step % 5 == 0:
            (peer.key_up if step % 10 else peer.key_down)("ArrowUp")
        sim.step()
    peer.key_up("ArrowUp")


def rewinds(peer):
    return peer.room._world.pacing.extra_steps


def test_what_control_asks_of_the_room_happens_once_and_its_attributes_are_rewound():
    game, heard = table((-4, 0), (-4, 5)), []

    @game.prefab
    def shot(room, space):
        return ball(space, (-3, -2), velocity=(0, -3))

    @game.event
    def bang(room, sender):
        heard.append(room.me.name)

    @game.rule
    def fired(room, sender):
        room.state.notes.append("fired")

    def fire(room, me):
        if "Space" in me.keys and me.body.fuel:
            me.body.fuel -= 1
            me.body.trail.append(me.body.fuel)
        if "Space" in me.pressed:
            room.play("pop")
            room.emit(bang)
            room.call(fired)
            room.bodies[room.spawn(shot)].velocity = 2, 0

    game.actions.append(fire)
    sim, a, b = start(game, 2)
    a.key_down("Space")
    fidget(sim, b, 0.2)
    a.key_up("Space")
    fidget(sim, b, 0.8)
    sim.run(0.3)
    assert min(rewinds(a), rewinds(b)) > 10
    assert (len(a.sounds), len(b.sounds), sorted(heard)) == (1, 0, ["p0", "p1"])
    for peer in (a, b):
        avatar = peer.room.bodies[a.room.me.avatar]
        assert (avatar.fuel, avatar.trail) == (18, list(range(29, 17, -1)))
        assert peer.room.state.notes == ["fired"]
        (name,) = [name for name in peer.room.bodies if "shot" in name]
        assert peer.room.bodies[name].position == pytest.approx((-3 + 2 * 1.3, -2), abs=0.002)


def test_a_collision_sounds_once_in_each_tab_even_if_only_a_rewind_finds_it():
    game = table((-1, 0), (-4, 5))

    def listen(room, space):
        def knock(arbiter, space, data):
            room.play("pop")
            arbiter.bodies[0].knocks = getattr(arbiter.bodies[0], "knocks", 0) + 1

        space.on_collision(BALL, PLAYER, begin=knock)

    game.preparations.append(listen)
    sim, a, b = start(game, 2)
    a.key_down("ArrowRight")
    fidget(sim, b, 0.8)
    assert [len(peer.sounds) for peer in (a, b)] == [1, 1]
    assert [peer.room.bodies["ball"].knocks for peer in (a, b)] == [1, 1]


def test_a_bullet_that_has_gone_still_hits_in_a_rewind():
    game = table((-4, -5), (-4, 5), ball_at=(1, 0))

    @game.prefab
    def bullet(room, space):
        return ball(space, (-1, 0), 0.2, velocity=(9, 0), collision_type=7)

    def arm(room, space):
        def spend(arbiter, space, data):
            if room.owns(name := room.name_of(arbiter.bodies[0])):
                room.despawn(name)

        space.on_collision(7, BALL, begin=spend)

    game.preparations.append(arm)
    sim, a, b = start(game, 2)
    b.room.spawn(bullet)
    fidget(sim, a, 1)
    sim.run(0.5)
    for peer in (a, b):
        assert peer.room.bodies["ball"].velocity.x == pytest.approx(4.5, abs=0.01)
        assert len(peer.room.space.bodies) == 3


def test_a_one_way_ledge_filters_in_a_rewind():
    game = Game("Ledge", predict=True)

    def scene(space):
        floor(space, elasticity=0)
        ledge = pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(-3, 2, 3, 2.6))
        ledge.collision_type = LEDGE
        space.add(ledge)

        def from_above(arbiter, space, data):
            arbiter.process_collision = arbiter.normal.y < -0.5

        space.on_collision(BALL, LEDGE, begin=from_above)
        return ball(space, (0, 0.25), collision_type=BALL)

    game.setup(lambda room, space: room.share("ball", scene(space)))
    game.avatar(lambda room, space, player: walker(space, (6 + player.seat, 0.5)))
    game.control(lambda room, me, dt: me.body.apply_force_at_local_point(me.axis))
    sim, a, b = start(game, 2)
    plain = pymunk.Space()
    plain.collision_slop = 0.005
    thrown = scene(plain)
    thrown.velocity = a.room.bodies["ball"].velocity = 0, 8.5
    for step in range(100):
        (b.key_up if step % 8 < 4 else b.key_down)("ArrowUp")
        sim.step()
        plain.step(1 / 60)
        for peer in (a, b)[: 1 + (step > 16)]:
            assert peer.room.bodies["ball"].position.y == pytest.approx(thrown.position.y, abs=0.01)
    assert thrown.position.y > 2.8
    assert rewinds(a) > 100


def test_what_an_owner_does_in_update_lasts_through_rewinds_and_adds_to_a_late_kick():
    game = table((-4, -5), (0, -1))

    @game.update
    def wind(room, dt):
        if room.owns("ball") and game.blowing:
            room.bodies["ball"].apply_force_at_local_point((0.5, 0))

    game.blowing = False
    sim, a, b = start(game, 2)
    a.room.grab("ball")
    game.blowing = True
    b.key_down("ArrowUp")
    sim.run(1)
    game.blowing = False
    sim.run(0.6)
    for peer in (a, b):
        assert peer.room.bodies["ball"].velocity == pytest.approx((0.5, 11.76), abs=0.05)


@pytest.mark.parametrize("plainly", [False, True])
def test_a_teleport_from_control_lasts_through_rewinds_and_does_not_slide(plainly):
    game = table((-4, 0), (-4, 5))

    def blink(room, me):
        if "Space" in me.pressed and plainly:
            me.body.position = 3, -4
        elif "Space" in me.pressed:
            room.teleport(me.avatar, (3, -4))

    game.actions.append(blink)
    sim, a, b = start(game, 2)
    a.key_down("Space")
    b.key_down("ArrowUp")
    seen = trace(sim, 0.8, lambda: [tuple(p.room.pose(a.room.me.avatar)[0]) for p in (a, b)])
    assert {here for here, _ in seen} == {(3, -4)}
    assert {there for _, there in seen} == {(-4, 0), (3, -4)}
    assert seen[16][1] == (3, -4)


def test_a_goal_that_a_late_block_prevented_never_counts():
    game = table((-4, -5), (4.2, -1), ball_at=(2, 0))
    count_goals(game)
    sim, a, b = start(game, 2, rtt=0.3)
    a.room.bodies["ball"].velocity = 12, 0
    b.key_down("ArrowUp")
    furthest = max(trace(sim, 10 / 60, lambda: a.room.bodies["ball"].position.x))
    b.key_up("ArrowUp")
    furthest = max(furthest, *trace(sim, 1, lambda: a.room.bodies["ball"].position.x))
    assert furthest > 5, "the shooter's tab never guessed at a goal"
    assert a.room.bodies["ball"].position.x < 4
    assert a.room.state.notes == []


def goals_with_a_crash(step, seed=1):
    game = table((-4, -5), (-4, 5), (-4, 0), ball_at=(2.75, 0))
    count_goals(game)
    sim = Sim(game, seed=seed)
    a, b, _ = (sim.join(name) for name in "abc")
    sim.run(0.2)
    a.room.bodies["ball"].velocity = 12, 0
    sim.run(step / 60)
    a.crash()
    sim.run_until(lambda: b.room.owner("ball") != a.room.me.id)
    sim.run(0.6)
    return b.room.state.notes.count("goal")


@pytest.mark.parametrize("step", [5, 18, 21, 27])
def test_a_goal_counts_once_if_its_owner_crashes(step):
    assert goals_with_a_crash(step) == 1


def sweep_goal_and_crash(seed):
    """The ball crosses the line at step 10. Any 36 seeds in a row crash at every step around it."""
    assert goals_with_a_crash(1 + seed % 36, seed) == 1
