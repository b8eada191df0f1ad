// Loads the game, joins the room, and routes what the worker says to the rest of the page.
import { isAlone, offerAlone, playAlone, showAlone } from "./alone.js";
import { startAudioOnPress } from "./audio.js";
import { $ } from "./dom.js";
import { DrawnButtons } from "./drawn-buttons.js";
import { followCode, GroupNews } from "./group.js";
import { hideFault, showFault } from "./faults.js";
import { fetchSite, findAsset, firstSite, worker, workerFailed } from "./head-start.js";
import { forwardInput, readsKey, showControls } from "./input.js";
import { setUpGallery, setUpLobby } from "./lobby.js";
import { hideProgress, showBanner, showCaption, showProblem, showProgress, toast } from "./messages.js";
import { moveInPlace } from "./navigation.js";
import { Painter } from "./painter.js";
import { setUpDialogs, setUpPanels, showRoster, showStats } from "./panels.js";
import { explainRefusal } from "./refusals.js";
import { RecordButton, setUpReplays } from "./replay.js";
import { base, keepTicket, newRoomCode, preferences, relayUrl, roomLink, sameSpelling, takeTicket, typedName } from "./session.js";
import { Sounds } from "./sound.js";
import { GameStorage } from "./storage.js";
import { Visit } from "./visits.js";

const LOADING_SHARE = 0.95; // Of the bar; joining the room is the rest.
const PROBE_MS = 6000;
const COMPLAINT_MS = 12_000;
const NOTICE_MS = 4000;
const MS_PER_CHARACTER = 80;
const STUCK_FRAMES = 400; // Counted in frames, which a hidden or frozen tab does not get.
const SLOW_FRAMES = 120;
const DROPS_TO_OFFER = 5; // In mid-game, where playing alone means starting again.
const TURNED_AWAY = ["relay_full", "too_many_connections", "too_many_joins", "too_many_rooms", "origin", "version"];

const reload = () => location.reload();
let ready, becomeReady, neverReady;
let table = null;
let dev = null; // Under `jostle dev` only.

function expectGame() {
  const [resolveEarlier, rejectEarlier] = [becomeReady, neverReady];
  ready = new Promise((resolve, reject) => ([becomeReady, neverReady] = [resolve, reject]));
  ready.then(resolveEarlier, rejectEarlier ?? (() => {})); // The page shows the reason anyway.
}
expectGame();

window.jostle = Object.freeze({
  get ready() {
    return ready;
  },
  inspect: () => ready.then(() => table.inspect()),
  locate: (x, y, fixed = false) => table.painter.locate(x, y, fixed),
});

function fail(problem) {
  dev?.say(`${problem.title}\n${problem.details || problem.message}`, true);
  dev?.endTurn();
  showProblem({ actions: { Reload: reload }, ...problem });
  neverReady(new Error([problem.title, problem.message, problem.details].filter(Boolean).join("\n")));
}

function failToLoad(details) {
  fail({ title: "The game could not be loaded", message: "Check your connection, then reload.", details });
}

// One game in one room at a time.
class Table {
  #worker = worker;
  #status = "loading";
  #painted = false;
  #framesWaited = 0;
  #inspections = [];
  #onProbed = null;
  #crashed = false;
  #askedForSeat = false;
  #nameIsOld = false;
  #moving = false; // Until the next game has loaded, what the worker says is of the last.
  #left = false;
  #drops = 0;
  #buttons = new DrawnButtons($("drawn-buttons"), (label, repeat) => this.act("press", label, repeat));
  #fields = null; // These two are promises, as only a game that has them loads them.
  #chat = null;
  #complaints = new Set();
  #frames = { count: 0, seconds: 0, since: performance.now() };

  constructor(site, game, room, query) {
    this.site = site;
    this.link = new URL(location.href);
    this.#enter(game, room, query);
    this.#load(site, game);

    const assetUrl = (file) => findAsset(this.game, file, dev?.version);
    this.recordButton = new RecordButton(assetUrl);
    this.painter = new Painter($("canvas"), assetUrl, this.#complain);
    this.painter.pictures.reset(game.pictures);
    this.sounds = new Sounds(assetUrl, this.#complain);
    new MutationObserver(() => (this.sounds.hushed = $("replay").open)).observe($("replay"), { attributeFilter: ["open"] });
    setUpPanels({ link: this.link, act: this.act, sounds: this.sounds, onRename: this.#rename });
    forwardInput($("canvas"), this.act);
    this.storage = new GameStorage(this.act, (text) => {
      this.#complaints.delete(text);
      this.#complain(text);
    });
    $("take-seat").onclick = () => this.#changeRole(false);

    this.#worker.onmessage = ({ data: { type, data } }) => {
      if (!this.#moving || ["loaded", "failed", "crashed", "probed", "inspected"].includes(type)) this.#handlers[type](data);
      else if (type === "news" && data.storage) this.storage.write(data.storage);
    };
    workerFailed.then((event) => failToLoad(event.message ?? "The page's worker did not start."));
    document.addEventListener("visibilitychange", () => this.act("hidden", document.hidden));
    // The back/forward cache freezes a worker with its socket open, which would hold the seat.
    // So the worker ends with the page, and Back starts afresh with the ticket.
    const onLeaving = ({ persisted }) => {
      this.#left = true;
      keepTicket(site, this.room, this.ticket);
      this.act("flush");
      if (persisted) this.#worker.terminate();
    };
    addEventListener("pagehide", onLeaving, { once: true });
    const isHere = (url) => gameAt(site, url) === this.game && roomAt(url) === this.room;
    moveInPlace(this.#move, isHere);
    requestAnimationFrame(this.#everyFrame);
  }

  #enter(game, room, query) {
    const { site } = this;
    Object.assign(this, { game, room });
    this.url = relayUrl(site, game, `ws/${encodeURIComponent(room)}`, "ws");
    this.ticket = { name: query.get("name") ?? preferences.get("name") ?? "", ...takeTicket(site, room) };
    this.#nameIsOld = Boolean(this.ticket.resume);
    // The frames of `jostle dev` are different people.
    this.visit = new Visit(site.games[0], sameSpelling(room) + (dev ? `:${window.name}` : ""));
    this.link.href = roomLink(site, game, room);
    this.spectate = query.has("spectate");
    this.lobby = setUpLobby(site, game, room);
    this.groupNews = new GroupNews(site, room);
  }

  // Anything amiss is left to a fresh page. So is a recording, as the browser then asks first.
  #move = (url) => {
    const [game, room] = [gameAt(this.site, url), roomAt(url)];
    const well = this.#status === "playing" && this.#framesWaited < SLOW_FRAMES && !this.#left;
    if (!well || dev || this.recordButton.isRecording || !game || !room || isDots(room)) return false;
    this.act("flush");
    this.#tell("stop");
    this.#moving = true;
    keepTicket(this.site, this.room, this.ticket);
    this.#enter(game, room, url.searchParams);
    this.#clear(game);
    showPlace(this.site, game, room);
    showProgress(0, "Loading");
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    for (const id of ["offer", "watching", "open-players", "stick", "aim"]) $(id).hidden = true;
    for (const id of ["room-note", "caption", "keys"]) $(id).replaceChildren();
    this.#buttons.show([]);
    this.#framesWaited = 0;
    this.#askedForSeat = false;
    const unchanged = fetchSite().then(async (answer) => JSON.stringify(await answer.json()) === JSON.stringify(this.site));
    Promise.all([unchanged, this.isWarm()]).then((checks) => (checks.every(Boolean) ? this.#load(this.site, game) : reload()), reload);
    return true;
  };

  act = (...action) => this.#tell("act", action);

  inspect() {
    this.#tell("inspect");
    return new Promise((resolve, reject) => this.#inspections.push({ resolve, reject }));
  }

  // Whether Python can take another version of the game. It cannot while it is stuck in a loop.
  isWarm() {
    this.#tell("probe");
    return new Promise((resolve) => {
      this.#onProbed = (warm) => resolve(warm && !this.#crashed);
      setTimeout(resolve, PROBE_MS, false);
    });
  }

  restart(site) {
    const [game] = site.games;
    this.#clear(game);
    this.ticket.resume = "";
    Object.assign(this.game, { id: game.id, former: game.former });
    this.url = relayUrl(site, game, `ws/${encodeURIComponent(this.room)}`, "ws");
    this.#load(site, game);
  }

  #clear(game) {
    expectGame();
    document.title = $("title").textContent = $("loading-title").textContent = game.title;
    this.#setStatus("loading");
    this.#complaints.clear();
    $("toasts").replaceChildren();
    hideFault();
    this.sounds.reset();
    this.painter.pictures.reset(game.pictures);
  }

  halt(message) {
    this.#tell("stop");
    this.#setStatus("failed");
    fail({ title: "The game could not be loaded", message });
  }

  #load(site, game) {
    const alone = isAlone(site) && { checkpoint: this.ticket.checkpoints?.[game.name] ?? "" };
    this.#tell("load", { site, game, base: base.href, echo: Boolean(dev), alone });
  }

  #tell(type, data) {
    this.#worker.postMessage({ type, data });
  }

  #join() {
    const { name, resume, password } = this.ticket;
    $("problem").hidden = true;
    showProgress(LOADING_SHARE, "Joining the room");
    this.#status = "connecting";
    this.#painted = false;
    this.painter.reset();
    this.#showFields([]);
    this.sounds.music.track = null;
    const stored = this.storage.open(base.pathname, this.game);
    // Under `jostle dev` a room ends at each save, which is no news.
    const visit = { browser: this.visit.key, beenHere: !dev && !isAlone(this.site) && this.visit.hasJoined(this.game.id) };
    this.#tell("join", { url: this.url + (dev?.query ?? ""), name, resume, password, spectate: this.spectate, stored, ...visit });
    this.#chat?.then((panel) => panel.rejoin(this.ticket));
    this.act("hidden", document.hidden);
    this.act("overlay", !$("stats").hidden);
  }

  // The same player joins again, so neither a lock nor a lack of seats can keep them out.
  #changeRole(spectate) {
    this.act("flush");
    this.spectate = spectate;
    this.#askedForSeat = !spectate;
    expectGame();
    this.#join();
  }

  // The address follows the role, so that a reload keeps it.
  #onRoster(roster) {
    showRoster(roster, this.act, this.site);
    this.groupNews.show(roster);
    this.spectate = roster.players.some(({ id, seat }) => id === roster.me && seat === null);
    if (this.#askedForSeat && this.spectate) toast("Someone else took the last seat. You are still watching.");
    this.#askedForSeat = false;
    const url = new URL(location.href);
    if (url.searchParams.has("spectate") === this.spectate) return;
    if (this.spectate) url.searchParams.set("spectate", "1");
    else url.searchParams.delete("spectate");
    history.replaceState(null, "", url);
  }

  #showChat(news) {
    this.#chat ??= import("./chat.js").then(({ ChatPanel }) => {
      const panel = new ChatPanel($("stage"), this.act, () => !readsKey("Enter"));
      panel.rejoin(this.ticket);
      return panel;
    });
    this.#chat.then((panel) => panel.show(news));
  }

  #showFields(fields) {
    if (fields.length) this.#fields ??= import("./drawn-fields.js").then(({ DrawnFields }) => new DrawnFields($("canvas"), this.act));
    this.#fields?.then((layer) => layer.show(fields));
  }

  #rename = (name) => {
    preferences.set("name", (this.ticket.name = name));
    typedName.set(name);
    this.act("rename", name);
  };

  // For an author's mistake that would otherwise be repeated every frame.
  #complain = (text) => {
    if (this.#complaints.has(text)) return;
    this.#complaints.add(text);
    console.warn(text);
    dev?.say(text, true);
    toast(text, COMPLAINT_MS);
  };

  // Only one frame is asked for at a time, so a slow game drops frames and builds no backlog.
  #everyFrame = () => {
    requestAnimationFrame(this.#everyFrame);
    if (!["playing", "reconnecting"].includes(this.#status)) return;
    if (this.#framesWaited++ === 0) this.#tell("frame", { width: this.painter.width, height: this.painter.height });
    if (this.#framesWaited === STUCK_FRAMES) this.#updateBanner();
  };

  #updateBanner() {
    if (this.#framesWaited >= STUCK_FRAMES) showBanner("The game is not responding. Its code may be stuck in a loop.");
    else showBanner(this.#status === "reconnecting" ? "Lost the connection to the relay. Reconnecting…" : "");
  }

  #setStatus(status) {
    document.body.dataset.status = this.#status = status;
    this.#drops = 0;
    offerAlone(null);
    if (status === "failed" || status === "refused") this.sounds.music.track = null;
  }

  #onLink({ status, refusal }) {
    this.#setStatus(status);
    this.#updateBanner();
    if (status === "playing") dev?.endTurn();
    if (status === "playing") this.#onJoined();
    if (status === "playing" && this.ticket.listed) this.act("list", true);
    if (status === "playing") this.ticket.listed = false;
    if (status === "playing" && document.hidden) becomeReady(); // No frame comes until it is shown.
    if (status === "refused" && refusal.code !== "left") this.#onRefusal(refusal);
  }

  #onJoined() {
    if (!isAlone(this.site)) this.visit.join(this.game.id);
    const name = typedName.get();
    if (this.#nameIsOld && name && name !== this.ticket.name) this.#rename(name);
    this.#nameIsOld = false;
  }

  #onRefusal({ code, message: said }) {
    const { title, message } = explainRefusal(code, said);
    const newRoom = { "New room": () => this.lobby.newRoom() };
    if (code === "password") {
      const onPassword = (password) => {
        this.ticket.password = password;
        this.#join();
      };
      showProblem({ title, message: this.ticket.password ? "That is not the password. Try again." : message, onPassword, actions: newRoom });
      return;
    }
    if (code === "replaced") this.ticket.resume = "";
    const watch = code === "room_full" && !this.spectate && { Watch: () => this.#changeRole(true) };
    const hopeless = code === "removed" || code === "bad_room";
    const alone = TURNED_AWAY.includes(code) && { "Play alone": () => playAlone(this.room) };
    fail({ title, message, actions: { ...watch, ...(hopeless || { "Try again": reload }), ...newRoom, ...alone } });
  }

  #onError({ summary, where, traceback }) {
    this.#setStatus("failed");
    console.error(traceback);
    fail({ title: where ? `Python error in ${where}` : "Python error", message: summary, details: traceback });
  }

  #handlers = {
    progress: ({ fraction, label }) => showProgress(fraction * LOADING_SHARE, label),
    loaded: (start) => {
      this.#moving = false;
      document.body.dataset.start = start;
      if (dev) dev.turn().then((current) => current && this.#join());
      else this.#join();
    },
    probed: (warm) => this.#onProbed(warm),
    failed: failToLoad,

    printed: ({ text, error }) => {
      (error ? console.warn : console.log)(text);
      dev.say(text, error);
    },

    crashed: (details) => {
      this.#crashed = true;
      this.#setStatus("failed");
      fail({ title: "The game has stopped", message: "Reload to rejoin the room.", details });
    },

    dropped: () => {
      if (this.#status === "connecting") showProgress(LOADING_SHARE, "Cannot reach the relay. Still trying…");
      const lost = this.#status === "connecting" || (this.#status === "reconnecting" && ++this.#drops >= DROPS_TO_OFFER);
      if (lost) offerAlone(this.room);
    },

    checkpoint: (text) => (this.ticket.checkpoints = { ...this.ticket.checkpoints, [this.game.name]: text }),

    news: ({ link, resume, roster, controls, chat, storage, notices = [], advice = [], sounds = [], effects = [], music, faults = [], error }) => {
      if (resume) this.ticket.resume = resume;
      if (music !== undefined) this.sounds.music.track = music;
      if (roster && dev) dev.name = roster.players.find(({ id }) => id === roster.me)?.name ?? "";
      if (storage) this.storage.write(storage);
      if (chat) this.#showChat(chat);
      if (controls) showControls(controls, this.act);
      if (link) this.#onLink(link);
      if (roster && this.#status !== "connecting") this.#onRoster(roster);
      for (const fault of faults) showFault(fault, dev);
      if (error) this.#onError(error);
      notices.forEach((text) => toast(text, Math.max(NOTICE_MS, text.length * MS_PER_CHARACTER)));
      advice.forEach(this.#complain);
      for (const sound of sounds) {
        this.recordButton.sound(...sound);
        this.sounds.play(...sound);
      }
      for (const effect of document.hidden ? [] : effects) {
        this.recordButton.effect(effect);
        this.painter.effects.start(effect);
      }
    },

    frame: ({ bytes, seconds }) => {
      const wasStuck = this.#framesWaited >= STUCK_FRAMES;
      this.#framesWaited = 0;
      if (wasStuck) this.#updateBanner();
      if (!bytes || this.#status === "connecting") return; // It was asked for before joining again.
      const began = performance.now();
      this.painter.show(bytes);
      this.#buttons.show(this.painter.buttons);
      this.#showFields(this.painter.fields);
      showCaption($("caption"), this.painter.caption);
      this.recordButton.frame(this.painter, this.sounds.music.track);
      this.#frames.count++;
      this.#frames.seconds += seconds + (performance.now() - began) / 1000;
      if (this.#painted || this.painter.pictures.awaited) return;
      this.#painted = true;
      hideProgress();
      becomeReady();
    },

    stats: (stats) => {
      const { count, seconds, since } = this.#frames;
      const now = performance.now();
      showStats({ ...stats, frameSeconds: seconds / (count || 1), frameRate: (1000 * count) / (now - since) });
      this.#frames = { count: 0, seconds: 0, since: now };
    },

    inspected: (world) => {
      const { resolve, reject } = this.#inspections.shift();
      if (world) resolve(world);
      else reject(new Error(`The game has stopped.\n${$("problem-details").textContent}`));
    },
  };
}

const gameAt = (site, url) => site.games.find(({ name }) => name === (url.searchParams.get("game") || site.default));
const roomAt = (url) => url.searchParams.get("room")?.trim() ?? "";
// A browser drops these from a path, so the relay would never get to refuse them.
const isDots = (room) => room === "." || room === "..";

function showPlace(site, game, room) {
  setUpGallery(site, game, room);
  if (!game) return;
  document.title = $("title").textContent = $("loading-title").textContent = game.title;
  Object.assign($("edit"), { hidden: !game.edit, onclick: () => location.assign(game.edit) });
  $("loading-about").textContent = game.about ?? "";
  $("room-code").textContent = $("players-room").textContent = room;
}

async function start() {
  addEventListener("pageshow", ({ persisted }) => persisted && table && reload());
  startAudioOnPress();
  setUpDialogs();
  setUpReplays();
  if (new URLSearchParams(location.search).has("replay")) {
    document.body.dataset.status = "replay";
    hideProgress();
    $("recordings").showModal();
    return;
  }
  const response = await firstSite;
  const version = response.headers.get("Jostle-Dev");
  if (version) dev = new (await import("./dev-tab.js")).DevTab(version, () => table);
  if ([403, 503].includes(response.status) && response.headers.get("Content-Type")?.startsWith("text/plain")) {
    fail({ title: "The game could not be loaded", message: await response.text() });
    return;
  }
  if (!response.ok) throw new Error(`site.json: ${response.status} ${await response.text()}`.slice(0, 2000));
  const site = await response.json();
  const url = new URL(location.href);
  await followCode(site, url);
  const wanted = url.searchParams.get("game") || site.default;
  const game = gameAt(site, url);
  if (game && !roomAt(url)) {
    url.searchParams.set("room", newRoomCode());
    history.replaceState(null, "", url);
  }
  const room = roomAt(url);
  showPlace(site, game, room);
  showAlone(site);
  if (!game) {
    const actions = { "Front page": () => location.assign(location.pathname) };
    fail({ title: "No such game", message: `There is no game called "${wanted}" here.`, actions });
    return;
  }
  if (isDots(room)) {
    const actions = { "New room": () => location.assign(roomLink(site, game, newRoomCode())) };
    fail({ ...explainRefusal("bad_room"), actions });
    return;
  }
  table = new Table(site, game, room, url.searchParams);
}

start().catch((error) => failToLoad(String(error.message ?? error)));
