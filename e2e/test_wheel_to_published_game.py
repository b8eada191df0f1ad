"""A new user's whole way, with nothing of the checkout in reach but its wheel."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

from commands import Command

from jostle.testing.browser import Tabs

CHECKOUT = Path(__file__).parent.parent

ADDITION = """
import segno

print("Un carré de", len(segno.make_qr(open("mots.txt").read()).matrix))
PICTURE = "art/é.svg"
"""


def code_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "-info/" not in name}


def test_new_test_build_and_play(tmp_path, _jostle_browser):  # noqa: PT019
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYT")}
    clean["PYTHONUNBUFFERED"] = "1"

    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT)
    (wheel,) = tmp_path.glob("jostle-*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python, jostle = programs / "python", programs / "jostle"
    install = (sys.executable, "-m", "pip", "--python", python, "install", "--no-compile")
    run(*install, wheel)

    run(jostle, "new", "mon café")
    project = tmp_path / "mon café"
    (vendored,) = (project / "vendor").iterdir()
    assert code_in(vendored) == code_in(wheel)
    run(python, "-m", "pip", "uninstall", "--yes", "jostle")
    run(*install, "-r", "requirements.txt", cwd=project)
    assert "3 passed" in run(programs / "pytest", cwd=project)

    # The author adds a package, some data and a picture, in an editor on Windows.
    game = project / "game.py"
    source = game.read_text("utf-8").replace("size=(20, 12)", 'packages=["segno"]') + ADDITION
    game.write_text(source, "utf-8-sig", newline="\r\n")
    (project / "mots.txt").write_text("bonjour")
    (project / "art").mkdir()
    (project / "art/é.svg").write_text("<svg/>")

    host = (python, "-m", "http.server", "--bind", "127.0.0.1", "0")
    rooms = (jostle, "serve", "--relay-only", "--port", "0")
    (tmp_path / "www").mkdir()
    with (
        Command(*host, cwd=tmp_path / "www", env=clean) as files,
        Command(*rooms, cwd=tmp_path, env=clean) as relay,
    ):
        address = relay.link().replace("http", "ws")
        run(jostle, "build", "game.py", "--relay", address, cwd=project)
        (tmp_path / "www/some one").mkdir()
        (project / "dist").rename(tmp_path / "www/some one/play")
        site = files.link() + "some%20one/play/"

        tabs = Tabs(_jostle_browser, site)
        ann, bob = tabs(2)
        start = ann.body(first := "body#0.0")
        with bob.holding("ArrowRight"):
            ann.wait_for_body(first, lambda crate: crate.x > start.x + 1)

        assert "log: Un carré de 21" in ann.console
        assert ann.page.title() == "Mon café"
        assert ann.page.evaluate("fetch('games/game/assets/art/é.svg').then(r => r.ok)")
        ann.page.click("#open-rooms")
        ann.page.get_by_text("No public rooms yet").wait_for()
        elsewhere = {urlsplit(url).netloc for url in tabs.requests if not url.startswith(site)}
        assert elsewhere == {urlsplit(address).netloc}
        assert not tabs._uncaught()

        link = f"{site}?room={tabs.room}"
        with Command(jostle, "bots", game, "--url", link, "-n", "1", env=clean):
            ann.wait_for(lambda world: len(world.players) == 3)
