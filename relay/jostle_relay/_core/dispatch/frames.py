"""Reading what a tab has sent."""

from jostle._protocol import messages as m
from jostle._protocol.schema import MalformedError
from jostle._protocol.wire import VersionError, read_upward


def decode(frame: bytes) -> list[m.Upward] | m.Refused:
    """Safe to call from another thread."""
    try:
        return read_upward(frame)
    except MalformedError as error:
        return unreadable(error)


def unreadable(error: MalformedError) -> m.Refused:
    if isinstance(error, VersionError):
        text = (
            "This page and the relay are different versions of Jostle. Reload the page. "
            "If that does not help, its author must rebuild the site with the relay's version."
        )
        return m.Refused("version", text, True)
    return m.Refused("malformed", f"The relay could not read a message: {error}.", True)


def count_messages(frame: bytes) -> int:
    """From the array's header, so that a flood is refused before it is parsed."""
    first = frame[0] if frame else 0
    if first == 0xDC or first == 0xDD:
        return int.from_bytes(frame[1 : 3 if first == 0xDC else 5]) or 1
    return first & 0xF or 1
