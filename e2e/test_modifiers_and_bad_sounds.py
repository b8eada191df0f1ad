import pytest

GAME = """\
from jostle import Game

game = Game("Crouch")


@game.control
def control(room, me, dt):
    crouching = "ControlLeft" in me.keys
    if "KeyE" in me.pressed:
        print("crouching" if crouching else "standing")
        room.play("damaged.ogg")
        room.play("absent.ogg")
"""


@pytest.fixture
def jostle_game(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "damaged.ogg").write_text("not a sound")
    return tmp_path / "game.py"


@pytest.mark.thorough
def test_a_modifier_that_is_read_hides_no_key_and_each_bad_sound_is_explained(tabs):
    tab = tabs.open()
    tab.click((0, 0))
    for modifier in ("AltLeft", "ControlLeft"):
        with tab.holding(modifier):
            tab.press("KeyE")
    tab.page.get_by_text('"damaged.ogg" is there, but this browser cannot decode it').wait_for()
    tab.page.get_by_text('"absent.ogg" could not be loaded').wait_for()
    # The game does not read Alt, so that press was the browser's.
    assert [line for line in tab.console if line.startswith("log:")] == ["log: crouching"]
