// The gallery of games, and ways into other rooms.
import { $, element } from "./dom.js";
import { findRoom, gameLink, gameNamed } from "./group.js";
import { followLink, go } from "./navigation.js";
import { base, keepTicket, newRoomCode, relayUrl, roomLink } from "./session.js";

export function setUpLobby(site, game, room) {
  const gameOf = (entry) => gameNamed(site, entry.game) ?? game;
  const enter = (entry) => go(gameLink(site, gameOf(entry), entry.room));

  function newRoom({ listed = false, password = "" } = {}) {
    const code = newRoomCode();
    keepTicket(site, code, { listed, password });
    go(roomLink(site, game, code));
  }

  async function publicRooms() {
    const related = site.games.length > 1 ? "&related" : "";
    const response = await fetch(relayUrl(site, game, "rooms", "http") + related, { cache: "no-store", credentials: "include" });
    if (!response.ok) throw new Error(response.statusText);
    return response.json();
  }

  const isOpen = (entry) => !entry.seats || entry.players < entry.seats;
  const isHere = (entry) => entry.room.toLowerCase() === room.toLowerCase();
  const say = (text) => $("public-rooms").replaceChildren(element("li", { className: "quiet" }, text));
  const sayUnreachable = () => say("The list of rooms could not be fetched.");

  function listRooms(rooms) {
    if (!rooms.length) return say("No public rooms yet. Quick join opens one.");
    const rows = rooms.map((entry) =>
      element(
        "li",
        {},
        element("bdi", { className: "code grow" }, entry.room),
        entry.game && element("span", {}, gameOf(entry).title),
        element("span", { className: "quiet" }, entry.seats ? `${entry.players} of ${entry.seats}` : `${entry.players} playing`),
        element("button", { disabled: isHere(entry), onclick: () => enter(entry) }, isHere(entry) ? "You are here" : "Join"),
      ),
    );
    $("public-rooms").replaceChildren(...rows);
  }

  $("new-room").onclick = () => newRoom();
  $("open-rooms").onclick = () => {
    say("Looking…");
    $("rooms").showModal();
    publicRooms().then(listRooms, sayUnreachable);
  };
  $("quick-join").onclick = () =>
    publicRooms().then((rooms) => {
      const open = rooms.filter((entry) => isOpen(entry) && !isHere(entry)).sort((a, b) => b.players - a.players);
      const fullest = open.find((entry) => gameOf(entry) === game) ?? open[0];
      if (fullest) enter(fullest);
      else if (rooms.some(isHere)) listRooms(rooms);
      else newRoom({ listed: true });
    }, sayUnreachable);
  $("private-form").onsubmit = (event) => {
    event.preventDefault();
    newRoom({ password: $("new-password").value });
  };
  $("code-form").onsubmit = async (event) => {
    event.preventDefault();
    // People paste whole links here too.
    const typed = $("code").value.trim();
    const query = new URLSearchParams(typed.split("?")[1]);
    const code = query.get("room") ?? typed;
    const named = query.has("room") ? gameNamed(site, query.get("game") ?? site.default) : game;
    if (!code) return;
    const found = await findRoom(site, named ?? game, code);
    const enterCode = () => go(gameLink(site, found.game ?? named ?? game, code));
    if (found.exists !== false) return enterCode();
    $("no-room").hidden = false;
    $("open-code").onclick = enterCode;
  };
  $("code").oninput = () => ($("no-room").hidden = true);
  $("rooms").onclose = () => {
    $("code").value = $("new-password").value = "";
    $("no-room").hidden = true;
  };
  return { newRoom };
}

// The room's code goes along, so that friends who pick the same game meet there.
export function setUpGallery(site, current, room) {
  $("open-games").hidden = site.games.length < 2;
  $("open-games").onclick = () => $("games").showModal();
  const cards = site.games.map((game) => {
    const link = gameLink(site, game, room);
    const title = element("strong", {}, game.title);
    // Lazily, so that none is fetched until the gallery opens.
    const cover = game.cover && element("img", { loading: "lazy", alt: "", src: new URL(game.assets + encodeURI(game.cover), base) });
    const card = element("a", { href: link, onclick: followLink, ariaCurrent: game === current ? "page" : null }, cover ?? "", title, element("span", {}, game.about ?? ""));
    return element("li", {}, card);
  });
  $("gallery").replaceChildren(...cards);
}
