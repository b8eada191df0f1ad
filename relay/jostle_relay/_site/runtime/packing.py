"""Turns the checked downloads into the files that a browser fetches."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import brotli

from jostle_relay._site.runtime import pins

# Modules that need a terminal, processes or raw sockets, none of which a tab has.
UNUSABLE_STDLIB = (
    *("multiprocessing/", "wsgiref/", "xmlrpc/", "__phello__/", "ctypes/macholib/"),
    *("http/server.py", "ftplib.py", "imaplib.py", "mailbox.py", "poplib.py", "smtplib.py"),
    *("pty.py", "asyncio/windows_", "concurrent/futures/process.py"),
)
# These repeat in Python what is built in.
SPARE_STDLIB = ("_pyio.py", "_pydatetime.py")
UNUSED_IN_WHEELS = ("pymunk/tests/", "pymunk/examples/")
# In packages.zip, where the whole wheels have theirs too.
CFFI_LICENCE = "_cffi_backend.LICENSE"

# Content codings, best first, with the suffix of the file that holds each.
ENCODINGS = {"br": ".br", "gzip": ".gz"}


def compress(data: bytes, encoding: str) -> bytes:
    if encoding == "gzip":
        return gzip.compress(data, 6, mtime=0)
    # Above 9, brotli takes ten times as long for a tenth fewer bytes.
    return bytes(brotli.compress(data, quality=9, lgwin=24))


def archive(members: Mapping[str, bytes]) -> bytes:
    """A reproducible zip of stored files: HTTP compresses it whole, and tabs inflate nothing."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as target:
        for name in sorted(members):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            target.writestr(entry, members[name])
    return buffer.getvalue()


def tab_script(name: str) -> bytes:
    return files(__package__).joinpath("tab", name).read_bytes()


def pack(parts: Path, backend: bytes) -> dict[str, bytes]:
    packed = {pin.file: (parts / pin.file).read_bytes() for pin in pins.CORE}
    stdlib = _members(parts / "python_stdlib.zip", UNUSABLE_STDLIB + SPARE_STDLIB)
    packed["python_stdlib.zip"] = archive(
        stdlib | {"sitecustomize.py": tab_script("code_cache.py")}
    )
    packages = {"_cffi_backend.so": backend, CFFI_LICENCE: _cffi_licence(parts)}
    for wheel in pins.WHEELS:
        packages |= _members(parts / wheel.file, UNUSED_IN_WHEELS)
    packed["packages.zip"] = archive(packages)
    return packed


def _cffi_licence(parts: Path) -> bytes:
    """From whichever of its two packages the backend came."""
    if pins.CFFI_WHEEL.matches(parts / pins.CFFI_WHEEL.file):
        members = _members(parts / pins.CFFI_WHEEL.file, ())
        return b"".join(text for name, text in members.items() if name.endswith("/LICENSE"))
    with tarfile.open(parts / pins.CFFI_SOURCE.file) as source:
        licence = source.extractfile(pins.CFFI_SOURCE.file.replace(".tar.gz", "/LICENSE"))
        assert licence is not None
        return licence.read()


def _members(path: Path, without: tuple[str, ...]) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as source:
        return {
            name: source.read(name)
            for name in source.namelist()
            if not name.endswith("/") and not name.startswith(without)
        }
