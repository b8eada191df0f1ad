import subprocess
import sys

GAME = """
from jostle import Game

game = Game("Tiny")


@game.setup
def level(room, space):
    print("hello from the tab")
"""

TESTS = """
import pytest


@pytest.mark.jostle(rtt=0.3)
def test_simulated(sim):
    assert (sim.game.title, sim.rtt) == ("Tiny", 0.3)


def test_hopeless(tabs):
    tabs.open("Ann").wait_for(lambda world: len(world.players) == 2, timeout=0)
"""


def test_an_authors_failing_test_leaves_evidence(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "test_tiny.py").write_text(TESTS)

    command = [sys.executable, "-m", "pytest"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "1 failed, 1 passed" in output
    assert "Ann waited 0 s in vain, and saw World(" in output
    (folder,) = (tmp_path / "test-results").iterdir()
    assert str(folder) in output
    assert (folder / "tab-1.png").read_bytes().startswith(b"\x89PNG")
    assert "hello from the tab" in (folder / "tab-1.log").read_text()
    assert "http://127.0.0.1" in (folder / "relay.log").read_text()
