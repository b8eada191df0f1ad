// Completes Jostle's and pymunk's names, and shows their docstrings.
//
// What a name holds is guessed from where it was last assigned, or else from how the manual uses it.
import { syntaxTree } from "@codemirror/language";
import { hoverTooltip } from "@codemirror/view";
import { element } from "../dom.js";
import { request } from "./page.js";

/**
 * @typedef {{kind: string, detail: string, gives: string, doc: string}} Name
 * @typedef {Record<string, Name>} Scope
 * @typedef {import("@codemirror/state").EditorState} EditorState
 */

/** @type {Map<string, Scope>} The members of each class and package. */
let scopes = new Map();
const loaded = request("edit/names.json").then(
  async (response) => {
    scopes = new Map(Object.entries(await response.json()));
  },
  () => {}, // Python's own names are still completed.
);

const USUAL = new Map(
  Object.entries({
    ...{ game: "Game", room: "Room", screen: "Screen", space: "Space", arbiter: "Arbiter", contact: "Contact" },
    ...{ me: "Player", player: "Player", sender: "Player", caller: "Player" },
    ...{ body: "Body", shape: "Shape", joint: "Constraint", pymunk: "pymunk", jostle: "jostle" },
  }),
);
const STEP = String.raw`[A-Za-z_]\w*(?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])?`;
const OWNER = new RegExp(String.raw`((?:${STEP}\.)+)$`);
const COLLECTION = /^\W*(?:\w+\.)?(list|tuple|set|dict|frozenset|Mapping|Sequence|Iterable|KeysView)\b/;
const DEEPEST = 4;

/** @type {(name: Name | undefined, indexed: boolean) => string | undefined} */
function typeGiven(name, indexed) {
  if (!name || (COLLECTION.test(name.gives) && !indexed)) return undefined;
  return name.gives.match(/\w+\b(?!\.)/g)?.find((word) => scopes.has(word));
}

/** @type {(expression: string, before: string, depth?: number) => string | undefined} */
function typeOf(expression, before, depth = 0) {
  const [first, ...rest] = expression.match(new RegExp(STEP, "g")) ?? [];
  if (!first || depth > DEEPEST) return undefined;
  const wordOf = (/** @type {string} */ step) => step.split(/[([]/)[0];
  const word = wordOf(first);
  const assigned = [...before.matchAll(new RegExp(String.raw`^[ \t]*${word} = ((?:${STEP}\.)*${STEP})`, "gm"))].at(-1);
  let type = scopes.has(word) ? word : assigned && typeOf(assigned[1], before.slice(0, assigned.index), depth + 1);
  type ??= USUAL.get(word);
  for (const step of rest) type = typeGiven(scopes.get(type ?? "")?.[wordOf(step)], step.endsWith("]"));
  return type;
}

/**
 * The names that a word which starts at `at` may be.
 * @type {(state: EditorState, at: number) => Scope}
 */
function scopeAt(state, at) {
  if (/String|Comment/.test(syntaxTree(state).resolveInner(at, -1).name)) return {};
  const line = state.sliceDoc(Math.max(state.doc.lineAt(at).from, at - 300), at);
  const importing = /^from (jostle|pymunk) import /.exec(line);
  if (importing) return scopes.get(importing[1]) ?? {};
  const before = state.sliceDoc(0, at);
  if (line.endsWith(".")) {
    const owner = OWNER.exec(line)?.[1];
    const known = owner && scopes.get(typeOf(owner, before) ?? "");
    const imported = owner && new RegExp(`^import ${owner.split(/\W/)[0]}\\b`, "m").test(before);
    // Most other things in a game are bodies or shapes.
    return known || (owner && !imported ? { ...scopes.get("Shape"), ...scopes.get("Body") } : {});
  }
  const imports = [...before.matchAll(/^from (jostle|pymunk) import (.*)/gm)];
  const pairs = imports.flatMap(([, from, names]) =>
    names.split(/\W+/).map((name) => [name, scopes.get(from)?.[name]]),
  );
  return Object.fromEntries(pairs.filter(([, name]) => name));
}

/** @type {(label: string, name: Name) => HTMLElement} */
function explain(label, { detail, doc }) {
  const paragraphs = doc.split("\n\n").filter(Boolean);
  const shown = paragraphs.map((text) => {
    if (/^(>>>|\s)/.test(text)) return element("pre", {}, text);
    return element("p", {}, ...text.split("`").map((piece, index) => (index % 2 ? element("code", {}, piece) : piece)));
  });
  return element(
    "div",
    { className: "docstring" },
    element("code", { className: "signature" }, label + detail),
    ...shown,
  );
}

/** @param {import("@codemirror/autocomplete").CompletionContext} context */
export async function completeNames(context) {
  await loaded;
  const word = context.matchBefore(/\w*/);
  const from = word?.from ?? context.pos;
  if (!word?.text && !context.explicit && context.state.sliceDoc(from - 1, from) !== ".") return null;
  const options = Object.entries(scopeAt(context.state, from)).map(([label, name]) => ({
    label,
    type: name.kind,
    info: () => explain(label, name),
  }));
  return { from, options, validFor: /^\w*$/ };
}

export const explainOnHover = hoverTooltip(({ state }, at) => {
  const word = state.wordAt(at);
  if (!word) return null;
  const [label, scope] = [state.sliceDoc(word.from, word.to), scopeAt(state, word.from)];
  if (!Object.hasOwn(scope, label)) return null;
  return { pos: word.from, end: word.to, above: true, create: () => ({ dom: explain(label, scope[label]) }) };
});
