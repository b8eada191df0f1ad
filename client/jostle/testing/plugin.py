"""The pytest plugin: the `sim`, `relay` and `tabs` fixtures.

pytest loads this in every project where Jostle is installed, so imports wait until needed.
"""

from __future__ import annotations

import codecs
import re
import shutil
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from playwright.sync_api import Browser

    from jostle.testing import Sim
    from jostle.testing.browser import Tabs
    from jostle.testing.relay import Relay

_EVIDENCE_FOLDER = "test-results"
_TABS = pytest.StashKey["tuple[Tabs, Relay]"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "jostle(game, **sim_options): the game for `sim`, `relay` and `tabs`, as a path from the "
        "test's folder or an example's name; other keywords go to Sim",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _TABS in item.stash:
        report.sections.append(("Jostle", _keep_evidence(item)))
    return report


def _keep_evidence(item: pytest.Item) -> str:
    tabs, relay = item.stash[_TABS]
    name = re.sub(r"[^\w.-]+", "-", item.nodeid)[-120:]
    folder = item.config.rootpath / _EVIDENCE_FOLDER / name
    tabs._keep_evidence(folder)
    shutil.copyfile(relay.log, folder / "relay.log")
    return f"Screenshots, console logs and the relay's log are in {folder}"


def _marked(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The `jostle` marks' options, a test's own overriding its module's."""
    options: dict[str, Any] = {}
    for mark in reversed(list(request.node.iter_markers("jostle"))):
        options |= mark.kwargs | ({"game": mark.args[0]} if mark.args else {})
    if isinstance(options.get("rules"), str | Path):
        options["rules"] = request.path.parent / options["rules"]
    return options


def _example(name: object) -> Path:
    import jostle_examples

    return Path(jostle_examples.__file__).with_name(f"{name}.py")


@pytest.fixture
def jostle_game(request: pytest.FixtureRequest) -> Path:
    """The game's file: the `jostle` mark's, or the nearest game.py in or above the test's folder.

    Override this fixture to choose it some other way.
    """
    folder = request.path.parent
    if game := _marked(request).get("game"):
        is_example = isinstance(game, str) and game.isidentifier()
        path = _example(game) if is_example else (folder / game).resolve()
        if not path.is_file():
            pytest.fail(f"The jostle mark names {game!r}, but there is no {path}.", pytrace=False)
        return path
    for parent in (folder, *folder.parents):
        if (parent / "game.py").is_file():
            return parent / "game.py"
    pytest.fail(
        f"There is no game.py in or above {folder}. "
        'Name the game with @pytest.mark.jostle("path/to/game.py").',
        pytrace=False,
    )


def _folder_as_in_a_tab(request: pytest.FixtureRequest, game: Path) -> Path:
    """The game's own, unless tabs get a file without its byte-order mark, or spelt otherwise."""
    from jostle_relay._site.games.bundle import GameFile, GameFileError

    try:
        bundle = GameFile.at(game).bundle()
    except GameFileError:
        return game.parent  # Sim can run a game that could not be served.
    files = bundle.own
    data = (game.resolve().parent / name for name in bundle.sources if not name.endswith(".py"))
    marked = any(path.read_bytes().startswith(codecs.BOM_UTF8) for path in data)
    if not marked and files.keys() == bundle.sources:
        return game.parent
    folder: Path = request.getfixturevalue("tmp_path_factory").mktemp("game")
    media = {
        name: (game.resolve().parent / real).read_bytes() for name, real in bundle.media.items()
    }
    for name, content in (files | media).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def sim(request: pytest.FixtureRequest, jostle_game: Path, monkeypatch: pytest.MonkeyPatch) -> Sim:
    """The game on a simulated network, with nobody in the room yet."""
    from jostle._loading import load_game
    from jostle.testing import Sim

    options = _marked(request)
    options.pop("game", None)
    monkeypatch.chdir(_folder_as_in_a_tab(request, jostle_game))  # so that open("words.txt") works
    # A test that has imported the game's rules or prefabs must be given that same game.
    imported = sys.modules.get(jostle_game.stem)
    file = getattr(imported, "__file__", None)
    game = getattr(imported, "game", None) if file and jostle_game.samefile(file) else None
    return Sim(game or load_game(jostle_game.name), **options)


@pytest.fixture
def relay(
    request: pytest.FixtureRequest, jostle_game: Path, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Relay]:
    """A relay process that serves the game on loopback."""
    from jostle.testing.relay import Relay

    game = None if jostle_game == _example(jostle_game.stem) else jostle_game
    rules = _marked(request).get("rules")
    arguments = ["--rules", str(rules)] if isinstance(rules, Path) else []
    relay = Relay(game, tmp_path_factory.mktemp("relay") / "relay.log", arguments)
    try:
        relay.start()
        yield relay
    finally:
        relay.stop()


# Not shared between tests: while Playwright is up, `asyncio.run` fails in this thread.
@pytest.fixture
def _jostle_browser() -> Iterator[Browser]:
    from jostle.testing.browser import _launch

    with _launch() as browser:
        yield browser


@pytest.fixture
def tabs(
    request: pytest.FixtureRequest, _jostle_browser: Browser, relay: Relay, jostle_game: Path
) -> Iterator[Tabs]:
    """Opens the game in real Chromium tabs, all in one fresh room."""
    from jostle.testing.browser import Tabs

    example = jostle_game.stem if jostle_game == _example(jostle_game.stem) else None
    tabs = Tabs(_jostle_browser, relay.url, example)
    request.node.stash[_TABS] = tabs, relay
    try:
        yield tabs
        if uncaught := tabs._uncaught():
            pytest.fail("\n".join([*uncaught, _keep_evidence(request.node)]), pytrace=False)
    finally:
        del request.node.stash[_TABS]
        tabs._close()
