// Reads the worker's scripts as text, since an isolated worker can fetch none.

const IMPORT = /(?<=\bfrom |\bimport\()"(\.[^"]+\.js)"/;

/** @param {string} path */
const address = (path) => new URL(path, import.meta.url).href;

const KEPT = address("../../kept.js");
const STAND_IN = address("kept.js");

/** @param {string} url */
async function read(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`Could not download ${url} (HTTP ${response.status}).`);
  return response.text();
}

export const readFirstScript = () => read(address("inside.js"));

/** Each module's text is split at its imports, whose addresses are the odd parts. */
export async function readModules() {
  /** @type {Map<string, string[]>} */
  const modules = new Map();

  /** @type {(url: string) => Promise<void>} */
  async function add(url) {
    if (modules.has(url)) return;
    modules.set(url, []);
    const parts = (await read(url)).split(IMPORT).map((part, index) => {
      if (index % 2 === 0) return part;
      const { href } = new URL(part, url);
      return href === KEPT && url !== STAND_IN ? STAND_IN : href;
    });
    modules.set(url, parts);
    await Promise.all(parts.filter((_, index) => index % 2).map(add));
  }

  const entry = address("../../worker.js");
  await add(entry);
  return { modules, entry };
}
