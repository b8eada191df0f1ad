"""Room passwords, kept as a salt followed by an scrypt digest."""

import hashlib
import hmac
from collections.abc import Callable
from functools import partial
from random import Random

from jostle._protocol.messages import Hello

from .link import Link, RefusalError
from .state import Room

SALT_BYTES = 16


def stretch(password: str, salt: bytes) -> bytes:
    """Slow by design, and safe to run in a thread. Stored rooms depend on these parameters."""
    return salt + hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1, dklen=32)


def chore(room: Room | None, hello: Hello, random: Random) -> Callable[[], bytes] | None:
    """The stretching that `check` or `choose` will call for, if any."""
    if not hello.password:
        return None
    if not (room and room.password):
        return partial(stretch, hello.password, random.randbytes(SALT_BYTES))
    if _knows(room, hello.resume):
        return None
    return partial(stretch, hello.password, room.password[:SALT_BYTES])


def choose(link: Link, hello: Hello, random: Random) -> bytes:
    """What a new room keeps."""
    if not hello.password:
        return b""
    return link.stretched or stretch(hello.password, random.randbytes(SALT_BYTES))


def check(room: Room, link: Link, hello: Hello) -> None:
    """A resume token proves that its holder once knew the password."""
    if not room.password or _knows(room, hello.resume):
        return
    if hello.password:
        salt, stretched = room.password[:SALT_BYTES], link.stretched
        if not stretched.startswith(salt):
            stretched = stretch(hello.password, salt)
        if hmac.compare_digest(stretched, room.password):
            return
    raise RefusalError("password", "Enter the room's password to join.", fatal=True)


def _knows(room: Room, resume: str) -> bool:
    secret = hashlib.sha256(resume.encode()).digest()
    return secret in room.departed or any(one.secret == secret for one in room.members.values())
