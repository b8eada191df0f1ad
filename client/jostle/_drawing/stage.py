"""Runs the game's drawing once a frame and packs the result for the painter.

A packed frame is a little-endian uint32 length, that many bytes of JSON, padding to a multiple
of eight, and then float64s: how far to blend between the two lists that follow, six values a body
before the latest step, and six after it.
"""

from __future__ import annotations

import json
import struct
from array import array
from functools import partial
from operator import attrgetter, neg
from typing import TYPE_CHECKING, Any

import pymunk

from jostle import dice
from jostle._authoring.context import HANDS, LOOP
from jostle._drawing import company
from jostle._drawing.buttons import Buttons
from jostle._drawing.camera import Camera
from jostle._drawing.display_list import DisplayList
from jostle._drawing.scenery import Scenery
from jostle.screen import Screen

if TYPE_CHECKING:
    from jostle._client.client import Client

_to_json = json.JSONEncoder(separators=(",", ":")).encode
_what_is_shown = attrgetter("body", "name", "seat", "away", "id")


class Stage:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.camera = Camera(client.game.size, client.game.y_down)
        self.buttons = Buttons(self.camera)
        self.display_list = DisplayList(self.camera, self.buttons, self.pose)
        self.display_list.used = partial(client.runner.switch, HANDS)
        self.screen = Screen(self.display_list)
        self.show_owners = False
        self._scenery = Scenery(self.camera.up, self._advise)
        self._drawn_at: float | None = None
        self._owners_revision: int | None = None
        self._players_shown: object = None
        self._sent: dict[str, Any] = {}
        self._pixel: tuple[float, float] | None = None
        self._down = False

    def render(self, now: float) -> bytes:
        """Every frame returned must reach the painter: each holds only what has changed."""
        client, camera = self.client, self.camera
        frame = client.view.frame(now)
        dt = 0.0 if self._drawn_at is None else max(0.0, now - self._drawn_at)
        self._drawn_at = now
        looked_at = camera.center, camera.zoom
        space = client.world.scene.space
        # Read before the author draws: a button may spawn a body that this frame has no pose for.
        header = self._scenery.changes(space)
        self._add_changed(header, "ids", frame.ids)
        self._add_changed(header, "players", self._players())
        self._add_changed(header, "owners", self._owners())
        self._draw(dt)
        if self._pixel is not None and looked_at != (camera.center, camera.zoom):
            self.point(self._pixel, self._down)
        hovered = self.buttons.hovered
        header.update(
            self.display_list.layers.changes(),
            size=tuple(camera.size),
            camera=(*camera.to_painter(camera.center), camera.zoom),
            background=self.display_list.background,
            commands=self.display_list.commands,
            hand=hovered is not None and hovered.enabled,
        )
        before, after = frame.before, frame.after
        if client.game.y_down:
            header["y_down"], before, after = True, _mirrored(before), _mirrored(after)
        text = _to_json(header).encode()
        padding = bytes(-(4 + len(text)) % 8)
        length, alpha = struct.pack("<I", len(text)), struct.pack("<d", frame.alpha)
        return b"".join((length, text, padding, alpha, before, after))

    def point(self, pixel: tuple[float, float], down: bool) -> None:
        swallowed = self.buttons.point(pixel, down, self._down, self._drawn_at or 0)
        self._pixel, self._down = pixel, down
        if not swallowed:
            self.client.input.point(self.camera.to_world(pixel), down)

    def release(self) -> None:
        self._down = False
        self.buttons.cancel()
        self.client.input.release_all()

    def pose(self, target: pymunk.Body | str) -> tuple[pymunk.Vec2d, float]:
        if isinstance(target, str):
            return self.client.room.pose(target)
        return self.client.view.pose_of(target)

    def _advise(self, text: str) -> None:
        if (advice := self.client.advice) is not None and text not in advice:
            advice.append(text)

    def _draw(self, dt: float) -> None:
        self.display_list.begin_frame(dt)
        draw = self.client.game._hooks.draw
        if draw is None:
            self.screen.space()
            self._draw_last_roll()
        else:
            self.client.run(LOOP, draw, self.client.room, self.screen)
        self._draw_company()
        self.display_list.end_frame()

    def _draw_company(self) -> None:
        client, frame = self.client, self.display_list
        if client.game.cursors and not frame.cursors_hidden:
            frame.commands += company.cursors(client.room, frame)
        if client.game.chat:
            frame.commands += company.bubbles(client.room, frame, client.chat.lines)

    def _draw_last_roll(self) -> None:
        """In the middle, or in the top right corner if the space has something to show."""
        room, size = self.client.room, self.screen.size
        if not room.rolls:
            return
        middle = self.camera.middle
        if room.space.shapes:
            width = 0.5 * min(size)
            right, above = size.x / 2 - 0.53 * width, size.y / 2 - 0.4 * width
            corner = middle.x + right, middle.y + above * self.camera.up
            dice.draw(self.screen, room.rolls[-1], corner, width, fixed=True)
        else:
            dice.draw(self.screen, room.rolls[-1], fixed=True)

    def _add_changed(self, header: dict[str, Any], key: str, value: Any) -> None:
        if key not in self._sent or (value is not self._sent[key] and value != self._sent[key]):
            header[key] = self._sent[key] = value

    def _players(self) -> Any:
        me, players = self.client.session.me, self.client.roster.players.values()
        if (shown := (me, *map(_what_is_shown, players))) == self._players_shown:
            return self._sent["players"]
        self._players_shown = shown
        return [
            {
                "body": player.body.id,
                "name": player.name,
                "color": player.color,
                "away": player.away,
                "me": player.id == me,
            }
            for player in players
            if player.body is not None
        ]

    def _owners(self) -> Any:
        """(body id, its owner's colour) for each shared body, while the overlay is on."""
        view = self.client.view
        if not self.show_owners:
            self._owners_revision = None
            return None
        if view.revision == self._owners_revision:
            return self._sent["owners"]
        self._owners_revision = view.revision
        colors: dict[int | None, str] = {p.id: p.color for p in self.client.room.players.values()}
        return [(body.id, colors.get(owner)) for body, owner in view.owners().items()]


def _mirrored(motions: array[float]) -> array[float]:
    mirrored = motions[:]
    for part in (0, 2, 4, 5):  # the angle, y, and their rates
        mirrored[part::6] = array("d", map(neg, motions[part::6]))
    return mirrored
