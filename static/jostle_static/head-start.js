// Sets Python starting while the rest of the page's scripts are still on their way.
// The page runs this as soon as it arrives, so it imports nothing.

const base = new URL("../", import.meta.url);

// A relay that checks who may join does so by room.
export function fetchSite() {
  const url = new URL("site.json", base);
  const room = new URLSearchParams(location.search).get("room");
  if (room) url.searchParams.set("room", room);
  return fetch(url, { cache: "no-cache" });
}

export const firstSite = fetchSite();

/** @param {string} file */
const folded = (file) => file.normalize().toLowerCase().replaceAll("\\", "/");

/**
 * A static host minds capitals and how accents are stored, so a site lists its files.
 * @type {(game: {assets: string, media?: string[]}, file: string, version?: string) => URL}
 */
export function findAsset({ assets, media = [] }, file, version) {
  const name = media.includes(file) ? file : (media.find((each) => folded(each) === folded(file)) ?? file);
  return new URL(assets + name.split("/").map(encodeURIComponent).join("/") + (version ? `?${version}` : ""), base);
}

export const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });

/** @type {Promise<ErrorEvent>} */
export const workerFailed = new Promise((resolve) => worker.addEventListener("error", resolve));

firstSite
  .then(async (response) => {
    if (!response.ok || new URLSearchParams(location.search).has("replay")) return;
    worker.postMessage({ type: "prepare", data: { site: await response.clone().json(), base: base.href } });
  })
  .catch(() => {}); // main.js reads the same answer, and says what is wrong with it.
