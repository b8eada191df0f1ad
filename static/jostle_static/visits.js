// The key by which a room knows this browser, in every tab. Each room has its own, so that no relay
// or game can use one to get into another.

const PREFIX = "jostle:visit:";
// Raising it remembers more rooms, and leaves less of the browser's store to games.
const MOST_REMEMBERED = 500;

/** @typedef {{key: string, joined: string[], time: number}} Entry `joined` has the games' ids. */

/** @type {(name: string) => Entry | null} */
function read(name) {
  try {
    const entry = JSON.parse(localStorage.getItem(name) ?? "null");
    return typeof entry?.key === "string" && Array.isArray(entry.joined) ? entry : null;
  } catch {
    return null;
  }
}

function forgetOldest() {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  if (names.length <= MOST_REMEMBERED) return;
  const dated = names.map((name) => ({ name, time: read(name)?.time ?? 0 })).sort((a, b) => b.time - a.time);
  for (const { name } of dated.slice(MOST_REMEMBERED)) localStorage.removeItem(name);
}

export class Visit {
  #name;
  /** @type {Entry} */
  #entry;

  /**
   * @param {{id: string, former: string[]}} first The site's first game, which stands for them all.
   * @param {string} room
   */
  constructor({ id, former }, room) {
    const names = [id, ...former].map((each) => `${PREFIX}${encodeURIComponent(each)}:${room}`);
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#name = names[0];
    this.#entry = names.map(read).find(Boolean) ?? { key, joined: [], time: 0 };
    this.#keep();
  }

  get key() {
    return this.#entry.key;
  }

  /** @param {string} game */
  hasJoined(game) {
    return this.#entry.joined.includes(game);
  }

  /** @param {string} game */
  join(game) {
    if (!this.hasJoined(game)) this.#entry.joined.push(game);
    this.#keep();
  }

  #keep() {
    try {
      localStorage.setItem(this.#name, JSON.stringify({ ...this.#entry, time: Date.now() }));
      forgetOldest();
    } catch {
      // Where a browser keeps nothing, each of its tabs is a stranger to the others.
    }
  }
}
