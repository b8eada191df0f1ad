"""The installed packages that a game names with `Game(packages=...)`, and those they need."""

import functools
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from jostle_relay._site.games.errors import GameFileError
from jostle_relay._site.runtime import pins

# Where they lie in a bundle. No file of the author's can, as hidden names are never served.
PREFIX = ".packages/"

IN_EVERY_TAB = frozenset({"jostle", "pymunk", "msgpack", "cffi"})
BROWSER_MODULES = frozenset({"js", "pyodide", "pyodide_js"})
COMPILED_SUFFIXES = (".so", ".pyd", ".dll", ".dylib")
LICENCE_NAMES = ("licen", "copying", "notice", "authors")  # how such files' names start
# The rest of a .dist-info folder describes this machine.
PUBLIC_METADATA = ("metadata", "entry_points", *LICENCE_NAMES)
TAB = {
    "implementation_name": "cpython",
    "os_name": "posix",
    "platform_machine": "wasm32",
    "platform_python_implementation": "CPython",
    "platform_system": "Emscripten",
    "python_full_version": f"{pins.PYTHON}.0",
    "python_version": pins.PYTHON,
    "sys_platform": "emscripten",
}


def package_files(names: tuple[str, ...]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    wanted = [(_parse(name), "The game") for name in names]
    seen: set[tuple[str, frozenset[str]]] = set()
    while wanted:
        requirement, asker = wanted.pop()
        name = canonicalize_name(requirement.name)
        if name in IN_EVERY_TAB or (key := (name, frozenset(requirement.extras))) in seen:
            continue
        seen.add(key)
        found = _installed(requirement, asker)
        files |= _read(found.name, found.version, str(found.locate_file("")))
        wanted += [(need, found.name) for need in _needs(found, requirement.extras)]
    return files


def _parse(name: str) -> Requirement:
    try:
        return Requirement(name)
    except InvalidRequirement:
        raise GameFileError(f"In Game(packages=...), {name!r} is not a package's name.") from None


def _installed(requirement: Requirement, asker: str) -> metadata.Distribution:
    try:
        found = metadata.distribution(requirement.name)
    except metadata.PackageNotFoundError:
        # People know some packages by the name that they import.
        if not (providers := metadata.packages_distributions().get(requirement.name)):
            raise GameFileError(
                f"{asker} needs the package {requirement.name}, which is not installed. "
                "Install it with pip, in the same environment as Jostle."
            ) from None
        found = metadata.distribution(providers[0])
    if not requirement.specifier.contains(found.version, prereleases=True):
        raise GameFileError(
            f"{asker} needs {requirement.name}{requirement.specifier}, "
            f"but {found.version} is installed."
        )
    return found


def _needs(found: metadata.Distribution, extras: set[str]) -> Iterator[Requirement]:
    for need in map(_parse, found.requires or ()):
        if not need.marker or any(need.marker.evaluate(TAB | {"extra": e}) for e in {"", *extras}):
            yield need


@functools.lru_cache(maxsize=64)
def _read(name: str, version: str, location: str) -> Mapping[str, bytes]:
    """`version` and `location` are here so that an upgrade is read afresh."""
    files = {}
    code = editable = False
    for path in metadata.distribution(name).files or ():
        top, *rest = path.parts
        if top == ".." or path.is_absolute() or "__pycache__" in rest or top == "__pycache__":
            continue
        if path.suffix in COMPILED_SUFFIXES:
            raise GameFileError(
                f"The package {name} has compiled code ({path.name}), which a browser cannot "
                "run. Game(packages=...) takes pure-Python packages only."
            )
        if top.endswith((".dist-info", ".egg-info")):
            if not rest[0].lower().startswith(PUBLIC_METADATA):
                continue
        elif path.suffix == ".pth" or top.startswith("__editable__"):
            editable = True
            continue
        code |= path.suffix == ".py"
        try:
            files[PREFIX + path.as_posix()] = Path(location, path).read_bytes()
        except OSError as error:
            raise GameFileError(f"The package {name} lacks {path}. Install it again.") from error
    if not code and (editable or not files):
        raise GameFileError(
            f"The package {name} lists no modules of its own. If it was installed with "
            "`pip install -e`, install it without -e, or put it beside the game's file."
        )
    return files
