// Takes the place of head-start.js on the page of a shared game.
import { members } from "../../loader.js";
import { base } from "../../session.js";
import { IsolatedWorker } from "./isolated-worker.js";
import { findMedia } from "./media.js";

/** @type {{address: string, zip?: Uint8Array, files: Map<string, Uint8Array>, types: Record<string, string>}} */
let game = { address: "", files: new Map(), types: {} };

export const worker = new IsolatedWorker(() => game.zip);

export const workerFailed = worker.failed;

/** @type {(entry: unknown, file: string) => string} */
export const findAsset = (_, file) => findMedia(game.files, game.types, file);

/** A link with a room in it is for that room alone, if the relay checks who may join. */
const withRoom = (/** @type {string} */ path) => {
  const url = new URL(path, base);
  const room = new URLSearchParams(location.search).get("room");
  if (room) url.searchParams.set("room", room);
  return url;
};

/** It resolves once the game's files are here too. */
export async function fetchSite() {
  const response = await fetch(withRoom("site.json"), { cache: "no-cache" });
  if (!response.ok) return refusal(response);
  const site = await response.json();
  site.relay = new URL(site.relay, base).href;
  const [{ bundle }] = site.games;
  if (!game.address) worker.postMessage({ type: "prepare", data: { site, base: base.href } });
  if (bundle !== game.address) {
    const download = await fetch(withRoom(bundle));
    if (!download.ok) return refusal(download);
    const zip = new Uint8Array(await download.arrayBuffer());
    game = { address: bundle, zip, files: new Map(/** @type {any} */ (members(zip))), types: site.mediaTypes };
  }
  return new Response(JSON.stringify(site));
}

/** With this status, the page shows the relay's words as they are. */
const refusal = (/** @type {Response} */ { body, headers }) => new Response(body, { status: 503, headers });

export const firstSite = fetchSite();
