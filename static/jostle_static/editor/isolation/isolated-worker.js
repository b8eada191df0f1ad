// Runs a stranger's game in a worker with an opaque origin and no network, and looks like a Worker
// to the rest of the page.
//
// Until it is handed the game, the worker runs only Jostle's code. From then on, it is the game
// that speaks: it is given no download and no cache, and nothing that it says names an address.
import { keep, recall } from "../../kept.js";
import { RoomLink } from "./room-link.js";
import { readFirstScript, readModules } from "./scripts.js";

const START_MS = 30_000;
// A game says some hundreds of things a second. Raising it lets one keep the page from answering.
const MESSAGES_PER_SECOND = 20_000;
// The limit of room.storage, as text. Python holds an honest game to it.
const SAVED_CHARACTERS = 1_450_000;
const ENTRY_CHARACTERS = 32;
const RESUME_CHARACTERS = 1000;
const BUNDLE = "about:game";

export class IsolatedWorker {
  /** @type {(event: {data: {type: string, data: any}}) => void} */
  onmessage = () => {};
  /** @type {Promise<{message: string}>} */
  failed;
  /** @type {(problem: {message: string}) => void} */
  #fail = () => {};
  #frame = document.createElement("iframe");
  #channel = new MessageChannel();
  #timer = setTimeout(() => this.#break("The game's sandbox did not start in this browser."), START_MS);
  #modules = readModules();
  #link;
  #bundle;
  #holdsGame = false;
  #alone = false;
  /** @type {Set<string>} */
  #runtime = new Set();
  /** @type {Map<string, number>} */
  #saved = new Map();
  #heard = { since: 0, count: 0 };

  /**
   * @param {() => Uint8Array | undefined} bundle Gives the game's files, as a zip.
   * @param {import("./room-link.js").Network} [network]
   */
  constructor(bundle, network) {
    this.#bundle = bundle;
    this.#link = new RoomLink(network);
    this.failed = new Promise((resolve) => (this.#fail = resolve));
    this.#channel.port1.onmessage = ({ data }) => this.#hear(data);
    this.#start().catch((error) => this.#break(error.message));
  }

  /** @param {{type: string, data?: any}} message */
  postMessage({ type, data }) {
    if (data?.site) this.#allowRuntime(data);
    if (type === "load") {
      // Playing alone takes another download, which only a fresh worker is given.
      if (this.#holdsGame && data.alone) return location.reload();
      this.#alone = Boolean(data.alone);
      data = { ...data, game: { ...data.game, bundle: BUNDLE } };
    }
    if (type === "load" || type === "stop") this.#link.aimAt("");
    if (type === "join") {
      this.#link.aimAt(data.url);
      this.#saved = new Map(data.stored.map((/** @type {string[]} */ [key, entry]) => [key, sizeOf(key, entry)]));
    }
    this.#channel.port1.postMessage({ data: { type, data } });
  }

  terminate() {
    clearTimeout(this.#timer);
    this.#link.aimAt("");
    this.#channel.port1.onmessage = null;
    this.#channel.port1.close();
    this.#frame.remove();
  }

  async #start() {
    Object.assign(this.#frame, { hidden: true, src: new URL("sandbox.html", import.meta.url).href });
    this.#frame.sandbox.add("allow-scripts");
    const loaded = new Promise((resolve) => (this.#frame.onload = resolve));
    document.documentElement.append(this.#frame);
    const [script] = await Promise.all([readFirstScript(), this.#modules, loaded]);
    this.#frame.contentWindow?.postMessage(script, "*", [this.#channel.port2]);
  }

  /** @param {any} start */
  #allowRuntime({ site: { runtime }, base }) {
    for (const { url, sizes } of [runtime.python, runtime.library]) {
      for (const name of Object.keys(sizes)) this.#runtime.add(new URL(url + name, base).href);
    }
  }

  /** @param {string} message */
  #break(message) {
    this.terminate();
    if (this.#holdsGame) this.onmessage({ data: { type: "crashed", data: message } });
    else this.#fail({ message });
  }

  /** @param {any} message */
  #hear(message) {
    if (performance.now() - this.#heard.since > 1000) this.#heard = { since: performance.now(), count: 0 };
    if (++this.#heard.count > MESSAGES_PER_SECOND) return this.#break("The game sent the page too many messages.");
    const { type, data, id } = message ?? {};
    /** @type {(answer?: unknown) => void} */
    const answer = (answer) => this.#channel.port1.postMessage({ id, data: answer });
    if (type === "said") this.#pass(data);
    else if (type === "send") this.#link.send(id, data);
    else if (type === "connect") this.#link.connect(id, answer);
    else if (type === "close") this.#link.close(id, data);
    else if (type === "broken") this.#break(String(data));
    else if (type === "game") {
      this.#holdsGame = true;
      answer(this.#bundle());
    } else if (this.#holdsGame) answer(type === "fetch" ? { failed: true } : undefined);
    else this.#helpToStart(type, data, answer);
  }

  /** @type {(type: string, data: any, answer: (answer?: unknown) => void) => Promise<void>} */
  async #helpToStart(type, data, answer) {
    if (type === "isolated") {
      clearTimeout(this.#timer);
      answer({ ...(await this.#modules), bundle: BUNDLE });
    }
    if (type === "recall") {
      // WebKit reads no blob in the sandbox.
      const entry = await recall(data[0], data[1]);
      answer(entry && { ...entry, memory: await entry.memory?.arrayBuffer().catch(() => undefined) });
    }
    if (type === "keep") answer(await keep(data[0], data[1], data[2]));
    if (type === "fetch") await this.#download(data, answer).catch(() => answer({ failed: true }));
  }

  /** @type {(url: string, answer: (answer: object) => void) => Promise<void>} */
  async #download(url, answer) {
    if (!this.#runtime.has(url)) return answer({ failed: true });
    const { status, headers, body } = await fetch(url);
    answer({ head: { status, headers: { "Content-Type": headers.get("Content-Type") } } });
    const reader = body?.getReader();
    for (let part = await reader?.read(); part?.value; part = await reader?.read()) answer({ chunk: part.value });
    answer({});
  }

  /** @param {any} message */
  #pass(message) {
    const writes = message?.data?.storage;
    // The page keeps these two for a reload.
    const { length } = JSON.stringify(message?.data?.resume ?? "");
    const forReload = length > RESUME_CHARACTERS || (message?.type === "checkpoint" && !this.#alone);
    if (forReload || (writes && !this.#mayStore(writes)))
      return this.#break("The game tried to save more than it may.");
    this.onmessage({ data: message });
  }

  /** @param {unknown} writes */
  #mayStore(writes) {
    if (!Array.isArray(writes)) return false;
    for (const write of writes) {
      const [key, entry] = Array.isArray(write) ? write : [];
      if (typeof key !== "string" || (entry !== null && typeof entry !== "string")) return false;
      if (entry === null) this.#saved.delete(key);
      else this.#saved.set(key, sizeOf(key, entry));
    }
    return [...this.#saved.values()].reduce((sum, size) => sum + size, 0) <= SAVED_CHARACTERS;
  }
}

/** @type {(key: string, entry: string | null) => number} */
const sizeOf = (key, entry) => ENTRY_CHARACTERS + key.length + (entry?.length ?? 0);
