// Takes the place of head-start.js in a player's frame of the editor, which has the game.
import { base } from "../../session.js";
import { IsolatedWorker } from "../isolation/isolated-worker.js";
import { findMedia } from "../isolation/media.js";
import { slowWay } from "./slow-line.js";

// A new run waits this long for the last one's code to return, and then takes a fresh Python.
const PATIENCE_MS = 1500;

/** @type {import("../players.js").Seat | undefined} */
const found = /** @type {any} */ (parent).jostleSeats?.get(window.name);
if (!found) location.replace(new URL("../../edit", base));
export const seat = /** @type {import("../players.js").Seat} */ (found);

/** The one that this frame has, or is about to load. */
export let run = seat.latest();
let joined = "";
let pythonStarted = false;
let stuck = 0;
/** @type {(value?: unknown) => void} */
let onSettled = () => {};
/** A change waits for this, or on a slow machine it would make Python start again. */
export const settled = new Promise((resolve) => (onSettled = resolve));

const isolated = new IsolatedWorker(
  () => run.zip,
  () => ({ up: slowWay(seat.line), down: slowWay(seat.line) }),
);

export const workerFailed = isolated.failed;
workerFailed.then(onSettled);

export const worker = {
  /** @type {IsolatedWorker["onmessage"]} */
  onmessage: () => {},
  terminate: () => isolated.terminate(),
  /** @param {{type: string, data?: any}} message */
  postMessage({ type, data }) {
    if (type === "probe" && pythonStarted) stuck = setTimeout(() => location.reload(), PATIENCE_MS);
    isolated.postMessage({ type, data: type === "join" ? inOwnRoom(data) : data });
  },
};

isolated.onmessage = (event) => {
  const { type, data } = event.data;
  if (type === "progress") pythonStarted = data.fraction === 1;
  if (type === "progress" && pythonStarted) setTimeout(onSettled, 2 * PATIENCE_MS);
  if (type === "loaded" || type === "failed") onSettled();
  if (type === "probed") clearTimeout(stuck);
  if (type === "news") for (const notice of data.notices ?? []) seat.say(run, String(notice), false);
  worker.onmessage(event);
};

/**
 * Each run has a fresh room, which knows nobody.
 * @param {any} join
 */
function inOwnRoom(join) {
  const url = new URL(run.room, join.url);
  url.searchParams.set("game", run.game.id);
  const resume = joined === run.room ? join.resume : "";
  joined = run.room;
  return { ...join, url: url.href, resume, beenHere: false };
}

/** @type {(entry: unknown, file: string) => string} */
export const findAsset = (_, file) => findMedia(run.files, run.mediaTypes, file);

const answer = fetch(new URL("site.json", base), { cache: "no-cache" });

export async function fetchSite() {
  const response = (await answer).clone();
  if (!response.ok) return response;
  run = seat.latest();
  const relay = new URL("../../", base).href;
  const site = { ...(await response.json()), relay, default: run.game.name, games: [run.game] };
  return new Response(JSON.stringify(site), { headers: { "Jostle-Dev": run.room } });
}

export const firstSite = fetchSite();

const href = new URL("player.css", import.meta.url).href;
document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
addEventListener("keydown", (event) => seat.onKey(event), true);
for (const type of ["dragover", "drop"])
  addEventListener(type, (event) => seat.onDrag(/** @type {DragEvent} */ (event)));
