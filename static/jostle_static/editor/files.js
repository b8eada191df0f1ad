// A project's files on the page: a tab for each text, and a card for each of the rest.
import { element } from "../dom.js";
import { dataAddress } from "./isolation/media.js";
import { part, sizeInWords } from "./page.js";
import { decode, isText, mediaType, rules, sizeOf } from "./project.js";

/**
 * @typedef {import("./project.js").Files} Files
 * @typedef {Record<"open" | "insert" | "remove", (name: string) => void>} Actions
 */

/** @type {(files: Files, name: string) => boolean} */
export const isEditable = (files, name) => files.has(name) && isText(name) && decode(files.get(name)) !== null;

/** @type {(files: Files, current: string, actions: Actions) => void} */
export function showFiles(files, current, actions) {
  const names = [...files.keys()].sort((a, b) => +(b === rules.main) - +(a === rules.main) || a.localeCompare(b));
  const texts = names.filter((name) => isEditable(files, name));
  const remover = (/** @type {string} */ name) =>
    name !== rules.main &&
    element("button", { className: "remove", ariaLabel: `Delete ${name}`, onclick: () => actions.remove(name) }, "×");

  const tabs = texts.map((name) => {
    const ariaCurrent = name === current ? "true" : null;
    const tab = element("button", { ariaCurrent, onclick: () => actions.open(name) }, element("bdi", {}, name));
    return element("li", {}, tab, name === current && remover(name));
  });
  part("tabs").replaceChildren(...tabs);

  const cards = [...files].flatMap(([name, bytes]) => {
    if (texts.includes(name)) return [];
    const type = mediaType(name) ?? "";
    const look = type.startsWith("image/")
      ? element("img", { alt: "", src: dataAddress(bytes, type), draggable: false })
      : element("span", { className: "mark", ariaHidden: "true" }, type ? "♪" : "…");
    const title = `Put "${name}" into the code`;
    const card = element("button", { title, onclick: () => actions.insert(name) }, look, element("bdi", {}, name));
    return [element("li", {}, card, remover(name))];
  });
  part("media").replaceChildren(...cards);
  showSize(files);
}

/** @param {Files} files */
export function showSize(files) {
  const size = sizeOf(files);
  const over = size > rules.sharedBytes;
  part("size").textContent =
    `${sizeInWords(size)}${over ? ": too large to share" : ` of ${sizeInWords(rules.sharedBytes)}`}`;
  part("size").classList.toggle("warning", over);
}
