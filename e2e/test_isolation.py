"""A shared game is a stranger's code, and gets nothing but its own room."""

import json
from contextlib import contextmanager
from pathlib import Path

import firefox
import pytest
import webkit
from devtools import until
from editing import new_profile, share
from kept import LAYOUT, START

from jostle.testing.relay import Relay

pytestmark = pytest.mark.jostle("playground")

PRYING = Path(__file__).parent / "games/prying"
TITLE = "<img src=pry-title>"
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">
<script>fetch("%RELAY%pry-script")</script><image href="%RELAY%pry-image"/></svg>"""
PLANT = """import("./static/kept.js").then(async ({keep}) => {
    localStorage.setItem("jostle:saves:playground:best", "1:pnNlY3JldA==");
    localStorage.setItem("jostle:storage:/:playground:best", "1:pnNlY3JldA==");
    sessionStorage.setItem("jostle:playground:mine", JSON.stringify({resume: "secret"}));
    localStorage.setItem("jostle:sound", "true");
    await caches.open("secret");
    await keep(1, "secret", {code: "secret"});
})"""
KEPT = """import("./static/kept.js").then(async ({recall}) => ({
    runtime: [(await recall(1, "secret"))?.code ?? null, (await recall(2, "secret"))?.code ?? null],
    caches: await caches.keys(),
    ticket: sessionStorage.getItem("jostle:playground:mine"),
    local: Object.entries(localStorage).filter(([name]) => !name.includes("shared")).sort(),
}))"""
REPORT = "document.getElementById('caption').textContent"


class Chromium:
    def __init__(self, page):
        self.open, self.evaluate = page.goto, page.evaluate


@pytest.fixture(params=["chromium", "firefox", "webkit"])
def browser(request, tmp_path):
    @contextmanager
    def in_chromium(_):
        yield Chromium(new_profile(request.getfixturevalue("chromium")).new_page())

    launch = {"chromium": in_chromium, "firefox": firefox.launch, "webkit": webkit.launch}
    with launch[request.param](tmp_path) as browser:
        yield browser


def prying_files(site, other):
    files = {path.name: path.read_text() for path in PRYING.glob("*.*")} | {"pry.svg": SVG}
    return {n: t.replace("%RELAY%", site).replace("%OTHER%", other) for n, t in files.items()}


def test_a_shared_game_gets_nothing_that_it_pries_for(browser, relay, cable, other_cable):
    path = share(relay, prying_files(cable.url, other_cable.url), TITLE)
    browser.open(f"{cable.url}?replay")
    browser.evaluate(PLANT)
    before = browser.evaluate(KEPT)
    assert before["runtime"] == ["secret", None]

    browser.open(f"{cable.url}{path}?room=mine")
    report = json.loads(until(lambda: browser.evaluate(REPORT)))

    assert report == {"origin": "null", "tried": 29, "worked": [], "told": False, "saves": {}}
    own_save = "Object.keys(localStorage).find((name) => name.endsWith('../playground:best'))"
    assert path.split("/")[1] in until(lambda: browser.evaluate(own_save))
    assert browser.evaluate(KEPT) == before
    assert browser.evaluate("document.querySelector('h1').textContent") == TITLE
    assert other_cable.requests == []
    assert [each for each in cable.requests if "pry" in each] == []
    sockets = {each for each in cable.requests if "/ws/" in each}
    assert sockets == {f"/ws/mine?game=shared%3A{path.split('/')[1]}"}


@pytest.mark.thorough
def test_a_second_shared_game_finds_nothing_of_the_first(browser, relay, cable):
    for _ in range(2):
        browser.open(relay.url + share(relay, prying_files(relay.url, cable.url), TITLE))
        report = json.loads(until(lambda: browser.evaluate(REPORT)))
        assert (report["worked"], report["saves"]) == ([], {})


# WebDriver's WebKit is a private window, where IndexedDB takes no Blob and every start is cold.
@pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
@pytest.mark.thorough
def test_a_return_to_a_shared_game_starts_from_the_snapshot(browser, relay):
    link = relay.url + share(relay, {"game.py": "import jostle\ngame = jostle.Game()"}, "Game")
    for start in ("cold", "snapshot"):
        browser.open(link)
        assert until(lambda: browser.evaluate(START)) == start
        until(lambda: browser.evaluate(LAYOUT))


@pytest.mark.thorough
def test_the_same_attempts_work_for_a_game_that_is_not_isolated(tabs, cable, tmp_path, request):
    relay = Relay(tmp_path / "game.py", tmp_path / "relay.log")
    for name, text in prying_files(relay.url, cable.url).items():
        (tmp_path / name).write_text(text)
    request.addfinalizer(relay.stop)
    relay.start()
    page = tabs.open(url=relay.url, game="").page
    worked = json.loads(until(lambda: page.evaluate(REPORT)))["worked"]
    page.close()

    expected = {"cached runtime", "drafts and keys", "deleting drafts", "files", "cache RELAY"}
    assert expected | {"fetch RELAY", "request RELAY", "import RELAY"} <= set(worked)


def test_a_browser_that_does_not_apply_the_sandbox_refuses_the_game(chromium, relay):
    path = share(relay, {"game.py": "print('it ran')"}, "Game")
    page = new_profile(chromium).new_page()
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    def without_policy(route):
        route.fulfill(body=route.fetch().body(), content_type="text/html")

    page.route("**/sandbox.html", without_policy)
    page.goto(relay.url + path)

    page.get_by_text("cannot keep a stranger's game apart").wait_for()
    assert not [url for url in asked if "/runtime/" in url or "/ws/" in url]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("message", "refusal"),
    [
        ("{storage: [['big', 'x'.repeat(2e6)]]}", "tried to save more than it may"),
        ("{}", "too many messages"),
    ],
)
def test_a_game_that_floods_its_page_is_ended(chromium, relay, message, refusal):
    flood = f"for (let n = 0; n < {1 if 'big' in message else 1e6}; n++)"
    script = f"{flood} postMessage({{type: 'news', data: {message}}})"
    path = share(relay, {"game.py": f"import js\njs.eval({script!r})"}, "Game")
    page = new_profile(chromium).new_page()
    page.goto(relay.url + path)

    page.get_by_text(refusal).wait_for()
    assert page.evaluate("JSON.stringify(localStorage).length") < 1000
