// One player's frame, with the controls of its network. `jostle dev` and the editor both show these.
import { element } from "./dom.js";

const SPEEDS = [0, 1000, 500, 200, 100];

/**
 * @typedef {object} Settings
 * @property {number} lag The round trip, in ms.
 * @property {number} jitter In ms.
 * @property {number} loss In percent.
 * @property {number} speed In kbit/s, or 0 for no limit.
 */

/**
 * @param {string} player Its number.
 * @param {(change: Settings | {stall: true}) => void} onChange
 */
export function makePane(player, onChange) {
  const name = `Player ${player}`;
  /** @type {HTMLIFrameElement} */
  const frame = element("iframe", { name: `player${player}`, title: name });
  const focus = () => frame.contentWindow?.focus();
  const tell = () => onChange({ lag: lag.get(), jitter: jitter.get(), loss: loss.get(), speed: Number(speed.value) });
  const [lag, jitter] = [slider("Lag", name, 500, tell), slider("Jitter", name, 150, tell)];
  const loss = slider("Loss", name, 5, tell, "%", 0.1);
  /** @type {HTMLSelectElement} */
  const speed = element("select", { ariaLabel: `Speed of ${name}` }, ...SPEEDS.map(speedOption));
  let pointed = false;
  speed.onclick = (event) => event.stopPropagation();
  speed.onpointerdown = speed.onkeydown = (/** @type {Event} */ { type }) => {
    pointed = type === "pointerdown";
  };
  speed.onchange = () => {
    tell();
    if (pointed) focus();
  };
  const stall = element("button", { ariaLabel: `Stall ${name}`, title: "Deliver nothing for half a second" }, "Stall");
  stall.onclick = () => onChange({ stall: true });
  const header = element("header", {}, element("strong", {}, name), lag.label, jitter.label, loss.label, speed, stall);
  header.onclick = focus; // Or the arrow keys would move a slider.
  /** @type {HTMLElement} */
  const pane = element("section", { className: "pane" }, header, frame);
  frame.addEventListener("load", () => {
    for (const type of ["focus", "blur"]) {
      frame.contentWindow?.addEventListener(type, () => pane.classList.toggle("typing", type === "focus"));
    }
    frame.contentWindow?.addEventListener("pointerdown", focus);
  });

  /** @param {Settings} settings */
  function show(settings) {
    lag.set(settings.lag);
    jitter.set(settings.jitter);
    loss.set(settings.loss);
    const offered = [...speed.options].some(({ value }) => Number(value) === settings.speed);
    if (!offered) speed.append(speedOption(settings.speed));
    speed.value = String(settings.speed);
  }
  return { name, pane, frame, focus, show };
}

/** @param {number} value */
const speedOption = (value) => element("option", { value }, value ? `${value} kbit/s` : "Full speed");

/**
 * @param {string} text
 * @param {string} owner
 * @param {number} max
 * @param {() => void} onChange
 */
function slider(text, owner, max, onChange, unit = " ms", step = 1) {
  const input = element("input", { type: "range", min: 0, max, step, ariaLabel: `${text} of ${owner}` });
  const output = element("output");
  /** @param {number} value */
  const set = (value) => {
    input.max = Math.max(input.max, value);
    input.value = value;
    output.value = `${value}${unit}`;
  };
  input.oninput = () => {
    set(input.valueAsNumber);
    onChange();
  };
  return { get: () => Number(input.value), set, label: element("label", {}, text, input, output) };
}
