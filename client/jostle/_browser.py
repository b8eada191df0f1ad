"""Joins the client core to the page's worker, which owns the socket, the timers and the clock.

Only numbers, strings and bytes cross, so the worker has one proxy to free for each `bytes` that
it is handed and no others.
"""

import dataclasses
import json
import math
import random
from collections import deque
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from jostle import _advice
from jostle._client.client import Client
from jostle._drawing.effects import for_painter
from jostle._drawing.stage import Stage
from jostle._loading import load_again, load_game
from jostle._protocol.actions import MAX_LINE_CHARACTERS, Remove
from jostle._tracebacks import describe_error
from jostle.player import _color_of

ROSTER_INTERVAL_SECONDS = 0.1

P = ParamSpec("P")
R = TypeVar("R")


class JsBytes(Protocol):
    def to_bytes(self) -> bytes: ...


def _guarded(
    method: Callable[Concatenate["Driver", P], R],
) -> Callable[Concatenate["Driver", P], R | None]:
    """What the client lets out has left the world half-stepped, so it stops the game for good."""

    @wraps(method)
    def guarded(self: "Driver", /, *args: P.args, **kwargs: P.kwargs) -> R | None:
        if self._failed:
            return None
        try:
            return method(self, *args, **kwargs)
        except (Exception, SystemExit) as error:
            self._failed = True
            self._news["error"] = describe_error(error, self._file.parent)
            return None

    return guarded


class Driver:
    _client: Client
    _stage: Stage

    def __init__(self, file: str, fingerprint: str, dev: bool = False) -> None:
        self._dev = dev
        self._file = Path(file)
        self._fingerprint = fingerprint
        self._failed = False
        self._news: dict[str, Any] = {}
        self._told: dict[str, Any] = {}
        self._roster_due = 0.0
        self._load()

    @_guarded
    def _load(self) -> None:
        self._game = load_game(self._file)
        random.seed()  # Or a game that seeds it as it loads would give every player the same draws.

    @_guarded
    def join(
        self,
        name: str,
        resume: str,
        password: str,
        spectate: bool,
        stored: str = "[]",
        browser: str = "",
        been_here: bool = False,
    ) -> None:
        """Start afresh, as after a wrong password. The worker opens a socket next.

        `stored` is the entries of `room.storage`, as a JSON list of pairs.
        """
        self._client = Client(
            self._game,
            fingerprint=self._fingerprint,
            name=name,
            resume=resume,
            password=password,
            spectate=spectate,
            browser=browser,
            been_here=been_here,
            stored=dict(json.loads(stored)),
            load=lambda: load_again(self._file),
        )
        if self._dev:
            self._client.advice = deque()
        self._stage = Stage(self._client)
        self._told = {}
        self._drawn = False

    @_guarded
    def opened(self, now: float) -> None:
        self._client.opened(now)

    @_guarded
    def receive(self, data: JsBytes, now: float) -> None:
        self._client.receive(data.to_bytes(), now)

    @_guarded
    def closed(self, now: float) -> None:
        self._client.closed(now)

    @_guarded
    def retry_at(self) -> float | None:
        return self._client.retry_at

    @_guarded
    def advance(self, now: float) -> float:
        return self._client.advance(now)

    @_guarded
    def outgoing(self) -> bytes | None:
        return self._client.outgoing()

    @_guarded
    def render(self, now: float, width: float, height: float) -> bytes:
        camera = self._stage.camera
        camera.resize(width, height)
        if not self._drawn:
            self._drawn = True
            window = camera.canvas / camera.scale
            self._advise(_advice.about_view(self._game, self._client.room.space, window))
        return self._stage.render(now)

    @_guarded
    def act(self, text: str) -> None:
        """Do what the player did on the page: a JSON list of a verb and its arguments."""
        client, room = self._client, self._client.room
        match json.loads(text):
            case ["key", code, True]:
                client.input.key_down(code)
            case ["key", code, False]:
                client.input.key_up(code)
            case ["point", x, y, down]:
                self._stage.point((x, y), down)
            case ["press", label, repeat]:
                self._stage.buttons.press(label, repeat)
            case ["type", label, repeat, typed, enter, revision]:
                self._stage.display_list.fields.type(label, repeat, typed, enter, revision)
            case ["say", line]:
                client.chat.say(line)
            case ["mute", player, muted]:
                client.chat.mute(player, muted)
            case ["stored", key, entry]:
                client.storage._changed(key, entry)
            case ["saved", *keys]:
                client.storage._saved(keys)
            case ["not saved", *keys]:
                client.storage._not_saved(keys)
            case ["stick", x, y]:
                client.input.stick((x, y))
            case ["aim", x, y]:
                client.input.aim((x, y))
            case ["wheel", notches]:
                client.input.wheel(notches)
            case ["release"]:
                self._stage.release()
            case ["hidden", hidden]:
                client.hidden = hidden
            case ["overlay", shown]:
                self._stage.show_owners = shown
            case ["flush"]:
                client.flush()
            case ["rename", name]:
                room.rename(name)
            case ["lock", locked]:
                room.lock(locked)
            case ["list", listed]:
                room.list_publicly(listed)
            case ["remove", player]:
                client.world.acting.do(Remove(player))  # It may be the handle of one elsewhere.
            case other:
                raise ValueError(f"the page sent an unknown action: {other!r}")

    def news(self, now: float) -> str | None:
        """What the page has not been told yet, as JSON."""
        self._gather(now)
        news, self._news = self._news, {}
        return json.dumps(news) if news else None

    @_guarded
    def rtt(self) -> float:
        return self._client.rtt

    @_guarded
    def rewinds(self) -> str | None:
        """In a predicted room, over the last second: how many, how deep, the largest correction."""
        pacing = getattr(self._client.world, "pacing", None)
        return json.dumps(pacing.figures()) if pacing else None

    @_guarded
    def inspect(self, now: float) -> str:
        client, room = self._client, self._client.room
        if client.hidden:
            client.view.frame(now)  # nothing is being painted, so nothing else moves the view on
        bodies = {}
        for name in room.bodies:
            (x, y), angle = room.pose(name)
            bodies[name] = {"x": x, "y": y, "angle": angle, "owner": room.owner(name)}
        result = {
            "me": room.me.id,
            "players": list(room.players),
            "bodies": bodies,
            "avatars": {p.id: p.avatar for p in room.players.values() if p.body is not None},
            "away": [p.id for p in room.players.values() if p.away],
            "referee": room.referee,
            "state": room.state if self._game.state else None,
        }
        return json.dumps(_plain(result))

    @_guarded
    def _gather(self, now: float) -> None:
        client = self._client
        refusal = client.refusal and {
            "code": client.refusal.code,
            "message": client.refusal.message,
        }
        changed = self._tell("link", {"status": client.status, "refusal": refusal})
        self._tell("resume", client.resume)
        if writes := client.storage._take_writes():
            self._news["storage"] = list(writes.items())
        if self._game.chat and client.status == "playing":
            self._gather_chat()
        while client.notices:
            self._news.setdefault("notices", []).append(client.notices.popleft())
        for source, error, expected in client.output.faults_to_show(now):
            report = describe_error(error, self._file.parent)
            self._news.setdefault("faults", []).append(
                {"source": source, "expected": expected, **report}
            )
        while client.advice:
            self._advise([client.advice.popleft()])
        while client.sounds:
            self._news.setdefault("sounds", []).append(client.sounds.popleft())
        while client.output.effects:
            effect = for_painter(client.output.effects.popleft(), self._stage.camera)
            self._news.setdefault("effects", []).append(effect)
        self._tell("music", client.output.music)
        if client.status == "playing" and (changed or now >= self._roster_due):
            self._roster_due = now + ROSTER_INTERVAL_SECONDS
            self._tell("roster", self._roster())
            if self._tell("controls", self._controls()):
                self._advise(_advice.about_keys(client.input.wanted_keys))

    def _gather_chat(self) -> None:
        chat, room = self._client.chat, self._client.room
        if self._told.get("chat") == (chat.lines, chat.refusals):
            return
        self._told["chat"] = chat.lines, chat.refusals
        self._news["chat"] = {
            "me": room.me.id,
            "refusals": chat.refusals,
            "maxLength": MAX_LINE_CHARACTERS,
            "lines": [
                _plain(line) | {"color": _color_of(line.seat), "age": room.now - line.time}
                for line in chat.lines
            ],
        }

    def _advise(self, advice: Iterable[str]) -> None:
        for text in advice:
            self._news.setdefault("advice", []).append(text)

    def _tell(self, key: str, value: object) -> bool:
        changed = self._told.get(key) != value
        if changed:
            self._news[key] = self._told[key] = value
        return changed

    def _roster(self) -> dict[str, Any]:
        room, settings = self._client.room, self._client.roster.settings
        elsewhere = {"game": settings.creator_game, "name": settings.creator_name}
        return {
            "me": room.me.id,
            "creator": room.creator,
            "creatorElsewhere": elsewhere if settings.creator_game else None,
            "elsewhere": _plain(self._client.roster.elsewhere),
            "locked": room.locked,
            "listed": room.listed,
            "password": settings.has_password,
            "seats": settings.seat_limit or self._game.seats,
            "players": [
                {
                    "id": p.id,
                    "name": p.name,
                    "color": p.color,
                    "seat": p.seat,
                    "away": p.away,
                    "poor": p._poor or (p is room.me and self._client.session.poor),
                    "computer": p.computer,
                }
                for p in (*room.players.values(), *room.spectators.values())
            ],
        }

    def _controls(self) -> dict[str, Any]:
        """What the game reads. `keys` are those that a touch screen must offer buttons for."""
        interest = self._client.input.hands.interest
        keys = sorted(
            interest.needed - {"MouseLeft"},
            key=lambda code: (code != "Space", code.startswith("Gamepad"), code),
        )
        return {
            "stick": interest.axis,
            "aim": interest.aim,
            "wheel": interest.wheel,
            "keys": keys or ["Space"] * interest.every_key,
            "codes": sorted(interest.keys),
        }


def _plain(value: Any) -> Any:
    """`value` in what JSON can hold."""
    if dataclasses.is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else repr(value)
