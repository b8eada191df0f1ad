"""Runtime set-up against a mirror on loopback, with tiny stand-ins for the pinned files."""

import gzip
import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest

from jostle_relay._site.runtime import backend, cache, pins, precompiling, sources
from jostle_relay._site.runtime.packing import archive
from jostle_relay._site.runtime.steps import SetupError

FILES = {
    "pyodide.asm.wasm": b"\0asm" * 50_000,
    "python_stdlib.zip": archive({"os.py": b"kept", "multiprocessing/pool.py": b"dropped"}),
    "cffi.whl": archive(
        {
            "_cffi_backend.cpython-314.so": b"backend",
            "cffi/api.py": b"",
            "cffi-2.dist-info/licenses/LICENSE": b"MIT-0",
        }
    ),
}
WHEEL = archive({"pymunk/body.py": b"kept", "pymunk/tests/test_body.py": b"dropped"})


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        if name not in self.server.files:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(FILES[name])))
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *arguments):
        pass


def pin(name, content):
    return pins.Pin(name, hashlib.sha256(content).hexdigest())


def no_network(purpose, *arguments):
    raise SetupError(f"Could not {purpose}")


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.files, server.asked = dict(FILES), []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("JOSTLE_RUNTIME_MIRROR", f"http://127.0.0.1:{server.server_port}/full")
    monkeypatch.setenv("JOSTLE_RUNTIME_SOURCE", "distribution")
    monkeypatch.setenv("JOSTLE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", "")  # neither npm nor node
    monkeypatch.setattr(precompiling, "pip", no_network)
    *core, cffi = (pin(name, content) for name, content in FILES.items())
    monkeypatch.setattr(pins, "CORE", tuple(core))
    monkeypatch.setattr(pins, "CFFI_WHEEL", cffi)
    monkeypatch.setattr(pins, "WHEELS", (pin("pymunk.whl", WHEEL),))
    (tmp_path / "cache/downloads").mkdir(parents=True)
    (tmp_path / "cache/downloads/pymunk.whl").write_bytes(WHEEL)
    yield server
    server.shutdown()
    server.server_close()


def write_cffi_source(folder, monkeypatch):
    members = {
        "LICENSE": b"MIT-0",
        "PKG-INFO": b"Metadata-Version: 2.1\nName: cffi\nVersion: 2.0.0\n",
        "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"',
        "setup.py": b"raise SystemExit('Microsoft Visual C++ 14.0 is required')",
    }
    path = folder / "cffi-2.0.0.tar.gz"
    with tarfile.open(path, "w:gz") as source:
        for name, content in members.items():
            entry = tarfile.TarInfo(f"cffi-2.0.0/{name}")
            entry.size = len(content)
            source.addfile(entry, io.BytesIO(content))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setattr(pins, "CFFI_SOURCE", pins.Pin(path.name, digest, "cffi==2.0.0"))


def names(path):
    return zipfile.ZipFile(io.BytesIO(path.read_bytes())).namelist()


def test_the_first_start_fetches_packs_and_reports_progress(mirror):
    reports = []
    runtime = cache.prepare(lambda *report: reports.append(report))
    folder = runtime.python.folder
    assert names(folder / "packages.zip") == [
        "_cffi_backend.LICENSE",
        "_cffi_backend.so",
        "pymunk/body.py",
    ]
    assert names(folder / "python_stdlib.zip") == ["os.py", "sitecustomize.py"]
    wasm = FILES["pyodide.asm.wasm"]
    assert brotli.decompress((folder / "pyodide.asm.wasm.br").read_bytes()) == wasm
    assert gzip.decompress((folder / "pyodide.asm.wasm.gz").read_bytes()) == wasm
    fractions = [done for label, done in reports if "wasm" in label and done]
    assert fractions[0] < fractions[-1] == 1

    library = names(runtime.library.folder / "jostle.zip")
    assert "jostle/_loading.py" in library
    assert not [name for name in library if "testing" in name or not name.endswith(".py")]


def test_a_later_start_asks_for_nothing_and_says_nothing(mirror):
    first = cache.prepare()
    mirror.asked.clear()
    shutil.rmtree(cache.cache_root() / "downloads")
    reports = []
    assert cache.prepare(lambda *report: reports.append(report)) == first
    assert mirror.asked == reports == []


@pytest.mark.parametrize(
    "content", [b"tampered" * 25_000, FILES["pyodide.asm.wasm"][:999]], ids=len
)
def test_a_wrong_or_cut_download_is_never_kept(mirror, content):
    mirror.files["pyodide.asm.wasm"] = content
    with pytest.raises(SetupError, match=r"pyodide\.asm\.wasm"):
        cache.prepare()
    assert not list(cache.cache_root().rglob("*.wasm"))


def test_a_failed_start_says_what_to_do_and_the_next_carries_on(mirror):
    del mirror.files["cffi.whl"]
    with pytest.raises(SetupError, match=r"(?s)cffi\.whl.*404.*again.*JOSTLE_RUNTIME_MIRROR"):
        cache.prepare()
    mirror.files, mirror.asked = dict(FILES), []
    cache.prepare()
    assert mirror.asked == ["cffi.whl"]


@pytest.mark.parametrize("step", ["python_stdlib", "Compressing"])
def test_an_interrupted_start_leaves_the_cache_usable(mirror, step):
    def interrupt(label, fraction):
        if step in label:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.prepare(interrupt)
    assert cache.prepare().python.sizes["pyodide.asm.wasm"] == 200_000
    assert sorted(mirror.asked) == sorted(FILES)


def test_starts_at_the_same_time_share_one_download(mirror):
    waiting = threading.Event()

    def report(label, fraction):
        if label.startswith("Waiting"):
            waiting.set()
        else:
            assert waiting.wait(60)

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(cache.prepare, [report, report])
    assert first == second
    assert sorted(mirror.asked) == sorted(FILES)


@pytest.mark.parametrize("name", ["pyodide.asm.wasm", "packages.zip.br", "manifest.json"])
def test_a_damaged_cache_is_mended_without_the_network(mirror, name):
    path = cache.prepare().python.folder / name
    whole = path.read_bytes()
    path.write_bytes(whole[:-5])
    mirror.asked.clear()
    cache.prepare()
    assert path.read_bytes() == whole
    assert mirror.asked == []


def test_the_registries_are_the_fallback(mirror, monkeypatch):
    monkeypatch.delenv("JOSTLE_RUNTIME_SOURCE")
    del mirror.files["cffi.whl"]
    monkeypatch.setattr(sources, "build_backend", lambda *arguments: b"built here")
    write_cffi_source(cache.cache_root() / "downloads", monkeypatch)
    packages = zipfile.ZipFile(cache.prepare().python.folder / "packages.zip")
    assert packages.read("_cffi_backend.so") == b"built here"
    assert packages.read("_cffi_backend.LICENSE") == b"MIT-0"


@pytest.mark.slow
def test_cffis_source_is_fetched_without_running_its_setup_script(monkeypatch, tmp_path):
    (index := tmp_path / "index").mkdir()
    (parts := tmp_path / "parts").mkdir()
    write_cffi_source(index, monkeypatch)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(index))
    backend._download_source(parts, tmp_path)
    assert pins.CFFI_SOURCE.matches(parts / pins.CFFI_SOURCE.file)


def test_when_both_sources_fail_both_reasons_are_given(mirror, monkeypatch):
    monkeypatch.delenv("JOSTLE_RUNTIME_SOURCE")
    mirror.files.clear()
    with pytest.raises(SetupError, match=r"(?s)distribution.*404.*registries.*npm is not"):
        cache.prepare()


@pytest.mark.parametrize(("source", "message"), [("registries", "npm"), ("nmp", "must be auto")])
def test_choosing_another_source_never_touches_the_distribution(
    mirror, monkeypatch, source, message
):
    monkeypatch.setenv("JOSTLE_RUNTIME_SOURCE", source)
    with pytest.raises(SetupError, match=message):
        cache.prepare()
    assert mirror.asked == []


def test_a_cache_that_cannot_be_written_names_the_setting(mirror, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JOSTLE_CACHE_DIR", str(tmp_path / "file/cache"))
    with pytest.raises(SetupError, match="JOSTLE_CACHE_DIR"):
        cache.prepare()


def test_a_broken_node_costs_only_the_precompiled_code(mirror, monkeypatch, tmp_path, caplog):
    (tmp_path / "node").write_text("#!/bin/sh\necho too old\nexit 1\n")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert list(cache.prepare().library.sizes) == ["jostle.zip", "relay.zip"]
    assert "Could not download deno" in caplog.text


def test_without_node_deno_is_fetched_once_and_compiles(mirror, monkeypatch):
    asked = []

    def pip(purpose, *arguments):
        asked.append(arguments[-1])
        deno = arguments[-2] / "bin/deno"
        deno.parent.mkdir(parents=True)
        deno.write_text('#!/bin/sh\nshift $(($# - 2))\necho compiled >"$1"\n')
        deno.chmod(0o755)

    monkeypatch.setattr(precompiling, "pip", pip)
    for library in (b"one version", b"the next"):
        monkeypatch.setattr(cache, "_pack_library", lambda library=library: library)
        assert "bytecode.bin" in cache.prepare().library.sizes
    assert asked == [pins.DENO]


def test_compiled_code_is_added_when_node_comes_and_kept_when_it_goes(
    mirror, monkeypatch, tmp_path
):
    assert list(cache.prepare().library.sizes) == ["jostle.zip", "relay.zip"]
    (tmp_path / "node").write_text('#!/bin/sh\necho compiled >"$4"\n')
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with_node = cache.prepare()
    assert "bytecode.bin" in with_node.library.sizes
    monkeypatch.setenv("PATH", "")
    assert cache.prepare() == with_node
