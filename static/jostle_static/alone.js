// Playing with no relay: when that is so, the offer of it, and what the page says meanwhile.
// A player who took the offer has `alone=ROOM` in the address, which names the room that they wanted.
import { newRoomCode } from "./session.js";

/** @typedef {{alone?: boolean}} Site */

/** @type {(id: string) => HTMLElement} */
const node = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const wantedRoom = () => new URLSearchParams(location.search).get("alone");

/** @param {Site} site */
export const isAlone = (site) => Boolean(site.alone || wantedRoom());

/** @type {(room: string, alone: string | null) => void} */
function open(room, alone) {
  const url = new URL(location.href);
  url.searchParams.set("room", room);
  url.searchParams.delete("spectate");
  if (alone) url.searchParams.set("alone", alone);
  else url.searchParams.delete("alone");
  location.assign(url);
}

/** @param {string} room */
export const playAlone = (room) => open(newRoomCode(), room);

/** @param {string | null} room The one that cannot be reached. Null withdraws the offer. */
export function offerAlone(room) {
  node("unreachable").hidden = room === null;
  node("play-alone").onclick = () => room && playAlone(room);
}

/** @param {Site} site */
export function showAlone(site) {
  if (!isAlone(site)) return;
  document.body.dataset.alone = "";
  const button = node("new-room");
  button.title = button.ariaLabel = /** @type {Element} */ (button.lastElementChild).textContent = "New game";
  const room = site.alone ? null : wantedRoom();
  node("alone").hidden = !room;
  node("try-relay").onclick = () => room && open(room, null);
}
