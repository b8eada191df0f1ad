// Writes down what the painter shows, and so nothing that the player could not see.
import { picturesIn } from "./layers.js";
import { FORMAT, LARGEST_CHARACTERS, VERSION, WHOLE } from "./recording.js";

const SHORTEST_STEP_MS = 12; // A fast display adds bytes and nothing to see.
const LONGEST_STEP_MS = 1000; // A hidden tab paints nothing, and that time is left out.
const LARGEST_ASSET_BYTES = 8e6;

const short = (value) => (typeof value === "number" && !Number.isInteger(value) ? +value.toPrecision(7) : value);
const encode = (value) => JSON.stringify(value, (_, item) => short(item));

export class Recorder {
  milliseconds = 0;
  #characters = 0;
  #writer;
  #file;
  #last = null;
  #fields = {};
  #commands = [];
  #layers = new Map();
  #shapes = new Map();
  #poses = new Map();
  #sounds = [];
  #effects = [];
  #assets = new Map();
  #assetUrl;

  constructor(title, assetUrl) {
    const text = new TextEncoderStream();
    this.#writer = text.writable.getWriter();
    this.#file = new Response(text.readable.pipeThrough(new CompressionStream("gzip"))).blob();
    this.#assetUrl = assetUrl;
    this.#write({ format: FORMAT, version: VERSION, title, date: new Date().toISOString() });
  }

  get full() {
    return this.#characters > LARGEST_CHARACTERS;
  }

  sound(name, volume, pitch) {
    if (document.hidden) return;
    this.#sounds.push([name, volume, pitch]);
    if (name.includes(".")) this.#embed(name);
  }

  effect(effect) {
    this.#effects.push(effect);
  }

  // `scene` is the painter's, with the music, and `now` is in milliseconds.
  frame(scene, now) {
    const step = now - (this.#last ?? now);
    if (this.#last !== null && step < SHORTEST_STEP_MS) return;
    this.#last = now;
    this.milliseconds += Math.min(step, LONGEST_STEP_MS);

    // A game that draws everything itself keeps its space out of sight.
    if (!scene.commands.some(([kind]) => kind === "space")) scene = { ...scene, shapes: new Map(), joints: [], players: [] };
    if (scene.music) this.#embed(scene.music[0]);
    const entry = {};
    for (const field of WHOLE) {
      const text = encode(scene[field]);
      if (text !== this.#fields[field]) [entry[field], this.#fields[field]] = [scene[field], text];
    }
    const lists = { ...this.#commandChanges(scene, entry), ...this.#layerChanges(scene), ...this.#shapeChanges(scene), ...this.#poseChanges(scene), sounds: this.#sounds.splice(0), effects: this.#effects.splice(0) };
    for (const [field, list] of Object.entries(lists)) if (list.length) entry[field] = list;
    if (Object.keys(entry).length) this.#write({ t: Math.round(this.milliseconds), ...entry });
  }

  async finish() {
    this.#write({ t: Math.round(this.milliseconds) });
    await Promise.all(this.#assets.values());
    await this.#writer.close();
    return this.#file;
  }

  #commandChanges(scene, entry) {
    const texts = scene.commands.map(encode);
    const commands = [...scene.commands.entries()].filter(([index]) => texts[index] !== this.#commands[index]);
    if (texts.length < this.#commands.length) entry.commandCount = texts.length;
    this.#commands = texts;
    for (const [, [kind, , file]] of commands) if (kind === "image") this.#embed(file);
    return { commands };
  }

  #layerChanges(scene) {
    const before = this.#layers;
    this.#layers = scene.layers;
    const layers = [...scene.layers].filter(([id, commands]) => before.get(id) !== commands);
    for (const [, commands] of layers) for (const file of picturesIn(commands)) this.#embed(file);
    return { layers, goneLayers: [...before.keys()].filter((id) => !scene.layers.has(id)) };
  }

  #shapeChanges(scene) {
    const before = this.#shapes;
    this.#shapes = new Map(scene.shapes);
    const changed = [...scene.shapes.values()].filter((shape) => before.get(shape.key) !== shape);
    for (const { image } of changed) if (image) this.#embed(image[0]);
    return {
      shapes: changed.map(({ key, body, points, radius, color, type, image }) => ({ key, body, points, radius, color, type, image })),
      goneShapes: [...before.keys()].filter((key) => !scene.shapes.has(key)),
    };
  }

  #poseChanges(scene) {
    const drawn = new Set([...Array.from(scene.shapes.values(), ({ body }) => body), ...scene.joints.flatMap(({ a, b }) => [a, b])]);
    const avatars = new Set(scene.players.map(({ body }) => body));
    const goneBodies = [...this.#poses.keys()].filter((body) => !drawn.has(body));
    for (const body of goneBodies) this.#poses.delete(body);
    const poses = [];
    for (const body of drawn) {
      if (!scene.poses.has(body)) continue;
      const { x, y, angle, vx, vy } = scene.poses.get(body);
      const before = this.#poses.get(body);
      // An avatar looks the way that it is going.
      const pose = avatars.has(body) ? [body, x, y, angle, +vx.toFixed(1), +vy.toFixed(1)] : [body, x, y, angle];
      if (before && pose.every((value, index) => value === before[index])) continue;
      this.#poses.set(body, pose);
      poses.push(pose);
    }
    return { poses, goneBodies };
  }

  #embed(asset) {
    if (this.#assets.has(asset)) return;
    const add = async () => {
      const response = await fetch(this.#assetUrl(asset));
      const blob = await response.blob();
      if (!response.ok || blob.size > LARGEST_ASSET_BYTES || this.full) return;
      const reader = new FileReader();
      reader.readAsDataURL(new Blob([blob], { type: blob.type.split(";")[0] }));
      await new Promise((resolve) => (reader.onloadend = resolve));
      this.#write({ asset, data: reader.result });
    };
    this.#assets.set(asset, add().catch(() => {})); // The replay says which is missing.
  }

  #write(entry) {
    const line = `${encode(entry)}\n`;
    this.#characters += line.length;
    this.#writer.write(line);
  }
}
