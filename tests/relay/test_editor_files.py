"""The editor's libraries, and the names that it completes."""

import functools
import hashlib
import http.server
import json
import threading
from pathlib import Path

import pymunk
import pytest
from starlette.testclient import TestClient

import jostle
from jostle import Game, Player, Room, Screen
from jostle._physics import tags
from jostle_relay import create_app
from jostle_relay._site.editor import pins
from jostle_relay._site.editor.libraries import prepare_libraries
from jostle_relay._site.editor.names import names_in
from jostle_relay._site.runtime.packing import archive
from jostle_relay._site.runtime.steps import SetupError


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The file of one pinned library, on a mirror."""
    folder = tmp_path / "mirror/npm/@some/thing@1.0"
    folder.mkdir(parents=True)
    (folder / "index.js").write_text("export {};")
    (folder / "LICENSE").write_text("Free")
    pin = pins.Library(
        "@some/thing", "1.0", hashlib.sha256(b"export {};Free").hexdigest(), "index.js"
    )
    monkeypatch.setattr(pins, "LIBRARIES", (pin,))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("JOSTLE_RUNTIME_MIRROR", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setenv("JOSTLE_RUNTIME_SOURCE", "distribution")
        monkeypatch.setenv("JOSTLE_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        yield folder / "index.js"
        mirror.shutdown()


def test_a_library_is_fetched_once_and_served_with_its_licence(module):
    shelf = prepare_libraries()
    module.unlink()
    served = TestClient(create_app()).get(f"edit/libraries/{shelf.digest}/some-thing.js")
    assert served.text == "/*!\nFree*/\nexport {};"


def test_a_library_that_is_not_the_pinned_one_is_refused(module, caplog):
    module.write_text("alert(1);")
    with pytest.raises(SetupError, match=r"@some/thing@1\.0 does not have its pinned"):
        prepare_libraries()
    page = TestClient(create_app()).get("edit")
    assert (page.status_code, "Its log says why" in page.text) == (503, True)
    assert "pinned SHA-256" in caplog.text


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    folders = [Path(package.__file__).parent for package in (jostle, pymunk)]
    files = {f"{each.name}/{p.name}": p.read_bytes() for each in folders for p in each.glob("*.py")}
    (path := tmp_path_factory.mktemp("names") / "all.zip").write_bytes(archive(files))
    return json.loads(names_in(path))


@pytest.mark.parametrize(
    "kind", [Game, Room, Screen, Player, pymunk.Body, pymunk.Space, pymunk.Circle, pymunk.PinJoint]
)
def test_every_public_member_is_completed_and_no_private_one(names, kind):
    completed = set(names[kind.__name__])
    # `copy` comes from a private class of pymunk's.
    public = {name for name in dir(kind) if not name.startswith("_")} - {"copy"}
    of_games = {name for name, each in vars(kind).items() if isinstance(each, tags._Noticed)}
    assert public - of_games <= completed
    assert not [name for name in completed if name.startswith("_")]


def test_a_name_has_its_parameters_its_type_and_its_docstring(names):
    assert set(jostle.__all__) <= set(names["jostle"])
    assert names["pymunk"]["Circle"]["detail"].startswith("(body, radius")
    assert names["Body"]["position"]["gives"] == "Vec2d"
    assert "gravity" in names["Space"]["gravity"]["doc"].lower()
    assert names["Game"]["setup"]["doc"].splitlines()[0] == Game.setup.__doc__.splitlines()[0]
