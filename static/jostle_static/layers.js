// Keeps the pictures of `screen.layer`, in patches that are painted as they come into view.
// A patch has the screen's own pixels, so it is painted afresh when the zoom changes.

// Raising it copies fewer patches in a frame, and makes the frame that needs a new one later.
const PATCH_PIXELS = 256;
// Patches out of view are kept while there are at most this many for each one in view.
const SPARE_PATCHES = 1;

/**
 * @typedef {[kind: string, fixed: boolean, ...values: any[]]} Command
 * @typedef {{x: number, y: number, scale: number, width: number, height: number, ratio: number}} View
 * @typedef {(context: CanvasRenderingContext2D, view: View, command: Command) => void} Run
 * @typedef {[left: number, bottom: number, right: number, top: number]} Box
 * @typedef {import("./pictures.js").Pictures} Pictures
 */

export class Layers {
  /** @type {Map<number, Layer>} */
  #layers = new Map();
  #pictures;
  #run;

  /**
   * @param {Pictures} pictures
   * @param {Run} run Paints one command.
   */
  constructor(pictures, run) {
    this.#pictures = pictures;
    this.#run = run;
  }

  /** @param {{layers?: [number, Command[]][], goneLayers?: number[], commands: Command[]}} frame */
  update({ layers = [], goneLayers = [], commands }) {
    for (const id of goneLayers) this.#layers.delete(id);
    for (const [id, drawing] of layers) this.#layers.set(id, new Layer(drawing, this.#pictures, this.#run));
    if (!this.#layers.size) return;
    const shown = this.shownBy(commands);
    for (const [id, layer] of this.#layers) if (!shown.has(id)) layer.forget();
  }

  /**
   * @param {Command[]} commands A frame's.
   * @returns {Map<number, Command[]>} The drawing of each layer among them.
   */
  shownBy(commands) {
    const ids = commands.filter(([kind]) => kind === "layer").map(([, , id]) => id);
    return new Map(ids.map((id) => [id, this.#layers.get(id)?.commands ?? []]));
  }

  /** Has every patch painted again, as when a picture has loaded. */
  forget() {
    for (const layer of this.#layers.values()) layer.forget();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   * @param {number} id
   */
  paint(context, view, id) {
    this.#layers.get(id)?.paint(context, view);
  }
}

/**
 * The files that a drawing's commands show.
 * @param {Command[]} commands
 * @returns {Set<string>}
 */
export function picturesIn(commands) {
  const plain = commands.map(withoutErasing);
  return new Set(plain.filter(([kind]) => kind === "image").map(([, , file]) => file));
}

class Layer {
  /** @type {Map<string, HTMLCanvasElement | null>} Null for one with nothing in it. The latest shown come last. */
  #patches = new Map();
  /** @type {Box[] | null} */
  #boxes = null;
  #scale = 0;
  /** @type {HTMLCanvasElement[]} */
  #blanks = [];
  #pictures;
  #run;

  /**
   * @param {Command[]} commands
   * @param {Pictures} pictures
   * @param {Run} run
   */
  constructor(commands, pictures, run) {
    this.commands = commands;
    this.#pictures = pictures;
    this.#run = run;
    for (const file of picturesIn(commands)) pictures.get(file); // They load now, though out of view.
  }

  forget() {
    this.#patches.clear();
    this.#boxes = null;
    this.#blanks = [];
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   */
  paint(context, view) {
    if (view.scale !== this.#scale) this.#keepLatest(0);
    this.#scale = view.scale;
    const [x, y] = [Math.round(view.x), Math.round(view.y)];
    const [columns, rows] = [span(-x, view.width), span(-y, view.height)];
    context.resetTransform();
    for (const top of rows) {
      for (const left of columns) {
        const key = `${left} ${top}`;
        const patch = this.#patches.has(key) ? this.#patches.get(key) : this.#patch({ ...view, x: -left, y: -top });
        this.#patches.delete(key);
        this.#patches.set(key, patch ?? null);
        if (patch) context.drawImage(patch, x + left, y + top);
      }
    }
    this.#keepLatest(columns.length * rows.length * (1 + SPARE_PATCHES));
  }

  /** @param {number} count */
  #keepLatest(count) {
    for (const [key, patch] of this.#patches) {
      if (this.#patches.size <= count) return;
      this.#patches.delete(key);
      if (patch) this.#blanks.push(patch);
    }
  }

  /** @param {View} view It has the patch's corner at (0, 0). */
  #patch(view) {
    this.#boxes ??= this.commands.map((command) => boxOf(withoutErasing(command), this.#pictures));
    const boxes = this.#boxes;
    // Smoothing and snapping reach a pixel beyond a thing's own edge.
    const [left, right] = [(-1 - view.x) / view.scale, (PATCH_PIXELS + 1 - view.x) / view.scale];
    const [bottom, top] = [(view.y - PATCH_PIXELS - 1) / view.scale, (view.y + 1) / view.scale];
    const inside = this.commands.filter((_, index) => {
      const box = boxes[index];
      return box[0] < right && box[2] > left && box[1] < top && box[3] > bottom;
    });
    if (!inside.length) return null;

    const canvas = this.#blanks.pop() ?? document.createElement("canvas");
    canvas.width = canvas.height = PATCH_PIXELS; // This also clears it.
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.lineCap = context.lineJoin = "round";
    for (const command of inside) {
      context.globalCompositeOperation = command[0] === "erase" ? "destination-out" : "source-over";
      this.#run(context, view, snapped(withoutErasing(command), view.scale));
    }
    return canvas;
  }
}

/**
 * Where each patch starts that holds some of a run of pixels.
 * @param {number} start
 * @param {number} length
 */
function span(start, length) {
  const first = Math.floor(start / PATCH_PIXELS);
  const count = Math.ceil((start + length) / PATCH_PIXELS) - first;
  return Array.from({ length: count }, (_, index) => (first + index) * PATCH_PIXELS);
}

/**
 * @param {Command} command
 * @returns {Command}
 */
function withoutErasing(command) {
  return command[0] === "erase" ? command[2] : command;
}

/**
 * Moves the edges of an upright picture or block to whole pixels, so that no seam shows between tiles.
 * @param {Command} command
 * @param {number} scale
 * @returns {Command}
 */
function snapped(command, scale) {
  const isBlock = command[0] === "rect" && !command[7] && !command[9];
  if (!isBlock && command[0] !== "image") return command;
  const at = isBlock ? 2 : 3;
  const quarters = command[at + 4] / (Math.PI / 2);
  if (command[at + 3] === null || Math.abs(quarters - Math.round(quarters)) > 1e-6) return command;
  /** @type {Command} */
  const result = [...command];
  for (const axis of [0, 1]) {
    const side = at + 2 + (Math.round(quarters) % 2 ? 1 - axis : axis);
    // The small offset keeps two neighbours from rounding a shared edge at half a pixel apart.
    const edge = (/** @type {number} */ half) => Math.round((command[at + axis] + half * command[side]) * scale + 1e-4);
    const [from, to] = [edge(-0.5), edge(0.5)];
    if (from === to) return command;
    [result[at + axis], result[side]] = [(from + to) / 2 / scale, (to - from) / scale];
  }
  return result;
}

/**
 * A box that the command paints nothing outside of.
 * @param {Command} command
 * @param {Pictures} pictures
 * @returns {Box}
 */
function boxOf([kind, , ...values], pictures) {
  if (kind === "circle") return around(values.slice(0, 2), values[2] + values[4] / 2);
  if (kind === "line") return around(values.slice(0, 4), values[5] / 2);
  if (kind === "polygon") return around(values[0], values[2] / 2);
  if (kind === "rect") return around(values.slice(0, 2), (Math.hypot(values[2], values[3]) + values[7]) / 2);
  if (kind === "text") return around(values.slice(1, 3), 2 * values[3] * (values[0].length + 1));
  if (kind !== "image") return around([], 0);
  const [file, x, y, width, height, , , cut] = values;
  const image = pictures.get(file);
  if (!image) return around([], 0);
  const proportion = cut ? cut[3] / cut[2] : image.naturalHeight / image.naturalWidth;
  return around([x, y], Math.hypot(width, height ?? width * proportion) / 2);
}

/**
 * @param {number[]} points As x, y, x, y.
 * @param {number} margin
 * @returns {Box}
 */
function around(points, margin) {
  /** @type {Box} */
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  points.forEach((value, index) => {
    const axis = index % 2;
    box[axis] = Math.min(box[axis], value - margin);
    box[axis + 2] = Math.max(box[axis + 2], value + margin);
  });
  return box;
}
