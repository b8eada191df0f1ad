// The two players, each in a frame of its own. The frames' side of this is in player/.
import { unzipSync } from "fflate";
import { makePane } from "../dev-pane.js";
import { part, randomHex, request } from "./page.js";
import { decode, isModule, mediaType, pack, rules, titleOf } from "./project.js";

const STALL_MS = 500;

/**
 * @typedef {object} Run One version of the game.
 * @property {string} room
 * @property {{id: string, name: string} & Record<string, unknown>} game Its entry, as in site.json.
 * @property {import("./project.js").Files} files
 * @property {Uint8Array} zip
 * @property {Record<string, string>} mediaTypes
 *
 * @typedef {object} Seat What a frame finds in its parent's `jostleSeats`.
 * @property {() => Run} latest
 * @property {() => import("./player/slow-line.js").Line} line
 * @property {(run: Run, text: string, error: boolean) => void} say
 * @property {(event: KeyboardEvent) => void} onKey
 * @property {(event: DragEvent) => void} onDrag
 * @property {() => void} onRun The frame sets it, to hear of a new run.
 */

/** @type {Promise<[string, Uint8Array][]> | null} */
let packages = null;

/** @param {import("./project.js").Files} files */
async function packagesFor(files) {
  if (![...files].some(([name, bytes]) => isModule(name) && decode(bytes)?.includes(rules.packageWord))) return [];
  packages ??= request("edit/packages.zip").then(async (response) =>
    Object.entries(unzipSync(new Uint8Array(await response.arrayBuffer()))),
  );
  return packages.catch((error) => {
    packages = null;
    throw error;
  });
}

export class Players {
  /** @type {Run | null} */
  #run = null;
  #asked = 0;
  #started = false;
  /** @type {Map<string, Seat>} */
  #seats = new Map();
  #panes;

  /** @param {{say: (player: string, text: string, error: boolean) => void} & Pick<Seat, "onKey" | "onDrag">} editor */
  constructor({ say, onKey, onDrag }) {
    Object.assign(window, { jostleSeats: this.#seats });
    this.#panes = ["1", "2"].map((player) => {
      const line = { lag: 0, jitter: 0, loss: 0, speed: 0, heldUntil: 0 };
      const pane = makePane(player, (change) =>
        Object.assign(line, "stall" in change ? { heldUntil: Date.now() + STALL_MS } : change),
      );
      pane.show(line);
      pane.pane.prepend(pane.frame);
      part("panes").append(pane.pane);
      this.#seats.set(pane.frame.name, {
        latest: () => /** @type {Run} */ (this.#run),
        line: () => line,
        say: (run, text, error) => run === this.#run && say(player, text, error),
        onKey,
        onDrag,
        onRun: () => {},
      });
      return pane;
    });
  }

  /**
   * Python stays warm from one run to the next, until `stop`.
   * @type {(draft: string, files: import("./project.js").Files) => Promise<void>}
   */
  async run(draft, current) {
    const [asked, files] = [++this.#asked, new Map(current)];
    const zip = pack([...files, ...(await packagesFor(files))]);
    if (asked !== this.#asked) return;
    // The relay neither stores nor keeps the rooms of a game whose id starts like this.
    const [id, room] = [`draft:${draft}`, randomHex(8)];
    const pictures = [...files.keys()].filter((name) => mediaType(name)?.startsWith("image/"));
    const game = { id, name: id, former: [], title: titleOf(files), file: rules.main, fingerprint: room, pictures };
    this.#run = { room, game, files, zip, mediaTypes: rules.mediaTypes };
    if (this.#started) for (const seat of this.#seats.values()) seat.onRun();
    else this.#show(true);
  }

  /** Ends both Pythons, whatever they are doing. */
  stop() {
    this.#asked++;
    this.#run = null;
    if (this.#started) this.#show(false);
  }

  /** @param {number} player */
  focus(player) {
    this.#panes[player - 1].focus();
  }

  /** @param {boolean} started */
  #show(started) {
    this.#started = started;
    part("panes").classList.toggle("stopped", !started);
    for (const seat of this.#seats.values()) seat.onRun = () => {};
    for (const { name, frame, pane } of this.#panes) {
      // Taking a frame out of the page ends it at once, and adds nothing to the browser's history.
      frame.remove();
      frame.src = started ? `edit/player/?${new URLSearchParams({ room: "draft", name })}` : "about:blank";
      pane.classList.remove("typing");
      pane.prepend(frame);
    }
  }
}
