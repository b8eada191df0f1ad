"""A game: its settings, and the functions that Jostle calls."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import partial
from typing import Any, TypeVar, overload

from ._authoring import checks
from ._authoring.hooks import Hooks
from ._authoring.modules import Globals
from ._physics.substeps import MAX_SUBSTEPS
from ._protocol.budget import MIN_BITS_PER_SECOND
from ._protocol.codes import GAME_ID_RULE, is_game_id
from ._protocol.level import MAX_COMPUTERS, SEND_RATES
from ._protocol.records import STEP
from .errors import UsageError
from .visibility import RuleSet, _describe_set

_F = TypeVar("_F", bound=Callable[..., Any])


class Game:
    """Make one, named `game`, at the top of your file. Every decorator is optional.

    `size` is the width and height in view, centred on the origin with y up, in any unit.
    `state` is a dataclass whose fields all have defaults; it becomes `room.state`.
    `visibility` is the rule set for bodies that have none of their own.
    `id` tells this game's saves and rooms from every other's. Write it out, and never change it.
    `bandwidth` is the most that snapshots take of each connection, each way, in bits a second.
    `packages` names installed pure-Python packages to serve with the game. Write the list out.
    `substeps` divides each 1/60 s into that many physics steps, for fast bodies and stiff joints.
    With `y_down`, the view runs from (0, 0) at the top left to `size`, as in pygame.
    `send_rate` is snapshots a second: 20, 30 or 60. More shows others sooner, for more bytes.
    With `predict`, every tab runs every body in the present, so that moving players meet exactly.
    `chat` adds a chat panel. `cursors` shows everyone's pointer, and puts it in `player.pointer`.
    While fewer people than `computers` play, computer players take the other seats.
    """

    def __init__(
        self,
        title: str = "Jostle",
        size: tuple[float, float] = (20, 12),
        state: type | None = None,
        visibility: RuleSet | None = None,
        *,
        id: str | None = None,
        seats: int = 64,
        spectators: int = 16,
        bandwidth: int = 4_000_000,
        packages: Sequence[str] = (),
        substeps: int = 1,
        y_down: bool = False,
        predict: bool = False,
        send_rate: int = 20,
        chat: bool = False,
        cursors: bool = False,
        computers: int = 0,
    ) -> None:
        if not _is_size(size):
            raise UsageError(f"size must be a positive (width, height), not {size!r}.")
        if state is not None and not (isinstance(state, type) and is_dataclass(state)):
            raise UsageError("state must be a dataclass type: write state=Score, not Score().")
        if not (isinstance(bandwidth, int | float) and MIN_BITS_PER_SECOND <= bandwidth < 1e12):
            raise UsageError(f"bandwidth is in bits a second, from {MIN_BITS_PER_SECOND} up.")
        if send_rate not in SEND_RATES:
            raise UsageError(f"send_rate is snapshots a second: 20, 30 or 60, not {send_rate!r}.")
        if id is not None and not is_game_id(id):
            raise UsageError(f"{GAME_ID_RULE}, not {id!r}.")
        _describe_set(visibility)
        self.title = checks.text(title, "The title")
        self.id = id
        self.size = (size[0], size[1])
        self.state = state
        self.visibility = visibility
        self.seats = checks.whole(seats, "seats", 1)
        self.computers = checks.whole(computers, "computers", 0, min(self.seats, MAX_COMPUTERS))
        self.bandwidth = int(bandwidth)
        self.spectators = checks.whole(spectators, "spectators", 0)
        self.packages = checks.words(packages, "the packages")
        self.substeps = checks.whole(substeps, "substeps", 1, MAX_SUBSTEPS)
        self.y_down = bool(y_down)
        self.predict = bool(predict)
        self.send_rate = int(send_rate)
        self.chat = bool(chat)
        self.cursors = bool(cursors)
        self._hooks = Hooks()
        self._globals: Globals | None = None

    def setup(self, function: _F) -> _F:
        """`(room, space)`: build the level. It runs in every tab, with the same `random`."""
        return self._hooks.set_only("setup", function)

    def avatar(self, function: _F) -> _F:
        """`(room, space, player) -> Body`: runs in every tab for each player."""
        return self._hooks.set_only("avatar", function)

    def control(self, function: _F) -> _F:
        """`(room, me, dt)`: turn input into motion, before each 1/60 s step.

        What it does with pymunk happens once, for everyone. Other tabs may run it too, to guess
        what this player does. That sends nothing, and calls on `room` then do nothing.
        """
        return self._hooks.set_only("control", function)

    def computer(self, function: _F) -> _F:
        """`(room, me, dt)`: work a computer player's controls, before its `control` runs.

        Set `me.axis`, `me.aim`, `me.keys`, `me.pointer` or `me.pointer_down`. Each step starts
        with nothing held. `room` is what that player sees, so it may also call rules.
        """
        return self._hooks.set_only("computer", function)

    def step(self, function: _F) -> _F:
        """`(room, dt)`: the body of the main loop. It runs once for the room, before each step.

        It may change `room.state`, and use pymunk freely.
        """
        return self._hooks.set_only("step", function)

    def update(self, function: _F) -> _F:
        """`(room, dt)`: runs once before each step in every tab, spectators' too.

        It is for what this tab shows and plays. Use `step` for what happens in the game.
        """
        return self._hooks.listen("update", function)

    def draw(self, function: _F) -> _F:
        """`(room, screen)`: paint a frame. Without it, the space is drawn."""
        return self._hooks.set_only("draw", function)

    @overload
    def prefab(self, function: _F, /) -> _F: ...
    @overload
    def prefab(self, /, *, visibility: RuleSet | None) -> Callable[[_F], _F]: ...
    def prefab(self, function: Any = None, /, *, visibility: RuleSet | None = None) -> Any:
        """`(room, space, **args) -> Body`: a recipe for `room.spawn`, run in every tab.

        `@game.prefab(visibility=...)` gives its bodies a rule set, unless `spawn` names another.
        """
        if function is None:
            return partial(self.prefab, visibility=visibility)
        self._hooks.name("prefab", function)
        self._hooks.prefab_rules[function.__name__] = _describe_set(visibility)
        return function

    def event(self, function: _F) -> _F:
        """`(room, sender, *args)`: runs in the tabs that `room.emit` addresses."""
        return self._hooks.name("event", function)

    def rule(self, function: _F) -> _F:
        """`(room, sender, *args)`: runs on the referee for `room.call`; may change the state."""
        return self._hooks.name("rule", function)

    def every(self, seconds: float) -> Callable[[_F], _F]:
        """`(room)`: a rule that runs on the referee once in each period."""
        seconds = checks.number(seconds, "The period in @game.every(seconds)", STEP)

        def register(function: _F) -> _F:
            self._hooks.periods[self._hooks.name("rule", function, "every").__name__] = seconds
            return function

        return register

    def hit(self, type_a: int, type_b: int | None = None) -> Callable[[_F], _F]:
        """`(room, sender, a, b)`: a rule that runs once in the room when two shapes meet.

        The types are `Shape.collision_type`; with no `type_b`, any shape counts. Sensors count.
        `a` and `b` are the bodies' names, or None for scenery. A fifth parameter, `contact`, has
        the hit's `point`, `normal` (from `a` to `b`), `impulse` and relative `velocity`.
        """
        what = "Each collision type in @game.hit(type_a, type_b)"
        second = None if type_b is None else checks.whole(type_b, what, 0)
        types = checks.whole(type_a, what, 0), second

        def register(function: _F) -> _F:
            self._hooks.hits[self._hooks.name("rule", function, "hit").__name__] = types
            return function

        return register

    def on_join(self, function: _F) -> _F:
        """`(room, player)`: in every tab, for each player who is there or comes, me included."""
        return self._hooks.listen("join", function)

    def on_leave(self, function: _F) -> _F:
        """`(room, player)`: in every other tab."""
        return self._hooks.listen("leave", function)

    def on_gain(self, function: _F) -> _F:
        """`(room, name, reason)`: the relay has made this tab a body's owner."""
        return self._hooks.listen("gain", function)

    def on_loss(self, function: _F) -> _F:
        """`(room, name, reason)`: the relay has given one of this tab's bodies to another."""
        return self._hooks.listen("loss", function)

    def on_refusal(self, function: _F) -> _F:
        """`(room, name, reason)`: this tab's claim, grab or touch did not get the body."""
        return self._hooks.listen("refusal", function)

    def on_request(self, function: _F) -> _F:
        """`(room, name, player_id) -> bool`: in the owner's tab, for a "request" body.

        Return None to leave it unanswered. Without this function, every request is granted.
        """
        return self._hooks.set_only("request", function)

    def on_rejected(self, function: _F) -> _F:
        """`(room, rule_name, message)`: a rule refused this tab's call. Else the page shows it."""
        return self._hooks.listen("rejected", function)

    def on_show(self, function: _F) -> _F:
        """`(room, name)`: a body has entered `room.bodies`: on joining, by spawn or by sight."""
        return self._hooks.listen("show", function)

    def on_hide(self, function: _F) -> _F:
        """`(room, name)`: a body has left `room.bodies`: despawned, reset or out of sight."""
        return self._hooks.listen("hide", function)

    def on_break(self, function: _F) -> _F:
        """`(room, name)`: a joint has passed its `breaks_at`. Once in each tab that had it."""
        return self._hooks.listen("break", function)

    def on_arrival(self, function: _F) -> _F:
        """`(room, name, stop)`: in every tab, when a platform comes to rest at a stop."""
        return self._hooks.listen("arrival", function)

    def on_roll(self, function: _F) -> _F:
        """`(room, roll)`: in every tab, when thrown dice come to rest."""
        return self._hooks.listen("roll", function)


def _is_size(size: Any) -> bool:
    is_pair = isinstance(size, tuple | list) and len(size) == 2
    return is_pair and all(isinstance(side, int | float) and 0 < side < 1e9 for side in size)
