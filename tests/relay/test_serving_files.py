"""What the web app hands out, and what it keeps back."""

import io
import shutil
import subprocess
import sys
import zipfile

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from jostle._protocol.wire import read_downward
from jostle_relay import create_app
from jostle_relay._site import routes
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.runtime import cache
from jostle_relay._site.runtime.steps import SetupError

WASM = b"\0asm" * 1000


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path_factory):
    root = tmp_path_factory.mktemp("cache")

    def prepare():
        python = cache._write_shelf(root / "python", {"pyodide.asm.wasm": WASM}, root)
        return cache.Runtime(python, cache._write_shelf(root / "lib", {"jostle.zip": b""}, root))

    monkeypatch.setattr(routes, "prepare", prepare)
    return root


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder / next(iter(files))


def listing(client, prefix="/"):
    return client.get(f"{prefix}site.json").json()["games"][0]


def bundled(client):
    return zipfile.ZipFile(io.BytesIO(client.get(listing(client)["bundle"]).content))


def test_a_game_is_described_without_being_run(tmp_path):
    source = '"""Push\ncrates.\n\nMore."""\nraise SystemExit\ngame = Game("Crates", size=(2, 1))'
    game = listing(TestClient(create_app(write(tmp_path, {"Mon jéu.py": source}))))
    assert (game["title"], game["about"], game["file"]) == ("Crates", "Push crates.", "Mon jéu.py")
    assert game["name"].isascii()


def test_a_game_comes_with_what_it_refers_to_and_no_more(tmp_path):
    source = (
        "import helper, importlib\nfrom parts import wheel\nimportlib.import_module('late')\n"
        "open('words.txt'), open(f'levels/map{1}.json')"
    )
    wanted = {
        "game.py": source,
        "helper.py": "def f():\n    from loose.deep import thing",
        "late.py": "",
        "loose/deep.py": "from . import sibling\nfrom .other import x",
        "loose/sibling.py": "",
        "loose/other.py": "import game",
        "parts/__init__.py": "",
        "parts/wheel.py": "",
        "parts/loaded_by_name.py": "",
        "words.txt": "",
        "levels/map1.json": "{}",
    }
    write(tmp_path, dict.fromkeys(["homework.py", "passwords.txt", "levels/.draft.json"], ""))
    client = TestClient(create_app(write(tmp_path, wanted)))
    assert sorted(bundled(client).namelist()) == sorted(wanted)


def test_a_game_that_does_not_parse_is_served_for_the_tab_to_report(tmp_path):
    client = TestClient(create_app(write(tmp_path, {"game.py": "def broken(:"})))
    assert bundled(client).read("game.py") == b"def broken(:"


def test_images_and_sounds_are_served_and_revalidated(tmp_path):
    files = {"game.py": "f'art/{x}.png', 'pop.ogg'", "art/é crate.PNG": "image", "pop.ogg": "sound"}
    client = TestClient(create_app(write(tmp_path, files)))
    assets = listing(client)["assets"]
    image = client.get(assets + "art/é crate.PNG")
    assert (image.content, image.headers["content-type"]) == (b"image", "image/png")
    assert client.get(assets + "ART/e\u0301 Crate.png").content == b"image"
    assert client.get(assets + "pop.ogg").headers["content-type"] == "audio/ogg"
    known = {"If-None-Match": image.headers["etag"]}
    assert client.get(assets + "art/é crate.PNG", headers=known).status_code == 304
    write(tmp_path, {"art/é crate.PNG": "redrawn"})
    assert client.get(assets + "art/é crate.PNG", headers=known).content == b"redrawn"


def test_a_picture_is_served_only_while_the_game_names_it(tmp_path, caplog):
    game = write(tmp_path, {"game.py": "", "my passport.jpg": "", "covers/game.png": ""})
    client, url = TestClient(create_app(game)), "/games/game/assets/my passport.jpg"
    assert [client.get(url).status_code for _ in range(2)] == [404, 404]
    assert client.get(url).text == client.get("/games/game/assets/absent.jpg").text
    assert [line.partition("add ")[2] for line in caplog.messages] == [
        "--include 'my passport.jpg'"
    ]
    assert client.get("/games/game/assets/covers/game.png").status_code == 404
    assert TestClient(create_app(game, include=["my passport.jpg"])).get(url).status_code == 200

    for source, status in [("'my passport.jpg'", 200), ("", 404)]:
        game.write_text(source)
        assert client.get(url).status_code == status


def test_the_pictures_that_a_game_names_are_listed_to_load_first(tmp_path):
    source = "'ship.png', 'gone.png', '.own.png', 'pop.ogg', f'art/walk{n}.png', 'huge.png'"
    named = ["ship.png", "art/walk1.png", "art/walk2.png"]
    others = [".own.png", "pop.ogg", "holiday.png", "art/draft.png", "art/walk1.jpg"]
    files = dict.fromkeys([*named, *others], "") | {"huge.png": "x" * (17 << 20)}
    game = listing(TestClient(create_app(write(tmp_path, {"game.py": source} | files))))
    assert game["pictures"] == named


def test_an_example_comes_with_its_cover():
    client = TestClient(create_app())
    game = listing(client)
    assert client.get(game["assets"] + game["cover"]).headers["content-type"] == "image/webp"


def test_private_files_are_never_served(tmp_path):
    folder = tmp_path / "game"
    source = (
        "import env.secret, outside, alias, linked.outside\nfrom .. import outside\n"
        "'.secret.json', '../outside.json', 'env', 'linked', '.', '..', 'env/secret.json'\n"
        "'outside.png', 'env.png', 'text.png', 'env/a.png', f'linked/{x}.png', os.walk('.git')"
    )
    write(tmp_path, dict.fromkeys(["outside.py", "outside.png", "outside.json"], "SECRET"))
    hidden = [".env", ".secret.json", ".secret.py", ".git/a.png", "node_modules/a.png", "a.txt"]
    hidden += ["env/pyvenv.cfg", "env/secret.py", "env/secret.json", "env/a.png"]
    write(folder, dict.fromkeys(hidden, "SECRET"))
    links = {"outside.py": "../outside.py", "outside.png": "../outside.png", "linked": ".."}
    links |= {"alias.py": ".secret.py", "env.png": ".env", "text.png": "a.txt", "loop": "loop"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    client = TestClient(create_app(write(folder, {"game.py": source}), include=["*.png"]))

    assert bundled(client).namelist() == ["game.py"]
    escapes = ["%2e%2e/outside.png", "..%5coutside.png", "linked/outside.png", "a%00.png"]
    for name in [*hidden, *links, *escapes, str(tmp_path / "outside.png"), "x" * 999 + ".png"]:
        assert client.get(listing(client)["assets"] + name).status_code == 404, name
    for name in ["__init__.py", "%2e%2e/%2e%2e/pyproject.toml"]:
        assert client.get(f"/static/{name}").status_code == 404, name


def test_an_excluded_file_stays_out_even_when_imported_or_linked(tmp_path):
    game = write(tmp_path, {"game.py": "import rules, copy_of_rules", "rules.py": "SECRET"})
    (tmp_path / "copy_of_rules.py").symlink_to("rules.py")
    assert len(GameFile.at(game).bundle().files) == 3
    assert list(GameFile.at(game, private=[tmp_path / "rules.py"]).bundle().files) == ["game.py"]


def test_the_fingerprint_follows_the_code_and_not_how_it_was_saved(tmp_path):
    files = {"game.py": "import helper\nx = 1\n", "helper.py": "y = 1\n"}
    client = TestClient(create_app(write(tmp_path, files)))
    before = listing(client)
    write(tmp_path, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()})
    write(tmp_path, {"test_game.py": "import game"})
    assert listing(client) == before

    write(tmp_path, {"helper.py": "y = 2\n"})
    assert listing(client)["fingerprint"] != before["fingerprint"]
    assert bundled(client).read("helper.py") == b"y = 2\n"
    assert client.get(before["bundle"]).status_code == 404


def test_a_game_deleted_while_serving_is_explained(tmp_path):
    game = write(tmp_path, {"game.py": ""})
    client = TestClient(create_app(game))
    game.unlink()
    response = client.get("/site.json")
    assert response.status_code == 503
    assert "game.py, has been moved or deleted" in response.text


@pytest.mark.parametrize(
    ("name", "message"),
    [("gam.py", "no file"), ("mine", "Did you mean"), ("a.txt", "not a Python"), (".", "game.py")],
)
def test_a_wrong_path_is_explained(tmp_path, name, message):
    write(tmp_path, {"mine.py": "", "a.txt": ""})
    with pytest.raises(ValueError, match=message):
        create_app(tmp_path / name)


@pytest.mark.parametrize(
    ("accepted", "used"),
    [("gzip, br", "br"), ("gzip, br;q=0", "gzip"), ("gzip;q=0.5", "gzip"), ("identity", None)],
)
def test_the_runtime_is_compressed_and_cached_for_good(accepted, used):
    client = TestClient(create_app())
    url = client.get("/site.json").json()["runtime"]["python"]["url"]
    response = client.get(url + "pyodide.asm.wasm", headers={"Accept-Encoding": accepted})
    assert response.content == WASM
    assert response.headers.get("content-encoding") == used
    assert response.headers["content-type"] == "application/wasm"
    assert "immutable" in response.headers["cache-control"]
    assert client.get("/runtime/0123/pyodide.asm.wasm").status_code == 404


def test_a_cache_cleared_while_serving_is_filled_again(runtime):
    client = TestClient(create_app())
    url = client.get("/site.json").json()["runtime"]["python"]["url"]
    shutil.rmtree(runtime / "python")
    assert client.get(url + "pyodide.asm.wasm").content == WASM


def test_a_failed_set_up_is_logged_and_not_shown_to_players(monkeypatch, caplog):
    def fail():
        raise SetupError("/home/someone is full")

    monkeypatch.setattr(routes, "prepare", fail)
    response = TestClient(create_app()).get("/site.json")
    assert response.status_code == 503
    assert "someone" in caplog.text
    assert "someone" not in response.text


def test_the_app_works_under_a_prefix(tmp_path):
    app = create_app(write(tmp_path, {"game.py": ""}))
    with TestClient(Starlette(routes=[Mount("/my/play", app)])) as client:
        page = client.get("/my/play?room=A")
        assert str(page.url).endswith("/my/play/?room=A")
        assert page.headers["content-type"].startswith("text/html")
        for path in ["healthz", "static/loader.js", listing(client, "/my/play/")["bundle"]]:
            assert client.get(f"/my/play/{path}").status_code == 200
        assert client.get("/my/play/rooms").json() == []
        with client.websocket_connect("/my/play/ws/ROOM") as socket:
            socket.send_text("hello")
            assert read_downward(socket.receive_bytes())[0].code == "malformed"


def test_the_examples_are_served_with_the_playground_first():
    described = TestClient(create_app()).get("/site.json").json()
    assert described["default"] == described["games"][0]["name"] == "playground"
    assert all(game["title"] and game["about"] for game in described["games"])


def test_the_relay_loads_no_physics_and_no_game():
    script = (
        "import sys, jostle_relay\n"
        "assert 'starlette' not in sys.modules\n"
        "import jostle_tools.cli\n"
        "from jostle_relay._site.games.bundle import examples\n"
        "jostle_relay.create_app(), [game.bundle() for game in examples()]\n"
        "assert not [m for m in sys.modules if m.startswith(('pymunk', 'jostle_examples.'))]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
