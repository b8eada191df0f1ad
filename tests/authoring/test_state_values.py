"""The state comes back as it was written, and outside rules it can be read in every usual way."""

import copy
from collections import Counter, defaultdict, deque
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, Flag
from functools import cached_property
from typing import NamedTuple

import pytest

from jostle import Game, UsageError
from jostle.testing import Sim


class Cell(NamedTuple):
    x: int
    marks: list


class Keys(Flag):
    RED = 1
    BLUE = 2


class Way(tuple, Enum):
    UP = (0, 1)


@dataclass(order=True, slots=True)
class Card:
    class Kind(Enum):
        HEART = 1

    rank: int
    kind: Kind = field(default=Kind.HEART, compare=False)


@dataclass
class Tile:
    class Kind(Enum):
        GRASS = 1

    kind: Kind


@dataclass
class Table:
    value: object = None
    card: Card = field(default_factory=lambda: Card(5))
    tile: Tile | None = None

    @cached_property
    def high(self):
        return self.card.rank > 3


game = Game(state=Table)


@game.rule
def put(room, sender, value):
    assert room.state.high
    room.state.value = value


def shown(value):
    sim = Sim(game)
    ann = sim.join("ann")
    for _ in range(2):
        ann.room.call(put, value)
    sim.run(0.3)
    return sim.join("late").room.state


@pytest.mark.parametrize(
    "value",
    [
        {frozenset({1, 2}): "pair"},
        Cell(1, [2]),
        Counter(a=2),
        defaultdict(list, a=[1]),
        deque([1, 2], maxlen=2),
        [Card.Kind.HEART, Tile.Kind.GRASS, Keys.RED | Keys.BLUE, Way.UP],
    ],
    ids=repr,
)
def test_a_value_keeps_its_type(value):
    got = shown(value).value
    assert got == value
    assert isinstance(got, type(value))
    assert repr(copy.deepcopy(got)) == repr(shown(got).value) == repr(value)


@pytest.mark.parametrize(
    ("value", "write"),
    [
        (Cell(1, []), lambda cell: cell.marks.append(1)),
        (Counter(), lambda counter: counter.update("a")),
        (defaultdict(list), lambda lists: lists["new"].append(1)),
        (deque([1]), lambda queue: queue.rotate()),
    ],
)
def test_only_a_copy_can_be_changed(value, write):
    state = shown(value)
    with pytest.raises(UsageError, match="or a rule"):
        write(state.value)
    write(copy.deepcopy(state).value)
    assert state.value == value


def test_it_is_an_ordinary_dataclass_to_read():
    state = shown(defaultdict(int, a=1))
    assert Card(4) < state.card < Card(6)
    assert state.card == Card(5, None)
    assert replace(state.card, rank=6) == Card(6)
    assert asdict(state.card)["rank"] == 5
    assert (state.value["b"], state.value.copy()) == (0, {"a": 1})
    copy.deepcopy(state).card.rank = 1
    assert state.card.rank == 5


def test_a_default_that_cannot_travel_is_named():
    with pytest.raises(UsageError, match="defaultdict needs a type"):
        shown(defaultdict(lambda: 3))
