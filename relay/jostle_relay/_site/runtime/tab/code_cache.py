"""Spares Pyodide from compiling the same modules at every start. Runs as `sitecustomize`.

Code is filed under its path and a hash of its source, so an old cache is slow but never wrong.
The hooks are private to CPython, whose version is pinned with Pyodide's.
"""

import _imp
import gc
import marshal
import sys
import zipimport

# Whatever is imported here is compiled the slow way, so not even `typing` is.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

CACHE = "/lib/bytecode.bin"

known: dict[tuple[str, bytes], bytes] = {}
used: dict[tuple[str, bytes], bytes] = {}


def compile_once(path: str, source: bytes) -> "CodeType":
    key = (path, _imp.source_hash(0, source))
    code: CodeType
    if stored := used.get(key) or known.get(key):
        code = marshal.loads(stored)
    else:
        # Pyodide reads its own docstrings. The standard library's would only be downloaded twice.
        lean = ".zip/" in path and "pyodide/" not in path
        code = compile(source, path, "exec", dont_inherit=True, optimize=2 * lean)
    used[key] = stored or marshal.dumps(code)
    return code


def save() -> bool:
    """Write the cache if this start had to compile something, and say whether it did."""
    if used.keys() <= known.keys():
        return False
    paths = {path for path, _ in used}
    kept = {key: code for key, code in known.items() if key[0] not in paths}
    with open(CACHE, "wb") as file:
        marshal.dump(kept | used, file)
    return True


def install() -> None:
    try:
        with open(CACHE, "rb") as file:
            known.update(marshal.loads(file.read()))
    except (OSError, EOFError, ValueError, TypeError):
        known.clear()

    loader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain = loader.source_to_code

    def source_to_code(self: object, data: object, path: str, **options: object) -> "Any":
        if not options and isinstance(data, bytes) and str(path).startswith("/lib/"):
            return compile_once(path, data)
        return plain(self, data, path, **options)

    loader.source_to_code = source_to_code
    vars(zipimport)["_compile_source"] = compile_once


def _find_files_without_loading() -> None:
    """zipimport loads a module once for the name of its file, and then again to run it."""
    hooks: Any = zipimport
    plain = hooks.zipimporter.get_filename

    def get_filename(self: "Any", fullname: str) -> "Any":
        stem, files = hooks._get_module_path(self, fullname), self._get_files()
        entry = files.get(f"{stem}/__init__.py") or files.get(f"{stem}.py")
        return entry[0] if entry else plain(self, fullname)

    hooks.zipimporter.get_filename = get_filename


def _cache_dataclasses() -> None:
    """Their methods are written out as text, and compiled, at each start."""
    import dataclasses

    def run(text: str, module: "dict[str, Any]", names: "dict[str, Any]") -> None:
        path = str(module.get("__file__"))
        ours = path.startswith("/lib/")
        exec(compile_once("<string>", text.encode()) if ours else text, module, names)

    vars(dataclasses)["exec"] = run


if __name__ == "sitecustomize":
    gc.disable()  # Starting makes no garbage. The page turns it on again.
    install()
    _find_files_without_loading()
    _cache_dataclasses()
