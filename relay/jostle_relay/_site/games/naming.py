"""Which files of a folder a game names.

Each is given as a pair: the name that the game will ask for, and the name on disk. The two may
differ in capitals and in how accents are stored.
"""

import functools
import re
import string
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from jostle_relay._site.games.folder import Folder, composed, folded
from jostle_relay._site.games.paths import DEEP, HOLE, Paths, tidy
from jostle_relay._site.games.source import LONGEST_PATH
from jostle_relay._site.kinds import is_data, is_media

Named = Iterator[tuple[str, str]]

# Quoted text and bare cells, in whichever format a data file is.
DATA_WORDS = (
    re.compile(rf"""["']([^"'\n]{{1,{LONGEST_PATH}}})["']"""),
    re.compile(rf"""[^\n\t,;"']{{1,{LONGEST_PATH}}}"""),
)


def named_in_code(folder: Folder, paths: Paths) -> Named:
    """Whole names come first."""
    holed = sorted(text for text in paths.templates if HOLE in text or DEEP in text)
    yield from named_whole(folder, paths.templates.difference(holed))
    for template in holed:
        yield from _fitting(folder, template)
    yield from named_in_parts(folder, paths, paths.words)


def named_whole(folder: Folder, names: Iterable[str]) -> Named:
    for name in sorted(names):
        if _wanted(name) and (real := folder.spelling(name)) and _served(folder, real):
            yield name, real


def named_in_parts(folder: Folder, paths: Paths, words: Collection[str]) -> Named:
    """Where a word of the game's is needed to fill a hole, as any text would fit too much."""
    files = [word for word in words if _wanted(word)]
    yield from named_whole(folder, {start[:-1] + file for start in paths.starts for file in files})

    spelt = {folded(word): word for word in sorted(words)}
    deep = [word for word in words if "/" in word]
    for template in sorted(filter(is_media, paths.templates)):
        if template.count(HOLE) == 1:  # f"art/{kind}.png" and "birds/owl"
            yield from named_whole(folder, {template.replace(HOLE, word) for word in deep})
        if template.startswith(HOLE) and "/" not in template:  # f"{kind}{n}.png" and "owl"
            for entry in folder.entries(""):
                for cut in range(1, len(entry)):
                    start = entry[:cut]
                    start = start if folded(start) in spelt else start.rstrip(string.digits)
                    if word := spelt.get(folded(start)):
                        filled = template.replace(HOLE, word + entry[len(start) : cut], 1)
                        if (name := _respelt(filled, entry)) and _served(folder, entry):
                            yield name, entry


def included(folder: Folder, patterns: Iterable[str]) -> Named:
    """A pattern may be a file's or a folder's name. Its `*` also matches slashes."""
    for pattern in map(tidy, patterns):
        start = re.split(r"[*?[]", pattern)[0].rpartition("/")[0]
        wanted = folded(pattern)
        for real in sorted(folder.walk(start and (folder.spelling(start) or start))):
            name = folded(real)
            matches = f"{name}/".startswith(f"{wanted}/") or fnmatchcase(name, wanted)
            if matches and (_served(folder, real) or not _wanted(real)):
                yield composed(real), real


@functools.lru_cache(maxsize=256)
def words_in(data: bytes) -> frozenset[str]:
    text = data.decode(errors="replace")
    words = {word.strip() for pattern in DATA_WORDS for word in pattern.findall(text)}
    return frozenset(tidy(word) for word in words if word.isprintable()) - {""}


def _wanted(name: str) -> bool:
    return is_data(name) or is_media(name)


def _served(folder: Folder, real: str) -> bool:
    """A link counts only if it leads to a file of its own kind."""
    path = _wanted(real) and folder.file(real)
    return bool(path and (is_media if is_media(real) else is_data)(path.name))


def _fitting(folder: Folder, template: str) -> Named:
    # With nothing before it, a hole would fit a whole desktop. There it stands for a number.
    numbered = template.startswith((HOLE, DEEP))
    places = [("", "")]
    for part in template.replace(DEEP, f"{DEEP}/").split("/"):
        below: dict[str, str] = {}
        for name, real in places:
            if part == DEEP:
                inside = {path[len(real) :] for path in folder.walk(real[:-1])} if real else ()
                steps = {path[: path.rfind("/") + 1] for path in inside}
                below |= {name + composed(step): real + step for step in steps}
                continue
            for entry in folder.entries(real):
                spelt = _respelt(part, entry, numbered and not real)
                # Of two names that differ only in capitals, the game's own wins.
                if spelt and (f"{name}{spelt}/" not in below or spelt == composed(entry)):
                    below[f"{name}{spelt}/"] = f"{real}{entry}/"
        places = sorted(below.items())
    for name, real in places:
        if _served(folder, real[:-1]):
            yield name[:-1], real[:-1]


def _respelt(template: str, entry: str, numbered: bool = False) -> str | None:
    """If an entry of a folder fits a template, the template with its holes filled from it."""
    first, *rest = template.split(HOLE)
    holes = [r"(\d+)" if numbered and not index else "(.*)" for index in range(len(rest))]
    pattern = "".join(
        hole + re.escape(composed(text))
        for hole, text in zip(["", *holes], [first, *rest], strict=True)
    )
    if not (match := re.fullmatch(pattern, composed(entry), re.IGNORECASE)):
        return None
    return first + "".join(fill + text for fill, text in zip(match.groups(), rest, strict=True))
