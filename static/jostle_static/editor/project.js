// A project is a map from names to bytes. These are its rules, and its way in and out of a zip.
import { unzipSync, zipSync } from "fflate";
import { folded, suffixOf } from "./isolation/media.js";
import { Problem, request, sizeInWords } from "./page.js";

/** @typedef {Map<string, Uint8Array>} Files */

// As for any game's modules and data.
const LARGEST_BYTES = 32 << 20;
const TITLE = /^[^#\n]*\bGame\(\s*(?:[^()]*?\btitle\s*=\s*)?(["'])((?:\\.|(?!\1).){0,200})\1/m;

/**
 * @type {{main: string, mostFiles: number, namePart: string, longestName: number, foreignFolders: string[],
 *   dataSuffixes: string[], mediaTypes: Record<string, string>, sharedBytes: number, packageWord: string}}
 */
export const rules = await (await request("edit/rules.json")).json();

const NAME = new RegExp(`^(${rules.namePart}/)*${rules.namePart}$`);

/** @param {string} name */
export const isModule = (name) => suffixOf(name) === ".py";

/** @type {(name: string) => string | undefined} */
export const mediaType = (name) => rules.mediaTypes[suffixOf(name)];

/** @param {string} name */
export const isText = (name) => isModule(name) || rules.dataSuffixes.includes(suffixOf(name));

/** @param {string} text */
export const encode = (text) => new TextEncoder().encode(text);

/**
 * Null unless it is UTF-8 text.
 * @param {Uint8Array | undefined} bytes
 */
export function decode(bytes) {
  try {
    return bytes?.includes(0) ? null : new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

/** @param {Files} files */
export const sizeOf = (files) => [...files.values()].reduce((sum, bytes) => sum + bytes.length, 0);

/** @param {Files} files */
export const titleOf = (files) =>
  TITLE.exec(decode(files.get(rules.main)) ?? "")?.[2].replace(/\\(["'\\])/g, "$1") || "Untitled";

/** @param {string} name */
const isUsable = (name) =>
  name.length <= rules.longestName &&
  NAME.test(name) &&
  !name.split("/").some((part) => rules.foreignFolders.includes(part.toLowerCase()));

/**
 * The file that this name would replace, as capitals do not count on every disk.
 * @type {(files: Files, name: string) => string | undefined}
 */
export const namesake = (files, name) => [...files.keys()].find((each) => folded(each) === folded(name));

/**
 * The bytes to keep for a file that is to join a project. Throws a `Problem` if it cannot.
 * @type {(files: Files, name: string, bytes: Uint8Array) => Uint8Array}
 */
export function admit(files, name, bytes) {
  const clashes = (/** @type {string} */ each) =>
    folded(each).startsWith(`${folded(name)}/`) || folded(name).startsWith(`${folded(each)}/`);
  if (!isUsable(name) || [...files.keys()].some(clashes)) {
    throw new Problem(`"${name}" cannot be a file's name. Use one like level.py or art/ship.png.`);
  }
  if (!isText(name) && !mediaType(name)) throw new Problem(`"${name}" is not Python, data, a picture or a sound.`);
  const replaced = files.get(namesake(files, name) ?? "");
  if (!replaced && files.size >= rules.mostFiles)
    throw new Problem(`A game may have at most ${rules.mostFiles} files.`);
  checkSize(name, sizeOf(files) - (replaced?.length ?? 0) + bytes.length);
  const text = isText(name) ? decode(bytes) : null;
  if (text === null && isModule(name)) throw new Problem(`"${name}" is not UTF-8 text. Save it as UTF-8.`);
  return text === null ? bytes : encode(text.replace(/\r\n?/g, "\n"));
}

/** @type {(name: string, size: number) => void} */
export function checkSize(name, size) {
  if (size > LARGEST_BYTES)
    throw new Problem(`With "${name}", the game passes the limit of ${sizeInWords(LARGEST_BYTES)}.`);
}

/**
 * Uncompressed, as the relay and a player's Python take it.
 * @param {Iterable<[string, Uint8Array]>} files
 */
export const pack = (files) => zipSync(Object.fromEntries(files), { level: 0 });

/**
 * A folder, named for the game, that `jostle serve` runs.
 * @param {Files} files
 */
export function packForDownload(files) {
  const words = titleOf(files)
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  const folder = [...(words?.join("-") ?? "game")].slice(0, 40).join("");
  const zip = zipSync(Object.fromEntries([...files].map(([name, bytes]) => [`${folder}/${name}`, bytes])));
  return { name: `${folder}.zip`, zip };
}

/**
 * Reads a .py file, or a zip of a game's folder. `leftOut` names what has no place in a game.
 * @type {(name: string, bytes: Uint8Array) => {files: Files, leftOut: string[]}}
 */
export function unpack(name, bytes) {
  if (isModule(name)) return { files: new Map([[rules.main, admit(new Map(), name, bytes)]]), leftOut: [] };
  const { found, leftOut } = unzip(name, bytes);
  const main = findMain(found);
  if (!main) throw new Problem(`"${name}" has no ${rules.main}, so it is not a game.`);
  const folder = main.slice(0, main.lastIndexOf("/") + 1);
  /** @type {Files} */
  const files = new Map();
  for (const [path, content] of found) {
    const own = path === main ? rules.main : path.slice(folder.length);
    if (!path.startsWith(folder) || (path !== main && folded(own) === rules.main) || namesake(files, own))
      leftOut.push(path);
    else files.set(own, admit(files, own, content));
  }
  return { files, leftOut };
}

/** @type {(name: string, bytes: Uint8Array) => {found: Files, leftOut: string[]}} */
function unzip(name, bytes) {
  /** @type {string[]} */
  const leftOut = [];
  let size = 0;
  /** @param {{name: string, originalSize: number}} entry */
  const filter = (entry) => {
    const path = tidied(entry.name);
    const unseen =
      /\/$|(^|\/)(\.|__MACOSX\/)/.test(path) || rules.foreignFolders.some((each) => path.includes(`${each}/`));
    if (unseen) return false;
    if (!isUsable(path) || !(isText(path) || mediaType(path))) return !leftOut.push(path);
    size += entry.originalSize;
    checkSize(path, size);
    return true;
  };
  try {
    const entries = Object.entries(unzipSync(bytes, { filter }));
    return { found: new Map(entries.map(([path, content]) => [tidied(path), content])), leftOut };
  } catch (error) {
    throw error instanceof Problem ? error : new Problem(`"${name}" is not a .py file or a zip, or it is damaged.`);
  }
}

/**
 * macOS writes UTF-8 names without saying so, and Windows may write backslashes.
 * @param {string} path
 */
function tidied(path) {
  const bytes = /[\u0100-\uffff]/.test(path) ? null : Uint8Array.from(path, (letter) => letter.charCodeAt(0));
  return ((bytes && decode(bytes)) ?? path).normalize().replaceAll("\\", "/").replace(/^\.\//, "");
}

/**
 * The game.py nearest the top, or else the one module that makes a game.
 * @param {Files} found
 */
function findMain(found) {
  const paths = [...found.keys()].sort((a, b) => a.split("/").length - b.split("/").length);
  const makers = paths.filter((path) => isModule(path) && /^game\b.*=.*\bGame\(/m.test(decode(found.get(path)) ?? ""));
  return paths.find((path) => folded(`/${path}`).endsWith(`/${rules.main}`)) ?? (makers.length === 1 && makers[0]);
}
