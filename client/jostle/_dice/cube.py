"""One die as a rigid body. Its edge and its mass are 1, and z is up.

Only + - * / and sqrt are used, which IEEE 754 fixes to the last bit, so every platform computes
the same throw. Keep out `**`, trigonometry, `hypot` and `sum`, which vary between builds.
"""

from math import sqrt

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]
Quaternion = tuple[float, float, float, float]

DT = 1 / 120
GRAVITY = 42.0
# A die is a smaller cube, the core, coated to this depth. That rounds its edges and corners.
ROUNDING = 0.09
CORE = 0.5 - ROUNDING
REACH = CORE * sqrt(3) + ROUNDING
# A cube's inertia is the same about every axis, so there is no tensor and no gyroscopic torque.
INVERSE_INERTIA = 6.0

_FELT_BOUNCE = 0.45
_FELT_FRICTION = 0.55
_SLOWEST_BOUNCE = 1.2
_ITERATIONS = 3
_FLAT = 0.99998
_STILL = 0.03
_STILL_STEPS = 4


def axes_of(w: float, x: float, y: float, z: float) -> Axes:
    """Where a unit quaternion turns the x, y and z axes."""
    x2, y2, z2 = x + x, y + y, z + z
    xx, yy, zz, xy, xz, yz = x * x2, y * y2, z * z2, x * y2, x * z2, y * z2
    wx, wy, wz = w * x2, w * y2, w * z2
    return (
        (1 - yy - zz, xy + wz, xz - wy),
        (xy - wz, 1 - xx - zz, yz + wx),
        (xz + wy, yz - wx, 1 - xx - yy),
    )


def normalised(w: float, x: float, y: float, z: float) -> Quaternion:
    scale = 1 / sqrt(w * w + x * x + y * y + z * z)
    return w * scale, x * scale, y * scale, z * scale


class Cube:
    __slots__ = ("axes", "spin", "still", "turn", "velocity", "x", "y", "z")

    def __init__(self, position: Vector, turn: Quaternion, velocity: Vector, spin: Vector) -> None:
        self.x, self.y, self.z = position
        self.turn = turn
        self.axes = axes_of(*turn)
        self.velocity = velocity
        self.spin = spin
        self.still = 0
        """For how many steps it has lain flat and all but motionless."""

    @property
    def asleep(self) -> bool:
        return self.still >= _STILL_STEPS

    def extent(self, x: float, y: float, z: float) -> float:
        """How far it reaches from its centre in a direction."""
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = self.axes
        a, b, c = ax * x + ay * y + az * z, bx * x + by * y + bz * z, cx * x + cy * y + cz * z
        return CORE * (abs(a) + abs(b) + abs(c)) + ROUNDING

    def foremost(self, x: float, y: float, z: float) -> Vector:
        """The core's leading corner in a direction, or the middle of a level edge or face."""
        px = py = pz = 0.0
        for ax, ay, az in self.axes:
            along = (ax * x + ay * y + az * z) * 8
            along = CORE if along > CORE else -CORE if along < -CORE else along
            px, py, pz = px + ax * along, py + ay * along, pz + az * along
        return px, py, pz

    def velocity_at(self, x: float, y: float, z: float) -> Vector:
        (vx, vy, vz), (wx, wy, wz) = self.velocity, self.spin
        return vx + wy * z - wz * y, vy + wz * x - wx * z, vz + wx * y - wy * x

    def push(self, at: Vector, x: float, y: float, z: float) -> None:
        """Apply an impulse at an offset from the centre."""
        (vx, vy, vz), (wx, wy, wz), (rx, ry, rz) = self.velocity, self.spin, at
        self.velocity = vx + x, vy + y, vz + z
        self.spin = (
            wx + (ry * z - rz * y) * INVERSE_INERTIA,
            wy + (rz * x - rx * z) * INVERSE_INERTIA,
            wz + (rx * y - ry * x) * INVERSE_INERTIA,
        )
        self.still = 0

    def step(self) -> int:
        """Fall, meet the floor and move. Returns how many corners touched."""
        vx, vy, vz = self.velocity
        self.velocity = vx, vy, vz - GRAVITY * DT
        corners = self._corners_landing() if self.z + vz * DT < REACH + 0.02 else []
        if corners:
            self._land(corners)
        (vx, vy, vz), (wx, wy, wz), (w, x, y, z) = self.velocity, self.spin, self.turn
        h = DT / 2
        self.turn = normalised(
            w - h * (wx * x + wy * y + wz * z),
            x + h * (wx * w + wy * z - wz * y),
            y + h * (wy * w + wz * x - wx * z),
            z + h * (wz * w + wx * y - wy * x),
        )
        first, second, third = self.axes = axes_of(*self.turn)
        a, b, c = abs(first[2]), abs(second[2]), abs(third[2])
        self.x += vx * DT
        self.y += vy * DT
        self.z = max(self.z + vz * DT, CORE * (a + b + c) + ROUNDING)
        lying = self.z < 0.505 and max(a, b, c) > _FLAT
        if lying and vx * vx + vy * vy + vz * vz + (wx * wx + wy * wy + wz * wz) / 2 < _STILL:
            self.still += 1
            if self.asleep:
                self.velocity = self.spin = 0.0, 0.0, 0.0
        else:
            self.still = 0
        return len(corners)

    def _corners_landing(self) -> list[list[float]]:
        """For each corner that may reach the floor in this step: its offset, the least upward
        speed that it may leave with, and room for its impulse."""
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = self.axes
        vz, (wx, wy, _) = self.velocity[2], self.spin
        corners = []
        # Of two opposite corners, only the lower can touch.
        for x, y, z in (
            (ax + bx + cx, ay + by + cy, az + bz + cz),
            (ax + bx - cx, ay + by - cy, az + bz - cz),
            (ax - bx + cx, ay - by + cy, az - bz + cz),
            (ax - bx - cx, ay - by - cy, az - bz - cz),
        ):
            scale = -CORE if z > 0 else CORE
            x, y, z = x * scale, y * scale, z * scale - ROUNDING
            gap, rising = self.z + z, vz + wx * y - wy * x
            if gap + rising * DT < 0.01:
                bounces = rising < -_SLOWEST_BOUNCE and gap + rising * DT < 0
                least = -_FELT_BOUNCE * rising if bounces else -gap / DT
                corners.append([x, y, z, least, 0.0, 0.0, 0.0])
        return corners

    def _land(self, corners: list[list[float]]) -> None:
        """Sequential impulses with Coulomb friction, written out because most time goes here."""
        (vx, vy, vz), (wx, wy, wz), k = self.velocity, self.spin, INVERSE_INERTIA
        for _ in range(_ITERATIONS):
            for corner in corners:
                x, y, z, least, had_x, had_y, had_z = corner
                up = had_z + (least - vz - wx * y + wy * x) / (1 + k * (x * x + y * y))
                if up <= 0:
                    if not had_z:
                        continue
                    up = 0.0
                jz = up - had_z
                vz, wx, wy = vz + jz, wx + k * y * jz, wy - k * x * jz
                grip_x = had_x - (vx + wy * z - wz * y) / (1 + k * (y * y + z * z))
                grip_y = had_y - (vy + wz * x - wx * z) / (1 + k * (x * x + z * z))
                grip, most = sqrt(grip_x * grip_x + grip_y * grip_y), _FELT_FRICTION * up
                if grip > most:
                    grip_x, grip_y = grip_x * most / grip, grip_y * most / grip
                jx, jy = grip_x - had_x, grip_y - had_y
                vx, vy = vx + jx, vy + jy
                wx, wy, wz = wx - k * z * jy, wy + k * z * jx, wz + k * (x * jy - y * jx)
                corner[4:] = grip_x, grip_y, up
        self.velocity, self.spin = (vx, vy, vz), (wx, wy, wz)
