"""Test a game without a browser: `Sim` runs the real relay and real clients in virtual time."""

from ._sim import JoinError, Peer, Sim

__all__ = ["JoinError", "Peer", "Sim"]
