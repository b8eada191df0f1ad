// A room is a group of people, whatever they play: finding them, and following what they do.
import { toast } from "./messages.js";
import { go } from "./navigation.js";
import { relayUrl, roomLink } from "./session.js";

const PATIENCE_MS = 4000;
const NEWS_MS = 8000;

/**
 * @typedef {{name: string, id: string, former: string[], title: string}} Game
 * @typedef {{default: string, relay: string | null, games: Game[]}} Site
 * @typedef {object} Roster
 * @property {number} me
 * @property {number} creator 0 if the creator has never played this game.
 * @property {{game: string, name: string} | null} creatorElsewhere
 * @property {{handle: number, name: string}[]} elsewhere
 * @property {boolean} locked
 * @property {{id: number, name: string}[]} players
 */

/** @type {(site: Site, name: string | null | undefined) => Game | undefined} */
export const gameNamed = (site, name) => site.games.find((game) => game.name === name || game.id === name);

/**
 * A link to one of a room's games. A link that names none leads to wherever its people are.
 * @type {(site: Site, game: Game, room: string) => URL}
 */
export function gameLink(site, game, room) {
  const url = roomLink(site, game, room);
  if (site.games.length > 1) url.searchParams.set("game", game.name);
  return url;
}

/**
 * Whether a room has this code, and the game that its people are playing. Both are unknown if the relay does not say.
 * @type {(site: Site, game: Game, room: string) => Promise<{exists?: boolean, game?: Game}>}
 */
export async function findRoom(site, game, room) {
  try {
    const url = relayUrl(site, game, `rooms/${encodeURIComponent(room)}`, "http");
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const found = await (await fetch(url, { cache: "no-store", credentials: "include", signal })).json();
    return { exists: found.exists, game: gameNamed(site, found.game) };
  } catch {
    return {};
  }
}

/**
 * Puts its people's game into an address that names only a room. A reload, or Back, stays where it was.
 * @type {(site: Site, url: URL) => Promise<void>}
 */
export async function followCode(site, url) {
  const room = url.searchParams.get("room")?.trim();
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (!room || site.games.length < 2 || url.searchParams.get("game") || (visit && visit.type !== "navigate")) return;
  const { game } = await findRoom(site, site.games[0], room);
  if (!game || game.name === site.default) return;
  url.searchParams.set("game", game.name);
  history.replaceState(null, "", url);
}

/** @type {(id: string) => HTMLElement} */
const node = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Says when the role or the lock changes, and offers the game that the creator has picked. */
export class GroupNews {
  #site;
  #room;
  /** @type {Roster | null} */
  #last = null;
  #creatorName = "";
  /** @type {Game | undefined} */
  #declined;

  /**
   * @param {Site} site
   * @param {string} room
   */
  constructor(site, room) {
    this.#site = site;
    this.#room = room;
  }

  /** @param {Roster} roster */
  show(roster) {
    const name = roster.creatorElsewhere?.name ?? roster.players.find(({ id }) => id === roster.creator)?.name;
    if (this.#last) this.#announce(this.#last, roster, name);
    this.#last = roster;
    this.#creatorName = name ?? this.#creatorName;
    this.#offer(roster);
  }

  /** @type {(last: Roster, roster: Roster, name: string | undefined) => void} */
  #announce(last, { me, creator, locked, elsewhere }, name) {
    // Ids belong to one game, so a creator who has only played others is known by name.
    const handle = last.elsewhere.find((each) => each.name === this.#creatorName)?.handle;
    const known = elsewhere.find((each) => each.handle === handle)?.name ?? this.#creatorName;
    const passed = last.creator && creator ? last.creator !== creator : Boolean(known) && name !== known;
    if (me === creator) {
      if (last.me !== last.creator) toast("You are now the room's creator. Its controls are under Players.", NEWS_MS);
    } else if (name && (passed || last.me === last.creator)) {
      toast(`${name} is now the room's creator.`, NEWS_MS);
    }
    if (locked !== last.locked) {
      toast(locked ? "The room is now locked: nobody new can join." : "The room is no longer locked.", NEWS_MS);
    }
  }

  /** @param {Roster} roster */
  #offer({ creatorElsewhere }) {
    const game = gameNamed(this.#site, creatorElsewhere?.game);
    if (game !== this.#declined) this.#declined = undefined;
    node("offer").hidden = !game || game === this.#declined;
    if (!game) return;
    node("offer-name").textContent = this.#creatorName;
    node("offer-game").textContent = game.title;
    node("offer-join").onclick = () => go(gameLink(this.#site, game, this.#room));
    node("offer-stay").onclick = () => {
      this.#declined = game;
      node("offer").hidden = true;
    };
  }
}
