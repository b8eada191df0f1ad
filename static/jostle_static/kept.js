// What a browser keeps to start Python sooner. If keeping fails, starts are only slower.
// IndexedDB works on plain HTTP, unlike Cache Storage.

const PATIENCE_MS = 1000;
// By then the game has started. Raising it leaves more short visits without a snapshot.
export const KEEP_AFTER_MS = 1000;

export const CODE = 1;
export const SNAPSHOT = 2;

/** @type {(mode: IDBTransactionMode, action: (store: IDBObjectStore) => IDBRequest) => Promise<any>} */
function withStore(mode, action) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("jostle-code", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("code");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      try {
        const request = action(opening.result.transaction("code", mode).objectStore("code"));
        request.onsuccess = () => resolve(request.result);
        request.onerror = () => reject(request.error);
      } catch (error) {
        reject(error);
      }
      opening.result.close();
    };
  }).catch(() => undefined);
}

/**
 * The entry in a slot, if it was made for this runtime and the browser finds it quickly.
 * @type {(slot: number, runtime: string) => Promise<any>}
 */
export async function recall(slot, runtime) {
  const patience = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  const entry = await Promise.race([withStore("readonly", (store) => store.get(slot)), patience]);
  return entry?.runtime === runtime ? entry : undefined;
}

/**
 * A slot holds one entry, so a new version's takes the place of the last.
 * @type {(slot: number, runtime: string, entry: object) => Promise<unknown>}
 */
export const keep = (slot, runtime, entry) => withStore("readwrite", (store) => store.put({ ...entry, runtime }, slot));
