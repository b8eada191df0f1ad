"""The room, as a game's functions see it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from math import inf, tau
from types import MappingProxyType
from typing import Any, Literal, Protocol

import pymunk
from pymunk import Vec2d

from jostle._authoring import checks
from jostle._authoring.context import ENGINE, Role
from jostle._authoring.effects import Effects
from jostle._authoring.media import Color
from jostle._authoring.output import Output
from jostle._authoring.runner import Runner
from jostle._authoring.storage import Storage
from jostle._physics.paths import path_of
from jostle._physics.tags import tag_of
from jostle._protocol.level import Terms
from jostle._sync.authority.ownership import Ownership
from jostle._sync.commands.acting import Acting, Named
from jostle._sync.commands.bodies import BodyCommands
from jostle._sync.commands.dice import Dice
from jostle._sync.commands.events import Events
from jostle._sync.commands.keys import KeyCommands
from jostle._sync.commands.players import PlayerCommands
from jostle._sync.commands.referee import Referee
from jostle._sync.commands.rounds import Rounds
from jostle._sync.commands.spawns import SpawnCommands, terms
from jostle._sync.commands.structure import StructureCommands
from jostle._sync.commands.visibility import VisibilityCommands
from jostle._sync.contests.drag import Drag
from jostle._sync.net.roster import Roster
from jostle._sync.net.session import Session
from jostle._sync.platforms.motion import Platforms
from jostle._sync.scene.attachments import Attachments
from jostle._sync.scene.scene import Scene

from ._dice.roll import Roll
from ._protocol import actions
from ._protocol.level import Policy
from .errors import UsageError
from .platform import Platform
from .player import Player
from .visibility import Rule, RuleSet

_Point = tuple[float, float]
_Remote = Literal["interpolate", "predict"]


class _Parts(Protocol):
    """Those of the present round that the room's methods lead to."""

    scene: Scene
    attachments: Attachments
    platforms: Platforms
    ownership: Ownership
    drag: Drag
    acting: Acting
    keys: KeyCommands
    spawns: SpawnCommands
    bodies: BodyCommands
    structure: StructureCommands
    events: Events
    players: PlayerCommands
    visibility: VisibilityCommands
    dice: Dice


class Room:
    """One tab's view of the room. A name that is unknown or hidden here raises KeyError.

    Wherever a method takes a body's name, it takes the body itself too.
    """

    _world: _Parts

    def __init__(
        self,
        session: Session,
        roster: Roster,
        runner: Runner,
        referee: Referee,
        rounds: Rounds,
        output: Output,
        storage: Storage,
    ) -> None:
        self._session = session
        self._roster = roster
        self._runner = runner
        self._referee = referee
        self._rounds = rounds
        self._storage = storage
        self._effects = Effects(runner, output)

    # Bodies

    @property
    def space(self) -> pymunk.Space:
        """This tab's space. Each round has a new one."""
        return self._world.scene.space

    @property
    def bodies(self) -> Mapping[str, pymunk.Body]:
        """The bodies that can move, or have been given a name, and that this tab can see."""
        return self._world.scene.registry

    def local(self, *objects: pymunk.Body | pymunk.Shape | pymunk.Constraint) -> None:
        """Keep these in this tab, as decoration. Call it in the function that adds them."""
        self._world.structure.keep_local(objects)

    def share(
        self,
        name: str,
        body: pymunk.Body,
        ownership: Policy = "touch",
        remote: _Remote = "interpolate",
        visibility: RuleSet | None = None,
        *,
        tags: Iterable[str] = (),
    ) -> None:
        """In `@game.setup`: give a body a name in `room.bodies`, or options.

        `ownership` says how it changes hands: by "touch" or any claim; "takeover" by claim only;
        on "request" to the owner's code; never, when "fixed"; or to whoever sets its position,
        when "shared". Other tabs draw it a little in the past, or with `remote="predict"` now.
        """
        self._require_setup("share")
        self._world.scene.registry.share(name, body, terms(ownership, remote, visibility, tags))

    def _require_setup(self, method: str) -> None:
        if self._runner.context.role is not Role.SET_UP:
            raise UsageError(
                f"room.{method} belongs in @game.setup. A body that is added later is shared by "
                "space.add alone. To give it options, write a @game.prefab and call room.spawn."
            )

    def _forbid_setup(self, attribute: str) -> None:
        if self._runner.context.role is Role.SET_UP:
            raise UsageError(
                f"room.{attribute} is not known during @game.setup, which a tab runs before it "
                "joins. Add what depends on it in @game.step or a rule."
            )

    def pose(self, name: Named) -> tuple[Vec2d, float]:
        """The position and angle at which the body is drawn now."""
        return self._world.scene.smoothing.pose_of(self._body(name))

    def _body(self, name: Named) -> pymunk.Body:
        return name if isinstance(name, pymunk.Body) else self._world.scene.registry[name]

    def _choose_this_tab(self) -> None:
        """A collision callback that asks which tab it is in has taken that choice over."""
        if (context := self._runner.context).meeting:
            context.chosen = True

    def name_of(self, body: pymunk.Body) -> str | None:
        """The name of a body, or of the one that it is a part of. None if it is not shared."""
        if not isinstance(body, pymunk.Body):
            raise UsageError(f"room.name_of takes a body, such as shape.body, not {body!r}.")
        name, thing = self._world.acting.name(body), tag_of(body)
        return name if thing and thing.entity and thing.entity.whole.thing.wanted else None

    def owner(self, name: Named) -> int | None:
        """The owner's player id, on the relay's word."""
        return self._world.acting.find(name).owner or None

    def owns(self, name: Named) -> bool:
        """Whether this tab simulates the body. True from a claim on, unless that is refused.

        False while the tab is cut off from others, as one of them will have taken over.
        """
        self._choose_this_tab()
        return self._world.ownership.is_sure(self._world.acting.find(name))

    def claim(self, name: Named) -> None:
        """Ask for a body, with all that is jointed to it or stacked with it."""
        self._world.bodies.claim(name, "claim")

    def grab(self, name: Named) -> None:
        """Claim a body and hold it against everyone else, until `release`."""
        self._world.bodies.claim(name, "grab")

    def release(self, name: Named) -> None:
        """End a grab. This tab owns the body until somebody takes it."""
        if self._world.acting.context():
            self._world.ownership.release(self._world.acting.find(name))

    def drag(self, max_force: float | None = None, *, together: bool = False) -> str | None:
        """Call this on every step to let the pointer drag and throw. Returns what it holds.

        With `together`, several pointers may hold one body, and each pulls.
        """
        if max_force is not None and max_force != inf:
            max_force = checks.number(max_force, "max_force", 0)
        if not self._world.acting.context():
            return None
        return self._runner.run(ENGINE, self._world.drag.drag, max_force, bool(together))

    def teleport(
        self,
        name: Named,
        position: _Point,
        *,
        angle: float | None = None,
        velocity: _Point | None = None,
    ) -> None:
        """Move a body without passing through what lies between.

        It keeps its motion, unless you give a `velocity`, which also stops its spin.
        """
        self._world.bodies.teleport(name, position, angle, velocity)

    def spawn(
        self,
        prefab: Callable[..., pymunk.Body],
        /,
        *,
        ownership: Policy = "touch",
        remote: _Remote = "interpolate",
        visibility: RuleSet | None = None,
        lifetime: Literal["room", "player"] = "room",
        tags: Iterable[str] = (),
        **args: Any,
    ) -> str:
        """Build a prefab with `args` in every tab. This tab has it at once, and owns it.

        Returns its name. With `lifetime="player"` it goes when this player leaves.
        """
        shared = terms(ownership, remote, visibility, tags)
        return self._world.spawns.spawn(prefab, shared, lifetime, args)

    def despawn(self, name: Named) -> None:
        """Remove a body, with its shapes and joints, from every tab."""
        self._world.spawns.despawn(name)

    def attach(
        self, name: Named, parent: Named, position: _Point | None = None, angle: float | None = None
    ) -> None:
        """Fix a body to another, as it is now or at a place in the parent's axes.

        Until `detach`, it has its parent's owner, and its shapes are sensors.
        """
        self._world.keys.attach(name, parent, position, angle)

    def detach(self, name: Named) -> None:
        """Let an attached body go, at the velocity that it was carried with."""
        self._world.keys.detach(name)

    def parent(self, name: Named) -> str | None:
        """What the body is attached to."""
        parent = self._world.attachments.parent(self._world.acting.find(name))
        return parent.name if parent else None

    def data(self, name: Named) -> Mapping[str, Any]:
        """The body's own small state, read-only."""
        return self._world.acting.find(name).data

    def set_data(self, name: Named, /, **values: Any) -> None:
        """Add to a body's data. Late joiners get it too."""
        self._world.keys.set_data(name, values)

    def push(self, name: Named, impulse: _Point, at: _Point | None = None) -> None:
        """Give a body an impulse, exactly once, whoever owns it.

        The impulse is in world axes. It acts `at` a world point, or else the centre of gravity.
        """
        self._world.structure.push(name, impulse, at)

    # Joints

    def add_joint(self, joint: pymunk.Constraint, *, breaks_at: float | None = None) -> str:
        """Add a pymunk constraint to the space of every tab, and return its name.

        It may join shared bodies, their parts and scenery. With `breaks_at` it breaks under a
        greater force, or torque if it acts on angles.
        """
        return self._world.structure.add_joint(joint, breaks_at)

    def remove_joint(self, name: str) -> None:
        """Remove a joint from every tab."""
        self._world.structure.remove_joint(name)

    @property
    def joints(self) -> Mapping[str, pymunk.Constraint]:
        """The joints from `add_joint`, or added in play, whose bodies this tab can see, by name."""
        return self._world.scene.catalog.joints

    # Visibility. The body's owner or the referee may change it.

    def set_visibility(self, name: Named, visibility: RuleSet | None) -> None:
        """Give a body a rule set of its own, or with None take that away."""
        self._world.visibility.set_rules(name, visibility)

    def whitelist(self, name: Named, player_id: int, listed: bool = True) -> None:
        """Let a player see a body, whatever its rules and blacklist say."""
        self._world.visibility.set_listed(name, player_id, False, listed)

    def blacklist(self, name: Named, player_id: int, listed: bool = True) -> None:
        """Hide a body from a player, whatever its rules say. An owner loses it."""
        self._world.visibility.set_listed(name, player_id, True, listed)

    def viewpoint(self, name: Named, on: bool = True) -> None:
        """Let a body's owner see from it, as from their avatar."""
        self._world.visibility.set_viewpoint(name, on)

    def add_visibility_rule(self, rule: Rule) -> None:
        """Referee only: add to the game's default rule set, for this round."""
        self._world.visibility.change_default(rule, True)

    def remove_visibility_rule(self, rule: Rule) -> None:
        self._world.visibility.change_default(rule, False)

    def refresh_visibility(self) -> None:
        """Have the relay ask every rule again, for custom rules that read outside data."""
        self._world.acting.do(actions.Reconsider())

    # Platforms

    def platform(
        self,
        name: str,
        body: pymunk.Body,
        stops: Sequence[_Point] | None = None,
        max_speed: float | None = None,
        acceleration: float | None = None,
        *,
        angles: Sequence[float] | None = None,
        shuttle: float | None = None,
        path: Callable[[float], Any] | None = None,
    ) -> Platform:
        """In `@game.setup`: make a kinematic body travel between `stops`, starting at the first.

        `angles` turns it from stop to stop. With `shuttle`, a pause in seconds, it tours the
        stops by itself. Or give only a `path`: room time to `(x, y)` or `((x, y), angle)`.
        """
        self._require_setup("platform")
        entity = self._world.scene.registry.share(name, body, Terms("fixed"))
        course = path_of(name, body, stops, max_speed, acceleration, angles, shuttle, path)
        return self._world.platforms.add(entity, course, self._world.acting.do)

    @property
    def platforms(self) -> Mapping[str, Platform]:
        return MappingProxyType(self._world.platforms.by_name)

    # Events, rules and time

    def emit(
        self,
        event: Callable[..., Any],
        *args: Any,
        to: Literal["all", "others", "owner"] | int = "all",
        about: Named | None = None,
    ) -> None:
        """Run a `@game.event` function in other tabs, in step with this tab's drawn motion.

        `to` may be a player's id. `about` names a body: only those who can see it are told, and
        "owner" means its owner.
        """
        self._world.events.emit(event, args, to, about)

    def call(
        self, rule: Callable[..., Any], *args: Any, once: Hashable = None, after: float = 0
    ) -> None:
        """Have the referee run a `@game.rule` function, now or `after` some seconds.

        Calls with the same `once` key count once in a round, whoever sends them.
        """
        self._world.events.call(rule, args, once, after)

    @property
    def state(self) -> Any:
        """The game's state dataclass. Read it anywhere; change it in `step` or a rule."""
        self._forbid_setup("state")
        return self._referee.state

    @state.setter
    def state(self, state: Any) -> None:
        self._referee.replace(state)

    @property
    def referee(self) -> int | None:
        """The id of the player whose tab runs the rules."""
        return self._referee.appointment.player or None

    @property
    def now(self) -> float:
        """Seconds since the room began, the same in every tab."""
        return self._session.clock.time

    @property
    def round(self) -> int:
        """How many times the room has been reset."""
        return self._rounds.number(in_set_up=self._runner.context.role is Role.SET_UP)

    @property
    def level(self) -> Any:
        """What the last `reset(level=...)` gave, or None. Set-up may read it."""
        return self._rounds.level

    def reset(self, *, keep_state: bool = False, level: Any = ...) -> None:
        """Start a new round from `@game.setup`. What the old one had on its way is dropped.

        `level` is a small value that set-up reads as `room.level`. Without it, the level stays.
        """
        if context := self._world.acting.context(may_wait=True):
            self._world.acting.send(context, self._rounds.reset_to(level, bool(keep_state)))

    def roll(self, count: int) -> None:
        """Have the relay draw one to ten six-sided dice. The result joins `rolls`."""
        self._world.dice.roll(count)

    @property
    def rolls(self) -> Sequence[Roll]:
        """This round's rolls, oldest first. A late joiner has the last 32."""
        return tuple(self._world.dice.rolls)

    @property
    def storage(self) -> Storage:
        """What this browser keeps for this game, across rooms and visits. Values are read-only."""
        return self._storage

    # Effects, in this tab only. To have everyone hear or see one, set it off in an event.

    def play(self, sound: str, volume: float = 1.0, *, pitch: float = 1.0) -> None:
        """Play a built-in sound, or a file. A `pitch` of 2 is an octave higher."""
        self._effects.play(sound, volume, pitch)

    def music(self, file: str | None, volume: float = 1) -> None:
        """Loop a file, or with None stop. Naming the one that plays changes only its volume."""
        self._effects.music(file, volume)

    def burst(
        self,
        at: _Point,
        color: Color | Sequence[Color] = "#ffd166",
        *,
        count: int = 24,
        speed: float | None = None,
        size: float | None = None,
        seconds: float = 0.6,
        angle: float = 0,
        spread: float = tau,
        gravity: _Point = (0, 0),
    ) -> None:
        """Throw particles of one colour or several, in a fan `spread` wide about `angle`."""
        self._effects.burst(at, color, count, speed, size, seconds, angle, spread, gravity)

    def shake(self, distance: float | None = None, seconds: float = 0.3) -> None:
        """Shake the camera, unless the player has asked their browser for less motion."""
        self._effects.shake(distance, seconds)

    # People

    @property
    def me(self) -> Player:
        self._forbid_setup("me")
        self._choose_this_tab()
        return self._roster.me

    @property
    def players(self) -> Mapping[int, Player]:
        """Everyone with a seat, by id."""
        self._forbid_setup("players")
        return MappingProxyType(self._roster.players)

    @property
    def spectators(self) -> Mapping[int, Player]:
        self._forbid_setup("spectators")
        return MappingProxyType(self._roster.spectators)

    def rename(self, name: str) -> None:
        """Change my name, which keeps its first 32 characters."""
        self._world.players.rename(name)

    def set_properties(self, player_id: int | None = None, /, **values: Any) -> None:
        """Add to my `properties`, or in a rule to those of the player that it names."""
        self._world.players.set_properties(player_id, values)

    @property
    def creator(self) -> int:
        """The id of who made the room, or after they leave of who has been in it longest."""
        return self._roster.settings.creator

    @property
    def locked(self) -> bool:
        return self._roster.settings.locked

    @property
    def listed(self) -> bool:
        return self._roster.settings.listed

    def lock(self, locked: bool = True) -> None:
        """Creator or rule: let nobody new in."""
        self._world.acting.do(actions.Configure(locked=bool(locked)))

    def list_publicly(self, listed: bool = True) -> None:
        """Creator or rule: show the room in the relay's public list."""
        self._world.acting.do(actions.Configure(listed=bool(listed)))

    def remove_player(self, player_id: int) -> None:
        """Creator or rule: put someone out, and keep their browser out."""
        self._world.acting.do(actions.Remove(checks.player_id(player_id)))
