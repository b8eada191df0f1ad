// Small things that every part of the editor uses.

/** @type {(id: string) => any} */
export const part = (id) => document.getElementById(id);

/** A failure whose message is fit to show. */
export class Problem extends Error {}

/** @param {number} bytes */
export const randomHex = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {number} bytes */
export const sizeInWords = (bytes) =>
  bytes < 1 << 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${Number((bytes / (1 << 20)).toFixed(1))} MiB`;

/**
 * It stays until it is closed, or another takes its place.
 * @param {string} text
 */
export function notify(text) {
  part("notice-text").textContent = text;
  part("notice").hidden = !text;
}

/**
 * Has an action show why it failed.
 * @template {unknown[]} A
 * @param {(...args: A) => unknown} action
 */
export const explained =
  (action) =>
  async (/** @type {A} */ ...args) => {
    try {
      await action(...args);
    } catch (error) {
      notify(error instanceof Problem ? error.message : `That did not work: ${error}`);
    }
  };

/**
 * The relay's answer. It gives its reasons as plain text, and a proxy before it may not.
 * @type {(path: string, options?: RequestInit) => Promise<Response>}
 */
export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Problem("The relay cannot be reached. Check your connection, then try again.");
  });
  if (response.ok) return response;
  const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
  const other = response.status === 413 ? "The game is too large for this site." : "The relay did not answer.";
  throw new Problem(plain ? await response.text() : `${other} (HTTP ${response.status})`, { cause: response.status });
}
