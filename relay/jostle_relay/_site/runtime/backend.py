"""Cross-compiles `_cffi_backend` for Pyodide, which no package index carries as a wheel."""

import hashlib
import re
import sys
import tarfile
from pathlib import Path

from jostle_relay._site.runtime import pins
from jostle_relay._site.runtime.steps import Report, pip, pip_download, run

# The headers describe a 64-bit Linux; these are the settings in which wasm32 differs.
WASM32_SIZES = {
    "SIZEOF_LONG": 4,
    "SIZEOF_SIZE_T": 4,
    "SIZEOF_VOID_P": 4,
    "SIZEOF_UINTPTR_T": 4,
    "SIZEOF_PTHREAD_T": 4,
    "ALIGNOF_LONG": 4,
    "ALIGNOF_SIZE_T": 4,
    "ALIGNOF_MAX_ALIGN_T": 8,
}

# Must agree with the libffi that Pyodide has built in, which the backend calls.
FFI_TARGET = """\
#pragma once
typedef unsigned long ffi_arg;
typedef long ffi_sarg;
typedef enum ffi_abi { FFI_FIRST_ABI = 0, FFI_DEFAULT_ABI = 2, FFI_LAST_ABI = 3 } ffi_abi;
#define FFI_CLOSURES 1
#define FFI_NATIVE_RAW_API 0
#define FFI_TRAMPOLINE_SIZE 4
#define FFI_EXTRA_CIF_FIELDS unsigned int nfixedargs
"""

# Runs in its own process, the only one that has rattler on its path.
FETCH_HEADERS = """\
import asyncio, os, sys
from rattler import Client, Gateway
from rattler.package_streaming import download_and_extract

async def main(folder, *wanted):
    gateway = Gateway(cache_dir=os.path.join(folder, "index"))
    for spec, digest in zip(wanted[::2], map(bytes.fromhex, wanted[1::2])):
        found = await gateway.query(["conda-forge"], ["linux-64"], [spec], recursive=False)
        urls = [record.url for records in found for record in records if record.sha256 == digest]
        if not urls:
            sys.exit(f"conda-forge offers no {spec} with the pinned hash")
        target = os.path.join(folder, spec.split()[0])
        actual, _ = await download_and_extract(Client(), urls[0], target, digest)
        if actual != digest:
            sys.exit(f"{spec} does not have its pinned hash")

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads outlive the loop, and could crash Python as it shuts down
"""

# pip asks a source package's build backend for its name even to download it, and cffi's setup.py
# then wants a C compiler, on Windows Microsoft's. This backend answers from the package's PKG-INFO.
METADATA_BACKEND = """\
import os, shutil

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    os.mkdir(os.path.join(folder, "cffi.dist-info"))
    shutil.copyfile("PKG-INFO", os.path.join(folder, "cffi.dist-info", "METADATA"))
    return "cffi.dist-info"
"""


def build_backend(parts: Path, scratch: Path, report: Report) -> bytes:
    report("Downloading cffi's source", None)
    _download_source(parts, scratch)  # in any case, as it holds the licence

    # The result's own hash is in its name, so a later run can check it and skip the build.
    prefix = f"_cffi_backend-{pins.CFFI_SOURCE.sha256[:8]}-{pins.ABI}-"
    for earlier in parts.glob(f"{prefix}*"):
        if earlier.name == prefix + hashlib.sha256(backend := earlier.read_bytes()).hexdigest():
            return backend

    _unpack_c_files(parts / pins.CFFI_SOURCE.file, scratch / "cffi")

    report("Downloading a C compiler for WebAssembly", None)
    tools = scratch / "tools"
    options = ("--no-compile", "--only-binary", ":all:", "--no-user", "--target", tools)
    pip("install the build tools with pip", "install", *options, *pins.BUILD_TOOLS)

    report("Downloading C headers", None)
    wanted = [text for pin in pins.HEADERS for text in (pin.spec, pin.sha256)]
    command = (sys.executable, "-c", FETCH_HEADERS, str(scratch), *wanted)
    run("download headers from conda-forge", *command, env={"PYTHONPATH": str(tools)})

    report("Compiling cffi for the browser", None)
    backend = _compile(scratch, tools)
    (parts / (prefix + hashlib.sha256(backend).hexdigest())).write_bytes(backend)
    return backend


def _download_source(parts: Path, scratch: Path) -> None:
    package = scratch / "backend" / "setuptools"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "build_meta.py").write_text(METADATA_BACKEND)
    options = ("--no-binary", "cffi", "--no-build-isolation")
    env = {"PYTHONPATH": str(package.parent)}
    pip_download((pins.CFFI_SOURCE,), parts, scratch, *options, env=env)


def _unpack_c_files(source: Path, target: Path) -> None:
    with tarfile.open(source) as archive:
        for member in archive:
            _, _, name = member.name.partition("/src/")
            if name.endswith((".c", ".h")) and (content := archive.extractfile(member)):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).write_bytes(content.read())


def _compile(scratch: Path, tools: Path) -> bytes:
    python_headers = f"python/include/python{pins.PYTHON}"
    config = scratch / python_headers / "pyconfig.h"
    text = re.sub(r"#define HAVE_GCC_ASM_FOR_X(64|87) .*", "", config.read_text())
    for name, size in WASM32_SIZES.items():
        text = re.sub(rf"#define {name} \d+", f"#define {name} {size}", text)
    config.write_text(text)
    (scratch / "libffi/include/ffitarget.h").write_text(FFI_TARGET)

    # Any 32-bit musl serves as the C library's headers, except x86's, whose size_t clashes.
    system = ("libc/include/riscv32-linux-musl", "libc/include/generic-musl", "include")
    compile_step = [
        *("clang", "--target=wasm32-unknown-emscripten", "-O2", "-fPIC", "-fvisibility=hidden"),
        *("-w", "-nostdinc", "-DFFI_BUILDING=1", "-DNDEBUG"),
        *("-Ilibffi/include", f"-I{python_headers}"),
        *(f"-isystem{tools / 'ziglang/lib' / folder}" for folder in system),
        *("-c", "cffi/c/_cffi_backend.c", "-o", "backend.o"),
    ]
    link_step = [
        *("wasm-ld", "-shared", "--experimental-pic", "--unresolved-symbols=import-dynamic"),
        *("--import-memory", "--strip-debug", "--export=PyInit__cffi_backend"),
        "--export-if-defined=__wasm_call_ctors",
        "--export-if-defined=__wasm_apply_data_relocs",
        *("backend.o", "-o", "backend.so"),
    ]
    for step in (compile_step, link_step):
        command = (sys.executable, "-m", "ziglang", *step)
        run("compile cffi", *command, cwd=scratch, env={"PYTHONPATH": str(tools)})
    return (scratch / "backend.so").read_bytes()
