// The page of `jostle dev`: players side by side, each with a network of its own.
import { openLine } from "./dev-line.js";
import { $, element } from "./dom.js";

const SPEEDS = [0, 1000, 500, 200, 100];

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
  const tell = () => send({ player, lag: lag.input.valueAsNumber, jitter: jitter.input.valueAsNumber, loss: loss.input.valueAsNumber, speed: Number(speed.value) });
  const [lag, jitter] = [slider("Lag", name, 500, tell), slider("Jitter", name, 150, tell)];
  const loss = slider("Loss", name, 5, tell, "%", 0.1);
  const speed = element("select", { ariaLabel: `Speed of ${name}`, onclick: (event) => event.stopPropagation() }, ...SPEEDS.map(speedOption));
  speed.onchange = () => {
    tell();
    frame.contentWindow.focus();
  };
  const stall = element("button", { ariaLabel: `Stall ${name}`, title: "Deliver nothing for half a second", onclick: () => send({ player, stall: true }) }, "Stall");
  const header = element("header", {}, element("strong", {}, name), lag.label, jitter.label, loss.label, speed, stall);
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
    loss.set(settings.loss);
    if (![...speed.options].some(({ value }) => Number(value) === settings.speed)) speed.append(speedOption(settings.speed));
    speed.value = settings.speed;
  };
}

function speedOption(value) {
  return element("option", { value }, value ? `${value} kbit/s` : "Full speed");
}

function slider(text, owner, max, onChange, unit = " ms", step = 1) {
  const input = element("input", { type: "range", min: 0, max, step, ariaLabel: `${text} of ${owner}` });
  const output = element("output");
  const set = (value) => {
    input.max = Math.max(input.max, value);
    input.value = value;
    output.value = `${value}${unit}`;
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
