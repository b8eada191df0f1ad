"""Dice that land on the numbers that the relay drew."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Roll:
    values: tuple[int, ...]
