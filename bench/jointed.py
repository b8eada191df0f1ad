"""A tab's Python work for one step in rooms of jointed things, and with ten times as many."""

from bench.figures import Figure
from bench.scenes import DRIVERS
from bench.step import against_bare, measure


def figures(quick: bool) -> list[Figure]:
    cars, beams = ((DRIVERS, 2 * DRIVERS), (10, 20)) if quick else ((8, 80), (100, 1000))
    scenes = [*[("cars", count) for count in cars], *[("bridges", count) for count in beams]]
    few, many, one, ten = measure(scenes, *((1, 30) if quick else (11, 120)))
    return [
        against_bare(
            few, "watcher", "Python work a step, one of eight players with a car each", 10
        ),
        against_bare(many, "watcher", f"The same, with {cars[1]} cars among them"),
        against_bare(one, "owner", f"The same, owning a swaying bridge of {beams[0]} beams"),
        against_bare(one, "watcher", "The same, watching it"),
        against_bare(ten, "owner", f"The same, owning bridges of {beams[1]:,} beams in all"),
        against_bare(ten, "watcher", "The same, watching those"),
    ]
