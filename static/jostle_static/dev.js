// The page of `jostle dev`: players side by side, each with a network of its own.
import { openLine } from "./dev-line.js";
import { makePane } from "./dev-pane.js";
import { $ } from "./dom.js";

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
  const { name, pane, frame, focus, show } = makePane(player, (change) => send({ player, ...change }));
  frame.src = `?${new URLSearchParams({ room, name })}`;
  if (player === "1") frame.addEventListener("load", focus);
  $("panes").append(pane);
  return show;
}

// As many columns as show a typical game largest.
function arrange() {
  const { clientWidth, clientHeight } = $("panes");
  const scale = (columns) => Math.min(clientWidth / columns / 4, (clientHeight / Math.ceil(panes.size / columns) - 90) / 3);
  const choices = Array.from(panes, (_, index) => index + 1);
  $("panes").style.setProperty("--columns", choices.reduce((best, each) => (scale(each) > scale(best) ? each : best), 1));
}

addEventListener("resize", arrange);
