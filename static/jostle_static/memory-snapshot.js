// Python's memory as it is once Jostle has been imported. A return visit starts from it.
//
// It is taken before any game's files are in place, so it holds nothing of a game, room or player.
// Pyodide calls snapshots experimental, and leaves compiled extensions out of them. The private
// names here are pinned with its version.
import { KEEP_AFTER_MS, keep, recall, SNAPSHOT } from "./kept.js";

// Raise it when the page changes what Python has done by the time of the snapshot.
const RECIPE = 1;

/**
 * @typedef {any} Pyodide
 * @typedef {any} Emscripten Pyodide's WebAssembly module, with its file system and linker.
 * @typedef {object} Entry
 * @property {Blob} memory
 * @property {number} checksum
 * @property {string} layout Where the extensions were linked.
 * @property {[number, string][]} handles Python's handle on each of them, and its path.
 */

export class MemorySnapshot {
  #runtime;
  #layout = "";
  #functions = 0;
  /** @type {Entry | undefined} */
  #entry;
  /** @type {Uint8Array | undefined} */
  #memory;

  /** @param {string[]} shelves The runtime's addresses, which hold hashes of its files. */
  constructor(shelves) {
    // Python reads the language and the time zone once, as it starts.
    const zone = [0, 6].map((month) => new Date(new Date().getFullYear(), month).getTimezoneOffset());
    this.#runtime = JSON.stringify([RECIPE, ...shelves, navigator.language, zone]);
  }

  /** Whether this start is from a snapshot. */
  get inUse() {
    return Boolean(this.#entry);
  }

  /** Resolves to the snapshot that this browser has kept, unless it is stale or damaged. */
  async find() {
    try {
      /** @type {Entry | undefined} */
      const entry = await recall(SNAPSHOT, this.#runtime);
      const memory = entry && new Uint8Array(await entry.memory.arrayBuffer());
      if (memory && checksum(memory) === entry.checksum) [this.#entry, this.#memory] = [entry, memory];
    } catch (error) {
      console.info("Python's snapshot could not be read.", error);
    }
    return this.#memory;
  }

  /**
   * Links the extensions before Python runs. Nothing has been allocated yet, so each lands at the
   * same address on every start, and a snapshot's pointers into them stay true.
   * @type {(module: Emscripten, paths: string[]) => Promise<void>}
   */
  async link(module, paths) {
    const compiling = paths.map((path) => WebAssembly.compile(module.FS.readFile(path)));
    for (const [index, compiled] of (await Promise.all(compiling)).entries()) {
      const path = paths[index];
      module.preloadedWasm[path] = module.loadWebAssemblyModule(compiled, { nodelete: true }, path, {});
    }
    this.#functions = module.wasmTable.length;
    this.#layout = `${this.#functions} functions, and data up to ${module.getMemory(0)}`;
    if (!this.#memory) return;
    if (this.#layout !== this.#entry?.layout) throw new Error("The extensions have moved.");
    module.growMemory(this.#memory.length);
  }

  /**
   * Puts back what the snapshot lacks, and renews what two tabs must not share.
   * @param {Pyodide} pyodide
   */
  resume(pyodide) {
    for (const [handle, path] of this.#entry?.handles ?? []) {
      pyodide._module.loadDynamicLibrary(path, { nodelete: true }, {}, handle);
    }
    pyodide.runPython("__import__('random').seed()");
    this.#memory = undefined;
  }

  /**
   * Copies the memory now, and keeps it a little later.
   * @param {Pyodide} pyodide
   */
  take(pyodide) {
    const { _module: module, _api: api, loadedPackages } = pyodide;
    const layout = this.#layout;
    try {
      if (module.wasmTable.length !== this.#functions) throw new Error("Functions were added after linking.");
      // Pyodide wants this list empty, and fills it again as it starts.
      const packages = { ...loadedPackages };
      for (const name in packages) delete loadedPackages[name];
      // Set from the start, this would also wrap everything that a game imports from `js`.
      api.config._makeSnapshot = true;
      /** @type {Uint8Array<ArrayBuffer>} */
      const memory = pyodide.makeMemorySnapshot();
      Object.assign(loadedPackages, packages);
      const handles = Object.entries(module.LDSO.loadedLibsByHandle)
        .map(([handle, library]) => [Number(handle), library.name])
        .filter(([handle]) => handle);
      const entry = () => ({ memory: new Blob([memory]), checksum: checksum(memory), layout, handles });
      setTimeout(() => keep(SNAPSHOT, this.#runtime, entry()), KEEP_AFTER_MS);
    } catch (error) {
      console.info("Python's snapshot could not be made.", error);
    }
  }
}

/** @param {Uint8Array} bytes */
function checksum(bytes) {
  const words = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  let sum = bytes.length;
  for (let at = 0; at < words.length; at++) sum = (Math.imul(sum, 31) + words[at]) | 0;
  return sum;
}
