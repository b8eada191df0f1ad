"""A room is a group of people: what they share from game to game, and the creator's role."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations
from random import Random

import pytest
from desk import Caller, Desk, frame, hello
from starlette.testclient import TestClient

from jostle._protocol import actions as a
from jostle._protocol import messages as m
from jostle._protocol.wire import read_downward
from jostle_relay import create_app
from jostle_relay._core import directory
from jostle_relay._core.hub import Hub
from jostle_relay._core.persistence import checkpoints

GAMES = ["playground", "dice", "fog"]


class Arcade(Desk):
    """A relay that serves three games."""

    def __init__(self):
        super().__init__()
        self.hub = Hub(self.hub.limits, Random(1), related=GAMES)

    def play(self, game, token="", **fields):
        caller = Caller(self, self.hub.connect(game, "room", self.now))
        caller.send(hello(resume=token, **fields))
        caller.token = (caller.playing and caller.resume) or token
        return caller

    def close_page(self, caller):
        self.hub.disconnect(caller.link, self.now, going_away=True)

    def move(self, caller, game):
        self.close_page(caller)
        return self.play(game, caller.token)

    def save(self, game):
        stored = checkpoints.capture(self.hub.rooms[game, "room"], self.now)
        return game, checkpoints.decode(checkpoints.encode(stored))

    def restarted(self, saved, after=1):
        new = Arcade()
        new.hub.random.seed(2)
        for game, stored in saved:
            new.hub.restore((game, "room"), stored, new.now, self.now + after)
        return new

    def found(self):
        return directory.game_of(self.hub.group_at(("fog", "room")))


def settings(caller):
    """As the tab was last told them."""
    last = caller.all(m.Welcome | m.Settings)[-1]
    return getattr(last, "settings", last)


@pytest.fixture
def arcade():
    return Arcade()


def test_the_password_is_asked_for_in_every_game_but_only_once(arcade):
    ann = arcade.play("dice", password="sesame")
    for wrong in ("", "other"):
        assert arcade.play("fog", password=wrong).refusals == ["password"]
    assert arcade.play("fog", "made up").refusals == ["password"]
    assert arcade.play("fog", password="sesame").playing
    assert arcade.move(ann, "playground").playing
    assert arcade.play("another site's game").playing


def test_the_lock_lets_the_group_into_another_game_and_nobody_else(arcade):
    ann, bob = arcade.play("dice"), arcade.play("dice")
    ann.do(a.Configure(locked=True))
    assert arcade.play("fog").refusals == ["room_locked"]
    bob = arcade.move(bob, "fog")
    assert settings(bob) == m.Settings(0, True, False, "dice", "Player 1")
    bob.do(a.Configure(locked=False))
    assert bob.refusals == ["not_creator"]
    ann.do(a.Configure(locked=False))
    assert not settings(bob).locked
    assert arcade.play("fog").playing


def test_someone_removed_is_out_of_every_game(arcade):
    ann, bob = arcade.play("dice"), arcade.play("dice")
    ahead = arcade.move(bob, "fog")
    ann.do(a.Remove(bob.id))
    assert ahead.refusals == ["removed"]
    assert [arcade.play(game, bob.token).refusals for game in GAMES] == [["removed"]] * 3


@pytest.mark.parametrize("plays_others", [False, True])
def test_an_edited_game_keeps_the_group_its_creator_its_lock_and_its_removals(arcade, plays_others):
    ann, bob, cy = (arcade.play("dice", password="sesame") for _ in range(3))
    if plays_others:
        arcade.play("fog", password="sesame")
    ann.do(a.Remove(cy.id))
    ann.do(a.Configure(locked=True))
    for caller in (ann, bob):
        arcade.close_page(caller)
    edited = {"fingerprint": "edited"}
    assert arcade.play("dice", password="sesame", **edited).refusals == ["room_locked"]
    bob, ann = (arcade.play("dice", caller.token, **edited) for caller in (bob, ann))
    assert (ann.playing, bob.playing, settings(bob).creator) == (True, True, ann.id)
    assert arcade.play("dice", cy.token, password="sesame", **edited).refusals == ["removed"]
    assert settings(bob).locked


def test_the_creator_takes_the_role_along_and_the_others_hear_where(arcade):
    ann, bob, cat = (arcade.play("dice") for _ in range(3))
    cat = arcade.move(cat, "fog")
    arcade.close_page(ann)
    arcade.wait(20, pinging=[bob, cat])
    ann = arcade.play("fog", ann.token)
    assert settings(ann) == settings(cat) == m.Settings(ann.id, False, False)
    assert (settings(bob).creator_game, arcade.found()) == ("fog", "fog")
    arcade.wait(100, pinging=[ann, bob, cat])
    assert bob.id not in [told.creator for told in bob.all(m.Settings)]

    ann.send(m.Leave())
    assert (settings(cat).creator, settings(bob).creator_game) == (cat.id, "fog")
    cat.send(m.Leave())
    assert (settings(bob), arcade.found()) == (m.Settings(bob.id, False, False), "dice")


def test_people_keep_their_names_from_game_to_game_and_back(arcade):
    ann, bob = arcade.play("dice"), arcade.play("dice")
    bob, ann = arcade.move(bob, "fog"), arcade.move(ann, "fog")
    cat = arcade.play("playground")
    assert [each.name for each in ann.heard[0].players] == ["Player 2", "Player 1"]
    assert [each.name for each in cat.heard[0].players] == ["Player 3"]
    bob.do(a.Rename("Bob"))
    assert [each.name for each in arcade.move(bob, "dice").heard[0].players] == ["Player 1", "Bob"]


def test_the_creator_sees_and_removes_someone_in_another_game_and_the_group_is_listed_once(arcade):
    ann, bob, cat = arcade.play("dice"), arcade.play("fog", name="Bob"), arcade.play("fog")
    ann.do(a.Configure(listed=True))
    assert arcade.hub.listings() == [("dice", "room", 1, 64)]
    seen, _ = ann.all(m.Scattered)[-1].people
    assert (seen.name, seen.game) == ("Bob", "fog")
    cat.do(a.Remove(seen.handle))
    assert (cat.refusals, bob.playing) == (["not_creator"], True)
    ann.do(a.Remove(seen.handle))
    assert (bob.refusals, len(ann.all(m.Scattered)[-1].people)) == (["removed"], 1)


def test_an_empty_game_stays_while_the_group_plays_another_and_then_all_go(arcade):
    ann, bob = arcade.play("dice", password="sesame"), arcade.play("dice", password="sesame")
    arcade.close_page(bob)
    ann = arcade.move(ann, "fog")
    arcade.wait(400, pinging=[ann])
    bob = arcade.play("fog", bob.token)
    assert bob.playing
    arcade.close_page(ann)
    arcade.close_page(bob)
    arcade.wait(320)
    assert arcade.hub.rooms == {}


@pytest.mark.parametrize("away", [20, 35])
def test_a_slow_reload_keeps_the_role_and_the_lock(arcade, away):
    ann = arcade.play("dice")
    ann.do(a.Configure(locked=True))
    arcade.close_page(ann)
    arcade.wait(away)
    assert arcade.play("dice").refusals == ["room_locked"]
    assert settings(arcade.play("dice", ann.token)) == m.Settings(ann.id, True, False)


def test_the_role_passes_to_someone_connected_when_the_creator_stays_away(arcade):
    ann, bob, cat = (arcade.play("dice") for _ in range(3))
    arcade.close_page(ann)
    arcade.wait(35, pinging=[bob, cat])
    assert settings(cat).creator == ann.id
    arcade.close_page(bob)
    arcade.wait(5, pinging=[cat])
    assert settings(cat).creator == cat.id
    assert settings(arcade.play("dice", ann.token)).creator == cat.id


@pytest.mark.parametrize(("away", "creator"), [(20, 1), (60, 2)])
def test_a_newcomer_to_an_empty_room_has_the_role_unless_its_creator_is_back_in_time(
    arcade, away, creator
):
    ann = arcade.play("dice")
    arcade.close_page(ann)
    arcade.wait(10)
    bob = arcade.play("dice")
    assert settings(bob).creator == bob.id
    arcade.wait(away - 10, pinging=[bob])
    assert settings(arcade.play("dice", ann.token)).creator == settings(bob).creator == creator


@pytest.mark.parametrize("outage", [1, 60, 3600])
def test_the_creator_keeps_the_role_through_an_outage_though_others_are_back_first(arcade, outage):
    ann, bob = arcade.play("dice"), arcade.play("dice")
    after = arcade.restarted([arcade.save("dice")], outage)
    bob = after.play("dice", bob.token, returning=True)
    after.wait(20, pinging=[bob])
    assert settings(bob).creator == ann.id
    ann = after.play("dice", ann.token, returning=True)
    after.wait(60, pinging=[ann, bob])
    assert settings(bob).creator == ann.id


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_a_restart_takes_the_group_from_its_latest_checkpoint(arcade, order):
    ann, bob, cat = (arcade.play("dice", password="sesame") for _ in range(3))
    saved = [arcade.save("dice")]
    ann, cat = arcade.move(ann, "fog"), arcade.move(cat, "fog")
    arcade.wait(1)
    ann.do(a.Remove(cat.id))
    ann.do(a.Configure(locked=True))
    saved.append(arcade.save("fog"))

    after = arcade.restarted([saved[place] for place in order])
    assert after.play("playground").refusals == ["password"]
    assert after.play("dice", password="sesame").refusals == ["room_locked"]
    assert after.play("dice", cat.token).refusals == ["removed"]
    assert settings(after.play("playground", bob.token)).creator == 0
    assert settings(after.play("playground", ann.token)).creator == 2


def test_version_1_rooms_with_one_code_and_different_passwords_stay_apart(arcade):
    other = Arcade()
    other.hub.random.seed(3)
    ann, bob = arcade.play("dice", password="sesame"), other.play("fog")
    saved = [other.save("fog"), arcade.save("dice")]
    after = arcade.restarted([(game, replace(stored, creator=b"")) for game, stored in saved])
    assert after.play("dice", bob.token).refusals == ["password"]
    for game, caller in [("dice", ann), ("fog", bob)]:
        assert settings(after.play(game, caller.token)).creator == caller.id


@contextmanager
def joining(client, game, *actions, room="attic", **fields):
    """Yields the relay's answer to a hello, once it has taken the actions too."""
    with client.websocket_connect(f"/ws/{room}?game={game}") as socket:
        socket.send_bytes(frame(hello(**fields)))
        answer = read_downward(socket.receive_bytes())[0]
        if actions:
            numbered = (m.Do(n, 0, 0, action) for n, action in enumerate(actions, 1))
            socket.send_bytes(frame(*numbered, m.Ping(0)))
            while not any(type(each) is m.Pong for each in read_downward(socket.receive_bytes())):
                pass
        yield answer


def test_the_app_finds_and_guards_a_stored_group_from_a_game_that_it_never_played(tmp_path):
    file = tmp_path / "rooms.sqlite3"
    with TestClient(create_app(store=file)) as client, joining(client, "dice", password="x") as ann:
        assert client.get("/rooms/ ATTIC").json() == {"game": "dice", "exists": True}
        assert client.get("/rooms/cellar").json() == {"game": None, "exists": False}
    with TestClient(create_app(store=file)) as client:
        assert client.get("/rooms/attic").json() == {"game": "dice", "exists": True}
    with TestClient(create_app(store=file)) as client:
        with joining(client, "fog") as stranger:
            assert stranger.code == "password"
        with joining(client, "fog", resume=ann.resume) as ann:
            assert ann.settings.creator == ann.identity.player


@pytest.mark.parametrize("relay_only", [False, True])
def test_only_the_games_that_a_relay_serves_are_listed_and_found_together(relay_only):
    with (
        TestClient(create_app(relay_only=relay_only, store="none")) as client,
        joining(client, "dice", a.Configure(listed=True)),
        joining(client, "dice", room="cellar", password="x"),
        joining(client, "fog", room="cellar") as answer,
    ):
        assert isinstance(answer, m.Welcome) == relay_only
        row = {"room": "attic", "players": 1, "seats": 64}
        assert client.get("/rooms?game=dice").json() == [row]
        assert client.get("/rooms?game=fog").json() == []
        listed = client.get("/rooms?game=fog&related").json()
        assert listed == ([] if relay_only else [row | {"game": "dice"}])
        found = client.get("/rooms/attic?game=fog").json()
        assert found == {"game": None if relay_only else "dice", "exists": not relay_only}


def test_looking_for_a_code_counts_as_an_attempt_to_join():
    app = create_app(store="none", limits={"joins_per_minute": 2})
    with TestClient(app, client=("192.0.2.7", 1)) as client:
        assert [client.get(f"/rooms/{n}").status_code for n in range(3)] == [200, 200, 429]
