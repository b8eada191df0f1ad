"""Every example reaches its end, whoever joins, reloads, reopens the link or leaves, and when.

Players press the games' own controls, and teleport where skill would be needed.
`scripts/sweep coming_and_going COUNT` plays more seeds.
"""

import importlib
import os
from random import Random

import pytest
from pymunk import Vec2d

from jostle.testing import JoinError, Sim
from jostle_examples import (
    bridge,
    caves,
    climbers,
    dice,
    fireworks,
    fog,
    football,
    lift,
    pool,
    rally,
    tanks,
)

BEAT_SECONDS = 0.5
PATIENCE_SECONDS = 150
PLAYS = {}


def plays(name, seconds):
    """A play makes one move for a player, and returns whether their screen shows the end.

    The comings and goings fall within its first `seconds`.
    """
    return lambda play: PLAYS.setdefault(name, (play, seconds))[0]


def put(peer, name, place, velocity=(0, 0)):
    if peer.room.owns(name):
        peer.room.teleport(name, place, velocity=velocity)
    else:
        peer.room.claim(name)


def tap(sim, peer, key):
    peer.key_down(key)
    sim.step()
    peer.key_up(key)


def shows(peer, words):
    return any(words in text for text in peer.draw().texts)


def offers(peer, label):
    return label in peer.draw().buttons


def is_first(sim, peer):
    return peer is next(each for each in sim.peers if each.room.me.seat is not None)


@plays("football", 8)
def play_football(sim, peer):
    state = peer.room.state
    if is_first(sim, peer) and state.scored is None and state.seconds and sum(state.score) < 2:
        put(peer, "ball", (9, 1), (5, 0))
    return offers(peer, "Play again") and (shows(peer, "wins!") or shows(peer, "A draw"))


@plays("hockey", 7)
def play_hockey(sim, peer):
    if is_first(sim, peer) and abs(peer.room.bodies["puck"].position.x) < 7:
        put(peer, "puck", (7.8, 1.1), (8, 0))
    return shows(peer, "wins!") and max(peer.room.state.score) == 7


@plays("pool", 12)
def play_pool(sim, peer):
    room = peer.room
    assert sum(room.state.potted.values()) <= len(pool.RACK)
    balls = [name for name in room.bodies if name != "cue"]
    if room.state.rolling and room.state.turn == room.me.id:
        for name in balls[4:]:
            put(peer, name, pool.POCKETS[0])
    elif balls and pool.may_shoot(room):
        put(peer, balls[0], (0, 0.45))
        put(peer, "cue", (0, 0.2))
        peer.point((0, 0.2), down=True)
        sim.step()
        peer.point((0, 0.14))
    return shows(peer, "won!") and list(room.bodies) == ["cue"]


@plays("rally", 7)
def play_rally(sim, peer):
    room = peer.room
    if 0 < room.state.starts_at < room.now and not room.state.winner:
        x = rally.START - 2 if room.me.id in room.state.turned else rally.FLAG + 1
        put(peer, room.me.avatar, (x, 2 + 2 * room.me.seat))
    return shows(peer, "wins!")


@plays("tanks", 14)
def play_tanks(sim, peer):
    room = peer.room
    rivals = [player for player in room.players.values() if player is not room.me and player.body]
    if offers(peer, "Ready"):
        peer.press("Ready")
    elif is_first(sim, peer) and rivals:
        target = rivals[0].body.position
        put(peer, room.me.avatar, target - Vec2d(0, target.y).normalized() * 2)
        peer.point(target + Vec2d(0, sim.now / 1000))  # a mouse that never moves does not aim
        peer.key_down("MouseLeft")
    return shows(peer, "wins!") and tanks.TO_WIN in room.state.wrecks.values()


@plays("dice", 12)
def play_dice(sim, peer):
    state = peer.room.state
    if state.turn == peer.room.me.id and not (state.rolling or state.winner):
        tap(sim, peer, "KeyB" if state.pot else "Space")
    return shows(peer, "wins!") and state.scores[state.winner] >= dice.GOAL


@plays("fog", 5)
def play_fog(sim, peer):
    (kept,) = sim._network.hub.rooms.values()
    gems = [body for body in kept.bodies.values() if body.prefab]
    if gems and is_first(sim, peer):
        put(peer, peer.room.me.avatar, gems[0].position)
    return shows(peer, "wins!") and fog.TO_WIN in peer.room.state.found.values()


@plays("climbers", 4)
def play_climbers(sim, peer):
    room = peer.room
    # Each goes only as far as the rope lets them, up the ledges' free side.
    lowest = min(player.body.position.y for player in room.players.values() if player.body)
    if room.me.body.position.y < climbers.SUMMIT and room.state.party:
        put(peer, room.me.avatar, (3, min(lowest + 5, climbers.SUMMIT + 1.5)), (0, 5))
    return offers(peer, "Climb again") and 0 < room.state.seconds < room.now


@plays("bridge", 9)
def play_bridge(sim, peer):
    room = peer.room
    if offers(peer, "Send the truck") and not room.state.plan:
        road = [((-2, 0), (0, 0)), ((0, 0), (2, 0)), ((-2, -2), (0, 0)), ((0, 0), (2, -2))]
        room.call(bridge.rebuild, [(Vec2d(*a), Vec2d(*b)) for a, b in road])
        return False
    for label in ("Send the truck", "Mend the bridge"):
        if offers(peer, label):
            peer.press(label)
    return offers(peer, "Next river")


@plays("lift", 4)
def play_lift(sim, peer):
    room = peer.room
    if is_first(sim, peer) and room.bodies["crate0"].position.y < lift.FLOORS[2]:
        put(peer, "crate0", (8.5, lift.FLOORS[2] + 0.6))
    return room.state.delivered >= 3 and shows(peer, "Delivered")


@plays("fireworks", 4)
def play_fireworks(sim, peer):
    """Its end is a burst for everyone, and no rocket left in the sky."""
    room = peer.room
    if not any(sound.name == "boom" for sound in peer.sounds):
        put(peer, room.me.avatar, (0.9 * (-1) ** room.me.seat, fireworks.GROUND + 0.7))
        tap(sim, peer, "Space")
        return False
    return all(room.parent(name) for name in fireworks.rockets(room))


@plays("caves", 4)
def play_caves(sim, peer):
    room = peer.room
    goals = sorted(name for name in room.bodies if name.startswith(("gem", "door")))
    if is_first(sim, peer) and not room.state.finder:
        put(peer, room.me.avatar, room.bodies[goals[-1]].position)
    return shows(peer, "found the way out!") and room.state.gems == caves.GEMS


def play_freely(sim, peer):
    """A game with no end must come to rest, alike on every screen."""
    (peer.key_down if sim.now < 4 else peer.key_up)("ArrowRight")
    if sim.now > 6:
        peer.room.space.damping = 0.05
    room, first = peer.room, sim.peers[0].room
    alike = all(
        name in first.bodies and room.pose(name)[0].get_distance(first.pose(name)[0]) < 0.02
        for name in room.bodies
    )
    return alike and all(body.velocity.length < 0.01 for body in room.bodies.values())


plays("playground", 4)(play_freely)
plays("seesaw", 4)(play_freely)


class Evening:
    """Two start. Four times, someone comes or goes; whoever leaves is made up for."""

    def __init__(self, name, seed):
        self.random = random = Random(f"{name} {seed}")
        self.play, seconds = PLAYS[name]
        game = importlib.import_module(f"jostle_examples.{name}").game
        self.sim = Sim(game, rtt=random.choice([0.02, 0.1, 0.25]), seed=seed)
        self.due = [(0, self.join), (0, self.join)]
        events = [self.join, self.reload, self.reopen, self.leave]
        self.due += [(random.uniform(0, seconds), event) for event in events]

    def later(self, seconds, event):
        self.due.append((self.sim.now + seconds, event))

    def anyone(self):
        return self.random.choice(self.seated())

    def seated(self):
        return [peer for peer in self.sim.peers if peer.room.me.seat is not None]

    def join(self, browser=None):
        try:
            return self.sim.join(browser=browser)
        except JoinError as error:
            if error.code != "room_full":
                raise
        if len(self.seated()) < 2:
            self.later(3, lambda: self.join(browser))
        return None

    def reload(self):
        if self.seated():
            me = (peer := self.anyone()).room.me
            peer.reload()
            assert (peer.room.me.id, peer.room.me.seat) == (me.id, me.seat)

    def reopen(self):
        def come_back():
            again = self.join(peer)
            assert not again or (again.room.me.id, again.room.me.name) == (me.id, me.name)

        if self.seated():
            me = (peer := self.anyone()).room.me
            peer.close()
            self.later(self.random.choice([0, 3, 10]), come_back)

    def leave(self):
        if self.seated():
            peer = self.anyone()
            self.random.choice([peer.leave, peer.close])()
            self.later(self.random.uniform(0, 3), self.join)

    def run(self):
        sim, beat = self.sim, 0
        while sim.now < PATIENCE_SECONDS:
            self.due.sort(key=lambda each: each[0])
            if self.due and self.due[0][0] <= sim.now:
                self.due.pop(0)[1]()
            elif sim.now >= beat:
                beat = sim.now + BEAT_SECONDS
                ended = [self.play(sim, peer) for peer in self.seated()]
                if not self.due and all(ended) and self.agree():
                    return sim.now
            sim.step()
        raise AssertionError(f"No end in sight: {[peer.room.state for peer in sim.peers]}")

    def agree(self):
        rooms = [peer.room for peer in self.sim.peers]
        people = [{id for id, player in room.players.items() if not player.away} for room in rooms]
        assert len({room.me.seat for room in rooms}) == len(rooms) > 1
        everyone = {room.me.id for room in rooms}
        return all(everyone <= each for each in people) and all(
            room.state == rooms[0].state for room in rooms
        )


def play_through(name, seed):
    """Two long games are cut short."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dice, "GOAL", 15)
        defaults = football.Match.__init__.__defaults__
        shorter = tuple(8 if each == football.MATCH_SECONDS else each for each in defaults)
        patch.setattr(football.Match.__init__, "__defaults__", shorter)
        return Evening(name, seed).run()


@pytest.mark.parametrize("name", PLAYS)
@pytest.mark.grid(7)
def test_the_game_reaches_its_end(name):
    play_through(name, 1)


def sweep_coming_and_going(seed):
    """The seconds that each example takes to end while people come and go. EXAMPLES picks some."""
    names = os.environ.get("EXAMPLES", ",".join(PLAYS)).split(",")
    return {name: play_through(name, seed) for name in names}
