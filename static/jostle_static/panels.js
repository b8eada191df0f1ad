// The bar's buttons, the list of players and the overlay's figures.
import { $, element } from "./dom.js";
import { gameNamed } from "./group.js";
import { toast } from "./messages.js";
import { showRoomStatus } from "./room-status.js";
import { preferences } from "./session.js";

const MOST_CHIPS = 5;
const VISIBLE = /[^\p{White_Space}\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\u2800]/u;

export function setUpDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.addEventListener("pointerdown", ({ target }) => target === dialog && dialog.close());
    dialog.querySelector(".close").onclick = () => dialog.close();
    dialog.addEventListener("close", () => document.activeElement?.blur());
  }
  toggle($("more"), false, () => {});
  // After a click, Space must jump and not press the button again.
  $("bar").addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
}

export function setUpPanels({ link, act, sounds, onRename }) {
  $("copy-link").onclick = () => copy(link.href);
  $("open-players").onclick = () => $("players").showModal();
  $("locked").onchange = ({ target }) => act("lock", target.checked);
  $("listed").onchange = ({ target }) => act("list", target.checked);

  let accepted = "";
  const checkName = () => ($("name-problem").hidden = VISIBLE.test($("name").value));
  $("open-players").addEventListener("click", () => (accepted = $("name").value));
  $("name").oninput = () => ($("name-problem").hidden = true);
  $("name").onchange = () => checkName() && onRename((accepted = $("name").value.trim()));
  $("name-form").onsubmit = (event) => {
    event.preventDefault();
    if (checkName()) $("players").close();
    else $("name").focus();
  };
  $("players").addEventListener("close", () => {
    if (!VISIBLE.test($("name").value)) $("name").value = accepted;
    checkName();
  });

  toggle($("overlay"), false, (shown) => {
    $("stats").hidden = !shown;
    act("overlay", shown);
  });
  toggle($("sound"), preferences.get("sound") !== "false", (on) => {
    sounds.muted = !on;
    preferences.set("sound", on);
  });
}

function toggle(button, on, apply) {
  const set = () => {
    button.setAttribute("aria-pressed", on);
    apply(on);
  };
  button.onclick = () => {
    on = !on;
    set();
  };
  set();
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page on plain HTTP has no clipboard API, but may still copy a selection.
    $("link").value = text;
    $("share").showModal();
    $("link").select();
    if (!document.execCommand("copy")) return;
    $("share").close();
  }
  const local = /^(localhost|127\.|\[::1\])/.test(location.hostname);
  toast(local ? "Link copied. It works on this computer only: open it in another tab." : "Link copied. Send it to a friend.");
}

function dot(color) {
  const node = element("span", { className: "dot" });
  node.style.backgroundColor = color;
  return node;
}

function weakSignal() {
  return element("span", { className: "weak-signal", role: "img", title: "Poor connection", ariaLabel: "Poor connection" });
}

export function showRoster(roster, act, site) {
  const { me, creator, creatorElsewhere, locked, listed, players, elsewhere } = roster;
  const mine = players.find((player) => player.id === me);
  const ordered = [mine, ...players.filter((player) => player !== mine)].filter(Boolean);
  const chips = ordered
    .slice(0, MOST_CHIPS)
    .map(({ color, name, away, poor }) => element("span", { className: away ? "chip away" : "chip" }, dot(color), element("bdi", {}, name), poor && !away && weakSignal()));
  if (players.length > MOST_CHIPS) chips.push(element("span", { className: "chip" }, `+${players.length - MOST_CHIPS}`));
  $("chips").replaceChildren(...chips);
  $("player-count").textContent = players.length;
  $("open-players").hidden = false;

  const rows = ordered.map((player) => {
    const notes = [player.id === me && "you", player.id === creator && "creator", player.seat === null && "watching", player.computer && "computer", player.away ? "away" : player.poor && "poor connection"];
    const removable = me === creator && player.id !== me && !player.computer;
    return element(
      "li",
      {},
      dot(player.color),
      element("bdi", { className: "grow" }, player.name),
      element("span", { className: "quiet" }, notes.filter(Boolean).join(", ")),
      removable && element("button", { onclick: () => act("remove", player.id) }, "Remove"),
    );
  });
  const others = elsewhere.map(({ handle, name, game }) => {
    const notes = [creatorElsewhere?.name === name && "creator", `in ${gameNamed(site, game)?.title ?? "another game"}`];
    return element(
      "li",
      {},
      dot("var(--line)"),
      element("bdi", { className: "grow" }, name),
      element("span", { className: "quiet" }, notes.filter(Boolean).join(", ")),
      me === creator && element("button", { onclick: () => act("remove", handle) }, "Remove"),
    );
  });
  $("player-list").replaceChildren(...rows, ...others);
  if (mine && document.activeElement !== $("name")) $("name").value = mine.name;
  $("creator-controls").hidden = me !== creator;
  // News of something else must not undo a tick that the relay has yet to confirm.
  for (const [id, on] of Object.entries({ locked, listed })) {
    if ($(id).defaultChecked !== on) $(id).checked = $(id).defaultChecked = on;
  }
  showRoomStatus(roster);
}

const perSecond = (bytes) => (bytes < 1000 ? `${Math.round(bytes)} B/s` : `${(bytes / 1000).toFixed(1)} kB/s`);

export function showStats({ rtt, sent, received, busy, frameSeconds, frameRate, rewinds }) {
  $("stat-rtt").textContent = `${Math.round(rtt * 1000)} ms`;
  $("stat-sent").textContent = perSecond(sent);
  $("stat-received").textContent = perSecond(received);
  $("stat-frame").textContent = `${(frameSeconds * 1000).toFixed(1)} ms`;
  $("stat-rate").textContent = `${Math.round(frameRate)} fps`;
  $("stat-busy").textContent = `${Math.round(busy * 100)}%`;
  for (const row of $("stats").querySelectorAll(".predicted")) row.hidden = !rewinds;
  if (!rewinds) return;
  const [count, depth, correction] = rewinds;
  $("stat-rewinds").textContent = `${count} a second`;
  $("stat-depth").textContent = `${Math.round(depth)} steps`;
  $("stat-correction").textContent = correction.toFixed(correction < 10 ? 2 : 0);
}
