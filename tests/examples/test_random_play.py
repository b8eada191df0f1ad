"""Every example, played at random, looks right on every screen. scripts/sweep plays more seeds."""

import copy
import importlib
import math
import os
import pkgutil
import traceback
from random import Random

import pymunk
import pytest
from screens import Screens, Worst

import jostle_examples
from jostle.testing import JoinError, Sim
from jostle.visibility import Always, Distance, RuleSet

NEAR, FAR = (0.02, 0.1, 0.25), (0.02, 0.1, 0.6)
ARROWS = {"ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"}
FAULTS = "hide show stall disconnect reconnect reconnect reload crash leave delay".split()  # noqa: SIM905
FAULTS += ["hold", "loss", "narrow"]
# Set it to loss for 1% on every line, or to stalls for 300 ms every 3 s.
LINE = os.environ.get("LINE")
PLAY_SECONDS = 4
# After this long without input the air thickens, so that a puck does not glide for a minute.
GLIDE_SECONDS = 3
REST_SECONDS = 20
# In metres, for a view of 20 m.
SIGHT = 8
DEPTH, GAP, JUMP, APART = 0.25, 0.1, 0.5, 0.02


def examples():
    """Each example that has bodies, by name."""
    names = [module.name for module in pkgutil.iter_modules(jostle_examples.__path__)]
    modules = {name: importlib.import_module(f"jostle_examples.{name}") for name in sorted(names)}
    games = {name: module.game for name, module in modules.items() if hasattr(module, "game")}
    return {name: game for name, game in games.items() if game._hooks.setup or game._hooks.avatar}


def chosen():
    """To sweep only some, set EXAMPLES to their names, with commas between."""
    games, names = examples(), os.environ.get("EXAMPLES")
    return {name: games[name] for name in names.split(",")} if names else games


def with_sight(game):
    """The same game, in which a player sees only what is near."""
    if game.visibility or not game._hooks.avatar:
        return game
    game = copy.copy(game)
    game.visibility = RuleSet(Distance(SIGHT * max(game.size) / 20))
    return game


class BlindedError(Exception):
    """The game cannot run without a body that is out of sight."""


def misses_a_body(error):
    """Whether a game that was not written for visibility rules has asked for what is hidden."""
    by_game = any(
        "jostle_examples" in f.filename for f in traceback.extract_tb(error.__traceback__)
    )
    return by_game and isinstance(error, KeyError) and isinstance(error.args[0], str)


class Party:
    """Three tabs that press whatever the game reads or draws, and drag whatever they see."""

    def __init__(self, game, seed, rtts):
        self.random, self.rtts, self.joined = Random(seed), rtts, 0
        self.sim = Sim(
            game,
            jitter=self.random.choice([0.01, 0.01, 0.04]),
            seed=seed,
            loss=0.01 * (LINE == "loss"),
        )
        self.sim._raise_first_error = self._raise_jostles_errors
        self.peers = [self.arrive(rtt) for rtt in (None, max(rtts), None)]
        self.screens, self.restless = Screens(self.sim), False

    def _raise_jostles_errors(self):
        errors, self.sim._errors = self.sim._errors, []
        for error in errors:
            if not misses_a_body(error):
                raise error
            if any(peer._stalled_until == math.inf and not peer._socket for peer in self.sim.peers):
                raise BlindedError

    def arrive(self, rtt=None):
        self.joined += 1
        name, rtt = f"p{self.joined}", rtt or self.random.choice(self.rtts)
        try:
            return self.sim.join(name, rtt)
        except JoinError:
            return self.sim.join(name, rtt, spectate=True)

    def step(self):
        if LINE == "stalls" and self.sim._steps % 180 == 0:
            self.peers[self.sim._steps // 180 % 3].hold(0.3)
        for peer in self.sim.peers:  # Advice takes time, and nobody reads it.
            peer._client.advice = peer._client._worlds.diagnosis = None
        self.sim.step()
        self.screens.look()

    def act(self, peer):
        random, room, luck = self.random, peer.room, self.random.random()
        if luck < 0.02:
            if buttons := peer.draw().buttons:
                peer.press(random.choice(buttons))
        elif not room.bodies:
            reach = 2 * self.screens.metre
            place = random.uniform(-reach, reach), random.uniform(-reach, reach)
            peer.point(place, down=not peer._client.input.hands.now.pointer_down)
        elif luck < 0.65:
            keys = sorted(ARROWS | peer._client.input.wanted_keys)
            (peer.key_down if luck < 0.35 else peer.key_up)(random.choice(keys))
        else:
            near = room.pose(random.choice(sorted(room.bodies)))[0]
            if luck < 0.8:
                peer.point(near, down=True)
            else:
                reach = 5 * self.screens.metre
                away = random.uniform(-reach, reach), random.uniform(-reach, reach)
                peer.point(near + away, down=random.random() < 0.6)

    def suffer(self, peer):
        fault = self.random.choice(FAULTS)
        self.screens.excuse(6)
        if fault == "stall":
            peer.stall(self.random.uniform(0.1, 2))
        elif fault == "hold":
            peer.hold(self.random.uniform(0.1, 0.6))
        elif fault == "loss":
            peer.set_link(loss=0.01)
        elif fault == "narrow":
            peer.set_link(bits_per_second=200_000)
        elif fault == "delay":
            peer.set_rtt(self.random.choice(self.rtts))
        else:
            getattr(peer, fault)()
        if fault in ("crash", "leave"):
            self.peers[self.peers.index(peer)] = self.arrive()
        if fault in ("crash", "leave", "reload"):
            self.screens.look_afresh()

    def play(self, seconds, faults):
        for _ in range(round(seconds * 60)):
            peer, luck = self.random.choice(self.peers), self.random.random()
            if not peer._frozen and luck < 0.3:
                self.act(peer)
            elif not peer._frozen and faults and luck < 0.32:
                self.suffer(peer)
            self.screens.excuse(1)
            self.step()
        if not self.screens.has_seen_bodies and (buttons := self.peers[0].draw().buttons):
            self.peers[0].press(buttons[0])
        for peer in self.peers:
            peer.reconnect()
            peer.set_link()
            peer.show()
            peer._client.input.release_all()
        deadline = self.sim.now + REST_SECONDS
        while not all(peer._listening for peer in self.peers):
            peer = next(peer for peer in self.peers if not peer._listening)
            assert not peer._client.refusal, peer.notices
            assert self.sim.now < deadline, f"{peer.name} never came back."
            peer.reconnect()
            self.step()

    def energies(self):
        """By body number, as its owner has it: (mass, kinetic energy, gravity's potential)."""
        found = {}
        for peer in self.peers:
            scene = peer.room._world.scene
            for entity in scene.registry.mine.values():
                if entity.owner == peer.room.me.id and entity.is_dynamic and not entity.attachment:
                    body = entity.body
                    spin = body.moment * body.angular_velocity**2 if body.moment < math.inf else 0
                    moving = (body.mass * body.velocity.dot(body.velocity) + spin) / 2
                    found[entity.number] = (
                        body.mass,
                        moving,
                        -scene.space.gravity.dot(body.position),
                    )
        return found

    def is_driven(self):
        """Whether the game itself is doing work: with a platform, a belt, a motor or a teleport."""
        for peer in self.peers:
            scene = peer.room._world.scene
            if any(motor.rate for motor in motors(scene.space)):
                return True
            belts = [
                shape for shape in scene.space.static_body.shapes if any(shape.surface_velocity)
            ]
            for entity in scene.registry.by_number.values():
                moving = entity.is_platform and entity.body.velocity.length
                carried = any(
                    belt.bb.intersects(s.bb) for belt in belts for s in entity.body.shapes
                )
                if moving or carried or self.screens.was_placed(entity):
                    return True
        return False

    def wind_down(self):
        """Step until every screen is still. Returns the energy gained meanwhile, as a share."""
        start, history = self.sim.now, []
        while self.sim.now - max(start, self.screens.moved_at) < 1 + max(self.rtts):
            quiet = self.sim.now - start
            if quiet > REST_SECONDS:
                break
            if quiet > GLIDE_SECONDS:
                for peer in self.peers:
                    peer.room.space.damping = min(peer.room.space.damping, 0.01)
                    for motor in motors(peer.room.space):
                        motor.rate = 0
            elif self.sim._steps % 3 == 0:
                history.append((self.energies(), self.is_driven()))
            self.step()
        self.restless = self.sim.now - start > REST_SECONDS
        return gain(history, math.ceil((2 * max(self.rtts) + 0.2) * 20), self.screens.metre)


def motors(space):
    return [joint for joint in space.constraints if isinstance(joint, pymunk.SimpleMotor)]


def gain(history, on_its_way, metre):
    """The rise in energy over its highest in the first `on_its_way` readings.

    Those are excused, as a throw takes that long to reach the other tabs. So are as many after the
    game itself has done work. Height counts from the lowest body.
    """
    lasting = set(history[0][0]).intersection(history[-1][0])
    if not lasting:
        return 0.0
    low = min(bodies[n][2] for bodies, _ in history for n in lasting.intersection(bodies))
    # So that a room in which nothing moved has something to be a share of.
    least = sum(history[0][0][n][0] for n in lasting) * metre**2 / 2
    level, rise, excused, latest = least, 0.0, on_its_way, {}
    for bodies, driven in history:
        latest |= bodies
        total = sum(m * (height - low) + moving for m, moving, height in map(latest.get, lasting))
        excused = on_its_way if driven else excused - 1
        if excused >= 0:
            level = max(level, total)
        rise = max(rise, total / level - 1)
    return rise


def play(game, seed, rtts=NEAR, faults=False):
    """The worst that any screen showed, each as a Worst."""
    party = Party(game, seed, rtts)
    party.play(PLAY_SECONDS, faults)
    energy, owners, restless, screens = Worst(), Worst(), Worst(), party.screens
    energy.note(party.wind_down(), "after input stopped")
    owners.note(len(screens.causeless), "".join(screens.causeless[:1]))
    assert screens.has_seen_bodies, "This run had nothing to watch."
    restless.note(party.restless, screens.last_moved)
    return {
        "depth": screens.depth,
        "gap": screens.gap,
        "jump": screens.jump,
        "jump after an outage": screens.jump_after_outage,
        "apart": screens.disagreement(),
        "owners": owners,
        "energy": energy,
        "restless": restless,
    }


BOUNDS = {
    "depth": DEPTH,
    "gap": GAP,
    "jump": JUMP,
    "jump after an outage": JUMP,
    "apart": APART,
    "owners": 0,
    "energy": 0.02,
    "restless": 0,
}


def faults_in(seen, kinds=BOUNDS):
    over = [kind for kind in kinds if seen[kind].value > BOUNDS[kind]]
    return [f"{kind} {seen[kind].value:.3g}: {seen[kind].where}" for kind in over]


def variant(seed, games):
    """Seeds take the examples in turn, in every mix of mode, faults and visibility rules."""
    turn, index = divmod(seed, len(games))
    name, faults, sight = list(games)[index], bool(turn // 2 % 2), bool(turn // 4 % 2)
    game = copy.copy(with_sight(games[name]) if sight else games[name])
    game.predict = {"default": False, "predicted": True}.get(os.environ.get("MODE"), turn % 2 == 1)
    return name, game, faults, sight


def figures(seed, rtts, games):
    """Any exception fails the seed, but a game's own KeyError about a body that it cannot see."""
    name, game, faults, sight = variant(seed, games)
    mode = "predicted" if game.predict else "default"
    try:
        seen = play(game, seed, rtts, faults)
    except BlindedError:
        game.visibility = RuleSet(Always())
        seen = play(game, seed, rtts, faults)
    for fault in faults_in(seen):
        how = f"{mode}{', faults' * faults}{', sight' * sight}"
        print(f"Seed {seed}, {name}, {how}: {fault}", flush=True)
    broken = bool(faults_in(seen, ["gap", "jump"]))
    return (
        {f"{mode}: gap or jump in {what}": broken for what in ("any game", name)}
        | {f"{mode}: {kind}": worst.value for kind, worst in seen.items()}
        | {f"{mode}: {kind} over {BOUNDS[kind]}": seen[kind].value > BOUNDS[kind] for kind in seen}
    )


def sweep_play(seed):
    """Three players in each example, 20 to 250 ms away, in both modes, with every screen watched.

    To sweep one mode, set MODE to default or predicted.
    """
    return figures(seed, NEAR, chosen())


def sweep_far_play(seed):
    """The same with one player, at least, 600 ms away."""
    return figures(seed, FAR, chosen())


@pytest.mark.slow
@pytest.mark.parametrize("name", examples())
def test_no_screen_has_a_body_in_the_scenery_and_all_agree_in_the_end(name):
    seen = play(examples()[name], 0, NEAR, faults=True)
    assert not faults_in(seen, ["depth", "apart", "owners", "restless"])


@pytest.mark.slow
def test_tabs_agree_in_the_end_even_at_600_ms():
    seen = play(examples()["playground"], 0, FAR, faults=True)
    assert not faults_in(seen, ["apart", "owners", "restless"])
