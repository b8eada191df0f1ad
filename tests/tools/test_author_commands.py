"""`jostle new` and `jostle build`, as far as they go without a browser."""

import gzip
import io
import json
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from typer.testing import CliRunner

from jostle._loading import load_game
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.runtime import cache
from jostle_relay._site.runtime.packing import archive
from jostle_tools.addresses import Link
from jostle_tools.cli import _app, _build
from jostle_tools.cli._new import Template

RELAY = "wss://relay.example/"
GAME = 'from jostle import Game\ngame = Game("Tiny")\n'


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path, tmp_path_factory):
    root = tmp_path_factory.mktemp("cache")
    licences = {"_cffi_backend.LICENSE": b"MIT-0", "pymunk-7.dist-info/licenses/LICENSE": b"MIT"}
    shelved = {"pyodide.mjs": b"// script", "packages.zip": archive(licences)}
    python = cache._write_shelf(root / "python", shelved, root)
    library = cache._write_shelf(root / "library", {"jostle.zip": b"PK"}, root)
    monkeypatch.setattr(_build, "prepare_runtime", lambda: cache.Runtime(python, library))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def jostle(*arguments):
    return CliRunner().invoke(_app, arguments, catch_exceptions=False)


def build(*arguments):
    return jostle("build", "game.py", "--relay", RELAY, *arguments)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("template", list(Template))
@pytest.mark.grid(2)
def test_every_template_passes_its_own_simulated_test(folder, template):
    assert jostle("new", 'Zoë\'s "big"_game', "--template", template).exit_code == 0
    (project,) = folder.iterdir()

    assert load_game(project / "game.py").title == 'Zoë\'s "big" game'
    command = [sys.executable, "-m", "pytest", "test_game.py"]
    assert "2 passed" in subprocess.run(command, cwd=project, capture_output=True, text=True).stdout


def test_a_new_project_installs_jostle_from_its_own_folder(folder):
    jostle("new", "crates")
    files = contents(folder / "crates")

    (wheel,) = (name for name in files if name.startswith("vendor/"))
    assert files["requirements.txt"].decode().splitlines()[1:] == [f"./{wheel}[test]"]
    assert b"pip install -r requirements.txt" in files[".github/workflows/test.yml"]
    packed = zipfile.ZipFile(io.BytesIO(files[wheel]))
    assert "jostle_static/index.html" in packed.namelist()
    assert not [name for name in packed.namelist() if name.endswith((".pyc", "direct_url.json"))]


@pytest.mark.parametrize("on_path", [True, False])
def test_new_prints_commands_that_can_be_found(monkeypatch, on_path):
    scripts = sysconfig.get_path("scripts")
    monkeypatch.setenv("PATH", scripts if on_path else "")

    lines = [line for line in jostle("new", "crates").output.splitlines() if line.startswith("  ")]

    programs = [shlex.split(line)[0] for line in lines[1:]]
    names = ["jostle", "pip", "playwright", "pytest"]
    assert [shutil.which(program) for program in programs] == [f"{scripts}/{n}" for n in names]
    assert (programs == names) == on_path


def test_new_never_overwrites(folder):
    write(folder, {"old/game.py": "mine", "cloned/README.md": "mine"})

    refused = jostle("new", "old")
    assert (refused.exit_code, contents(folder / "old")) == (1, {"game.py": b"mine"})
    assert "already has game.py" in refused.output
    assert jostle("new", "cloned").exit_code == 0
    assert (folder / "cloned/README.md").read_text() == "mine"


def test_a_site_holds_what_the_game_uses_and_nothing_else(folder):
    source = GAME + (
        'import helper\nLEVEL = "level.json"\nLOGO = "./logo.png"\n'
        'def art(kind, n): return f"art/{kind}.png", f"walk{n}.png", f"{kind}.wav", "splash"\n'
    )
    used = ["art/a b.png", "in-level.png", "logo.png", "splash.wav", "walk12.png", "wanted.gif"]
    private = [".env", ".git/config", "test_game.py", "notes.txt", "holiday.png", "photos/me.png"]
    write(folder, {"game.py": source, "helper.py": "", "level.json": '{"sky": "in-level.png"}'})
    write(folder, dict.fromkeys(used, "picture") | dict.fromkeys(private, "PRIVATE"))

    result = build("--include", "*.gif", "--name", "tiny")

    files = contents(folder / "dist")
    site = json.loads(files["site.json"])
    (game,) = site["games"]
    assert (site["relay"], site["default"]) == (RELAY, "tiny")
    assets = [name.removeprefix(game["assets"]) for name in files if game["assets"] in name]
    assert sorted(assets) == used
    bundle = zipfile.ZipFile(io.BytesIO(gzip.decompress(files[game["bundle"]])))
    assert bundle.namelist() == ["game.py", "helper.py", "level.json"]
    assert not any(b"PRIVATE" in data or bytes(folder) in data for data in files.values())
    assert not any(name.startswith("static/dev") or name.endswith(".mjs") for name in files)
    assert "--include): holiday.png, photos/me.png\n" in result.output


def test_a_second_build_replaces_only_what_the_first_wrote(folder):
    write(folder, {"game.py": GAME + '"old.png"', "old.png": ""})
    build()
    write(folder, {"game.py": GAME, "dist/CNAME": "mine"})

    assert build("--include", "dist/*").exit_code == 0

    files = contents(folder / "dist")
    assert files["CNAME"] == b"mine"
    bundle = json.loads(files["site.json"])["games"][0]["bundle"]
    assert [name for name in files if name.startswith("games/")] == [bundle]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "."], "holds the game's own files"),
        (["--out", "papers"], "did not write"),
        (["--out", "papers/thesis.txt"], "is a file"),
        (["--relay", "relay.example"], "is not an address"),
        (["--relay", "wss://ann:secret@relay.example"], "Leave the user name and password out"),
        (["--relay", "wss://relay.example/ws/abc"], "with no room"),
        (["--name", "../up"], "--name takes"),
    ],
)
def test_a_build_that_would_go_wrong_writes_nothing(folder, arguments, message):
    write(folder, {"game.py": GAME, "papers/thesis.txt": "mine"})
    before = contents(folder)

    result = build(*arguments)

    assert (result.exit_code, contents(folder)) == (1, before)
    assert message in result.output


SETUP = (
    GAME + "import pymunk, random\n@game.setup\ndef level(room, space):\n"
    "    body = pymunk.Body(1, 1); shape = pymunk.Circle(body, {})\n    {}\n"
)
SHARE = "space.add(body, shape); room.share('ball', body)"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "has no `game`"),
        (GAME + "\0", "Line 3 of game.py has a NUL byte"),
        ("import js", "add --no-check"),
        (GAME + "def broken(:", "game.py, line 3: SyntaxError"),
        (SETUP.format(1, "room.share('ball', body)"), "Call space.add(body, shape)"),
        (SETUP.format(1, SHARE + "; room.share('ball', body)"), "'ball' is used twice"),
        (SETUP.format("1 + random.Random().random()", SHARE), "with no seed"),
    ],
)
def test_a_common_mistake_stops_the_build_and_names_the_fix(folder, source, message):
    write(folder, {"game.py": source})

    result = build()

    assert (result.exit_code, (folder / "dist").exists()) == (1, False)
    assert message in result.output
    assert build("--no-check").exit_code == 0


def test_a_level_with_more_bodies_than_a_relay_takes_stops_the_build(folder, monkeypatch):
    second = "; other = pymunk.Body(1, 1); space.add(other); room.share('other', other)"
    write(folder, {"game.py": SETUP.format(1, SHARE + second)})
    monkeypatch.setenv("JOSTLE_BODIES_PER_ROOM", "1")
    assert "2 shared bodies, and a relay takes 1" in build().output
    monkeypatch.setenv("JOSTLE_BODIES_PER_ROOM", "2")
    assert build().exit_code == 0


def test_a_mistake_in_a_json_file_is_placed_in_that_file(folder):
    source = GAME + "import json\nfor n in 1, 2: json.load(open(f'levels/{n}.json'))\n"
    write(folder, {"game.py": source, "levels/1.json": "[]", "levels/2.json": "[\n1,\n  2 3]"})

    last = build().output.splitlines()[-1]

    assert last.startswith("Error: levels/2.json, line 3: JSONDecodeError")
    assert "column 5" in last


@pytest.mark.parametrize(
    ("name", "encoding", "newline"),
    [("mon jeu é.py", "utf-8-sig", "\r\n"), ("GAME.PY", "utf-8", "\r")],
)
def test_a_game_builds_alike_however_it_was_saved(folder, name, encoding, newline):
    source = GAME + "import helper\n"
    write(folder, {"game.py": source, "helper.py": "", "copy/helper.py": ""})
    (folder / "copy" / name).write_text(source, encoding, newline=newline)

    build()
    assert jostle("build", f"copy/{name}", "--relay", RELAY, "--out", "other").exit_code == 0

    sites = [json.loads((folder / out / "site.json").read_text()) for out in ("dist", "other")]
    assert len({site["games"][0]["fingerprint"] for site in sites}) == 1


READER = GAME + (
    "import json, helper\n"
    "assert json.load(open('level.json')) == {'crates': 2}\n"
    "assert helper.WORDS == 'café\\npear'.encode()\n"
)
HELPER = "import pathlib\nWORDS = pathlib.Path(__file__).with_name('words.txt').read_bytes()"


def test_the_check_reads_data_as_a_tab_gets_it(folder, monkeypatch):
    write(folder, {"game.py": READER, "helper.py": HELPER})
    (folder / "level.json").write_text('{"crates": 2}', "utf-8-sig")
    (folder / "words.txt").write_text("café\npear", "utf-8-sig", newline="\r\n")
    monkeypatch.syspath_prepend(folder)  # as under `python -m`

    result = build()

    assert (result.exit_code, "Warning" in result.output) == (0, False), result.output


def test_the_check_misses_a_file_that_a_tab_would(folder):
    write(folder, {"game.py": GAME + "open('level.yaml')", "level.yaml": ""})
    assert "game.py, line 3: FileNotFoundError" in build().output

    write(folder, {"game.py": GAME + "open('txt.a'[::-1])", "a.txt": ""})
    assert 'hand it out with --include "a.txt"' in build().output
    assert "Anyone can read: a.txt, game.py" in build("--include", "a.txt").output
    assert "--include b.txt matches no" in build("--include", "b.txt").output


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_data_that_is_not_utf8_is_named_with_the_fix(folder, encoding):
    write(folder, {"game.py": GAME + "open('words.txt').read(), 'good.txt'", "good.txt": "café"})
    (folder / "words.txt").write_text("café", encoding)

    result = build()

    assert result.exit_code == 1
    assert result.output.endswith("words.txt is not UTF-8 text. Save it as UTF-8.\n")
    assert "good.txt is not" not in result.output

    write(folder, {"game.py": GAME + f"open('words.txt', encoding='{encoding}').read()"})
    result = build()
    assert (result.exit_code, "Warning: words.txt is not UTF-8" in result.output) == (0, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x = 'é'".encode("cp1252"), "helper.py is not UTF-8 text. Save it as UTF-8."),
        ("x = 1".encode("utf-16"), "helper.py is not UTF-8 text"),
        ("x = 1".encode("utf-16-le"), "helper.py is not UTF-8 text"),
        (b"\ndef broken(:", "helper.py does not parse: invalid syntax (line 2)."),
    ],
)
def test_a_module_that_cannot_be_read_is_named(folder, content, message):
    write(folder, {"game.py": GAME + "def later(): import helper"})
    (folder / "helper.py").write_bytes(content)
    assert message in build().output


def test_a_module_in_syntax_that_only_tabs_know_still_brings_its_files(folder):
    source = 'import helper\nWORDS = open("words.txt")\nlazy import json\n'
    write(folder, {"game.py": GAME + source, "helper.py": "", "words.txt": "", "other.txt": ""})
    bundle = GameFile.at(folder).bundle()
    assert (bundle.title, set(bundle.files)) == ("Tiny", {"game.py", "helper.py", "words.txt"})


@pytest.mark.slow
def test_the_sim_fixture_reads_data_as_tabs_get_it(folder):
    test = "def test_it(sim):\n    sim.join()\n"
    game = GAME + 'assert open("words.txt", encoding="utf-8").read() == "apple"\n'
    write(folder, {"game.py": game, "words.txt": "\ufeffapple", "test_it.py": test})
    done = subprocess.run([sys.executable, "-m", "pytest"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_site_names_what_it_redistributes(folder):
    write(folder, {"game.py": 'from jostle import Game\ngame = Game("QR", packages=["segno"])'})
    build()

    files = contents(folder / "dist")
    notice = files["THIRD-PARTY.txt"].decode()
    entries = {entry.split()[0]: entry for entry in notice.split("\n\n")}
    for name in ("Pyodide", "CPython", "pymunk", "msgpack", "cffi", "segno"):
        assert "Licence: " in entries[name]
        assert "https://" in entries[name]
    assert files["licenses/cffi/LICENSE"] == b"MIT-0"
    assert files["licenses/pymunk/LICENSE"] == b"MIT"
    assert b"Redistribution" in files["licenses/segno/LICENSE"]


def test_an_error_in_a_projects_own_environment_is_traced_to_the_authors_line(folder, monkeypatch):
    library = "def fail():\n    error = KeyError(1)\n    error.add_note('A hint.')\n    raise error"
    write(folder, {"game.py": "import fussy\nfussy.fail()", "env/site-packages/fussy.py": library})
    monkeypatch.syspath_prepend(folder / "env/site-packages")

    assert "Error: game.py, line 2: KeyError: 1\nA hint." in build().output


def test_an_import_that_tabs_will_lack_is_pointed_out(folder):
    write(folder, {"game.py": GAME + "import json, pymunk, segno"})
    assert build().output.count("Warning") == 1
    assert 'Game(packages=["segno"])' in build().output


@pytest.mark.parametrize(
    ("text", "socket"),
    [
        ("http://host:81", "ws://host:81/ws/?game=g"),
        (" https://host/a b/index.html?room=r%26d&x=1 ", "wss://host/a%20b/ws/r%26d?game=g"),
        ("wss://[::1]/play/ws/caf%C3%A9", "wss://[::1]/play/ws/caf%C3%A9?game=g"),
    ],
)
def test_links_are_read_as_people_paste_them(text, socket):
    link = Link.parse(text)
    assert link.socket("g", link.room) == socket
