// Forwards the keyboard, the pointer and the on-screen controls. `act` sends one action to Python.
import { $, element } from "./dom.js";

const SCROLLING_KEYS = /^(Arrow|Space$|Page|Home$|End$)/;
const STICK_KEYS = /^Key[WASD]$/;
const MODIFIERS = { Control: "ctrlKey", Alt: "altKey", Meta: "metaKey" };
const STICK_DEAD_ZONE = 0.18;
const MOST_TOUCH_KEYS = 6;
const KEY_LABELS = {
  ...{ ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" },
  ...{ GamepadLeft: "◀", GamepadRight: "▶", GamepadUp: "▲", GamepadDown: "▼" },
  ...{ MouseRight: "Right\nclick", MouseMiddle: "Middle\nclick", WheelUp: "Wheel\n↑", WheelDown: "Wheel\n↓", More: "…" },
};
const NOTCHES = { WheelUp: 1, WheelDown: -1 };
const NOTCH_REPEAT_MS = 250;

export function forwardInput(canvas, act) {
  const held = forwardKeys(act);
  forwardPointer(canvas, act);
  forwardStick("stick", act);
  forwardStick("aim", act);
  const release = () => {
    held.clear();
    act("release");
  };
  addEventListener("blur", release);
  addEventListener("focusin", () => inForm() && release());
  document.addEventListener("visibilitychange", release);
  // A phone would leave the focus, and its keyboard, in a text box.
  canvas.addEventListener("pointerdown", () => inForm() && document.activeElement.blur());

  document.body.classList.toggle("touch", matchMedia("(pointer: coarse)").matches);
  addEventListener("pointerdown", (event) => event.pointerType === "touch" && document.body.classList.add("touch"));
}

function inForm() {
  return Boolean(document.querySelector("dialog[open]") || document.activeElement?.matches("input, textarea, select"));
}

function forwardKeys(act) {
  const held = new Set();
  const lift = (code) => held.delete(code) && act("key", code, false);
  addEventListener("keydown", (event) => {
    // A modifier makes a shortcut for the browser, unless the game reads it.
    const modifiers = Object.keys(MODIFIERS).filter((name) => event[MODIFIERS[name]]);
    const isGames = (name) => [...held, event.code].some((code) => code.startsWith(name) && readsKey(code));
    const shortcut = modifiers.some((name) => !isGames(name) && (name === "Meta" || !event.code.startsWith(name)));
    const pressesButton = event.target.matches?.("button, a") && /^(Space|Enter)$/.test(event.code);
    if (!event.code || inForm() || shortcut || pressesButton || !$("problem").hidden) return;
    const taken = modifiers.length > 0 && (readsKey(event.code) || (read?.stick && STICK_KEYS.test(event.code)));
    if (taken || SCROLLING_KEYS.test(event.code)) event.preventDefault();
    if (held.has(event.code)) return;
    held.add(event.code);
    act("key", event.code, true);
  });
  addEventListener("keyup", (event) => {
    // macOS reports no keyup for a key that is let go while Command is down.
    for (const code of event.key === "Meta" ? [...held] : [event.code]) lift(code);
  });
  return held;
}

// Follows one pointer from down to up on `target`, so that other fingers are free for other jobs.
function track(target, onChange, { hover = false } = {}) {
  let active = null;
  const begin = (event) => {
    if (active !== null || event.button !== 0) return;
    active = event.pointerId;
    target.setPointerCapture(active);
    onChange(event, true);
  };
  target.addEventListener("pointerdown", begin);
  let last = null;
  target.addEventListener("pointermove", (event) => {
    // While another button of a mouse is held, the left one's changes come as moves.
    if (event.pointerType === "mouse" && event.button === 0) event.buttons & 1 ? begin(event) : end(event, event);
    else if (event.pointerId === active) onChange((last = event), true);
    else if (hover && active === null) onChange(event, false);
  });
  const end = (event, place) => {
    if (event.pointerId !== active) return;
    active = last = null;
    onChange(place, false);
  };
  target.addEventListener("pointerup", (event) => end(event, event));
  // A cancelled pointer has no position of its own.
  target.addEventListener("pointercancel", (event) => end(event, last ?? event));
  target.addEventListener("contextmenu", (event) => active !== null && event.preventDefault());
}

function forwardPointer(canvas, act) {
  const onChange = (event, down) => {
    const box = canvas.getBoundingClientRect();
    act("point", event.clientX - box.left, event.clientY - box.top, down);
  };
  track(canvas, onChange, { hover: true });
}

function forwardStick(name, act) {
  const stick = $(name);
  track(stick, (event, down) => {
    const box = stick.getBoundingClientRect();
    const reach = box.width * 0.3;
    let x = down ? (event.clientX - box.left - box.width / 2) / reach : 0;
    let y = down ? (event.clientY - box.top - box.height / 2) / reach : 0;
    const length = Math.hypot(x, y);
    if (length > 1) [x, y] = [x / length, y / length];
    stick.querySelector(".knob").style.translate = `${x * reach}px ${y * reach}px`;
    if (length < STICK_DEAD_ZONE) act(name, 0, 0);
    else act(name, x, -y);
  });
}

let read = null;
let mouse = null;
let gamepads = null;
let keyPage = 0;

export const readsKey = (code) => Boolean(read?.codes.includes(code));

// Listens to the devices that the game reads, and offers a touch screen their equivalents.
export function showControls(controls, act) {
  const { stick, aim, wheel, codes } = (read = controls);
  if (wheel || codes.some((code) => /^Mouse(Right|Middle)/.test(code))) {
    mouse ??= import("./mouse.js").then((module) => module.forwardMouse($("canvas"), act, () => read));
  }
  if (stick || aim || codes.some((code) => code.startsWith("Gamepad"))) {
    gamepads ??= import("./gamepads.js").then((module) => module.forwardGamepads(act, () => !inForm()));
  }
  $("stick").hidden = !stick;
  $("aim").hidden = !aim;
  showKeys(act);
}

function showKeys(act) {
  const all = [...read.keys, ...(read.wheel ? Object.keys(NOTCHES) : [])];
  const size = MOST_TOUCH_KEYS - 1;
  const first = (keyPage % Math.ceil(all.length / size)) * size;
  const wanted = all.length > MOST_TOUCH_KEYS ? ["More", ...all.slice(first, first + size)] : all;
  const buttons = $("keys");
  for (const old of [...buttons.children]) {
    if (wanted.includes(old.dataset.code)) continue;
    old.hold(false);
    old.remove();
  }
  for (const code of wanted) {
    if (![...buttons.children].some((old) => old.dataset.code === code)) buttons.append(touchKey(code, act));
  }
  for (const button of buttons.children) {
    const { code } = button.dataset;
    button.style.order = code === "Space" ? wanted.length : wanted.indexOf(code);
  }
}

function touchKey(code, act) {
  const label = KEY_LABELS[code] ?? code.replace(/^(Key|Digit|Gamepad)|(Left|Right)$/g, "");
  const button = element("div", { role: "button", ariaLabel: code }, label);
  button.dataset.code = code;
  let repeat = null;
  button.hold = (down) => {
    if (button.classList.contains("held") === down) return;
    button.classList.toggle("held", down);
    clearInterval(repeat);
    if (code === "More") {
      keyPage += down;
      showKeys(act);
    } else if (!NOTCHES[code]) {
      act("key", code, down);
    } else if (down) {
      act("wheel", NOTCHES[code]);
      repeat = setInterval(act, NOTCH_REPEAT_MS, "wheel", NOTCHES[code]);
    }
  };
  track(button, (_, down) => button.hold(down));
  return button;
}
