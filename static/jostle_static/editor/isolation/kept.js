// Takes the place of kept.js in an isolated worker, which has no storage: the page is asked instead.
export * from "../../kept.js";

export const KEEP_AFTER_MS = 0;

/** @type {(type: string, data: unknown) => Promise<any>} */
const askPage = (type, data) => /** @type {any} */ (self).askPage(type, data);

/** @type {(slot: number, runtime: string) => Promise<any>} */
export async function recall(slot, runtime) {
  const entry = await askPage("recall", [slot, runtime]);
  return entry?.memory ? { ...entry, memory: { arrayBuffer: async () => entry.memory } } : entry;
}

/** @type {(slot: number, runtime: string, entry: object) => Promise<unknown>} */
export const keep = (slot, runtime, entry) => askPage("keep", [slot, runtime, entry]);
