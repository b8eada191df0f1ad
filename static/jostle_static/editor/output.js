// What the players' games print, and their errors.
import { element } from "../dom.js";
import { part } from "./page.js";

const MOST_ROWS = 300;
const PLACE = /^(?:Python error in |Error in .*\()(.+), line (\d+)\)?/;
// The page's advice is for an author who has a command line.
const REWORDED = /** @type {const} */ ([
  [
    /If (it is beside the game's file|the file is beside the game), hand it out with --include .*/g,
    "Add it under Files.",
  ],
  [/Name any other pure-Python package .*/g, "Other packages need `jostle serve`: use Download."],
]);

/** @typedef {{file: string, line: number, message: string}} Fault */

export class Output {
  /** @type {Set<string>} */
  #errors = new Set();
  /** @type {Map<string, {text: string, count: number, badge: HTMLElement}>} Each player's last line. */
  #last = new Map();
  #onFault;
  #goTo;
  #scrolling = 0;

  /**
   * @param {(fault: Fault) => void} onFault
   * @param {(fault: Fault) => void} goTo
   */
  constructor(onFault, goTo) {
    this.#onFault = onFault;
    this.#goTo = goTo;
  }

  clear() {
    this.#errors.clear();
    this.#last.clear();
    part("output").replaceChildren();
  }

  /** @type {(player: string, said: string, error: boolean) => void} */
  add(player, said, error) {
    const text = REWORDED.reduce((text, [pattern, words]) => text.replace(pattern, words), said);
    const last = this.#last.get(player);
    if (error) {
      // Both players meet most errors.
      if (!this.#errors.has(text)) this.#append(this.#describe(text));
      if (this.#errors.size < MOST_ROWS) this.#errors.add(text);
    } else if (last?.text === text && last.badge.isConnected) {
      last.badge.textContent = `×${++last.count}`;
    } else {
      const badge = element("span", { className: "count" });
      this.#last.set(player, { text, count: 1, badge });
      const who = element("span", { className: `who player${player}`, title: `Player ${player}` }, player);
      this.#append(element("li", {}, who, element("span", { className: "text" }, text), badge));
    }
  }

  /** @param {string} text */
  #describe(text) {
    const [heading, ...lines] = text.trimEnd().split("\n");
    const place = PLACE.exec(heading);
    if (!place) return element("li", { className: "error" }, element("span", { className: "text" }, text));
    const message = lines.slice(lines.findLastIndex((line) => line.startsWith("  ")) + 1).join("\n");
    const fault = { file: place[1], line: Number(place[2]), message };
    this.#onFault(fault);
    const link = element("button", { onclick: () => this.#goTo(fault) }, `${fault.file}, line ${fault.line}`);
    const traceback = element("details", {}, element("summary", {}, "Traceback"), element("pre", {}, text));
    return element("li", { className: "error" }, link, element("span", { className: "text" }, message), traceback);
  }

  /** @param {HTMLElement} row */
  #append(row) {
    const list = part("output");
    // Once a frame, as it makes the browser lay out the page.
    if (!this.#scrolling && list.scrollHeight - list.scrollTop < list.clientHeight + 30) {
      this.#scrolling = requestAnimationFrame(() => {
        this.#scrolling = 0;
        list.scrollTop = list.scrollHeight;
      });
    }
    list.append(row);
    if (list.children.length > MOST_ROWS) (list.querySelector("li:not(.error)") ?? list.firstChild).remove();
  }
}
