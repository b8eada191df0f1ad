"""What a game asks of the room: checked, applied in this tab where it can be, and sent."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any, get_args

from jostle._physics import motion
from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.level import Policy, Terms
from jostle._protocol.records import BLOCK, MOTION, TELEPORTED, Motion, Record, is_sane
from jostle._protocol.schema import MAX_TEXT_CHARACTERS
from jostle.errors import UsageError
from jostle.visibility import RuleSet, _describe_set

from . import checks
from .entity import Entity
from .hooks import Hook
from .population import spawned_name
from .registry import DECOY, check_body
from .values import UnreadableError

if TYPE_CHECKING:
    from .world import World

_AUDIENCES = {"all": a.TO_ALL, "others": a.TO_OTHERS, "owner": a.TO_OWNER}
_ONCE_KEY_BYTES = 256


def terms(ownership: Any, remote: str, visibility: RuleSet | None, tags: Iterable[str]) -> Terms:
    checks.choice(ownership, "ownership", get_args(Policy))
    checks.choice(remote, "remote", ("interpolate", "predict"))
    tags = tuple(sorted(checks.words(tags, "the tags")))
    return Terms(ownership, remote == "predict", _describe_set(visibility), tags)


def _check_arguments(function: Hook, *arguments: Any, **keywords: Any) -> None:
    """A wrong call must fail in the tab that makes it, not in everyone else's."""
    try:
        signature(function).bind(None, None, *arguments, **keywords)
    except TypeError as error:
        raise UsageError(f"These arguments do not fit {function.__name__}: {error}") from None


class Deeds:
    def __init__(self, world: "World") -> None:
        self.world = world

    @property
    def in_rule(self) -> bool:
        return self.world.client.rules.draft is not None

    def allowed(self) -> bool:
        """False while `control` runs for another player, whose own tab does these things."""
        if self.world.building:
            raise UsageError(
                "Set-up, avatar and prefab functions run in every tab, so they cannot act on the "
                "room. Do this in @game.control, @game.on_join or a rule."
            )
        return not self.world.is_replay

    def do(self, effect: a.Effect) -> None:
        if not self.allowed():
            return
        if draft := self.world.client.rules.draft:
            draft.add(effect)
        else:
            self.world.when_free(partial(self._send, effect))

    def _send(self, effect: a.Effect) -> None:
        self.world.ownership.flush()
        self.world.session.do(effect)

    def claim(self, name: str, kind: m.ClaimKind) -> None:
        if not self.allowed():
            return
        entity = self.world.registry.find(name)
        if self.in_rule:
            raise UsageError("A rule needs no claim: it may teleport, despawn or change any body.")
        self.world.ownership.claim(entity, kind)

    def number(self, name: str, *, unseen: bool = False) -> int:
        """A rule may name a body that it has just spawned, or one that is hidden from this tab."""
        registry = self.world.registry
        if name not in registry and (unseen or self.in_rule):
            if spawned := re.fullmatch(r".*#(\d{1,8})(?:\.(\d{1,7}))?", str(name)):
                return int(spawned[1]) * BLOCK + int(spawned[2] or 0)
            if hidden := [entity for entity in registry.set_up if entity.name == name]:
                return hidden[0].number
        return registry.find(name).number

    def _owned(self, name: str, verb: str) -> Entity | None:
        """The body, if the change is to be made in this tab now."""
        if self.in_rule:
            return None
        entity = self.world.registry.find(name)
        if not entity.mine:
            raise UsageError(
                f"Only the owner of {name!r} can {verb} it. Check room.owns(name), call "
                "room.claim(name) first, or do it in a rule."
            )
        return entity

    def spawn(self, prefab: Hook, shared: Terms, lifetime: str, arguments: dict[str, Any]) -> str:
        world, client = self.world, self.world.client
        name = world.hooks.name_of("prefab", prefab)
        if shared.rules is None:
            shared = replace(shared, rules=world.hooks.prefab_rules.get(name))
        checks.choice(lifetime, "lifetime", ("room", "player"))
        _check_arguments(prefab, **arguments)
        packed = client.codec.pack(arguments, f"The arguments of {name}")
        if not self.allowed():
            return DECOY
        if world.roster.me.seat is None and not self.in_rule:
            raise UsageError("A spectator cannot spawn bodies. Check room.me.seat.")
        if self.in_rule and lifetime == "player":
            raise UsageError(
                'What a rule spawns is no player\'s, so it cannot have lifetime="player". '
                "Despawn it in a rule that @game.on_leave calls."
            )
        client.spawned += 1
        number = world.me * BLOCK + client.spawned
        # Built from the bytes, so that this tab's body is the same as everyone's.
        entity = world.population.build_prefab(number, name, shared, client.codec.unpack(packed))
        spawn = partial(a.Spawn, name, packed, shared, lifetime == "room")
        if self.in_rule:
            self.do(spawn(Record(number, 1, MOTION.pack(*entity.motion()))))
            world.dismiss(entity)
        else:
            entity.owner, entity.epoch = world.me, 1
            world.registry.set_mine(entity, True)
            late = world.space.busy
            world.when_free(lambda: self._send(spawn(self._first_record(entity, late))))
        world.population.announce(entity)
        return spawned_name(name, number)

    def _first_record(self, entity: Entity, built_in_a_callback: bool) -> Record:
        if built_in_a_callback:
            # Its shapes have only now been added, and have given it its mass.
            entity.first_traits = entity.read_traits()
            if entity.mine:
                check_body(entity)
        self.world.riders.greet()
        return self.world.sending.record(entity)

    def despawn(self, name: str) -> None:
        if not self.allowed():
            return
        number = self.number(name)
        known = self.world.registry.by_number.get(number)
        if (number and not number % BLOCK) or (known and known.is_platform):
            raise UsageError(f"{name!r} is an avatar or a platform, which cannot be despawned.")
        if entity := self._owned(name, "despawn"):
            self.world.sending.send_last(entity)
        self.do(a.Despawn(number))
        if entity:
            self.world.hits.despawned(entity)
            self.world.population.remove(entity)

    def teleport(self, name: str, position: Any, angle: float | None, velocity: Any) -> None:
        if not self.allowed():
            return
        number = self.number(name)
        known = self.world.registry.by_number.get(number)
        now = known.motion() if known else (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        turn = now[0] if angle is None else checks.number(angle, "The angle")
        speeds = now[3:] if velocity is None else (*checks.point(velocity, "The velocity"), 0.0)
        new: Motion = (turn, *checks.point(position, "The position"), *speeds)
        if not is_sane(new):
            raise UsageError(f"Cannot teleport {name!r}: {new[1:3]}, {new[3:5]} is not finite.")
        if entity := self._owned(name, "teleport"):
            self.world.sending.send_last(entity)
            self.world.riders.board(entity, None)
            self.world.jump(entity, new)
            self.world.sending.urgent[entity] = TELEPORTED
        elif self.in_rule:
            self.do(a.Place(number, MOTION.pack(*new)))

    def set_data(self, name: str, values: dict[str, Any]) -> None:
        if not self.allowed():
            return
        world, what = self.world, f"The data of {name!r}"
        change = a.SetData(self.number(name), world.client.codec.pack(values, what))
        if entity := self._owned(name, "set data on"):
            if {**entity.data, **values} == entity.data:
                return
            world.client.codec.pack({**entity.data, **values}, what)
            world.population.change(entity, change)
        self.do(change)

    def set_properties(self, id: int | None, values: dict[str, Any]) -> None:
        if not self.allowed():
            return
        if id is None and self.in_rule:
            raise UsageError(
                "A rule runs in whichever tab is the referee, so it must say whose properties "
                "to change: room.set_properties(sender, name=value)."
            )
        id = self.world.me if id is None else checks.player_id(id)
        if id != self.world.me and not self.in_rule:
            raise UsageError("Only a rule may change another player's properties.")
        self.do(a.SetProperties(id, self.world.client.codec.pack(values, "A player's properties")))

    def rename(self, name: str) -> None:
        if self.in_rule:
            raise UsageError("A player renames themself, in their own tab and not in a rule.")
        self.do(a.Rename(checks.text(name, "A name")[:MAX_TEXT_CHARACTERS]))

    def attach(self, name: str, parent_name: str, position: Any, angle: float | None) -> None:
        if not self.allowed():
            return
        world = self.world
        child = world.registry.by_number.get(self.number(name))
        parent = world.registry.by_number.get(self.number(parent_name))
        if child and (child.player or child.is_platform):
            raise UsageError(f"{name!r} is an avatar or a platform, which cannot be attached.")
        if parent and (parent.is_platform or child in world.attaching.lineage(parent)):
            raise UsageError(
                f"{name!r} cannot be attached to itself, to its own child or to a platform."
            )
        now = motion.relative(parent.motion(), child.motion()) if child and parent else (0, 0, 0)
        x, y = now[1:3] if position is None else checks.point(position, "The position")
        offset = (now[0] if angle is None else checks.number(angle, "The angle"), x, y)
        if not is_sane(offset):
            raise UsageError(f"Cannot attach {name!r}: its position or angle is not finite.")
        self._fasten(name, a.Attach(self.number(name), self.number(parent_name), offset))

    def detach(self, name: str) -> None:
        if not self.allowed():
            return
        self._fasten(name, a.Attach(self.number(name)))

    def _fasten(self, name: str, attach: a.Attach) -> None:
        if entity := self._owned(name, "attach or detach"):
            self.world.population.change(entity, attach)
        self.do(attach)

    def emit(self, event: Hook, arguments: tuple[Any, ...], to: Any, about: str | None) -> None:
        if not self.allowed():
            return
        world = self.world
        name = world.hooks.name_of("event", event)
        _check_arguments(event, *arguments)
        if isinstance(to, str):
            checks.choice(to, "to, unless it is a player's id,", tuple(_AUDIENCES))
        else:
            to = checks.player_id(to)
        if to == "owner" and about is None:
            raise UsageError('to="owner" needs about=, the name of the body.')
        packed = world.client.codec.pack(arguments, f"The arguments of {name}")
        number = None if about is None else self.number(about)
        self.do(a.Emit(name, packed, _AUDIENCES.get(to, to), number))
        if to in ("all", world.me) and not self.in_rule:
            self.deliver(m.Event(world.me, 0, name, packed))

    def deliver(self, event: m.Event) -> None:
        world = self.world
        try:
            handler = world.hooks.named["event"][event.name]
            arguments = world.client.codec.unpack(event.arguments, tuple)
            _check_arguments(handler, *arguments)
        except (KeyError, UnreadableError, UsageError):
            return
        handler(world.room, event.sender or None, *arguments)

    def call(self, rule: Hook, arguments: tuple[Any, ...], once: Any, after: float) -> None:
        hooks, codec = self.world.hooks, self.world.client.codec
        name = hooks.name_of("rule", rule)
        if name in hooks.periods:
            raise UsageError(f"{name} is periodic, and runs by itself.")
        _check_arguments(rule, *arguments)
        after = checks.number(after, "after", 0)
        packed = codec.pack(arguments, f"The arguments of {name}")
        key = b"" if once is None else codec.pack(once, "A once key", _ONCE_KEY_BYTES)
        call = a.Call(name, packed, key, after)
        # A game may ask on every step. One that is on its way will do, unless it was refused.
        session = self.world.session
        if not key or self.in_rule or call not in session.unheard(session.last_rejection):
            self.do(call)
