"""Makes the pictures and sounds that the repository holds. The last three need Chromium."""

import argparse
from pathlib import Path

from artwork import cave_pictures, covers, editor, readme, tank_pictures, tank_sounds

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "client/jostle_examples"
JOBS = {
    "sprites": (tank_pictures.write, EXAMPLES / "art"),
    "tiles": (cave_pictures.write, EXAMPLES / "art"),
    "sounds": (tank_sounds.write, EXAMPLES / "art"),
    "covers": (covers.write, EXAMPLES / "covers"),
    "editor": (editor.write, ROOT / "docs"),
    "readme": (readme.write, ROOT / "docs"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/artwork", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(JOBS)}")
    names = parser.parse_args().names or list(JOBS)
    if unknown := [name for name in names if name not in JOBS]:
        parser.error(f"there is no {unknown[0]!r} to make. Choose from: {', '.join(JOBS)}")
    for write, folder in (JOBS[name] for name in names):
        folder.mkdir(exist_ok=True)
        write(folder)
