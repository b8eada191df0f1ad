"""The files that a command hands out: the option that adds some, and the list of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated

import typer

from jostle_relay._site.games.bundle import Bundle
from jostle_tools.cli._terminal import printable

MOST_LISTED = 12

Include = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        envvar="JOSTLE_INCLUDE",
        help="Files to hand out although the code does not name them, as 'art/*'.",
    ),
]


def handed_out(bundle: Bundle, cover: str | None = None) -> str:
    names = {*bundle.sources, *bundle.media.values(), *filter(None, [cover])}
    return f"Players can download: {listed(names)}"


def listed(names: Iterable[str]) -> str:
    """Every folder is named, and the files of those that have few."""
    folders = defaultdict[str, list[str]](list)
    for name in sorted(names):
        folders[name.rpartition("/")[0]].append(name)
    parts: list[str] = []
    for folder, files in sorted(folders.items()):
        parts += (
            [f"{len(files)} files in {folder}/"] if folder and len(files) > MOST_LISTED else files
        )
    return printable(", ".join(parts))
