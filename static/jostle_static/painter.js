// Paints the frames that jostle/_drawing/stage.py packs.
import { paintBubble, paintCursor } from "./company.js";
import { Effects } from "./effects.js";
import { Layers } from "./layers.js";
import { Pictures } from "./pictures.js";
import { FONT, Scenery } from "./scenery.js";

const DEFAULT_BACKGROUND = ["#161d31", "#27324f"];
const UNSEEN_PIXELS = 0.02;
const TAU = 2 * Math.PI;
const decoder = new TextDecoder();

export class Painter {
  #canvas;
  #context;
  #scenery;
  #layers;
  #colors = new Map();
  #frame = null;
  #text = "";
  #ratio = 1;
  #complain;
  pictures;
  effects;
  width = 1; // In CSS pixels.
  height = 1;

  constructor(canvas, assetUrl, complain) {
    this.#canvas = canvas;
    this.#context = canvas.getContext("2d", { alpha: false });
    this.#complain = complain;
    this.pictures = new Pictures(assetUrl, complain, () => this.#frame && this.#repaint());
    this.reset();
    // Resizing clears a canvas, and the next frame may be a while coming.
    new ResizeObserver(([{ contentRect }]) => {
      this.width = Math.max(1, contentRect.width);
      this.height = Math.max(1, contentRect.height);
      this.#paint();
    }).observe(canvas);
    canvas.addEventListener("contextrestored", () => this.#repaint());
  }

  reset() {
    this.#scenery = new Scenery(this.pictures);
    this.#layers = new Layers(this.pictures, this.#run);
    this.effects = new Effects();
    this.#text = "";
  }

  // All that the last frame was painted from.
  get scene() {
    const { size, camera, background, commands } = this.#frame;
    return { view: [this.width, this.height], size, camera, background, commands, layers: this.#layers.shownBy(commands), ...this.#scenery.contents };
  }

  get caption() {
    return this.#frame.commands.findLast(([kind]) => kind === "caption")?.[2] ?? "";
  }

  get buttons() {
    return this.#boxes("button").map(({ label, box, rest: [, look] }) => ({ label, enabled: look !== "disabled", box }));
  }

  get fields() {
    return this.#boxes("field").map(({ label, box, rest: [text, maxLength, revision] }) => ({ label, box, text, maxLength, revision }));
  }

  #boxes(wanted) {
    return this.#frame.commands
      .filter(([kind]) => kind === wanted)
      .map(([, fixed, label, x, y, w, h, ...rest]) => {
        const view = this.#view(fixed, this.width, this.height);
        const [width, height] = [Math.abs(w) * view.scale, Math.abs(h) * view.scale];
        const box = [view.x + x * view.scale - width / 2, view.y - y * view.scale - height / 2, width, height];
        return { label, box: box.map(Math.round), rest };
      });
  }

  // A picture that has not changed is not painted again, so a resting room spares the battery.
  show(bytes) {
    const length = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
    const text = decoder.decode(bytes.subarray(4, 4 + length));
    const frame = text === this.#text ? null : JSON.parse(text);
    this.#text = text;
    const start = Math.ceil((4 + length) / 8) * 8;
    const values = new Float64Array(bytes.buffer, bytes.byteOffset + start, (bytes.byteLength - start) / 8);
    this.present(frame, values);
  }

  // `frame` is null if it is the same as the last.
  present(frame, values, now = performance.now()) {
    if (frame) {
      this.#frame = frame;
      this.#scenery.update(frame, (color) => this.#checked(color));
      this.#layers.update(frame);
      this.#canvas.classList.toggle("hand", frame.hand);
    }
    const { scale } = this.#view(false, this.width, this.height);
    const moved = this.#scenery.move(values[0], values.subarray(1), UNSEEN_PIXELS / scale);
    const animated = this.effects.advance(now);
    if (frame || moved || animated || this.#ratio !== devicePixelRatio) this.#paint();
  }

  // Where a point of the world is in the window, as `clientX` and `clientY` count.
  locate(x, y, fixed = false) {
    const { y_down: down, size } = this.#frame;
    if (down) [x, y] = fixed ? [x - size[0] / 2, size[1] / 2 - y] : [x, -y];
    const view = this.#view(fixed, this.width, this.height);
    const box = this.#canvas.getBoundingClientRect();
    return { x: box.left + view.x + x * view.scale, y: box.top + view.y - y * view.scale };
  }

  // The pixel at the origin, and pixels to a unit.
  #view(fixed, width, height) {
    const { size, camera } = this.#frame;
    const [x, y, zoom] = fixed ? [0, 0, 1] : camera;
    const scale = Math.min(width / size[0], height / size[1]) * zoom;
    const ratio = width / this.width;
    return { x: width / 2 - x * scale, y: height / 2 + y * scale, scale, width, height, ratio };
  }

  #repaint() {
    this.#layers.forget();
    this.#paint();
  }

  #run = (context, view, [kind, , ...values]) => this.#commands[kind](context, view, ...values);

  #paint() {
    const canvas = this.#canvas;
    const context = this.#context;
    this.#ratio = devicePixelRatio;
    const width = Math.round(this.width * devicePixelRatio);
    const height = Math.round(this.height * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });

    const [top, bottom] = this.#frame?.background ?? DEFAULT_BACKGROUND;
    const fade = context.createLinearGradient(0, 0, 0, height);
    fade.addColorStop(0, this.#checked(top));
    fade.addColorStop(1, this.#checked(bottom));
    context.resetTransform();
    context.fillStyle = fade;
    context.fillRect(0, 0, width, height);
    if (!this.#frame) return;

    context.lineCap = context.lineJoin = "round";
    const views = [this.#view(false, width, height), this.#view(true, width, height)];
    const { shake } = this.effects;
    views[0].x += shake.x * views[0].scale;
    views[0].y += shake.y * views[0].scale;
    const run = (command) => this.#run(context, views[+command[1]], command);
    // Particles fly over the world, and under the fixed things that are drawn after it.
    const { commands } = this.#frame;
    const above = commands.findLastIndex(([, fixed]) => !fixed) + 1 || commands.length;
    commands.slice(0, above).forEach(run);
    this.effects.paint(context, views[0], (color) => this.#checked(color));
    commands.slice(above).forEach(run);
    this.#scenery.paintOwners(context, views[0]);
  }

  // A canvas ignores a colour it does not know and keeps the last one, which would hide the mistake.
  #checked(color) {
    if (color[0] === "#" && /^#([\da-f]{6}|[\da-f]{8})$/i.test(color)) return color;
    if (!this.#colors.has(color)) {
      if (this.#colors.size > 4096) this.#colors.clear();
      const valid = CSS.supports("color", color);
      if (!valid) this.#complain(`"${color}" is not a colour.`);
      this.#colors.set(color, valid ? color : "magenta");
    }
    return this.#colors.get(color);
  }

  #finish(context, color, width) {
    if (width > 0) {
      context.strokeStyle = this.#checked(color);
      context.lineWidth = width;
      context.stroke();
    } else {
      context.fillStyle = this.#checked(color);
      context.fill();
    }
  }

  // Each works in device pixels about its own centre: browsers draw text badly at a size of 0.5.
  #commands = {
    space: (context, view, faces, names) => this.#scenery.paint(context, view, faces, names),

    layer: (context, view, id) => this.#layers.paint(context, view, id),

    circle: (context, view, x, y, radius, color, width) => {
      begin(context, view, x, y);
      context.arc(0, 0, radius * view.scale, 0, TAU);
      this.#finish(context, color, width * view.scale);
    },

    line: (context, view, x, y, toX, toY, color, width) => {
      begin(context, view, x, y);
      context.moveTo(0, 0);
      context.lineTo((toX - x) * view.scale, (y - toY) * view.scale);
      this.#finish(context, color, width * view.scale);
    },

    polygon: (context, view, points, color, width) => {
      begin(context, view, 0, 0);
      for (let i = 0; i < points.length; i += 2) context.lineTo(points[i] * view.scale, -points[i + 1] * view.scale);
      context.closePath();
      this.#finish(context, color, width * view.scale);
    },

    rect: (context, view, x, y, w, h, angle, radius, color, width) => {
      const { scale } = view;
      begin(context, view, x, y, angle);
      context.roundRect((-w / 2) * scale, (-h / 2) * scale, w * scale, h * scale, radius * scale);
      this.#finish(context, color, width * scale);
    },

    text: (context, view, text, x, y, size, color, align) => {
      const pixels = size * view.scale;
      begin(context, view, x, y);
      Object.assign(context, { font: `600 ${pixels}px ${FONT}`, textAlign: align, textBaseline: "middle" });
      context.fillStyle = this.#checked(color);
      text.split("\n").forEach((line, row) => context.fillText(line, 0, row * pixels * 1.25));
    },

    caption: () => {}, // The page shows it, beside the canvas.

    image: (context, view, file, x, y, w, h, angle, opacity, cut = null, smooth = true) => {
      begin(context, view, x, y, angle);
      context.scale(view.scale, view.scale);
      context.globalAlpha = opacity;
      this.pictures.paint(context, file, w, h, cut, smooth);
      context.globalAlpha = 1;
    },

    cursor: paintCursor,
    bubble: paintBubble,

    // A real text box covers it on the page, so it is seen only in a recording.
    field: (context, view, label, x, y, w, h, text) => {
      const [width, height] = [w * view.scale, h * view.scale];
      begin(context, view, x, y);
      context.roundRect(-width / 2, -height / 2, width, height, 9 * view.ratio);
      this.#finish(context, "#0f1424", 0);
      context.save();
      context.clip();
      Object.assign(context, { font: `${height * 0.46}px ${FONT}`, textAlign: "left", textBaseline: "middle" });
      context.fillStyle = text ? "#f2f5fb" : "#a0abc6";
      context.fillText(text || label, 12 * view.ratio - width / 2, 0);
      context.restore();
    },

    button: (context, view, label, x, y, w, h, color, look) => {
      const [width, height] = [w * view.scale, h * view.scale];
      begin(context, view, x, y);
      if (look === "held") context.scale(0.96, 0.96);
      context.globalAlpha = look === "disabled" ? 0.4 : 1;
      context.roundRect(-width / 2, -height / 2, width, height, Math.abs(height) / 4);
      this.#finish(context, color, 0);
      const light = isLight(context.fillStyle);
      if (look === "hovered" || look === "held") this.#finish(context, look === "held" ? "#00000026" : "#ffffff26", 0);
      Object.assign(context, { font: `600 ${height * 0.46}px ${FONT}`, textAlign: "center", textBaseline: "middle" });
      context.fillStyle = light ? "#141a2b" : "#ffffff";
      context.fillText(label, 0, height * 0.02, width * 0.9);
      context.globalAlpha = 1;
    },
  };
}

function begin(context, view, x, y, angle = 0) {
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  context.setTransform(cos, -sin, sin, cos, view.x + x * view.scale, view.y - y * view.scale);
  context.beginPath();
}

// A canvas gives any opaque colour back as #rrggbb.
function isLight(style) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(style.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 160;
}
