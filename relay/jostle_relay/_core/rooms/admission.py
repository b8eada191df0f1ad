"""Who may come in: the limits for the relay and for each address, and rooms' passwords.

A password is kept as a salt followed by an scrypt digest.
"""

import hashlib
import hmac
from collections import Counter
from collections.abc import Callable
from functools import partial
from random import Random

from jostle._protocol.messages import Hello
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.limits import Limits
from jostle_relay._core.model.link import Link
from jostle_relay._core.model.room import Group

from . import people

SALT_BYTES = 16
# Trying a password counts as this many attempts, which keeps guessing slow.
GUESS_COST = 5
_MINUTE = 60.0


class Doorway:
    """The address "" is the relay's own machine, which has no limits of its own."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._open: Counter[str] = Counter()
        self._attempts: Counter[str] = Counter()
        self._since = 0.0
        self.connections = 0

    def enter(self, address: str, now: float) -> None:
        """Count a connection until `leave`, or refuse it."""
        limits = self._limits
        if now - self._since >= _MINUTE:
            self._attempts.clear()
            self._since = now
        if address:
            self._attempts[address] += 1
            if self._attempts[address] > limits.joins_per_minute:
                text = "There have been too many attempts to join from your network. Wait a minute."
                raise RefusalError("too_many_joins", text, fatal=True)
            if self._open[address] >= limits.connections_per_address:
                text = (
                    f"Your network has {limits.connections_per_address} connections to this "
                    "relay, which is its limit. Close some tabs."
                )
                raise RefusalError("too_many_connections", text, fatal=True)
        if self.connections >= limits.connections:
            text = "This relay has all the players that it can take. Try again later."
            raise RefusalError("relay_full", text, fatal=True)
        self._open[address] += 1
        self.connections += 1

    def guessed(self, address: str) -> None:
        self._attempts[address] += GUESS_COST - 1

    def leave(self, address: str) -> None:
        self.connections -= 1
        self._open[address] -= 1
        if not self._open[address]:
            del self._open[address]


def stretch(password: str, salt: bytes) -> bytes:
    """Slow by design, and safe to run in a thread. Stored rooms depend on these parameters."""
    return salt + hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1, dklen=32)


def chore(group: Group | None, hello: Hello, random: Random) -> Callable[[], bytes] | None:
    """The stretching that `check_password` or `choose_password` will call for, if any."""
    if not hello.password:
        return None
    if not (group and group.password):
        return partial(stretch, hello.password, random.randbytes(SALT_BYTES))
    if people.knows(group, hello):
        return None
    return partial(stretch, hello.password, group.password[:SALT_BYTES])


def choose_password(link: Link, hello: Hello, random: Random) -> bytes:
    """What a new group keeps."""
    if not hello.password:
        return b""
    return link.stretched or stretch(hello.password, random.randbytes(SALT_BYTES))


def check_password(group: Group, link: Link, hello: Hello) -> None:
    """A resume token or a browser's key proves that its holder once knew the password."""
    if not group.password or people.knows(group, hello):
        return
    if hello.password:
        salt, stretched = group.password[:SALT_BYTES], link.stretched
        if not stretched.startswith(salt):
            stretched = stretch(hello.password, salt)
        if hmac.compare_digest(stretched, group.password):
            return
    raise RefusalError("password", "Enter the room's password to join.", fatal=True)
