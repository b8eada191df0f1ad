// Keeps `room.storage` in the browser. Each of its keys is an item of its own, so that two tabs which
// write different keys lose nothing. The values are text that only Python opens.

const BLOCKED = "This browser does not let the game save. What it saves now lasts until you leave the page.";
const FULL = "This browser's storage is full. Earlier saves are safe, and the new one lasts until you leave the page.";
// Raising it tells the player less often about a game that tries to save on every step.
const REPEAT_MS = 4000;

/** @type {(id: string) => string} */
const prefixOf = (id) => `jostle:saves:${encodeURIComponent(id)}:`;
/** @type {(prefix: string) => string} An item that stays when a game deletes all of its saves. */
const markOf = (prefix) => prefix.slice(0, -1);
/** @type {(prefix: string) => boolean} */
const isOpened = (prefix) => localStorage.getItem(markOf(prefix)) !== null;

/** @type {(prefix: string) => [string, string | null][]} */
function entriesAt(prefix) {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
  return names.map((name) => [name.slice(prefix.length), localStorage.getItem(name)]);
}

export class GameStorage {
  #prefix = "";
  #quietUntil = 0;
  #act;
  #complain;

  /**
   * @param {(...action: unknown[]) => void} act
   * @param {(text: string) => void} complain
   */
  constructor(act, complain) {
    this.#act = act;
    this.#complain = complain;
    addEventListener("storage", ({ key, storageArea }) => {
      if (!this.#prefix || !key?.startsWith(this.#prefix) || storageArea !== localStorage) return;
      // The event's own value may be older than a write that this tab has made since.
      act("stored", key.slice(this.#prefix.length), localStorage.getItem(key));
    });
  }

  /**
   * @param {string} path The site's.
   * @param {{id: string, name: string, former: string[]}} game
   * @returns {[string, string | null][]} That game's entries.
   */
  open(path, { id, name, former }) {
    this.#prefix = prefixOf(id);
    try {
      // Before games had ids, saves went by the site's path and the game's name.
      const unnamed = former.includes(name) || id === name ? [`jostle:storage:${path}:${name}:`] : [];
      this.#adopt([...former.filter((each) => each !== name).map(prefixOf), ...unnamed]);
      return entriesAt(this.#prefix);
    } catch {
      return []; // It is blocked, which matters only once the game writes.
    }
  }

  /**
   * Copies, once, the latest saves that the game had under another id. They may be another game's too.
   * @param {string[]} earlier
   */
  #adopt(earlier) {
    if (isOpened(this.#prefix)) return;
    const source = earlier.find((prefix) => isOpened(prefix) || entriesAt(prefix).length);
    try {
      if (source && !entriesAt(this.#prefix).length) this.#writeAllOrNone(entriesAt(source));
    } catch {
      this.#prefix = source ?? this.#prefix; // With no room for a copy, they are used where they lie.
      return;
    }
    try {
      localStorage.setItem(markOf(this.#prefix), "");
    } catch {
      // The saves themselves keep another copy from being made.
    }
  }

  /** @param {[string, string | null][]} entries Null deletes one. */
  write(entries) {
    const keys = entries.map(([key]) => key);
    try {
      this.#writeAllOrNone(entries);
      this.#act("saved", ...keys);
    } catch (error) {
      this.#act("not saved", ...keys);
      if (performance.now() < this.#quietUntil) return;
      this.#quietUntil = performance.now() + REPEAT_MS;
      this.#complain(error instanceof DOMException && error.name === "QuotaExceededError" ? FULL : BLOCKED);
    }
  }

  /**
   * A game that moves a save to another key must not lose both.
   * @param {[string, string | null][]} entries
   */
  #writeAllOrNone(entries) {
    /** @type {[string, string | null][]} */
    const undo = [];
    try {
      for (const [key, entry] of entries.toSorted(([, a], [, b]) => (a?.length ?? 0) - (b?.length ?? 0))) {
        const old = localStorage.getItem(this.#prefix + key);
        this.#put(key, entry);
        undo.unshift([key, old]);
      }
    } catch (error) {
      for (const [key, old] of undo) this.#put(key, old);
      throw error;
    }
  }

  /**
   * @param {string} key
   * @param {string | null} entry
   */
  #put(key, entry) {
    if (entry === null) localStorage.removeItem(this.#prefix + key);
    else localStorage.setItem(this.#prefix + key, entry);
  }
}
