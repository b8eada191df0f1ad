// Which room this is, and what the browser remembers about the player.

const CODE_LETTERS = "bcdfghjkmnpqrstvwxz23456789";
const CODE_LENGTH = 8;

export const base = new URL("../", import.meta.url);

// Storage throws when a browser's privacy settings forbid it; the page then just forgets.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export const preferences = {
  get: (key) => attempt(() => localStorage.getItem(`jostle:${key}`)),
  set: (key, value) => attempt(() => localStorage.setItem(`jostle:${key}`, value)),
};

export function newRoomCode() {
  const draws = crypto.getRandomValues(new Uint32Array(CODE_LENGTH));
  return Array.from(draws, (draw) => CODE_LETTERS[draw % CODE_LETTERS.length]).join("");
}

export function roomLink(site, game, room) {
  const url = new URL(location.pathname, location.href);
  url.searchParams.set("room", room);
  const alone = new URLSearchParams(location.search).get("alone");
  if (alone) url.searchParams.set("alone", alone);
  if (game.name !== site.default) url.searchParams.set("game", game.name);
  return url;
}

// A relay's address for websockets ("ws") or for plain requests ("http").
export function relayUrl(site, game, path, scheme) {
  const url = new URL(path, site.relay ? site.relay.replace(/\/*$/, "/") : base);
  url.searchParams.set("game", game.id);
  for (const id of game.former) url.searchParams.append("was", id);
  return url.href.replace(/^(http|ws)/, scheme);
}

// A duplicated tab gets a copy of sessionStorage. So that it becomes a new player while a reload
// does not, a ticket lies there only from one page's end to the next one's start.
// The frames of one page share it too, and are told apart by their names.
// One ticket serves all of a site's games.
const ticketKey = (site, room) => `jostle:${site.default}:${sameSpelling(room)}${window.name && `:${window.name}`}`;
export const sameSpelling = (room) => room.normalize("NFKC").toLowerCase().replace(/\s/g, "");

export function keepTicket(site, room, ticket) {
  attempt(() => sessionStorage.setItem(ticketKey(site, room), JSON.stringify(ticket)));
}

export function takeTicket(site, room) {
  const kept = attempt(() => JSON.parse(sessionStorage.getItem(ticketKey(site, room))));
  attempt(() => sessionStorage.removeItem(ticketKey(site, room)));
  return { resume: "", password: "", ...kept };
}

// The name last typed in this tab, which its earlier rooms have yet to hear.
export const typedName = {
  get: () => attempt(() => sessionStorage.getItem(`jostle:name:${window.name}`)),
  set: (name) => attempt(() => sessionStorage.setItem(`jostle:name:${window.name}`, name)),
};
