// The one connection that an isolated game has. The page holds the socket, and chooses its address.

// Raising it lets a game use up more of the attempts to join that its player's network has.
const CONNECTIONS_PER_SECOND = 4;

/** @typedef {(size: number, arrive: () => void) => void} Way Carries a message one way, in order. */
/** @typedef {() => {up: Way, down: Way}} Network Asked once for each connection. */

/** @type {Way} */
const atOnce = (_, arrive) => arrive();

export class RoomLink {
  #address = "";
  #network;
  /** @type {{id: number, socket: WebSocket, up: Way} | null} */
  #current = null;
  /** @type {number[]} */
  #recent = [];

  /** @param {Network} network */
  constructor(network = () => ({ up: atOnce, down: atOnce })) {
    this.#network = network;
  }

  /** @param {string} address Empty for none. */
  aimAt(address) {
    this.close(this.#current?.id, 1000);
    this.#address = address;
    this.#recent = [];
  }

  /** @type {(id: number, tell: (news: {event: string, data?: ArrayBuffer}) => void) => void} */
  connect(id, tell) {
    this.close(this.#current?.id);
    this.#recent = this.#recent.filter((time) => performance.now() - time < 1000);
    if (!this.#address || this.#recent.length >= CONNECTIONS_PER_SECOND) return tell({ event: "close" });
    this.#recent.push(performance.now());
    const socket = Object.assign(new WebSocket(this.#address), { binaryType: "arraybuffer" });
    const { up, down } = this.#network();
    this.#current = { id, socket, up };
    socket.onopen = () => down(0, () => tell({ event: "open" }));
    socket.onmessage = ({ data }) => down(data.byteLength ?? 0, () => tell({ event: "message", data }));
    socket.onclose = socket.onerror = () => down(0, () => tell({ event: "close" }));
  }

  /** @type {(id: number, data: unknown) => void} */
  send(id, data) {
    if (id !== this.#current?.id || !(data instanceof Uint8Array)) return;
    const { socket, up } = this.#current;
    up(data.length, () => socket.readyState === WebSocket.OPEN && socket.send(/** @type {any} */ (data)));
  }

  /** @type {(id: number | undefined, code?: unknown) => void} */
  close(id, code) {
    if (!this.#current || id !== this.#current.id) return;
    const { socket, up } = this.#current;
    this.#current = null;
    up(0, () => socket.close(code === 1000 ? code : undefined));
  }
}
