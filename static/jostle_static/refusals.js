// What the page says when the relay turns it away: the title is what happened, the message what to do.

const TURNED_AWAY = "The relay turned this tab away";
const TELL_THE_AUTHOR = "Tell the game's author, or whoever runs the relay.";

/**
 * With `quoted`, the relay's own words come first, as they hold a figure or a cause.
 * @type {Record<string, {title: string, next?: string, quoted?: boolean}>}
 */
const REFUSALS = {
  version: { title: "This page is out of date", next: "Reload it. If that does not help, tell the game's author." },
  game_changed: {
    title: "This room has another version of the game",
    next: "Ask everyone in it to reload, then try again. Or start a new room.",
  },
  setup_differs: { title: "The game's set-up differs between tabs", quoted: true },
  room_full: { title: "This room is full", next: "Try again when someone has left, or start a new room." },
  room_locked: { title: "This room is locked", next: "Ask its creator to unlock it under Players, then try again." },
  removed: { title: "You were removed from the room", next: "Start a new room, or find another under Rooms." },
  replaced: { title: "You are playing in another tab", next: "Carry on there, or try again to join as a new player." },
  bad_room: {
    title: "That is not a room",
    next: "Check the link, or start a new room. A code has up to 64 characters, no slash, and more than dots.",
  },
  password: { title: "This room has a password", next: "Ask whoever invited you for it, and type it here." },
  not_allowed: { title: TURNED_AWAY, next: "Whoever runs this site can help.", quoted: true },
  origin: { title: TURNED_AWAY, quoted: true },
  relay_full: { title: "The relay is full", next: "Try again in a few minutes." },
  too_many_connections: { title: "Too many tabs on your network", next: "Close some of them, then try again." },
  too_many_joins: { title: "Too many attempts to join", next: "Wait a minute, then try again." },
  too_many_rooms: { title: "Too many rooms from your network", next: "Join one that is open, or wait a while." },
  too_many_versions: { title: "This room has seen too many versions of the game", next: "Start a new room." },
  too_fast: { title: "The game went over a limit", next: TELL_THE_AUTHOR, quoted: true },
  too_large: { title: "The game went over a limit", next: TELL_THE_AUTHOR, quoted: true },
  too_many_bodies: { title: "The game went over a limit", next: TELL_THE_AUTHOR, quoted: true },
  room_too_large: { title: "This room grew too large", next: "Start a new room.", quoted: true },
};

const OTHER = { title: TURNED_AWAY, next: "Try again, or start a new room.", quoted: true };

/**
 * @param {string} code
 * @param {string} said The relay's message.
 * @returns {{title: string, message: string}}
 */
export function explainRefusal(code, said = "") {
  const { title, next, quoted } = REFUSALS[code] ?? OTHER;
  return { title, message: [quoted && said, next].filter(Boolean).join(" ") };
}
