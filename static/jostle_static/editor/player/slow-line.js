// A player's line to the relay, as the pane's controls set it. The model is jostle/_line.py's.

const PACKET_BYTES = 1448;
const HEADER_BYTES = 58;
const RESEND_MS = 200;

/** @typedef {import("../../dev-pane.js").Settings & {heldUntil: number}} Line `heldUntil` is by Date.now. */

/**
 * Messages come out late and in order, as on TCP.
 * @param {() => Line} current
 * @returns {import("../isolation/room-link.js").Way}
 */
export function slowWay(current) {
  /** @type {{due: number, arrive: () => void}[]} */
  const queue = [];
  let busyUntil = 0;

  function deliver() {
    while (queue.length) {
      const wait = Math.max(queue[0].due, current().heldUntil) - Date.now();
      if (wait > 0) return void setTimeout(deliver, wait);
      queue.shift()?.arrive();
    }
  }

  return (size, arrive) => {
    const line = current();
    const packets = Math.ceil(size / PACKET_BYTES);
    busyUntil = Math.max(busyUntil, Date.now()) + (line.speed && (8 * (size + packets * HEADER_BYTES)) / line.speed);
    const resent = Math.max(0, ...Array.from({ length: packets }, () => resending(line)));
    const due = busyUntil + line.lag / 2 + Math.random() * line.jitter + resent;
    if (queue.push({ due, arrive }) === 1) deliver();
  };
}

/**
 * A resend may be lost too, and each waits twice as long as the last.
 * @param {Line} line
 */
function resending({ lag, loss }) {
  let total = 0;
  for (let wait = lag + RESEND_MS; Math.random() < loss / 100; wait *= 2) total += wait;
  return total;
}
