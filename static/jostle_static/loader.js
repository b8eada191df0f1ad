// Starts Python in a module worker, with pymunk, Jostle and one game's files in place.
import { CODE, keep, recall } from "./kept.js";
import { MemorySnapshot } from "./memory-snapshot.js";

const CODE_CACHE = "/lib/bytecode.bin";
const PACKAGES = "/packages"; // those that a game names
const DOWNLOAD_SHARE = 0.7; // of the progress bar

class DownloadError extends Error {}

// A built site keeps some files under other names, or compressed.
const stored = (shelf, name) => shelf.stored?.[name] ?? { name, size: shelf.sizes[name] };

/**
 * Resolves to a `pyodide` whose working directory, /game, is ready for a game's files, and to its
 * `start`: "cold", or from a "snapshot".
 * `site` is site.json, and `baseUrl` what its URLs are relative to.
 * `onProgress(fraction, label)` is called with a fraction that never falls.
 */
export async function loadPython(site, baseUrl, onProgress = () => {}) {
  if (typeof WebAssembly !== "object") {
    throw new Error("This game needs WebAssembly, which this browser lacks or has turned off.");
  }
  let furthest = 0;
  const report = (fraction, label) => fraction >= furthest && onProgress((furthest = fraction), label);
  const shelves = [site.runtime.python.url, site.runtime.library.url];
  const snapshot = new MemorySnapshot(shelves);
  try {
    return await startPython(site, baseUrl, report, snapshot, snapshot.find());
  } catch (error) {
    if (!snapshot.inUse || error instanceof DownloadError) throw error;
    console.info("Python could not start from its snapshot.", error);
    return startPython(site, baseUrl, report, new MemorySnapshot(shelves), Promise.resolve());
  }
}

async function startPython(site, baseUrl, onProgress, snapshot, memory) {
  const { abi, python, library } = site.runtime;
  const address = (path) => new URL(path, baseUrl).href;
  const indexURL = address(python.url);
  const download = downloader(onProgress);
  const place = (shelf, name) => new URL(stored(shelf, name).name, address(shelf.url)).href;
  const fromShelf = (shelf, name) => {
    const file = download(place(shelf, name), stored(shelf, name).size, shelf.sizes[name]);
    return { ...file, url: address(shelf.url + name) };
  };

  const wasm = fromShelf(python, "pyodide.asm.wasm");
  const stdlib = fromShelf(python, "python_stdlib.zip");
  const precompiled = "bytecode.bin" in library.sizes;
  const files = Promise.all([
    fromShelf(python, "packages.zip").bytes,
    fromShelf(library, "jostle.zip").bytes,
    // When the relay could not precompile, a browser keeps what it compiled on its first visit.
    precompiled
      ? memory.then((found) => (found ? undefined : fromShelf(library, "bytecode.bin").bytes))
      : recall(CODE, python.url).then((entry) => entry?.code),
  ]);
  const downloaded = Promise.all([files, wasm.bytes, stdlib.bytes]).then(() =>
    onProgress(DOWNLOAD_SHARE, "Starting Python"),
  );

  const start = async (fail) => {
    const [{ loadPyodide }, { default: createPyodideModule }, _loadSnapshot] = await Promise.all([
      import(place(python, "pyodide.mjs")),
      import(place(python, "pyodide.asm.mjs")),
      memory,
    ]);
    let module;
    async function install(FS, sitePackages) {
      const [packages, jostle, code] = await files;
      await downloaded;
      const extensions = unpack(FS, packages, sitePackages).filter((path) => path.endsWith(".so"));
      unpack(FS, jostle, sitePackages);
      if (code) FS.writeFile(CODE_CACHE, code);
      await snapshot.link(module, extensions);
    }
    return loadPyodide({
      indexURL,
      createPyodideModule: (settings) => createPyodideModule((module = settings)),
      packageBaseUrl: indexURL,
      lockFileContents: { info: { abi_version: abi }, packages: {} },
      // A snapshot fixes the seed of hashes. So it is the same everywhere, and a set of strings
      // cannot have one order in an author's tabs and another in a friend's.
      env: { HOME: "/game", PYTHONHASHSEED: "0" },
      _loadSnapshot,
      // Pyodide would carry on after a failure here.
      fsInit: (FS, { sitePackages }) => new Promise((done) => install(FS, sitePackages).then(done, fail)),
    });
  };
  const [pyodide] = await Promise.all([supervised(wasm, stdlib, start), downloaded]);
  const [, , code] = await files;

  onProgress(0.9, "Loading the physics engine");
  // The game's folder comes last, so that a file in it cannot stand in for a module of Python's.
  pyodide.runPython(`
import sys
sys.dont_write_bytecode = True
sys.path[:] = [entry for entry in sys.path if entry not in ("", "${PACKAGES}", "/game")] + ["${PACKAGES}", "/game"]
import gc, msgpack, pymunk, jostle._browser
gc.freeze()
gc.enable()
# The standard library's archive never changes, and is slow to list again for each game.
__import__("zipimport").zipimporter.invalidate_caches = lambda self: None
`);
  if (snapshot.inUse) snapshot.resume(pyodide);
  else snapshot.take(pyodide);
  // It may have grown since the snapshot, by what games have imported.
  if (snapshot.inUse && code) pyodide.runPython("__import__('sitecustomize').install()");
  // By then the caller has imported what the game needs, whose code is worth keeping too.
  if (!precompiled) setTimeout(() => storeCode(python.url, pyodide), 1000);
  onProgress(1, "Starting the game");
  return { pyodide, start: snapshot.inUse ? "snapshot" : "cold" };
}

export const downloadGame = (game, baseUrl) => downloader(() => {})(new URL(game.bundle, baseUrl).href, 0).bytes;

/** Resolves to a function that gives a `pyodide` the relay's core. */
export async function downloadRelay({ runtime: { library } }, baseUrl) {
  const url = new URL(library.url + stored(library, "relay.zip").name, baseUrl);
  const zip = await downloader(() => {})(url.href, 0).bytes;
  return (pyodide) => {
    unpack(pyodide.FS, zip, pyodide.runPython("__import__('site').getsitepackages()[0]"));
    pyodide.runPython("__import__('importlib').invalidate_caches()");
  };
}

/** Puts another game, or another version, in place of the one that `pyodide` has. */
export function replaceGame(pyodide, bundle) {
  pyodide.runPython(`
import os, random, shutil, jostle._loading
random.seed()
os.chdir("/")
for folder in ("/game", "${PACKAGES}"):
    shutil.rmtree(folder, ignore_errors=True)
jostle._loading.forget_modules("/game", "${PACKAGES}")
`);
  unpackGame(pyodide.FS, bundle);
  pyodide.FS.chdir("/game");
}

/** Makes a function that fetches a file, and reports on all such downloads as one. */
function downloader(onProgress) {
  let expected = 0;
  let received = 0;

  async function read(response, counted) {
    const chunks = [];
    const reader = response.body.getReader();
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      chunks.push(part.value);
      if (!counted) continue;
      const before = Math.floor((100 * received) / expected);
      received = Math.min(expected, received + part.value.length);
      if (Math.floor((100 * received) / expected) > before) {
        onProgress((DOWNLOAD_SHARE * received) / expected, "Downloading Python");
      }
    }
    const whole = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
    let offset = 0;
    for (const chunk of chunks) {
      whole.set(chunk, offset);
      offset += chunk.length;
    }
    return whole;
  }

  return (url, size, unpackedSize = size) => {
    expected += size;
    const fail = (reason) => {
      const name = new URL(url).pathname.split("/").pop();
      throw new DownloadError(`Could not download ${name} (${reason}). Reload the page to try again.`);
    };
    const response = fetch(url).then(
      (answer) => (answer.ok ? answer : fail(`HTTP ${answer.status}`)),
      () => fail("no connection"),
    );
    // The original stays unread for Pyodide: browsers keep compiled WebAssembly only for a
    // response that came straight from fetch.
    const bytes = response
      .then((answer) => read(answer.clone(), size > 0).catch(() => fail("connection lost")))
      .then((data) => (isGzip(data) ? gunzip(data).catch(() => fail("damaged")) : data))
      .then((data) => (size && data.length !== unpackedSize ? fail("wrong size") : data));
    if (size === unpackedSize) return { response, bytes };
    const unpacked = bytes.then((data) => new Response(data));
    unpacked.catch(() => {}); // `bytes` reports it.
    return { response: unpacked, bytes };
  };
}

const isGzip = (data) => data[0] === 0x1f && data[1] === 0x8b;

async function gunzip(data) {
  const stream = new Blob([data]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * Runs Pyodide's start-up on downloads that are already under way. Pyodide only logs a failure
 * to compile its WebAssembly and then waits for ever, so that is turned into a rejection here.
 */
async function supervised(wasm, stdlib, start) {
  const { fetch } = globalThis;
  const { instantiateStreaming } = WebAssembly;
  // This need not wait for Pyodide's scripts, or for a snapshot.
  const compiled = wasm.response.then(async (response) =>
    response.headers.get("Content-Type") === "application/wasm"
      ? WebAssembly.compileStreaming(response)
      : WebAssembly.compile(await response.arrayBuffer()),
  );
  compiled.catch(() => {}); // It is reported below.
  try {
    return await new Promise((resolve, reject) => {
      globalThis.fetch = (url, options) =>
        [wasm, stdlib].find((file) => file.url === String(url))?.response ?? fetch(url, options);
      WebAssembly.instantiateStreaming = async (source, imports) => {
        await source;
        try {
          const module = await compiled;
          return { module, instance: await WebAssembly.instantiate(module, imports) };
        } catch (error) {
          reject(new Error(`Python could not start in this browser: ${error.message}`));
          throw error;
        }
      };
      start(reject).then(resolve, reject);
    });
  } finally {
    globalThis.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
}

export function unpackGame(FS, bundle) {
  unpack(FS, bundle, "/game");
  // Out of /game, so that an error in a package is traced to the author's line that called it.
  if (FS.analyzePath("/game/.packages").exists) FS.rename("/game/.packages", PACKAGES);
}

/** Each name and content in a zip made by the relay, which stores them without compression. */
export function* members(zip) {
  const view = new DataView(zip.buffer, zip.byteOffset, zip.byteLength);
  const decoder = new TextDecoder();
  for (let at = 0; view.getUint32(at, true) === 0x04034b50; ) {
    const nameEnd = at + 30 + view.getUint16(at + 26, true);
    const start = nameEnd + view.getUint16(at + 28, true);
    const name = decoder.decode(zip.subarray(at + 30, nameEnd));
    at = start + view.getUint32(at + 18, true);
    yield [name, zip.subarray(start, at)];
  }
}

/** Returns the paths that it has written. */
function unpack(FS, zip, folder) {
  return Array.from(members(zip), ([name, content]) => {
    const path = `${folder}/${name}`;
    FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    FS.writeFile(path, content);
    return path;
  });
}

function storeCode(runtime, pyodide) {
  if (pyodide.runPython("__import__('sitecustomize').save()")) keep(CODE, runtime, { code: pyodide.FS.readFile(CODE_CACHE) });
}
