// Starts the runtime once under Node.js, to fill the code cache that tabs then download.
// Arguments: the runtime's folder, the Jostle library's zip, and the cache to update.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, library, cache, abi] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(folder, "pyodide.mjs")));
const pyodide = await loadPyodide({
  indexURL: folder,
  lockFileContents: { info: { abi_version: abi }, packages: {} },
  // Columns are a seventh of the code, and serve only to underline a traceback's lines.
  env: { PYTHONNODEBUGRANGES: "1" },
  fsInit(FS) {
    if (existsSync(cache)) FS.writeFile("/lib/bytecode.bin", readFileSync(cache));
    FS.writeFile("/lib/packages.zip", readFileSync(join(folder, "packages.zip")));
    FS.writeFile("/lib/jostle.zip", readFileSync(library));
  },
});
pyodide.runPython(`
import contextlib, importlib, site, sitecustomize, zipfile

target = site.getsitepackages()[0]
zipfile.ZipFile("/lib/packages.zip").extractall(target)
library = zipfile.ZipFile("/lib/jostle.zip")
library.extractall(target)
importlib.invalidate_caches()

import colorsys, dataclasses, json, msgpack, pymunk, pymunk.batch, random, traceback

for name in library.namelist():
    if name.endswith(".py"):
        # A module that needs a real browser is compiled before it fails, which is all it takes.
        with contextlib.suppress(Exception):
            importlib.import_module(name[:-3].removesuffix("/__init__").replace("/", "."))
sitecustomize.save()
`);
writeFileSync(cache, pyodide.FS.readFile("/lib/bytecode.bin"));
