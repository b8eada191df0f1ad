// The record button, and the player for recordings. Watching needs no Python and no relay.
import { $, element } from "./dom.js";
import { showCaption, toast } from "./messages.js";
import { Painter } from "./painter.js";
import { Recorder } from "./recorder.js";
import { Recording } from "./recording.js";
import { preferences } from "./session.js";
import { Sounds } from "./sound.js";

const SKIP_MS = 5000;
const STRIDE = 6;

const clock = (ms) => `${Math.floor(ms / 60_000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}`;

// Records one table. `frame`, `sound` and `effect` do nothing until the player presses Record.
export class RecordButton {
  #recorder = null;
  #title;

  constructor(assetUrl) {
    $("start-recording").disabled = false;
    $("start-recording").onclick = () => {
      this.#title = $("title").textContent;
      this.#recorder = new Recorder(this.#title, assetUrl);
      $("recordings").close();
      this.#show();
    };
    $("record").onclick = () => (this.#recorder ? this.#save() : $("recordings").showModal());
    addEventListener("beforeunload", (event) => this.#recorder && event.preventDefault());
    // The player has agreed to leave, and must not be asked again by the reload that Back makes.
    addEventListener("pagehide", () => (this.#recorder = null));
  }

  get isRecording() {
    return Boolean(this.#recorder);
  }

  frame(painter, music) {
    if (!this.#recorder) return;
    this.#recorder.frame({ ...painter.scene, music }, performance.now());
    this.#show();
    if (this.#recorder.full) this.#save("The recording reached its size limit. ");
  }

  sound(name, volume, pitch) {
    this.#recorder?.sound(name, volume, pitch);
  }

  effect(effect) {
    this.#recorder?.effect(effect);
  }

  #show() {
    const text = this.#recorder ? clock(this.#recorder.milliseconds) : "";
    if ($("record-time").textContent === text) return;
    $("record-time").textContent = text;
    $("record").classList.toggle("recording", Boolean(text));
    $("record").title = $("record").ariaLabel = text ? "Stop recording and save" : "Recordings";
  }

  async #save(reason = "") {
    const recorder = this.#recorder;
    this.#recorder = null;
    this.#show();
    const now = new Date();
    const stamp = new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace(/[T:]/g, "-");
    const download = `${this.#title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60)}-${stamp}.jostle`;
    const href = URL.createObjectURL(new Blob([await recorder.finish()], { type: "application/octet-stream" }));
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 600_000);
    toast(`${reason}Saved ${download}`);
  }
}

export function setUpReplays() {
  let player = null;
  async function open(file) {
    if (!file) return;
    try {
      const recording = await Recording.read(file);
      $("recordings").close();
      $("recording-problem").hidden = true;
      (player ??= new Player()).open(recording);
    } catch (error) {
      $("recording-problem").textContent = error.message;
      $("recording-problem").hidden = false;
      $("recordings").showModal();
    }
  }
  $("record").onclick = () => $("recordings").showModal();
  $("open-recording").onclick = () => $("recording-file").click();
  $("recording-file").onchange = ({ target }) => open(target.files[0]).then(() => (target.value = ""));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    open(event.dataTransfer.files[0]);
  });
}

class Player {
  #recording = null;
  #time = 0;
  #playing = false;
  #last = 0;
  #request = 0;
  #layers = new Map();
  #shapes = new Map();
  #note = (text) => ($("replay-note").textContent = text);
  #painter = new Painter($("replay-canvas"), (file) => this.#recording.assets.get(file) ?? "data:,", this.#note);
  #sounds = new Sounds((file) => blobOf(this.#recording.assets.get(file)), this.#note);

  constructor() {
    $("replay-play").onclick = () => this.#play(!this.#playing);
    $("replay-seek").oninput = ({ target }) => this.#show(target.valueAsNumber);
    $("replay").addEventListener("close", () => this.#play(false));
    $("replay").onkeydown = (event) => {
      const skip = { ArrowLeft: -SKIP_MS, ArrowRight: SKIP_MS }[event.key];
      if (skip) this.#show(this.#time + skip);
      else if (event.code === "Space" && !event.target.matches("button")) this.#play(!this.#playing);
      else return;
      event.preventDefault();
    };
  }

  open(recording) {
    this.#recording = recording;
    this.#layers = new Map();
    this.#shapes = new Map();
    this.#painter.reset();
    this.#painter.pictures.reset();
    this.#sounds.reset();
    this.#sounds.muted = preferences.get("sound") === "false";
    this.#note(recording.damaged ? "The file is cut short or damaged. This is the part before that." : "");
    $("replay-title").textContent = recording.title;
    $("replay-seek").max = recording.milliseconds;
    $("replay").showModal();
    $("replay-play").focus();
    this.#time = 0;
    this.#play(true);
  }

  #play(playing) {
    cancelAnimationFrame(this.#request);
    this.#playing = playing;
    this.#sounds.hushed = !playing;
    $("replay-play").textContent = playing ? "Pause" : "Play";
    if (!playing) return;
    this.#last = null;
    this.#request = requestAnimationFrame(this.#everyFrame);
    this.#show(this.#time < this.#recording.milliseconds ? this.#time : 0);
  }

  #everyFrame = (now) => {
    this.#request = requestAnimationFrame(this.#everyFrame);
    const step = Math.min(now - (this.#last ?? now), 250); // It waits while the tab is hidden.
    this.#last = now;
    this.#show(this.#time + step, true);
    if (this.#time >= this.#recording.milliseconds) this.#play(false);
  };

  #show(time, aloud = false) {
    const { milliseconds } = this.#recording;
    $("replay-seek").value = this.#time = Math.max(0, Math.min(time, milliseconds));
    $("replay-time").textContent = $("replay-seek").ariaValueText = `${clock(this.#time)} / ${clock(milliseconds)}`;
    try {
      const { picture, sounds } = this.#recording.at(this.#time);
      this.#paint(picture);
      this.#sounds.music.track = picture.fields.music;
      for (const [name, volume, pitch] of aloud ? sounds : []) this.#sounds.play(name, volume, pitch);
    } catch (error) {
      this.#play(false);
      this.#note(`The recording is damaged here (${error.message}).`);
    }
  }

  #paint({ fields, commands, layers, shapes, poses, effects }) {
    const layersBefore = this.#layers;
    this.#layers = new Map(layers);
    const before = this.#shapes;
    this.#shapes = new Map(shapes);
    const frame = {
      ...fields,
      commands: [...commands],
      hand: false,
      goneLayers: [...layersBefore.keys()].filter((id) => !layers.has(id)),
      layers: [...layers].filter(([id, drawing]) => layersBefore.get(id) !== drawing),
      ids: [...poses.keys()],
      gone: [...before.keys()].filter((key) => !shapes.has(key)),
      shapes: [...shapes.values()].filter((shape) => before.get(shape.key) !== shape),
    };
    // The painter blends two steps; a recording has the blend, which serves as both.
    const values = new Float64Array(1 + 2 * STRIDE * poses.size);
    [...poses.values(), ...poses.values()].forEach(([, x, y, angle, vx = 0, vy = 0], row) => values.set([angle, x, y, vx, vy], 1 + row * STRIDE));
    $("replay-canvas").style.setProperty("--shape", fields.view[0] / fields.view[1]);
    this.#painter.effects.running = effects;
    this.#painter.present(frame, values, this.#time);
    showCaption($("replay-caption"), this.#painter.caption);
  }
}

function blobOf(dataUrl) {
  return new Blob([Uint8Array.from(atob(dataUrl.split(",")[1]), (character) => character.charCodeAt(0))]);
}
