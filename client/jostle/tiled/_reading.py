"""Opens a map with pytiled-parser, and refuses by name what `Map` would show wrongly."""

import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import pytiled_parser as parser
from pymunk import Vec2d

from jostle.errors import UsageError

_FORMAT = "In Map Properties, set Tile Layer Format to CSV or Base64 (zlib compressed)."
# What the parser misreads, passes over or fails on with no word of why.
_UNREADABLE = {
    r'\stemplate="|"template"\s*:': ("object templates", "Select those objects and press Detach."),
    r'compression"?\s*[=:]\s*"zstd"': ("Zstandard compression", _FORMAT),
    r"<(data|chunk)\b[^>]*>\s*<tile\b": ("the XML tile layer format", _FORMAT),
    r'type="color" value=""|"type"\s*:\s*"color",\s*"value"\s*:\s*""': (
        "a colour property that is not set",
        "Give it a colour, or remove it.",
    ),
    r'<property\b[^>]*\stype="class"': ("a property that is a class, in XML", "Save it as JSON."),
    r"<object\b(?![^>]*\sheight=)[^>]*\swidth=": ("an object with no height", "Use a polyline."),
    r'<capsule\b|"capsule"\s*:': ("capsule objects", "Use a polygon."),
    r'[\s"]mode"?\s*[=:]\s*"(?!normal)': ("a layer's blend mode", "Set it to Normal."),
}


class Sheet(NamedTuple):
    """A layer of tiles or objects, with what it inherits from its groups."""

    layer: parser.TileLayer | parser.ObjectLayer
    names: tuple[str, ...]
    offset: Vec2d
    opacity: float
    """0 if it is hidden."""


def unsupported(file: Path, what: str, fix: str) -> UsageError:
    return UsageError(f"{file.name} uses {what}, which Jostle does not support. {fix}")


def read(file: Path) -> parser.TiledMap:
    try:
        text = file.read_text("utf-8-sig")
        for pattern, words in _UNREADABLE.items():
            if re.search(pattern, text):
                raise unsupported(file, *words)
        tiled = parser.parse_map(file, "utf-8-sig")
    except OSError as error:
        missing = Path(error.filename or file).name
        raise UsageError(
            f"The map {file.name} cannot be read: {missing}: {error.strerror}. "
            "A map and all that it uses must be in the game's folder."
        ) from None
    except (
        *(ParseError, parser.UnknownFormat, zlib.error, EOFError),
        *(LookupError, ValueError, TypeError, AttributeError, RuntimeError),
    ) as error:
        raise UsageError(
            f"{file.name} or one of its tilesets is damaged, or is not a map "
            f"({type(error).__name__}: {error}). Open it in Tiled 1.2 or later, and save it again."
        ) from None
    if tiled.orientation != "orthogonal":
        raise unsupported(file, f"the {tiled.orientation} orientation", "Make it orthogonal.")
    return tiled


def sheets(file: Path, layers: Iterable[parser.Layer], group: Sheet | None) -> Iterator[Sheet]:
    """Bottom first."""
    _, names, offset, opacity = group or (None, (), Vec2d(0, 0), 1.0)
    for layer in layers:
        shown = opacity * layer.opacity * layer.visible
        sheet = Sheet(layer, (*names, layer.name), offset + layer.offset, shown)  # type: ignore[arg-type]
        trouble = (
            (isinstance(layer, parser.ImageLayer) and "an image layer")
            or (layer.parallax_factor != (1, 1) and "parallax")
            or (layer.tint_color not in (None, (255, 255, 255, 255)) and "a tint colour")
        )
        if trouble and shown:
            fix = "Hide the layer, and draw it with screen.image."
            raise unsupported(file, f"{trouble} ({layer.name!r})", fix)
        if isinstance(layer, parser.LayerGroup):
            yield from sheets(file, layer.layers or (), sheet)
        elif not isinstance(layer, parser.ImageLayer):
            yield sheet
