"""The exact third-party files that make up the browser runtime. They only work as a set."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Pin:
    file: str
    sha256: str
    spec: str = ""  # what to ask a package client for

    def matches(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


PYODIDE = "314.0.8"
PYTHON = "3.14"
ABI = "2026_0"
PLATFORM = f"pyemscripten_{ABI}_wasm32"
DISTRIBUTION = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE}/full/"

CORE = (
    Pin("pyodide.mjs", "1bb8cc14f9405aaa7cd4e00c12edd0a8539de9cc026618d6ee5a9663f367dc70"),
    Pin("pyodide.asm.mjs", "22514b8be6980e28a02c8b1d6387ce8dfe666fc4edf8d547cff5dce29ff4d972"),
    Pin("pyodide.asm.wasm", "e14d49ceca9b4a0e274ea918f3a898de2d3880b6e5573a6cfe1a2267ecc70329"),
    Pin("python_stdlib.zip", "2bd3394a145bfbbe5bbc9d9d6ab9136abbb986c6fef6c142b3a2962227aa5c28"),
)
WHEELS = (
    Pin(
        f"pymunk-7.4.0-cp314-cp314-{PLATFORM}.whl",
        "d8f36df8d680d67ec2662b011e575f6a9ee2c816432e98c069adaa2d714b2586",
        "pymunk==7.4.0",
    ),
    Pin(
        f"msgpack-1.2.4-cp314-cp314-{PLATFORM}.whl",
        "06a0657a4110d563255006b7cb7147432f67827144e429c2cdb1c967548d1817",
        "msgpack==1.2.4",
    ),
)
CFFI_WHEEL = Pin(
    f"cffi-2.0.0-cp314-cp314-{PLATFORM}.whl",
    "9ae1a61096321cef7248e02293f42d000fa87b73a3e795705a2444290590459d",
)

# Only for compiling Python modules, where there is no Node.js. Its makers publish this package.
DENO = "deno==2.9.8"

# Only for building cffi's backend, when the distribution is out of reach.
CFFI_SOURCE = Pin(
    "cffi-2.0.0.tar.gz",
    "44d1b5909021139fe36001ae048dbdde8214afa20200eda0f64c068cac5d5529",
    "cffi==2.0.0",
)
HEADERS = (
    Pin(
        "python-3.14.2-h32b2ec7_100_cp314.conda",
        "a120fb2da4e4d51dd32918c149b04a08815fd2bd52099dad1334647984bb07f1",
        "python ==3.14.2 h32b2ec7_100_cp314",
    ),
    Pin(
        "libffi-3.5.2-h9ec8514_0.conda",
        "25cbdfa65580cfab1b8d15ee90b4c9f1e0d72128f1661449c9a999d341377d54",
        "libffi ==3.5.2 h9ec8514_0",
    ),
)
BUILD_TOOLS = ("ziglang==0.17.1", "py-rattler==0.28.0")
