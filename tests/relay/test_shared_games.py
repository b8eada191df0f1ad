"""Sharing from the editor: who may, how much, and what is then served."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from desk import frame, hello
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from jostle_relay import create_app
from jostle_relay._site import routes
from jostle_relay._site.editor.projects import Project
from jostle_relay._site.games.bundle import examples
from jostle_relay._site.runtime import cache

KEY = "the-teachers-key-1"
ANN, BOB = "a" * 40, "b" * 40


@pytest.fixture(autouse=True)
def runtime(monkeypatch, tmp_path_factory):
    root = tmp_path_factory.mktemp("cache")
    shelf = cache._write_shelf(root / "python", {"pyodide.asm.wasm": b""}, root)
    monkeypatch.setattr(routes, "prepare", lambda: cache.Runtime(shelf, shelf))


def relay(limits=None, **options):
    return TestClient(create_app(limits=limits, **{"editor_key": KEY} | options))


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as project:
        for name, content in files.items():
            project.writestr(name, content)
    return buffer.getvalue()


def share(client, code="", author=ANN, key=KEY, title="Mine", body=None):
    content = zipped({"game.py": code}) if body is None else body
    headers = {"Jostle-Key": key, "Jostle-Author": author}
    return client.put("edit/share", params={"title": title}, content=content, headers=headers)


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(response.content)) as project:
        return {name: project.read(name) for name in project.namelist()}


def entry(client, id):
    return client.get(f"play/{id}/site.json").json()["games"][0]


def played(client, id):
    return unzipped(client.get(f"play/{id}/{entry(client, id)['bundle']}"))


def test_sharing_again_updates_the_authors_own_link_and_nobody_elses():
    client = relay()
    id = share(client, "first").json()["id"]
    first = entry(client, id)
    other = share(client, "bob's", BOB).json()["id"]
    assert share(client, "second", title="Renamed").json()["id"] == id != other

    assert played(client, id) == {"game.py": b"second"}
    assert played(client, other) == {"game.py": b"bob's"}
    assert entry(client, id)["title"] == "Renamed"
    assert "Reload" in client.get(f"play/{id}/{first['bundle']}").text
    assert ANN not in client.get(f"play/{id}/site.json").text


@pytest.mark.parametrize("key", ["", "the-teachers-key-2", KEY + "x"])
def test_only_the_key_lets_someone_share(key):
    refused = share(relay(), key=key)
    assert (refused.status_code, "link that has its key" in refused.text) == (401, True)


def test_with_no_key_set_nobody_shares_and_a_short_one_is_refused():
    assert share(relay(editor_key=""), key="").status_code == 403
    with pytest.raises(ValueError, match="16 to 200"):
        relay(editor_key="sesame")


def test_a_relay_with_no_page_has_no_editor():
    client = relay(relay_only=True)
    assert share(client).status_code == 404
    for path in ("edit", "edit/player/", "edit/rules.json", f"play/{'a' * 16}/"):
        assert client.get(path).status_code == 404


def test_the_operators_hook_is_asked_about_shared_games():
    client = relay(authenticate=lambda request, game, room: "pass" in request.cookies)
    assert share(client).status_code == 403
    client.cookies["pass"] = "1"
    id = share(client).json()["id"]
    paths = ["site.json", "project.zip", entry(client, id)["bundle"]]
    client.cookies.clear()
    assert [client.get(f"play/{id}/{path}").status_code for path in paths] == [403] * 3


@pytest.mark.parametrize(
    ("limits", "status", "words"),
    [
        ({"shared_game_bytes": 1 << 19}, 413, "may take 0.5 MiB"),
        ({"shared_games": 1}, 507, "limit of 1 shared games"),
        ({"stored_bytes": 1 << 20}, 507, "no space left"),
        ({"shares_per_minute": 1}, 429, "1 times a minute"),
    ],
)
def test_past_a_limit_the_refusal_says_which_and_nothing_is_lost(limits, status, words):
    client = relay(limits)
    id = share(client, "small").json()["id"]
    refused = share(client, "#" * 600_000, BOB)
    assert (refused.status_code, words in refused.text) == (status, True)
    assert played(client, id) == {"game.py": b"small"}


def test_a_full_relay_still_updates_the_games_that_it_has():
    client = relay({"shared_games": 1})
    share(client, "first")
    assert played(client, share(client, "second").json()["id"]) == {"game.py": b"second"}


GAME = {"game.py": ""}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"print(1)", "not a zip"),
        (zipped({"game.py": "x" * 99})[:-30], "not a zip"),
        (zipped({"game.py": "x" * 99}).replace(b"xx", b"xy", 1), "damaged"),
        (zipped({"game.py": "0" * 9_000_000}, zipfile.ZIP_DEFLATED), "uncompressed"),
        (zipped({"main.py": ""}), "no game.py"),
        (zipped(GAME | {"page.html": ""}), "not Python, data, a picture or a sound"),
        (zipped(GAME | {"script.js": ""}), "not Python, data, a picture or a sound"),
        (zipped(GAME | {"../up.py": ""}), "cannot be the name"),
        (zipped(GAME | {"/top.py": ""}), "cannot be the name"),
        (zipped(GAME | {".packages/pymunk.py": ""}), "cannot be the name"),
        (zipped(GAME | {"a\nb.py": ""}), "cannot be the name"),
        (zipped(GAME | {"Game.py": ""}), "two things called"),
        (zipped(GAME | {"game.py/a.py": ""}), "two things called"),
        (zipped(GAME | {f"{n}.py": "" for n in range(200)}), "at most 200 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_project_is_refused(body, words):
    refused = share(relay(), body=body)
    assert (refused.status_code, words in refused.text) == (400, True)


def test_an_authors_files_are_served_only_inside_a_zip_and_never_run(tmp_path):
    client, mark = relay(), tmp_path / "ran"
    files = {"game.py": f"open({str(mark)!r}, 'w')", "art/é.svg": "<svg onload='alert(1)'/>"}
    id = share(client, body=zipped(files), title="<b>a\x1b[2J\u202e\nb</b>").json()["id"]

    game = entry(client, id)
    assert (game["title"], game["pictures"]) == ("<b>a[2J b</b>", ["art/é.svg"])
    assert "<b>a" not in client.get(f"play/{id}/").text
    for path in (game["bundle"], "project.zip"):
        response = client.get(f"play/{id}/{path}")
        assert unzipped(response) == {name: text.encode() for name, text in files.items()}
        assert response.headers["content-type"] == "application/octet-stream"
        assert response.headers["content-disposition"] == "attachment"
    for path in ("art/é.svg", "assets/art/é.svg", "static/art/é.svg", "game.py"):
        assert client.get(f"play/{id}/{path}").status_code == 404
    assert not mark.exists()


def test_a_stranger_is_not_given_the_packages_that_the_relay_has_installed():
    client = relay()
    id = share(client, 'game = Game(packages=["redis"])').json()["id"]
    assert list(played(client, id)) == ["game.py"]


@pytest.mark.parametrize("game", examples(), ids=lambda game: game.name)
def test_each_example_can_be_edited_and_shared_with_all_that_it_needs(game):
    client, bundle = relay(), game.bundle()
    id = share(client, body=client.get(f"edit/examples/{game.name}.zip").content).json()["id"]
    files = played(client, id)
    assert files.pop("game.py") == bundle.files[game.file]
    assert {*bundle.files, *bundle.media} - {game.file} == set(files)


def test_only_examples_offer_the_editor(tmp_path):
    (tmp_path / "mine.py").write_text("")
    assert all("edit" in game for game in relay().get("site.json").json()["games"])
    assert "edit" not in relay(game=tmp_path / "mine.py").get("site.json").json()["games"][0]


def test_it_works_under_a_prefix():
    app = Starlette(routes=[Mount("/class", create_app(editor_key=KEY))])
    client = TestClient(app, base_url="http://testserver/class/")
    id = share(client, "code").json()["id"]
    runtime = client.get(f"play/{id}/site.json").json()["runtime"]["python"]["url"]
    assert client.get(f"play/{id}/{runtime}pyodide.asm.wasm").status_code == 200
    assert played(client, id) == {"game.py": b"code"}


def test_a_store_that_fails_refuses_the_game_in_words(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    refused = share(relay(store=tmp_path / "other.db"))
    assert (refused.status_code, "cannot reach its store" in refused.text) == (503, True)


def test_a_game_that_was_stored_in_the_first_format_opens(tmp_path):
    about = {"version": 1, "id": "a" * 16, "title": "Old", "size": 1, "updated": 0, "digest": "d"}
    with relay(store=(file := tmp_path / "rooms.db")) as client:
        share(client)
    with closing(sqlite3.connect(file)) as database, database:
        row = about["id"], json.dumps(about), Project({"game.py": b"old"}).pack()
        database.execute("INSERT INTO shared_games VALUES (?, ?, ?)", row)
    assert played(relay(store=file), about["id"]) == {"game.py": b"old"}


def test_a_drafts_room_is_not_stored(tmp_path):
    with relay(store=(file := tmp_path / "rooms.db")) as client:
        for game in ("draft:1", "shared:1"):
            with client.websocket_connect(f"/ws/room?game={game}") as socket:
                socket.send_bytes(frame(hello()))
                socket.receive_bytes()
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT game FROM rooms").fetchall() == [("shared:1",)]
