"""Giving a game's `random` the same draws in every tab, and in every run of a step."""

import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def random_kept() -> Iterator[None]:
    """Afterwards `random` goes on from where it was, however it has been seeded."""
    outer = random.getstate()
    try:
        yield
    finally:
        random.setstate(outer)


@contextmanager
def seeded(seed: int | str) -> Iterator[None]:
    """Meanwhile `random` gives the draws that it gives in every other tab."""
    with random_kept():
        random.seed(seed)
        yield
