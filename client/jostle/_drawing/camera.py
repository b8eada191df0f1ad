"""Maps between the canvas (CSS pixels, y down) and the world (the game's units, y up)."""

from math import exp

from pymunk import BB, Vec2d


class Camera:
    def __init__(self, size: tuple[float, float]) -> None:
        self.size = Vec2d(*size)
        self.canvas = Vec2d(*size)
        self.center = Vec2d(0, 0)
        self.zoom = 1.0
        self._placed = False

    @property
    def scale(self) -> float:
        """Pixels to a unit before zoom: the most at which all of the game's size is in view."""
        return min(self.canvas.x / self.size.x, self.canvas.y / self.size.y)

    def resize(self, width: float, height: float) -> None:
        self.canvas = Vec2d(max(1.0, width), max(1.0, height))

    def to_world(self, pixel: tuple[float, float], fixed: bool = False) -> Vec2d:
        offset = Vec2d(pixel[0] - self.canvas.x / 2, self.canvas.y / 2 - pixel[1]) / self.scale
        return offset if fixed else self.center + offset / self.zoom

    def follow(
        self, target: Vec2d, zoom: float, smoothing: float, bounds: BB | None, dt: float
    ) -> None:
        self.zoom = zoom
        if bounds is not None:
            half = self.canvas / (2 * self.scale * zoom)
            target = Vec2d(
                _within(target.x, bounds.left + half.x, bounds.right - half.x),
                _within(target.y, bounds.bottom + half.y, bounds.top - half.y),
            )
        if self._placed and smoothing > 0:
            target = self.center.interpolate_to(target, 1 - exp(-dt / smoothing))
        self.center = target
        self._placed = True


def _within(value: float, low: float, high: float) -> float:
    return (low + high) / 2 if low > high else min(high, max(low, value))
