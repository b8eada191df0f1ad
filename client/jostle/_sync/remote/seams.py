"""Keeping joints closed in the picture, where their ends are of different moments.

Copies from two owners have different delays, and one that is simulated here has run ahead of its
owner's word, or hangs from a guess at what is hidden. So a joint can be drawn open that no owner
has open. Only pictures are moved.
"""

from collections.abc import Iterable
from itertools import islice
from math import inf

import pymunk

from jostle._physics import motion
from jostle._physics.constraints import holds_in_place
from jostle._physics.internals import has_joints, joints_of
from jostle._physics.relaxation import Figure, Link, relax
from jostle._protocol.records import Motion
from jostle._sync.scene.easing import STRIDE_VIEWS
from jostle._sync.scene.entity import Entity
from jostle._sync.scene.scene import Scene

from .snapshot_buffer import in_world

# A joint may be drawn this far open. Raising it moves pictures less often.
_SLACK_VIEWS = 1 / 300
# Raising it looks after more copies, in a slower step.
_MAX_COPIES = 32


def close(scene: Scene, suspects: Iterable[Entity]) -> None:
    """After a step, given the copies that may be out of step with what they are jointed to."""
    copies = [each for each in dict.fromkeys(suspects) if _is_loose(each) and has_joints(each.body)]
    if not copies or len(copies) > _MAX_COPIES:
        return
    figures: dict[pymunk.Body, Figure] = {}
    for truly in (False, True):  # The first look is quick, and is usually all.
        if not any(link.excess() > scene.quantum for link in _links(scene, copies, figures, truly)):
            return
    for entity in copies:  # What is jointed to one that moves has to go along.
        for joint in joints_of(entity.body):
            for other in map(scene.registry.of, (joint.a, joint.b)):
                if other and other not in copies and _is_loose(other) and len(copies) < _MAX_COPIES:
                    copies.append(other)
    figures.clear()
    links = _links(scene, copies, figures, True)
    probes = {figures[each.body]: each.probe for each in copies if each.body in figures}
    relax(scene.space, links, probes, scene.space.passages.has_let_through)
    moves = {
        e: [now - was for now, was in zip(f.pose, f.true, strict=True)]
        for e in copies
        if (f := figures.get(e.body))
    }
    longest = max(abs(complex(dx, dy)) for _, dx, dy in moves.values())
    share = min(1, scene.span * STRIDE_VIEWS / longest) if longest else 1
    for entity, (turn, dx, dy) in moves.items():
        scene.smoothing.nudge(entity, (turn * share, dx * share, dy * share))


def _is_loose(entity: Entity) -> bool:
    """One that its owner has at rest is drawn exactly there."""
    return entity.is_dynamic and not (entity.mine or entity.attachment or entity.track.rest)


def _links(
    scene: Scene, copies: list[Entity], figures: dict[pymunk.Body, Figure], truly: bool
) -> list[Link]:
    """If `truly`, each allows for how open its joint really is."""
    links = []
    for joint in {joint: None for entity in copies for joint in joints_of(entity.body)}:
        ends = [(body, scene.registry.of(body)) for body in (joint.a, joint.b)]
        shared = all(entity or body.body_type == pymunk.Body.STATIC for body, entity in ends)
        if not (shared and holds_in_place(joint) and joint in scene.space.constraints):
            continue
        for body, entity in ends:
            if body not in figures:
                pose = (scene.smoothing.motion(entity) if entity else motion.read(body))[:3]
                reach = entity.reach if entity and entity in copies else None
                figures[body] = Figure(body, pose, pose, reach)
        slack = scene.span * _SLACK_VIEWS
        slack += _true_opening(joint, [entity for _, entity in ends]) if truly else 0
        links.append(Link(joint, figures[joint.a], figures[joint.b], trusted=False, slack=slack))
    return links


def _true_opening(joint: pymunk.Constraint, ends: list[Entity | None]) -> float:
    """A joint that is weak or overloaded may really be open."""
    entities = [end for end in ends if end]
    one_owner = len({entity.owner for entity in entities}) == 1
    here = any(entity.mine for entity in entities)
    told = one_owner and all(entity.track.last for entity in entities)
    if not (told or here) and joint.max_force == joint.max_bias == inf:
        return 0.0
    now = [motion.read(body) for body in (joint.a, joint.b)]
    if not told:
        return _opening(joint, now)
    # The joint's settings are of a moment between the samples that have and have not been reached.
    words = [
        [*filter(None, [e.track.last]), *islice(e.track.samples, 1)] if e else [] for e in ends
    ]
    return min(
        _opening(
            joint, [in_world(w[which]) if w else pose for w, pose in zip(words, now, strict=True)]
        )
        for which in (0, -1)
    )


def _opening(joint: pymunk.Constraint, motions: list[Motion]) -> float:
    a, b = (
        Figure(body, each[:3], each[:3], None)
        for body, each in zip((joint.a, joint.b), motions, strict=True)
    )
    return Link(joint, a, b, trusted=False).excess()
