"""Jostle's relay: rooms, ownership tokens, and the server that hands a game to browsers."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jostle_relay._web.app import create_app

__all__ = ["create_app"]


def __getattr__(name: str) -> object:
    # Lazy, so that the simulated network can use the room logic without loading a web server.
    if name == "create_app":
        from jostle_relay._web.app import create_app

        return create_app
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
