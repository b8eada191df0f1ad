// Stores a draft on the relay, and shows its link.
import { readSetting, writeSetting } from "./drafts.js";
import { Problem, part, request, sizeInWords } from "./page.js";
import { pack, rules, titleOf } from "./project.js";

let key = "";

/** It is taken out of the address, which people copy and show on projectors. */
export async function takeKey() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.search);
  await keepKey(given);
}

/** @param {string} given */
function keepKey(given) {
  key = given;
  return writeSetting("key", given);
}

/** @param {import("./drafts.js").Draft} draft */
async function upload(draft) {
  // The author's secret must be safe before a link depends on it.
  await draft.save();
  const { entry, files } = draft;
  const body = pack(files);
  if (body.length > rules.sharedBytes) {
    throw new Problem(
      `A shared game may take ${sizeInWords(rules.sharedBytes)}, and this one takes ${sizeInWords(body.length)}. ` +
        "Remove a sound or a picture, or use a smaller one.",
    );
  }
  const bearer = encodeURIComponent(key || ((await readSetting("key")) ?? ""));
  const headers = { "Jostle-Key": bearer, "Jostle-Author": entry.author };
  const query = new URLSearchParams({ title: titleOf(files) });
  const response = await request(`edit/share?${query}`, { method: "PUT", headers, body });
  const again = Boolean(entry.link);
  entry.link = `play/${(await response.json()).id}/?room=${entry.room}`;
  await draft.save();
  return again;
}

/** @param {import("./drafts.js").Draft} draft */
export async function share(draft) {
  /** @type {(state: string, heading: string, text: string) => void} */
  const show = (state, heading, text) => {
    part("share").dataset.state = state;
    part("share-heading").textContent = heading;
    part("share-text").textContent = text;
  };
  show("waiting", "Sharing…", "Sending your game to the relay.");
  if (!part("share").open) part("share").showModal();
  try {
    const again = await upload(draft);
    const local = /^(localhost|127\.|\[::1\])/.test(location.hostname) ? " It works on this computer only." : "";
    const text = "Friends who open this link play together, and can make a copy of their own.";
    show("shared", again ? "Your link is up to date" : "Your game is shared", text + local);
    part("share-link").value = part("share-open").href = new URL(draft.entry.link, location.href).href;
    part("share-copy").textContent = "Copy link";
    part("share-copy").focus();
  } catch (error) {
    const keyless = error instanceof Problem && error.cause === 401;
    show(keyless ? "keyless" : "failed", "Your game was not shared", /** @type {Error} */ (error).message);
    if (keyless) part("share-key").focus();
  }
  part("key-form").onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    await keepKey(part("share-key").value.trim().split("#key=").at(-1));
    part("share-key").value = "";
    await share(draft);
  };
}

export async function copyLink() {
  part("share-link").select();
  // A page on plain HTTP has no clipboard API, but may still copy a selection.
  const copied = await (navigator.clipboard?.writeText(part("share-link").value) ?? Promise.reject()).then(
    () => true,
    () => document.execCommand("copy"),
  );
  part("share-copy").textContent = copied ? "Copied" : "Press Ctrl+C";
}
