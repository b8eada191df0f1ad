"""Finding people: the public list of rooms, and the game that those behind a code are playing."""

from collections.abc import Collection, Iterable, Mapping

from .model.room import Group, Room
from .rooms import groups

_MOST_ROOMS_LISTED = 100

Key = tuple[str, str]
"""A game's id and a room's name."""
Listing = tuple[str, str, int, int]
"""A public room's game, name, players and seats."""


def listings(rooms: Mapping[Key, Room]) -> list[Listing]:
    """Listed rooms that anyone can join, with someone in them and a seat free.

    A group is listed once: in the creator's game if that has a seat, else in its fullest.
    """
    found: dict[Group, list[Listing]] = {}
    for (game, name), room in rooms.items():
        if room.group.listed and not room.group.locked and not room.group.password:
            players = sum(member.seat is not None for member in room.people)
            seats = min(room.level.seats, room.limits.players_per_room)
            if 0 < players < seats:
                found.setdefault(room.group, []).append((game, name, players, seats))
    return [_foremost(group, choices) for group, choices in found.items()]


def _foremost(group: Group, choices: list[Listing]) -> Listing:
    creators, _ = groups.find_creator(group)
    return max(choices, key=lambda each: (each[0] == creators, each[2]))


def fullest(listed: Iterable[Listing], games: Collection[str]) -> list[Listing]:
    """Those of some games, fullest first. Of two for one room, the later counts."""
    found = {each[:2]: each for each in listed if each[0] in games}.values()
    return sorted(found, key=lambda each: (each[2], each[1]), reverse=True)[:_MOST_ROOMS_LISTED]


def game_of(group: Group) -> str | None:
    """The creator's game, else the one with the most people. None if there is nobody."""
    people = {game: len(room.people) for game, room in group.rooms.items() if room.people}
    return groups.find_creator(group)[0] or max(people, key=people.__getitem__, default=None)
