// Runs Python, the socket and the game's clock. A hidden page loses its timers; a worker does not.
import { downloadGame, downloadRelay, loadPython, replaceGame, unpackGame } from "./loader.js";
import { mountMedia } from "./media-files.js";
import { feedWatchdog, startWatchdog } from "./watchdog.js";

const CONNECT_TIMEOUT_MS = 10_000;
const STATS_INTERVAL_S = 1;
const LONGEST_WAIT_S = 0.05;
const METHODS = "join opened receive closed retry_at advance outgoing render act news rtt rewinds inspect";

const now = () => performance.now() / 1000;
const tell = (type, data, transfer = []) => postMessage({ type, data }, transfer);

const python = {}; // The driver's methods. Each look-up makes a proxy, so each is looked up once.
let address = null;
let socket = null;
let local = null; // The relay, for one who plays alone.
let timer = null;
let running = false;
let playing = false;
let starting = null;
let loading = null;
let meter = { since: now(), sent: 0, received: 0, busy: 0 };

function copyAndFree(bytes) {
  if (bytes === undefined) return null;
  try {
    return bytes.toJs();
  } finally {
    bytes.destroy();
  }
}

function connect() {
  const mine = (socket = local?.connect() ?? new WebSocket(address));
  mine.binaryType = "arraybuffer";
  const timeout = setTimeout(() => mine.readyState === WebSocket.CONNECTING && mine.close(), CONNECT_TIMEOUT_MS);
  const listen = (type, action) =>
    mine.addEventListener(type, (event) => socket === mine && work(() => action(event), type !== "message" || !playing));
  listen("open", () => {
    clearTimeout(timeout);
    python.opened(now());
  });
  listen("message", ({ data }) => {
    if (typeof data === "string") return;
    meter.received += data.byteLength;
    python.receive(new Uint8Array(data), now());
  });
  // A socket that the browser itself forbids reports an error and never closes.
  for (const type of ["error", "close"]) {
    listen(type, () => {
      socket = null;
      python.closed(now());
      tell("dropped");
    });
  }
}

function hangUp(code) {
  socket?.close(code);
  socket = null;
}

function stop() {
  running = false;
  clearTimeout(timer);
  hangUp(1000);
}

// Runs `action`, then passes on whatever Python has for the relay and, unless the next tick will do, for the page.
function work(action, tellsPage = true) {
  if (!running) return;
  const began = now();
  feedWatchdog();
  try {
    action();
    if (socket?.readyState === WebSocket.OPEN) {
      for (let frame; (frame = copyAndFree(python.outgoing())); ) {
        meter.sent += frame.byteLength;
        socket.send(frame);
      }
    }
    const text = tellsPage ? python.news(now()) : undefined;
    if (text !== undefined) {
      const news = JSON.parse(text);
      if (news.error) stop();
      if (news.link) playing = news.link.status === "playing";
      tell("news", news);
    }
  } catch (error) {
    stop();
    tell("crashed", String(error?.message ?? error));
  }
  meter.busy += now() - began;
}

function tick() {
  work(() => {
    const began = now();
    const wait = python.advance(began) ?? LONGEST_WAIT_S;
    const left = Math.min(began + wait - now(), LONGEST_WAIT_S);
    timer = setTimeout(tick, Math.max(0, Math.ceil(left * 1000)));
    const retryAt = python.retry_at();
    if (retryAt !== undefined) {
      // The client has given up on a socket that the browser still believes in.
      if (socket?.readyState === WebSocket.OPEN) hangUp();
      if (!socket && now() >= retryAt) connect();
    }
    report();
  });
  if (local) work(() => local.run());
}

function report() {
  const { since, sent, received, busy } = meter;
  const span = now() - since;
  if (span < STATS_INTERVAL_S) return;
  const rewinds = JSON.parse(python.rewinds() ?? "null");
  tell("stats", { rtt: python.rtt(), rewinds, sent: sent / span, received: received / span, busy: busy / span });
  meter = { since: now(), sent: 0, received: 0, busy: 0 };
}

function prepare({ site, base }) {
  starting ??= loadPython(site, base, (fraction, label) => tell("progress", { fraction, label }));
  starting.catch(() => {}); // `load` reports it.
  return starting;
}

// A second load keeps Python, and replaces only the game.
async function load({ site, game, base, echo, alone }) {
  const [started, bundle, installRelay, relayScript] = await Promise.all([
    prepare({ site, base }),
    downloadGame(game, base),
    alone && downloadRelay(site, base),
    alone && import("./local-relay.js"),
  ]);
  const start = self.pyodide ? "warm" : started.start;
  if (self.pyodide) replaceGame(self.pyodide, bundle);
  else unpackGame(started.pyodide.FS, bundle);
  mountMedia(started.pyodide.FS, game, base);
  if (!self.pyodide) startWatchdog(started.pyodide);
  // On `self` for the browser's console and for tests.
  self.pyodide = started.pyodide;
  if (echo) {
    self.pyodide.setStdout({ batched: (text) => tell("printed", { text, error: false }) });
    self.pyodide.setStderr({ batched: (text) => tell("printed", { text, error: true }) });
  }
  local?.destroy();
  local = null;
  if (alone) {
    installRelay(self.pyodide);
    local = new relayScript.LocalRelay(self.pyodide, alone.checkpoint, (text) => tell("checkpoint", text));
  }
  const module = self.pyodide.pyimport("jostle._browser");
  const driver = module.Driver(`/game/${game.file}`, game.fingerprint, echo);
  for (const name of METHODS.split(" ")) {
    python[name]?.destroy();
    python[name] = driver[name].copy();
  }
  driver.destroy();
  module.destroy();
  return start;
}

const handlers = {
  prepare,
  stop,

  load(options) {
    stop();
    loading = load(options).then(
      (start) => tell("loaded", start),
      (error) => tell("failed", String(error?.message ?? error)),
    );
  },

  async probe() {
    await loading;
    tell("probed", Boolean(self.pyodide));
  },

  join({ url, name, resume, password, spectate, stored, browser, beenHere }) {
    stop();
    address = url;
    running = true;
    work(() => python.join(name, resume, password, spectate, JSON.stringify(stored), browser, beenHere));
    work(connect);
    tick();
  },

  act(action) {
    work(() => python.act(JSON.stringify(action)));
  },

  // The page asks for one frame at a time, so every request is answered, if only with nothing.
  frame({ width, height }) {
    let bytes = null;
    const began = now();
    work(() => {
      python.advance(began);
      bytes = copyAndFree(python.render(began, width, height));
    });
    tell("frame", { bytes, seconds: now() - began }, bytes ? [bytes.buffer] : []);
  },

  inspect() {
    let text;
    work(() => (text = python.inspect(now())));
    tell("inspected", text === undefined ? null : JSON.parse(text));
  },
};

addEventListener("message", ({ data: { type, data } }) => handlers[type](data));
