// The page of `jostle dev`: players side by side, each with a network of its own.
import { openLine } from "./dev-line.js";
import { $, element } from "./dom.js";

const panes = new Map();

const send = openLine((state) => {
  $("advice").classList.toggle("lost", !state);
  $("advice").textContent = state ? "Click a player to give it the keyboard. Save the game to reload." : "jostle dev is not running.";
  if (!state) return;
  $("another").href = `?room=${state.room}`;
  if (panes.size && panes.size !== state.players.length) return location.reload();
  for (const settings of state.players) {
    if (!panes.has(settings.player)) panes.set(settings.player, addPane(settings.player, state.room));
    panes.get(settings.player)(settings);
  }
  arrange();
});

// Returns a function that sets the pane's sliders.
function addPane(player, room) {
  const name = `Player ${player}`;
  const frame = element("iframe", { name: `player${player}`, title: name, src: `?${new URLSearchParams({ room, name })}` });
  const tell = () => send({ player, lag: lag.input.valueAsNumber, jitter: jitter.input.valueAsNumber });
  const [lag, jitter] = [slider("Lag", name, 500, tell), slider("Jitter", name, 150, tell)];
  const header = element("header", {}, element("strong", {}, name), lag.label, jitter.label);
  const pane = $("panes").appendChild(element("section", { className: "pane" }, header, frame));
  header.onclick = () => frame.contentWindow.focus(); // Or the arrow keys would move a slider.
  frame.onload = () => {
    for (const type of ["focus", "blur"]) frame.contentWindow.addEventListener(type, () => pane.classList.toggle("typing", type === "focus"));
    frame.contentWindow.addEventListener("pointerdown", () => frame.contentWindow.focus());
    if (player === "1") frame.contentWindow.focus();
  };
  return (settings) => {
    lag.set(settings.lag);
    jitter.set(settings.jitter);
  };
}

function slider(text, owner, max, onChange) {
  const input = element("input", { type: "range", min: 0, max, ariaLabel: `${text} of ${owner}` });
  const output = element("output");
  const set = (value) => {
    input.max = Math.max(input.max, value);
    input.value = value;
    output.value = `${value} ms`;
  };
  input.oninput = () => {
    set(input.valueAsNumber);
    onChange();
  };
  return { input, set, label: element("label", {}, text, input, output) };
}

// As many columns as show a typical game largest.
function arrange() {
  const { clientWidth, clientHeight } = $("panes");
  const scale = (columns) => Math.min(clientWidth / columns / 4, (clientHeight / Math.ceil(panes.size / columns) - 90) / 3);
  const choices = Array.from(panes, (_, index) => index + 1);
  $("panes").style.setProperty("--columns", choices.reduce((best, each) => (scale(each) > scale(best) ? each : best), 1));
}

addEventListener("resize", arrange);
