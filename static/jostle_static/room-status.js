// What the page says of the room: who can get in, whether a spectator can sit down, and a poor line.

/**
 * @typedef {object} Roster
 * @property {number} me
 * @property {boolean} locked
 * @property {boolean} listed What the creator has asked for.
 * @property {boolean} password
 * @property {number} seats
 * @property {{id: number, seat: number | null, name: string, computer: boolean, away: boolean, poor: boolean}[]} players
 *   With the spectators.
 */

const MOST_NAMES = 2;

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Roster} roster */
export function showRoomStatus({ me, locked, listed, password, seats, players }) {
  const seated = players.filter(({ seat, computer }) => seat !== null && !computer).length;
  const full = seated >= seats;
  // The relay lists a room only while a stranger could walk in and find someone to play with.
  const obstacle =
    (password && "it has a password") ||
    (locked && "it is locked") ||
    (full && "it is full") ||
    (seated === 0 && "nobody is playing");
  part("room-note").textContent = [password && "password", locked && "locked", listed && !obstacle && "public"]
    .filter(Boolean)
    .join(", ");
  part("unlisted").textContent = listed && obstacle ? `Your room is not under Rooms now, as ${obstacle}.` : "";

  const poorly = players.filter(({ poor, away, computer }) => poor && !away && !computer);
  // Each name is isolated, so that one written from right to left does not reorder the rest.
  const names = poorly.slice(0, MOST_NAMES).map(({ name }) => `\u2068${name}\u2069`);
  const more = poorly.length > MOST_NAMES ? " and others" : "";
  const note = poorly.some(({ id }) => id === me)
    ? "Your connection is poor."
    : `Poor connection: ${names.join(", ")}${more}`;
  if (part("poor").textContent !== note) part("poor").textContent = note;
  part("poor").hidden = poorly.length === 0;
  part("watching").hidden = !players.some(({ id, seat }) => id === me && seat === null);
  part("take-seat").hidden = full;
  part("no-seat").hidden = !full;
}
