"""What one frame's drawing calls add up to. `Screen` fills it, and `Stage` sends it on."""

from collections.abc import Callable
from typing import Any

import pymunk

from jostle._drawing.buttons import Buttons
from jostle._drawing.camera import Camera
from jostle._drawing.fields import Fields
from jostle._drawing.layers import Layers

PoseOf = Callable[[pymunk.Body | str], tuple[pymunk.Vec2d, float]]


class DisplayList:
    def __init__(self, camera: Camera, buttons: Buttons, pose: PoseOf) -> None:
        self.camera = camera
        self.buttons = buttons
        self.used: Callable[[], object] = bool
        """Told of a press or an entered line: the rest of the frame is this player's doing."""
        self.fields = Fields()
        self.layers = Layers()
        self.pose = pose
        self.commands: list[tuple[Any, ...]] = []
        """Each is its kind, whether it is fixed, and its values in the painter's axes."""
        self.background: tuple[str, str] | None = None
        """Unlike the rest, it lasts from frame to frame."""
        self.caption = ""
        self.cursors_hidden = False
        self.dt = 0.0
        """Seconds since the last frame."""

    def begin_frame(self, dt: float) -> None:
        self.commands, self.caption, self.dt = [], "", dt
        self.cursors_hidden = False
        self.buttons.begin_frame()
        self.fields.begin_frame()
        self.layers.begin_frame()

    def end_frame(self) -> None:
        if self.caption:
            self.commands.append(("caption", True, self.caption))
        self.buttons.end_frame()
        self.fields.end_frame()
