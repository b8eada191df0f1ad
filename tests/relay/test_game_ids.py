"""A game's id: its default, what it keeps apart, and the rooms that it adopts."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from desk import LEVEL, Caller, Desk, frame, hello, note_on
from starlette.testclient import TestClient

from jostle import Game, UsageError
from jostle._client.client import Client
from jostle._loading import load_game
from jostle._protocol import messages as m
from jostle._protocol.changes import BODY, Set
from jostle._protocol.wire import read_downward
from jostle_relay import create_app
from jostle_relay._site.games.bundle import GameFile
from jostle_relay._site.games.identity import identify
from jostle_tools.projects import project_files

RELEASED = Path(__file__).parents[1] / "fixtures/release-2"


def project(folder, arguments, before=""):
    folder.mkdir(exist_ok=True)
    (folder / "game.py").write_text(f"from jostle import Game\n{before}\ngame = Game({arguments})")
    return folder / "game.py"


def identity(path):
    game = GameFile.at(path)
    return identify(game, game.bundle())


def test_a_default_id_goes_by_the_title_wherever_the_project_lies(tmp_path):
    titles = ['"Golf"', "title='Golf', seats=2", "TITLE", '"Racer"', "", ""]
    files = [project(tmp_path / str(n), each, 'TITLE = "Golf"') for n, each in enumerate(titles)]
    ids = [identity(file).id for file in files]
    assert [ids.index(id) for id in ids] == [0, 0, 0, 3, 4, 5]


@pytest.mark.parametrize(
    "files",
    [
        {"game.py": 'import jostle\nID: str = "żółw: 1/2"\ngame = jostle.Game(id=ID)'},
        {"game.py": 'from jostle import Game as G\ngame = G("Any", id="żółw: 1/2")'},
        {
            "game.py": "from base import game",
            "base.py": 'from jostle import Game\ngame = Game(id="żółw: 1/2")',
        },
    ],
)
def test_an_id_is_read_from_the_code(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert identity(tmp_path).id == "żółw: 1/2"


@pytest.mark.parametrize("id", ['""', "7", '"x" * 3', repr("x" * 65), r'"a\nb"'])
def test_an_id_that_cannot_be_used_is_named(tmp_path, id):
    with pytest.raises(ValueError, match=r"In game\.py.*id"):
        identity(project(tmp_path, f"id={id}"))
    if "*" not in id:
        with pytest.raises(UsageError, match="id is text of 1 to 64"):
            Game(id=eval(id))


@pytest.mark.parametrize("template", ["football", "platformer", "sandbox"])
def test_each_new_project_has_an_id_of_its_own(tmp_path, template):
    ids = set()
    for _ in range(2):
        (tmp_path / "game.py").write_bytes(project_files("Mine", template)["game.py"])
        ids.add(identity(tmp_path).id)
    assert len(ids) == 2


def test_a_gallery_refuses_two_games_with_one_id(tmp_path):
    for name in ("one", "two"):
        project(tmp_path / name, 'id="copied"')
    with pytest.raises(ValueError, match="one and two have one id"):
        create_app(tmp_path)


@contextmanager
def entering(app, query="", room="attic"):
    with TestClient(app) as client, client.websocket_connect(f"/ws/{room}{query}") as socket:
        yield socket


def visit(app, write=None, query="", **fields):
    """The crate's data as the room had it, or the refusal's code."""
    with entering(app, query) as socket:
        socket.send_bytes(frame(hello(**fields)))
        answer = read_downward(socket.receive_bytes())[0]
        if isinstance(answer, m.Refused):
            return answer.code
        if write:
            socket.send_bytes(frame(m.Do(1, 0, 0, Set((BODY, 0, 0), "=note", write)), m.Ping(0)))
            while not any(type(each) is m.Pong for each in read_downward(socket.receive_bytes())):
                pass
        return note_on(answer.bodies[0])


@pytest.fixture
def store(tmp_path):
    return tmp_path / "rooms.sqlite3"


def test_two_projects_served_in_turn_keep_their_own_rooms(tmp_path, store):
    racer, golf = (project(tmp_path / title, repr(title)) for title in ("Racer", "Golf"))
    turns = [(racer, b"racer"), (golf, b"golf"), (racer, None), (golf, None)]
    found = [visit(create_app(game, store=store), write) for game, write in turns]
    assert found == [b"", b"", b"racer", b"golf"]


def test_a_room_follows_its_game_through_a_new_title_and_a_first_id(tmp_path, store):
    edits = ['"Golf"', '"Moon golf"', '"Moon golf", id="moon"', '"Mars golf", id="moon"']
    found = [visit(create_app(project(tmp_path, e), store=store), e.encode()) for e in edits]
    assert found == [b"", *(edit.encode() for edit in edits[:-1])]
    assert visit(create_app(project(tmp_path, 'id="another"'), store=store)) == b""


def test_a_former_room_is_adopted_once_and_only_by_someone_who_may_enter_it(store):
    def relay(hook=None):
        return create_app(relay_only=True, store=store, authenticate=hook)

    visit(relay(), b"old", "?game=game", password="sesame")
    mine = "?game=game~0123abcd&was=game"
    assert visit(relay(), query=mine) == "password"
    picky = relay(lambda connection, game, room: game != "game")
    assert visit(picky, query=mine, password="sesame") == "not_allowed"
    assert visit(picky, query="?game=other&was=game", password="sesame") == b""
    assert visit(relay(), query=mine, password="sesame") == b"old"
    assert visit(relay(), query="?game=third&was=game", password="sesame") == b""
    assert visit(relay(), query=mine, password="sesame") == b"old"


def test_the_room_that_424b699_stored_under_a_files_name_is_adopted_by_its_edited_game(store):
    with closing(sqlite3.connect(store)) as database:
        database.executescript((RELEASED / "store.sql").read_text())
    plain = json.loads((RELEASED / "rooms.json").read_text("utf-8"))["plain"]
    game = load_game(RELEASED / "yard.py")
    ann = Client(game, fingerprint="edited", resume=plain["resume"]["Ann"])
    app = create_app(RELEASED / "yard.py", store=store, limits={"keep_seconds": 1e12})
    with entering(app, room="plain") as socket:
        ann.opened(0)
        while ann.status == "connecting":
            socket.send_bytes(ann.outgoing())
            ann.receive(socket.receive_bytes(), time.monotonic())
    assert (ann.room.me.name, ann.room.locked, list(ann.notices)) == ("Ann", True, [])
    assert ann.room.state.points == 7
    with closing(sqlite3.connect(store)) as database:
        games = database.execute("SELECT game FROM rooms WHERE room = 'plain'").fetchall()
    assert games == [(identity(RELEASED / "yard.py").id,)]


def test_a_former_room_that_is_in_play_or_unreadable_stays_and_the_player_hears_why():
    def come(**fields):
        link = desk.hub.connect("retitled", "room", desk.now)
        link.former_keys = [("game", "room")]
        return Caller(desk, link).send(hello(browser="ann's", **fields))[0]

    desk = Desk()
    ann = desk.join(browser="ann's")
    assert come().code == "game_changed"
    ann.hang_up()
    assert "The earlier one is kept" in come(level=replace(LEVEL, scenery=1)).news
    assert desk.join(browser="ann's").heard[0].identity == ann.heard[0].identity


def test_a_room_on_a_former_ids_shelf_is_adopted_too(store):
    app = partial(create_app, relay_only=True, store=store)
    visit(app(), b"first", "?game=old")
    visit(app(), b"second", "?game=old", fingerprint="edited", level=replace(LEVEL, scenery=1))
    assert visit(app(), query="?game=new&was=old", fingerprint="with an id") == b"first"
