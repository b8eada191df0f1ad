"""Shared games in both stores, through the real commands."""

import io
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx2
import pytest
from commands import JOSTLE, Command
from hosting import free_port, redis_server

AUTHORS = 30
SCHOOL = "203.0.113.7"  # only ever a header's text


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    if request.param == "sqlite":
        yield str(tmp_path / "rooms.sqlite3")
    else:
        with redis_server(tmp_path, port := free_port()):
            yield f"redis://:sesame@127.0.0.1:{port}"


def files_of(author):
    return {"game.py": f"# by {author}".encode(), f"{author}.wav": bytes([author]) * 300_000}


def share(site, key, author):
    with zipfile.ZipFile(body := io.BytesIO(), "w") as project:
        for name, content in files_of(author).items():
            project.writestr(name, content)
    headers = {"Jostle-Key": key, "Jostle-Author": f"{author:040}", "X-Forwarded-For": SCHOOL}
    answer = site.put(f"edit/share?title=Game {author}", content=body.getvalue(), headers=headers)
    return answer.raise_for_status().json()["id"]


def shared(*arguments):
    return subprocess.run([*JOSTLE, "shared", *arguments], capture_output=True, text=True)


def test_a_class_shares_at_once_and_its_games_outlast_a_crash_until_they_are_deleted(store):
    serve = *JOSTLE, "serve", "--port", "0", "--store", store
    together = Barrier(AUTHORS)
    with (
        Command(*serve) as relay,
        httpx2.Client(base_url=relay.link(), trust_env=False, timeout=60) as site,
    ):
        key = relay.expect(r"(?<=/edit#key=)\w+")

        def author(number):
            together.wait()
            return share(site, key, number)

        with ThreadPoolExecutor(AUTHORS) as pool:
            ids = list(pool.map(author, range(AUTHORS)))
        relay.process.kill()

    with (
        Command(*serve) as relay,
        httpx2.Client(base_url=relay.link(), trust_env=False, timeout=60) as site,
    ):
        for number, id in enumerate(ids):
            with zipfile.ZipFile(io.BytesIO(site.get(f"play/{id}/project.zip").content)) as project:
                assert {name: project.read(name) for name in project.namelist()} == files_of(number)
        assert share(site, key, 3) == ids[3]

        rows = shared("list", "--store", store).stdout.splitlines()
        titles = {row.split()[0]: row.partition("KiB  ")[2] for row in rows}
        assert titles == {id: f"Game {number}" for number, id in enumerate(ids)}
        assert "none was deleted" in shared("delete", ids[1], "typo", "--store", store).stderr
        shared("delete", f"{relay.link()}play/{ids[0]}/?room=x", "--store", store)
        assert [site.get(f"play/{id}/site.json").status_code for id in ids[:2]] == [404, 200]
