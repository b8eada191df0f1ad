import json

import pytest

from jostle._browser import Driver

HEAD = "import pymunk\nfrom jostle import Game\ngame = Game()\n"


def error_of(folder, source):
    (folder / "broken.py").write_text(source)
    driver = Driver(str(folder / "broken.py"), "")
    driver.join("ann", "", "", False)
    error = json.loads(driver.news(0))["error"]
    assert driver.advance(0) is None
    assert driver.news(0) is None
    return error


@pytest.mark.parametrize(
    ("tail", "line", "summary"),
    [
        ("1 / 0", 4, "ZeroDivisionError: division by zero"),
        ("\nif True print()", 5, "SyntaxError: invalid syntax"),
        ("raise SystemExit(3)", 4, "SystemExit: 3"),
        ("@game.setup\ndef level(room, space):\n    room.share('a', pymunk.Body())", 6, "Usage"),
    ],
)
def test_an_error_names_the_authors_line(tmp_path, tail, line, summary):
    error = error_of(tmp_path, HEAD + tail)
    assert error["where"] == f"broken.py, line {line}"
    assert error["summary"].startswith(summary)
    first_frame = next(text for text in error["traceback"].splitlines() if "File " in text)
    assert f'File "broken.py", line {line}' in first_frame


def test_a_file_without_a_game_gets_advice_and_no_traceback(tmp_path):
    error = error_of(tmp_path, "x = 1\n")
    assert error["summary"].startswith("broken.py has no `game`")
    assert error["traceback"] == error["where"] == ""
