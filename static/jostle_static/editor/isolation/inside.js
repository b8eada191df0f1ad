// The first script of an isolated worker. It runs the usual worker.js, with a port to the page in
// place of the network. It is handed over as text, so it imports nothing.
//
// A game can undo all that is set up here. What holds it in is the sandbox, and the page's checks.

// Raising it shows more of a loop that prints, and leaves the page less time to answer keys.
const LINES_PER_SECOND = 300;

/** @type {any} */
const scope = self;
/** @type {MessagePort} */
const port = await new Promise((resolve) => {
  addEventListener("message", ({ ports }) => resolve(ports[0]), { once: true });
});
/** @type {Map<number, (answer: any) => void>} Who is waiting for each request's answers. */
const askers = new Map();
let requests = 0;

/** @type {(type: string, data: unknown, onAnswer: (answer: any) => void) => number} */
function ask(type, data, onAnswer) {
  askers.set(++requests, onAnswer);
  port.postMessage({ type, data, id: requests });
  return requests;
}

/** @type {(type: string, data?: unknown) => Promise<any>} */
function askOnce(type, data) {
  return new Promise((resolve) => {
    const id = ask(type, data, (answer) => askers.delete(id) && resolve(answer));
  });
}

/** @type {(action: () => unknown) => Promise<boolean>} */
const isRefused = (action) =>
  Promise.resolve()
    .then(action)
    .then(
      () => false,
      () => true,
    );

/** A data address shows whether the policy holds here, and asks nothing of the network. */
async function isIsolated() {
  const refusals = [isRefused(() => fetch("data:,")), isRefused(() => indexedDB.open("jostle-probe"))];
  return self.origin === "null" && (await Promise.all(refusals)).every(Boolean);
}

/** @type {(url: string) => Promise<Response>} */
function download(url) {
  return new Promise((resolve, reject) => {
    /** @type {ReadableStreamDefaultController} */
    let stream;
    const body = new ReadableStream({ start: (controller) => (stream = controller) });
    const id = ask("fetch", url, ({ head, chunk, failed }) => {
      if (head) return resolve(new Response(body, head));
      if (chunk) return stream.enqueue(chunk);
      askers.delete(id);
      if (!failed) return stream.close();
      const error = new TypeError(`${url} cannot be reached from here.`);
      stream.error(error);
      reject(error);
    });
  });
}

/** Whatever address it is given, the page connects it to this player's room. */
class RoomSocket extends EventTarget {
  static CONNECTING = 0;
  static OPEN = 1;
  static CLOSED = 3;
  readyState = RoomSocket.CONNECTING;
  #id = ask("connect", null, ({ event, data }) => {
    if (event === "open") this.readyState = RoomSocket.OPEN;
    if (event === "close") this.#end();
    this.dispatchEvent(new MessageEvent(event, { data }));
  });

  /** @param {Uint8Array} data */
  send(data) {
    port.postMessage({ type: "send", data, id: this.#id });
  }

  /** @param {number} [code] */
  close(code) {
    port.postMessage({ type: "close", data: code, id: this.#id });
    this.#end();
    setTimeout(() => this.dispatchEvent(new Event("close")));
  }

  #end() {
    this.readyState = RoomSocket.CLOSED;
    askers.delete(this.#id);
  }
}

/**
 * WebKit reads no blob here. The name stands for this long address in stack traces.
 * @type {(source: string, name: string) => string}
 */
const moduleAddress = (source, name) =>
  `data:text/javascript;charset=utf-8,${`${source}\n//# sourceURL=${name}`.replace(/[^ -~]+|[%#?]/g, encodeURIComponent)}`;

/** @type {(modules: Map<string, string[]>, url: string, made?: Map<string, string>) => string} */
function link(modules, url, made = new Map()) {
  if (!made.has(url)) {
    made.set(url, ""); // Types in comments may import each other.
    const parts = modules.get(url) ?? [];
    const source = parts.map((part, index) => (index % 2 ? JSON.stringify(link(modules, part, made)) : part));
    made.set(url, moduleAddress(source.join(""), url));
  }
  return made.get(url) ?? "";
}

/** Pyodide's own scripts are imported by address, so each is given one that holds its text. */
const scriptsOf = async (/** @type {any} */ { site, base }) => {
  const { url, sizes } = site.runtime.python;
  const names = Object.keys(sizes).filter((name) => name.endsWith(".mjs"));
  const entries = names.map(async (name) => {
    const response = await download(new URL(url + name, base).href);
    if (!response.ok) throw new Error(`Could not download ${name} (HTTP ${response.status}).`);
    return [name, { name: moduleAddress(await response.text(), name), size: sizes[name] }];
  });
  return Object.fromEntries(await Promise.all(entries));
};

let printing = { since: 0, lines: 0 };
/** @type {(value?: unknown) => void} */
let onStarted = () => {};
// The page keeps nothing once it has handed over a game, so Python's snapshot goes first.
const started = new Promise((resolve) => (onStarted = () => setTimeout(resolve)));

/** @type {(message: {type: string, data: any}, transfer?: Transferable[]) => void} */
function tellPage(message, transfer = []) {
  if (message.type === "progress" && message.data.fraction === 1) onStarted();
  if (message.type === "printed") {
    if (performance.now() - printing.since > 1000) printing = { since: performance.now(), lines: 0 };
    if (++printing.lines > LINES_PER_SECOND) return;
    if (printing.lines === LINES_PER_SECOND) message.data.text = "… and more, too fast to show.";
  }
  port.postMessage({ type: "said", data: message }, transfer);
}

async function start() {
  if (!(await isIsolated())) {
    throw new Error("This browser cannot keep a stranger's game apart from your data, so it will not run it.");
  }
  const { modules, entry, bundle } = await askOnce("isolated");
  Object.assign(scope, { postMessage: tellPage, WebSocket: RoomSocket, askPage: askOnce });
  scope.fetch = async (/** @type {string | URL} */ url) =>
    String(url) === bundle ? new Response(await started.then(() => askOnce("game"))) : download(String(url));
  await import(link(modules, entry));
}

/** @type {Promise<unknown>} The page's messages keep their order, though the first must wait. */
let queue = start();
/** @type {Promise<object> | undefined} */
let scripts;

/** @param {{type: string, data: any}} message */
async function deliver(message) {
  if (message.data?.site) {
    scripts ??= scriptsOf(message.data);
    message.data.site.runtime.python.stored = await scripts;
  }
  dispatchEvent(new MessageEvent("message", { data: message }));
}

/** @param {any} error */
const fail = (error) => {
  port.postMessage({ type: "broken", data: String(error?.message ?? error) });
  return new Promise(() => {});
};

queue = queue.catch(fail);
port.onmessage = ({ data: { id, data } }) => {
  if (id) askers.get(id)?.(data);
  else queue = queue.then(() => deliver(data)).catch(fail);
};
