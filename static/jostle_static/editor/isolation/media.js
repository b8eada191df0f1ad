// A stranger's pictures and sounds. They come out of the game's zip, so a name never becomes a request.

const CHUNK_BYTES = 0x4000;

/** @param {string} name */
export const folded = (name) => name.normalize().toLowerCase().replaceAll("\\", "/");

/** @param {string} name */
export const suffixOf = (name) => name.slice(name.lastIndexOf(".")).toLowerCase();

/** @type {WeakMap<Uint8Array, string>} */
const made = new WeakMap();

/**
 * Not a blob's address, which has this site's origin: an SVG could be opened there as a page.
 * @type {(bytes: Uint8Array, type: string) => string}
 */
export function dataAddress(bytes, type) {
  if (!made.has(bytes)) {
    let text = "";
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      text += String.fromCharCode(...bytes.subarray(at, at + CHUNK_BYTES));
    }
    made.set(bytes, `data:${type};base64,${btoa(text)}`);
  }
  return made.get(bytes) ?? "";
}

/**
 * A file that is not there gets an address that fails to load.
 * @type {(files: Map<string, Uint8Array>, types: Record<string, string>, wanted: string) => string}
 */
export function findMedia(files, types, wanted) {
  const name = files.has(wanted) ? wanted : [...files.keys()].find((each) => folded(each) === folded(wanted));
  const bytes = name && files.get(name);
  return bytes && types[suffixOf(name)] ? dataAddress(bytes, types[suffixOf(name)]) : "data:";
}
