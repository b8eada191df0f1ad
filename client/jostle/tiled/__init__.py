"""Levels made in the Tiled map editor. pytiled-parser reads the files."""

from ._map import Map, Thing

__all__ = ["Map", "Thing"]
