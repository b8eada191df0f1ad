"""Which files of a busy folder a game's code names."""

import pytest

from jostle_relay._site.games import source
from jostle_relay._site.games.bundle import GameFile, GameFileError

MAPS = "levels/map1.json levels/map2.json"
JSON = f"{MAPS} levels/notes.json"
LEVELS = f"{JSON} levels/sky.png"
FILES = f"{LEVELS} levels/old/map1.json Documents/2025/bank.csv Documents/me.png config/keys.json "
FILES += "keys.json passport.png ship.png ship2.png 7.png art/owl.png art/sea/crab.png art/a.wav"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desktop")
    for name in FILES.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / "settings.py").write_text("FOLDER = 'levels'")
    (folder / "cast.txt").write_text("Documents, config, ship, owl.png, levels/sky.png")
    return folder


CASES = {
    # Words are not paths.
    "Game('Documents'); {'config': 1}; 'levels'; 'art/'; 'Documents/2025'": "",
    "room.share(f'config/{n}'); room.storage['Documents/' + key]; print('levels' / n)": "",
    "'Documents'; 'keys'; open(f'{name}.json'); f'{a}/{b}.png'; open(name)": "7.png",
    "os.listdir('.'); os.walk(HERE); HERE.rglob('*.png'); glob('*'); glob('**/*.csv')": "",
    "name = 'Documents'\ndef f(name): os.listdir(name)": "",
    "def f(): x = 'config'\ndef g(): x = 'absent'; os.listdir(x)": "",
    "Path('levels').exists(); os.listdir('lev' + rest + '/x')": "",
    # A template takes what fits.
    "f'levels/map{n}.json'": MAPS,
    "'levels/map%d.json' % n": MAPS,
    "T = './levels/map{}.json'\nT.format(n)": MAPS,
    "'levels\\\\map' + str(n) + '.json'": MAPS,
    "os.path.join(os.path.dirname(__file__), 'levels', f'map{n}.json')": MAPS,
    "(Path(__file__).parent / 'levels' / name).with_suffix('.json')": JSON,
    "Path('levels') / 'map1.json'": "levels/map1.json",
    "f'levels/{a}/{b}.json'": "levels/old/map1.json",
    "f'art/{kind}.png'": "art/owl.png",
    "f'art/{kind}.png', 'sea/crab'": "art/owl.png art/sea/crab.png",
    "f'{kind}{n}.png', 'ship'": "7.png ship.png ship2.png",
    "f'ship{n}.png'": "ship.png ship2.png",
    "ART = 'art/'\nshow(ART + name), 'owl.png'": "art/owl.png",
    # So does whatever is opened or listed.
    "Sprite('art/' + name)": "art/a.wav art/owl.png",
    "body.image = f'art/{name}'": "art/a.wav art/owl.png",
    "(Path('levels') / name).read_text()": LEVELS,
    "os.listdir('levels')": LEVELS,
    "Path('levels').iterdir()": LEVELS,
    "Path('levels').glob('map?.json')": MAPS,
    "glob.glob('levels/*.json')": JSON,
    "Path('levels').rglob('map1.*')": "levels/map1.json levels/old/map1.json",
    "os.walk('art')": "art/a.wav art/owl.png art/sea/crab.png",
    # Values are followed.
    "from settings import FOLDER\nf'{FOLDER}/map{n}.json'": MAPS,
    "import settings\nf'{settings.FOLDER}/map{n}.json'": MAPS,
    "def load(where, n): open(f'{where}/map{n}.json')\nload('levels', 1)": MAPS,
    "def where(): return Path('levels')\nwhere().glob('map*')": MAPS,
    "for title, at in [('Documents', 'levels')]: os.listdir(at)": LEVELS,
    "C = {'config': 'Documents', 'at': 'levels'}\nos.listdir(C['at'])": LEVELS,
    "for name in ['keys']: open(name + '.json')": "keys.json",
    "at = 'levels'\nat += '/old'\nat = at + at\nos.listdir(at)": LEVELS,
    "open('cast.txt'), f'{kind}.png', 'art/' + x": (
        "7.png ship.png ship2.png art/owl.png levels/sky.png"
    ),
}


def test_code_names_the_files_that_it_can_open_and_no_others(folder):
    found = {}
    for code in CASES:
        (folder / "game.py").write_text(code)
        bundle = GameFile.at(folder).bundle()
        found[code] = {*bundle.files, *bundle.media} & set(FILES.split())
    assert found == {code: set(names.split()) for code, names in CASES.items()}


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("art/*.png", "art/owl.png art/sea/crab.png"), ("./ART/sea/", "art/sea/crab.png")],
)
def test_include_adds_files_by_pattern_or_by_folder(folder, pattern, names):
    bundle = GameFile.at(folder / "settings.py", include=[pattern]).bundle()
    assert sorted(bundle.media) == names.split()


def test_a_module_too_long_to_compile_is_refused_unparsed(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MOST_TOKENS", 1000)
    (tmp_path / "game.py").write_text(f"A = '{'1,' * 1000}'\nB = '''\n{'1,' * 1000}'''")
    assert GameFile.at(tmp_path).bundle().files
    (tmp_path / "game.py").write_text(f"A = [{'1,' * 1000}]")
    with pytest.raises(GameFileError, match=r"game\.py is too long to compile.*\.json file"):
        GameFile.at(tmp_path).bundle()
