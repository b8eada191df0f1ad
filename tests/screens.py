"""Watching every screen of a Sim on every frame, for what one machine would never show.

Each figure is how much worse a screen has it than the body's owner lately had. Lengths are in
metres, for a view that is scaled to 20 m.
"""

import math
from collections import defaultdict, deque
from itertools import islice

import pymunk

from jostle._physics import geometry
from jostle._physics.constraints import Prop
from jostle._protocol.arbitration import BY_CONTACT
from jostle._protocol.records import TELEPORTED

# How far back a screen may be showing: the longest delay, and the easing after it.
LATELY = 2.0
# A tab that is frozen or cut off for longer than this has had an outage.
OUTAGE = 1.0
# A body that has moved less than this in that time has given nobody a reason to take anything.
STIR = 0.02
# One that stays within this of where it was counts as still, as a game may let it creep.
CREEP = 0.01
# Their games keep these walking for good.
NEVER_STILL = ("slime",)


class Worst:
    def __init__(self):
        self.value, self.where = 0.0, ""

    def note(self, value, where):
        if value > self.value:
            self.value, self.where = value, where


class Scenery:
    """A round's static shapes in a space of their own, so that measuring disturbs nothing."""

    def __init__(self, scene):
        self._space, self._probes = pymunk.Space(), {}
        for shape in scene.space.shapes:
            body = shape.body
            fixed = body.body_type == pymunk.Body.STATIC and not scene.registry.of(body)
            # The game's own callback may let bodies through, as a one-way ledge does.
            pair = (shape.collision_type, None)
            filtered = any(types == pair for types, _ in scene.space.callbacks.games)
            if fixed and not (shape.sensor or filtered):
                stand = pymunk.Body(body_type=pymunk.Body.STATIC)
                stand.position, stand.angle = body.position, body.angle
                self._space.add(stand, geometry.clone(shape, stand))

    def depth(self, entity, pose):
        if entity not in self._probes:
            body = pymunk.Body(1, 1)
            shapes = [geometry.clone(s, body) for s in entity.body.shapes if not s.sensor]
            self._probes[entity] = body, shapes
        body, shapes = self._probes[entity]
        body.angle, body.position = pose[0], pose[1:3]
        hits = [hit for shape in shapes for hit in self._space.shape_query(shape)]
        return max([0.0, *[-p.distance for hit in hits for p in hit.contact_point_set.points]])


def joint_gap(joint, pose_a, pose_b):
    """How far a joint is from holding, or None for one that has no length to keep."""
    if not isinstance(
        joint, pymunk.PivotJoint | pymunk.PinJoint | pymunk.SlideJoint | pymunk.GrooveJoint
    ):
        return None
    b = joint.anchor_b.rotated(pose_b[0]) + pose_b[1:3]
    if isinstance(joint, pymunk.GrooveJoint):
        start, way = joint.groove_a, joint.groove_b - joint.groove_a
        local = (b - pose_a[1:3]).rotated(-pose_a[0]) - start
        return local.get_distance(way * max(0, min(1, local.dot(way) / way.dot(way))))
    length = b.get_distance(joint.anchor_a.rotated(pose_a[0]) + pose_a[1:3])
    if isinstance(joint, pymunk.SlideJoint):
        return max(0, length - joint.max, joint.min - length)
    return abs(length - joint.distance) if isinstance(joint, pymunk.PinJoint) else length


class Screen:
    """One tab's picture in one round."""

    def __init__(self, peer):
        self.peer, self.world = peer, peer.room._world
        self.scenery, game = Scenery(self.world.scene), peer._sim.game
        # With no avatar for the camera to follow, what drops out of the picture falls for ever.
        drops = self.world.scene.space.gravity.y < 0 and not game._hooks.avatar
        self.bottom = -game.size[1] if drops else -math.inf
        self.poses, self.own, self.anchors, self.depths, self.tick = {}, {}, {}, {}, None

    def drawn(self):
        """What the painter would be given: a pose for each shared body."""
        frame, entities = self.peer._client.view.frame(math.inf), self.world.scene.registry.by_id
        poses = zip(frame.after[0::6], frame.after[1::6], frame.after[2::6], strict=True)
        return {
            entities[i]: pose
            for i, pose in zip(frame.ids, poses, strict=True)
            if i in entities and pose[2] > self.bottom
        }


class Screens:
    """Call `look` after each step of the Sim."""

    def __init__(self, sim):
        self.sim, self.metre = sim, max(sim.game.size) / 20
        self.depth, self.gap, self.jump = Worst(), Worst(), Worst()
        self.jump_after_outage = Worst()
        self._out_since, self._outage_until = {}, -math.inf
        self.causeless = []
        self.moved_at = self.excused_until = sim.now
        """When a screen last changed, and until when a fault or a player explains a hand-over."""
        self._screens = {}
        self._paths = defaultdict(deque)
        """By body number: (time, pose, length of that step) wherever it was simulated."""
        self._gaps = defaultdict(deque)
        self._owners = {}
        self._mover = None

    @property
    def last_moved(self):
        return self._where(*self._mover) if self._mover else ""

    @property
    def has_seen_bodies(self):
        return bool(self._paths)

    def excuse(self, seconds):
        self.excused_until = max(self.excused_until, self.sim.now + seconds)

    def look_afresh(self):
        """Steps have passed unwatched, so the next frame does not follow from the last."""
        for screen in self._screens.values():
            screen.tick = None

    def was_placed(self, entity):
        """Whether it has just been teleported or built."""
        latest = islice(reversed(self._paths[entity.number]), 6)
        return any(step > self.metre and self.sim.now - time < 0.1 for time, _, step in latest)

    def look(self):
        self._note_outages()
        running = [peer for peer in self.sim.peers if not peer._frozen]
        for peer in running:
            if peer not in self._screens or self._screens[peer].world is not peer.room._world:
                self._screens[peer] = Screen(peer)
            self._note_truth(self._screens[peer])
        for peer in running:
            self._check(self._screens[peer])

    def _note_outages(self):
        now = self.sim.now
        out = [peer for peer in self.sim.peers if not peer._listening or now < peer._up.held_until]
        self._out_since = {peer: self._out_since.get(peer, now) for peer in out}
        for peer, since in self._out_since.items():
            # A tab that has crashed never comes back, and its bodies are soon in other hands.
            gone = peer._stalled_until == math.inf and now > since + 2 * OUTAGE
            if now > since + OUTAGE and not gone:
                self._outage_until = now + LATELY

    def _lately(self, history):
        """Drop what is too old to be on a screen, but for the state that was then in force."""
        while len(history) > 1 and history[1][0] < self.sim.now - LATELY:
            history.popleft()
        return history

    def _note_truth(self, screen):
        if any(claim.kind not in BY_CONTACT for claim in screen.world.ownership._claims.values()):
            self.excuse(LATELY)  # The game has asked for a body.
        before, screen.own = screen.own, {}
        for entity in screen.world.scene.registry.mine.values():
            path, old = self._paths[entity.number], before.get(entity)
            if old and entity.body.is_sleeping:
                screen.own[entity] = old
                continue
            pose = screen.own[entity] = (entity.body.angle, *entity.body.position)
            if pose != old:
                step = math.dist(pose[1:], old[1:]) if old else entity.body.velocity.length / 60
                path.append((self.sim.now, pose, step if path else math.inf))

    def _check(self, screen):
        tick, before = screen.peer._client.clock.tick, screen.poses
        unbroken = screen.tick is not None and 0 < tick - screen.tick < 3
        # A tab that was cut off has to catch up with a jump.
        screen.tick, screen.poses = tick if screen.peer._listening else None, screen.drawn()
        moved = set()
        for entity, pose in screen.poses.items():
            self._check_owner(screen, entity)
            old = before.get(entity)
            if old == pose:
                continue
            moved.add(entity)
            anchor = screen.anchors.get(entity)
            stirred = not anchor or _distance(entity, anchor, pose) > CREEP * self.metre
            if stirred and not entity.name.startswith(NEVER_STILL):
                screen.anchors[entity] = pose
                self.moved_at, self._mover = self.sim.now, (screen, entity)
            if entity.is_dynamic and not entity.attachment:
                self._check_depth(screen, entity, pose)
                if old and unbroken:
                    self._check_jump(screen, entity, math.dist(old[1:], pose[1:]))
        if moved:
            self._check_joints(screen, moved)

    def _where(self, screen, entity):
        return f"{entity.name} ({entity.mode.name}) for {screen.peer.name} at {self.sim.now:.2f} s"

    def _check_depth(self, screen, entity, pose):
        measured, depth = screen.depths.get(entity, (pose, math.inf))
        if depth + _distance(entity, measured, pose) <= self.depth.value * self.metre:
            return
        depth = screen.scenery.depth(entity, pose)
        screen.depths[entity] = pose, depth
        for _, true, _ in reversed(self._lately(self._paths[entity.number])):
            if depth <= self.depth.value * self.metre:
                return
            depth = min(depth, screen.depths[entity][1] - screen.scenery.depth(entity, true))
        self.depth.note(depth / self.metre, self._where(screen, entity))

    def _check_jump(self, screen, entity, step):
        """A hand-over may double a body's pace. Anything beyond that is a jump."""
        jump = self.jump_after_outage if self.sim.now < self._outage_until else self.jump
        if step > jump.value * self.metre and not _was_placed(screen.world, entity):
            path = self._lately(self._paths[entity.number])
            explained = (step - jump.value * self.metre) / 2
            if not any(true >= explained for _, _, true in reversed(path)):
                fastest = max((true for _, _, true in path), default=0)
                jump.note((step - 2 * fastest) / self.metre, self._where(screen, entity))

    def _check_joints(self, screen, moved):
        registry = screen.world.scene.registry
        for joint in screen.world.scene.space.constraints:
            ends = [registry.of(joint.a), registry.of(joint.b)]
            bodies = joint.a, joint.b
            # A hand's joint has an end that is neither shared nor scenery.
            if moved.isdisjoint(ends) or not all(body.space for body in bodies):
                continue
            if isinstance(joint, Prop):  # It is no joint of the game's, and is never drawn.
                continue
            true = [(body.angle, *body.position) for body in bodies]
            drawn = [screen.poses.get(end, pose) for end, pose in zip(ends, true, strict=True)]
            if (gap := joint_gap(joint, *drawn)) is None:
                continue
            history = self._gaps[type(joint), *[end and end.number for end in ends]]
            if any(end and end.mine for end in ends):
                history.append((self.sim.now, gap if drawn == true else joint_gap(joint, *true)))
            if gap > self.gap.value * self.metre:
                gap -= max((true for _, true in self._lately(history)), default=0)
                self.gap.note(gap / self.metre, self._where(screen, ends[1] or ends[0]))

    def _check_owner(self, screen, entity):
        """A change has a cause if a player or a fault has acted, or something near has moved."""
        epoch, owner = self._owners.get(entity.number, (entity.epoch, entity.owner))
        if entity.epoch >= epoch:
            self._owners[entity.number] = entity.epoch, entity.owner
        if entity.epoch > epoch and entity.owner != owner and self.sim.now > self.excused_until:
            near = [
                other
                for other, pose in screen.poses.items()
                if math.dist(pose[1:], screen.poses[entity][1:])
                < entity.reach + other.reach + 5 * self.metre
            ]
            if not any(map(self._has_stirred, near)):
                self.causeless.append(self._where(screen, entity))

    def _has_stirred(self, entity):
        path = self._lately(self._paths[entity.number])
        far = (_distance(entity, pose, path[-1][1]) > STIR * self.metre for _, pose, _ in path)
        return entity.is_platform or any(far)

    def disagreement(self):
        """How far apart two tabs now draw one body."""
        worst, poses = Worst(), defaultdict(list)
        for screen in [self._screens[peer] for peer in self.sim.peers if peer._listening]:
            for entity, pose in screen.poses.items():
                for other in poses[entity.number]:
                    apart = _distance(entity, pose, other) / self.metre
                    worst.note(apart, self._where(screen, entity))
                if not entity.name.startswith(NEVER_STILL):
                    poses[entity.number].append(pose)
        return worst


def _was_placed(world, entity):
    """Whether a rule or its owner has teleported it."""
    if hasattr(world, "journal"):
        return world.history.present - world.journal.jumped_at.get(entity, -math.inf) < 30
    return bool(entity.track.last and entity.track.last.flags & TELEPORTED)


def _distance(entity, pose, other):
    """The most that any point of the body moves between two poses."""
    return math.dist(pose[1:3], other[1:3]) + abs(pose[0] - other[0]) * entity.reach
