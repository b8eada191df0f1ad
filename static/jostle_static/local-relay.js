// The relay's core in the worker, for one who plays alone. Only then is this file fetched.

// Raising it costs less, and a reload goes further back.
const CHECKPOINT_S = 0.5;
// A room that is slow to save is saved less often, so that this takes at most a hundredth of the time.
const CHECKPOINT_REST = 100;

const now = () => performance.now() / 1000;

/** It has as much of a WebSocket as the worker uses. */
class LocalSocket extends EventTarget {
  /** @type {number} */
  readyState = WebSocket.CONNECTING;
  #python;

  /** @param {Record<string, any>} python */
  constructor(python) {
    super();
    this.#python = python;
    python.connect(now());
  }

  /** @param {Uint8Array} frame */
  send(frame) {
    this.#python.receive(frame, now());
  }

  close() {
    this.readyState = WebSocket.CLOSED;
  }

  /** Runs the relay, and gives the tab all that it has to say. */
  deliver() {
    if (this.readyState === WebSocket.CONNECTING) {
      this.readyState = WebSocket.OPEN;
      this.dispatchEvent(new Event("open"));
    }
    while (this.readyState === WebSocket.OPEN) {
      const bytes = this.#python.take(now());
      if (bytes === undefined) return;
      const data = bytes.toJs();
      bytes.destroy();
      if (!data.length) this.close();
      this.dispatchEvent(data.length ? new MessageEvent("message", { data }) : new Event("close"));
    }
  }
}

export class LocalRelay {
  /** @type {Record<string, any>} Its methods, each looked up once. */
  #python = {};
  /** @type {LocalSocket | null} */
  #socket = null;
  #checkpointDue = 0;
  #keep;

  /**
   * @param {any} pyodide
   * @param {string} checkpoint The last that `keep` was given, or "".
   * @param {(checkpoint: string) => void} keep
   */
  constructor(pyodide, checkpoint, keep) {
    this.#keep = keep;
    const module = pyodide.pyimport("jostle_relay._alone");
    const relay = module.LocalRelay(checkpoint, now());
    for (const name of ["connect", "receive", "take", "checkpoint"]) {
      this.#python[name] = relay[name].copy();
    }
    relay.destroy();
    module.destroy();
  }

  connect() {
    this.#socket = new LocalSocket(this.#python);
    return this.#socket;
  }

  /** Called after each of the tab's steps. */
  run() {
    this.#socket?.deliver();
    const began = now();
    if (began < this.#checkpointDue) return;
    const checkpoint = this.#python.checkpoint();
    if (checkpoint) this.#keep(checkpoint);
    this.#checkpointDue = began + Math.max(CHECKPOINT_S, CHECKPOINT_REST * (now() - began));
  }

  destroy() {
    for (const method of Object.values(this.#python)) method.destroy();
  }
}
