// Forwards the keyboard, the pointer and the on-screen controls. `act` sends one action to Python.
import { $, element } from "./dom.js";

const SCROLLING_KEYS = /^(Arrow|Space$|Page|Home$|End$)/;
const STICK_DEAD_ZONE = 0.18;
const MOST_TOUCH_KEYS = 6;
const KEY_LABELS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

export function forwardInput(canvas, act) {
  const held = forwardKeys(act);
  forwardPointer(canvas, act);
  forwardStick(act);
  const release = () => {
    held.clear();
    act("release");
  };
  addEventListener("blur", release);
  addEventListener("focusin", () => inForm() && release());
  document.addEventListener("visibilitychange", release);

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
    const shortcut = (event.ctrlKey && event.key !== "Control") || event.metaKey || (event.altKey && event.key !== "Alt");
    const pressesButton = event.target.matches?.("button, a") && /^(Space|Enter)$/.test(event.code);
    if (!event.code || inForm() || shortcut || pressesButton || !$("problem").hidden) return;
    if (SCROLLING_KEYS.test(event.code)) event.preventDefault();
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
  target.addEventListener("pointerdown", (event) => {
    if (active !== null || event.button !== 0) return;
    active = event.pointerId;
    target.setPointerCapture(active);
    onChange(event, true);
  });
  let last = null;
  target.addEventListener("pointermove", (event) => {
    if (event.pointerId === active) onChange((last = event), true);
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
  target.addEventListener("contextmenu", (event) => event.preventDefault());
}

function forwardPointer(canvas, act) {
  const onChange = (event, down) => {
    const box = canvas.getBoundingClientRect();
    act("point", event.clientX - box.left, event.clientY - box.top, down);
  };
  track(canvas, onChange, { hover: true });
}

function forwardStick(act) {
  const stick = $("stick");
  track(stick, (event, down) => {
    const box = stick.getBoundingClientRect();
    const reach = box.width * 0.3;
    let x = down ? (event.clientX - box.left - box.width / 2) / reach : 0;
    let y = down ? (event.clientY - box.top - box.height / 2) / reach : 0;
    const length = Math.hypot(x, y);
    if (length > 1) [x, y] = [x / length, y / length];
    $("knob").style.translate = `${x * reach}px ${y * reach}px`;
    if (length < STICK_DEAD_ZONE) act("stick", 0, 0);
    else act("stick", x, -y);
  });
}

// Offers a touch screen the stick, if the game reads it, and a button for each key that it reads.
export function showControls({ stick, keys }, act) {
  $("stick").hidden = !stick;
  const wanted = keys.slice(0, MOST_TOUCH_KEYS);
  const buttons = $("keys");
  for (const old of [...buttons.children]) if (!wanted.includes(old.dataset.code)) old.remove();
  for (const code of wanted) {
    if ([...buttons.children].some((old) => old.dataset.code === code)) continue;
    const label = KEY_LABELS[code] ?? code.replace(/^(Key|Digit)|(Left|Right)$/g, "");
    const button = element("div", { role: "button", ariaLabel: code }, label);
    button.dataset.code = code;
    track(button, (_, down) => {
      if (button.classList.contains("held") === down) return;
      button.classList.toggle("held", down);
      act("key", code, down);
    });
    buttons.append(button);
  }
}
