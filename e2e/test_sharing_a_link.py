"""`jostle serve --share`, with a stand-in for cloudflared."""

import os
import signal
import socket
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack

import cloudflared
import pytest
from commands import JOSTLE, Command
from hosting import Writer, until

from jostle.testing.browser import Tabs

GAME = "from jostle import Game\ngame = Game({!r})\n"


@pytest.fixture
def share(tmp_path):
    """Starts the command, with the stand-in as the only program that it can find."""
    program = tmp_path / "bin/cloudflared"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\n"{sys.executable}" "{cloudflared.__file__}" "$@"\n')
    program.chmod(0o755)

    def share(*arguments, working=True, installed=True):
        variables = {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
        variables["PATH"] = f"{program.parent if installed else ''}"
        variables |= {"STAND_IN": str(tmp_path / "tunnel")} if working else {}
        flags = ["--share", "--port", "0", "--store", tmp_path / "rooms.db"]
        return Command(*JOSTLE, "serve", *flags, *arguments, env=os.environ | variables)

    return share


def tunnel_of(serve, tmp_path):
    serve.expect(f"On the internet: https://{cloudflared.NAME}/")
    return map(int, (tmp_path / "tunnel").read_text().split())


def status(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_a_friend_on_the_link_meets_the_host_in_a_gallery(share, tmp_path, _jostle_browser):  # noqa: PT019
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "game.py").write_text(GAME.format(f"By {name}"))
    with share(tmp_path) as serve:
        port, _ = tunnel_of(serve, tmp_path)
        room = serve.expect(r"(?<=\.com/\?room=)\w{8}\n").strip()
        serve.expect(f"serving 2 games at {serve.link()}\\?room={room}\n(?s:.*)█")
        tabs = Tabs(_jostle_browser, serve.link())
        host = tabs.open(room=room, game="bob")
        friend = tabs.open(room=room, url=f"http://127.0.0.1:{port}/")
        host.wait_for(lambda world: len(world.players) == 2)
        assert friend.page.title() == "By bob"
        assert not tabs._uncaught()
        serve.process.send_signal(signal.SIGINT)
        assert serve.finish() == 0
    until(lambda: is_closed(port))
    assert "The tunnel" not in serve.output


def test_visitors_have_their_own_limits_and_the_tunnel_ends_with_a_killed_relay(share, tmp_path):
    with share("--relay-only", "--connections-per-address", "1") as serve, ExitStack() as stack:
        port, _ = tunnel_of(serve, tmp_path)

        def join(visitor, forged):
            headers = {"Visitor": visitor, "X-Forwarded-For": forged}
            url = f"ws://127.0.0.1:{port}/ws/room?game=any"
            return getattr(Writer(stack, url, additional_headers=headers).welcome, "code", "")

        assert join("203.0.113.1", "192.0.2.1") == join("203.0.113.2", "192.0.2.1") == ""
        assert join("203.0.113.1", "127.0.0.1") == "too_many_connections"
        assert status(f"http://127.0.0.1:{port}/metrics") == 404
        assert status(f"{serve.link()}metrics") == 200
        serve.process.kill()
        until(lambda: is_closed(port))


def test_a_tunnel_that_is_missing_fails_or_ends_is_reported(share, tmp_path):
    with share("--relay-only", installed=False) as serve:
        assert serve.finish() == 1
        assert "To install it" in serve.output
    with share("--relay-only", working=False) as serve:
        serve.expect("could not be opened(?s:.*)failed to request quick Tunnel")
        assert "On the internet" not in serve.output
    with share("--relay-only") as serve:
        _, process = tunnel_of(serve, tmp_path)
        os.kill(process, signal.SIGKILL)
        serve.expect("The tunnel has ended")
        assert status(f"{serve.link()}healthz") == 200
