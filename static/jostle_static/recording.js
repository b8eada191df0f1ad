// The format of recordings, which docs/protocol.md describes. Files of every version must keep
// opening: if the painter's shapes or commands change, raise VERSION and convert the old ones here.
// Versions 2 and 3 only add fields and trailing values, whose defaults are what the one before meant.
import { runningAt } from "./effects.js";

export const FORMAT = "jostle-recording";
export const VERSION = 3;
const READABLE = [1, 2, VERSION];
export const LARGEST_CHARACTERS = 100e6;

// Fields that an entry replaces whole.
export const WHOLE = ["view", "size", "camera", "background", "players", "joints", "music"];

const ENTRIES_BETWEEN_KEYS = 300;

// What was on screen at one moment.
export class Picture {
  fields = { view: [16, 9], size: [20, 12], camera: [0, 0, 1], background: null, players: [], joints: [], music: null };
  commands = [];
  layers = new Map();
  shapes = new Map();
  poses = new Map();
  effects = [];

  copy() {
    const { fields, commands, layers, shapes, poses, effects } = this;
    return Object.assign(new Picture(), { fields: { ...fields }, commands: [...commands], layers: new Map(layers), shapes: new Map(shapes), poses: new Map(poses), effects });
  }

  apply(entry) {
    for (const field of WHOLE) if (field in entry) this.fields[field] = entry[field];
    for (const [index, command] of entry.commands ?? []) {
      if (!(index <= this.commands.length)) throw new RangeError("a gap in the commands");
      this.commands[index] = command;
    }
    if ("commandCount" in entry) this.commands.splice(entry.commandCount);
    for (const id of entry.goneLayers ?? []) this.layers.delete(id);
    for (const [id, commands] of entry.layers ?? []) this.layers.set(id, commands);
    for (const key of entry.goneShapes ?? []) this.shapes.delete(key);
    for (const shape of entry.shapes ?? []) this.shapes.set(shape.key, shape);
    for (const body of entry.goneBodies ?? []) this.poses.delete(body);
    for (const pose of entry.poses ?? []) this.poses.set(pose[0], pose);
    if (entry.effects) this.effects = runningAt(this.effects, entry.t, entry.effects);
  }
}

export class Recording {
  title = "";
  assets = new Map();
  damaged = false;
  #lines = []; // Kept as text, which takes a tenth of the memory.
  #times = [];
  #keys = [];
  #picture = new Picture();
  #next = 0;

  // Rejects with a sentence fit to show.
  static async read(file) {
    const recording = new Recording();
    let header = null;
    try {
      for await (const line of linesOf(file)) {
        if (header) recording.#add(line);
        else if ((header = JSON.parse(line))?.format !== FORMAT || !READABLE.includes(header.version)) break;
      }
    } catch {
      recording.damaged = true;
    }
    if (header?.format !== FORMAT) throw new Error(`${file.name} is not a Jostle recording.`);
    if (!READABLE.includes(header.version)) throw new Error(`${file.name} was recorded by a newer Jostle. Upgrade to watch it.`);
    if (!recording.#lines.length) throw new Error(`${file.name} is empty or damaged.`);
    recording.title = String(header.title ?? "");
    recording.#next = Infinity;
    return recording;
  }

  get milliseconds() {
    return this.#times.at(-1) ?? 0;
  }

  // The picture at a time, and the sounds on the way there. The next call changes the picture.
  at(time) {
    const first = Math.max(time, this.#times[0]);
    const key = Math.max(0, this.#keys.findLastIndex((_, index) => this.#times[index * ENTRIES_BETWEEN_KEYS] <= first));
    const start = key * ENTRIES_BETWEEN_KEYS;
    if (this.#next < start || !(this.#times[this.#next - 1] <= first)) [this.#picture, this.#next] = [this.#keys[key].copy(), start];
    const sounds = [];
    while (this.#times[this.#next] <= first) {
      const entry = JSON.parse(this.#lines[this.#next++]);
      this.#picture.apply(entry);
      sounds.push(...(entry.sounds ?? []));
    }
    return { picture: this.#picture, sounds };
  }

  #add(line) {
    const entry = JSON.parse(line);
    if ("asset" in entry) {
      // Anything else would let a file make the page fetch an address.
      if (/^data:[\w/+.-]*;base64,/.test(entry.data)) this.assets.set(entry.asset, entry.data);
      return;
    }
    if (!Number.isFinite(entry.t) || entry.t < this.milliseconds) throw new RangeError("time runs backwards");
    if (this.#lines.length % ENTRIES_BETWEEN_KEYS === 0) this.#keys.push(this.#picture.copy());
    this.#picture.apply(entry);
    this.#lines.push(line);
    this.#times.push(entry.t);
  }
}

async function* linesOf(file) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const bytes = first === 0x1f && second === 0x8b ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  const reader = bytes.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, characters] = ["", 0];
  try {
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      // A recorder stops just past the limit, and may have assets still to write.
      if ((characters += part.value.length) > 2 * LARGEST_CHARACTERS) throw new RangeError("too large");
      const lines = part.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      yield* lines.filter((line) => line.trim());
    }
    if (rest.trim()) yield rest;
  } finally {
    reader.cancel().catch(() => {});
  }
}
