// Keeps drafts in the browser, as they are typed.
//
// Each save names the revision that it follows. If another tab has saved since, this tab's text
// becomes a draft of its own, so neither is lost.
import { randomHex } from "./page.js";
import { titleOf } from "./project.js";

/**
 * @typedef {import("./project.js").Files} Files
 * @typedef {object} Entry All of a draft but its files.
 * @property {string} id
 * @property {string} title
 * @property {number} revision
 * @property {number} updated
 * @property {string} author The secret that lets its link be updated.
 * @property {string} room The one in its link.
 * @property {string} link Empty until it is shared.
 */

/** @type {Promise<IDBDatabase> | null} */
let database = null;

function openDatabase() {
  database ??= new Promise((resolve, reject) => {
    const opening = indexedDB.open(`jostle-drafts:${location.pathname}`, 1);
    opening.onupgradeneeded = () => {
      for (const name of ["drafts", "files", "settings"]) opening.result.createObjectStore(name);
    };
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  return database;
}

/** @type {(request: IDBRequest) => Promise<any>} */
const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/**
 * Resolves once all of it is on disk.
 * @type {<T>(mode: IDBTransactionMode, action: (...stores: IDBObjectStore[]) => Promise<T> | T) => Promise<T>}
 */
async function transact(mode, action) {
  try {
    const names = ["drafts", "files", "settings"];
    const transaction = (await openDatabase()).transaction(names, mode);
    const done = new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    return (await Promise.all([action(...names.map((name) => transaction.objectStore(name))), done]))[0];
  } catch (error) {
    database = null; // The browser may have closed it.
    throw error;
  }
}

/** @param {string} id */
const filesOf = (id) => IDBKeyRange.bound([id], [id, []]);

/** @type {(name: string) => Promise<any>} */
export const readSetting = (name) =>
  transact("readonly", (_, __, settings) => result(settings.get(name))).catch(() => undefined);

/** @type {(name: string, value: unknown) => Promise<unknown>} */
export const writeSetting = (name, value) =>
  transact("readwrite", (_, __, settings) => settings.put(value, name)).catch(() => undefined);

/** The latest first. */
export async function listDrafts() {
  /** @type {Entry[]} */
  const entries = await transact("readonly", (drafts) => result(drafts.getAll())).catch(() => []);
  return entries.sort((a, b) => b.updated - a.updated);
}

/** @param {string} id */
export const deleteDraft = (id) =>
  transact("readwrite", (drafts, files) => [drafts.delete(id), files.delete(filesOf(id))]);

/** @param {string} id */
export const loadDraft = (id) =>
  transact("readonly", async (drafts, files) => {
    const requests = [drafts.get(id), files.getAllKeys(filesOf(id)), files.getAll(filesOf(id))];
    const [entry, keys, contents] = await Promise.all(requests.map(result));
    const named = keys.map((/** @type {string[]} */ [, name], /** @type {number} */ index) => [name, contents[index]]);
    return entry ? new Draft(new Map(named), entry) : null;
  });

/** @returns {Entry} */
const newEntry = () => ({
  id: randomHex(8),
  title: "",
  revision: 0,
  updated: 0,
  author: randomHex(20),
  room: randomHex(5),
  link: "",
});

/** It is first stored when something changes, so that looking at an example leaves nothing behind. */
export class Draft {
  /** @type {(news: "saving" | "saved" | "copied" | "failed") => void} */
  onNews = () => {};
  /** Whether the browser lacks some of it. */
  unsaved = false;
  /** @type {Files} As the browser has them. */
  #stored;
  #saving = Promise.resolve();
  #waiting = false;

  /**
   * @param {Files} files
   * @param {Entry} entry
   */
  constructor(files, entry = newEntry()) {
    this.files = files;
    this.entry = entry;
    this.#stored = new Map(entry.revision ? files : []);
  }

  /** Call it after changing `files` or `entry`. It never rejects. */
  save() {
    this.unsaved = true;
    this.onNews("saving");
    if (!this.#waiting) this.#saving = this.#saving.then(() => this.#saveNow());
    this.#waiting = true;
    return this.#saving;
  }

  /** Resolves once every save that was asked for has ended. */
  settled() {
    return this.#saving;
  }

  async #saveNow() {
    this.#waiting = false;
    try {
      if (!(await this.#write())) {
        this.entry = newEntry();
        await this.#write();
        this.onNews("copied");
      }
      this.unsaved = this.#waiting;
      if (!this.unsaved) this.onNews("saved");
    } catch {
      this.onNews("failed");
    }
  }

  /** False if another tab has saved it since. */
  async #write() {
    const [now, { id, revision }] = [new Map(this.files), this.entry];
    const next = { title: titleOf(now), revision: revision + 1, updated: Date.now() };
    const written = await transact("readwrite", async (drafts, files) => {
      /** @type {Entry | undefined} */
      const theirs = await result(drafts.get(id));
      if (theirs && theirs.revision !== revision) return false;
      const before = theirs ? this.#stored : new Map();
      for (const name of before.keys()) if (!now.has(name)) files.delete([id, name]);
      for (const [name, bytes] of now) if (before.get(name) !== bytes) files.put(bytes, [id, name]);
      drafts.put({ ...this.entry, ...next }, id);
      return true;
    });
    if (written) {
      Object.assign(this.entry, next);
      this.#stored = now;
    }
    return written;
  }
}
