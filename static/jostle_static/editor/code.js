// The text of the open file. Each file keeps its own cursor and history of undoing.
import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  completionStatus,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python, pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxTree } from "@codemirror/language";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import * as view from "@codemirror/view";
import { completeNames, explainOnHover } from "./completion.js";
import { isModule } from "./project.js";
import { theme } from "./theme.js";
import { wrapping } from "./wrapping.js";

const { Decoration, EditorView } = view;

/** @type {import("@codemirror/state").StateEffectType<{line: number, message: string} | null>} Null clears all. */
const markFault = StateEffect.define();

const faults = StateField.define({
  create: () => Decoration.none,
  update(marks, { changes, effects, newDoc }) {
    let next = marks.map(changes);
    for (const { value } of effects.filter((effect) => effect.is(markFault))) {
      const mark = value && Decoration.line({ class: "faulty", attributes: { title: value.message } });
      next = mark ? next.update({ add: [mark.range(lineOf(newDoc, value.line).from)] }) : Decoration.none;
    }
    return next;
  },
  provide: (field) => EditorView.decorations.from(field),
});

/** @type {(text: import("@codemirror/state").Text, line: number) => import("@codemirror/state").Line} */
const lineOf = (text, line) => text.line(Math.max(1, Math.min(line, text.lines)));

const COMMON = [
  [view.lineNumbers(), view.highlightActiveLineGutter(), view.highlightActiveLine(), view.highlightSpecialChars()],
  [view.drawSelection(), view.tooltips({ parent: document.body }), EditorState.allowMultipleSelections.of(true)],
  [history(), search({ top: true }), highlightSelectionMatches(), bracketMatching(), closeBrackets()],
  view.keymap.of([
    ...[...closeBracketsKeymap, ...searchKeymap, ...defaultKeymap, ...historyKeymap],
    ...[{ key: "Tab", run: acceptCompletion }, indentWithTab],
  ]),
  // CodeMirror lets Tab leave only after an Escape that had nothing else to do.
  EditorView.domEventObservers({ keydown: ({ key }, view) => void (key === "Escape" && view.setTabFocusMode(2000)) }),
  [faults, theme, wrapping],
];
const PYTHON = [
  [python(), indentUnit.of("    "), indentOnInput()],
  [autocompletion({ icons: false }), pythonLanguage.data.of({ autocomplete: completeNames }), explainOnHover],
];

export class Code {
  /** The file that is showing. */
  name = "";
  /** @type {Map<string, EditorState>} The others. */
  #states = new Map();
  #view;
  #read;
  #onChange;

  /**
   * @param {HTMLElement} parent
   * @param {(name: string) => string} read
   * @param {(name: string, text: string) => void} onChange
   */
  constructor(parent, read, onChange) {
    this.#view = new EditorView({ parent });
    this.#read = read;
    this.#onChange = onChange;
  }

  /** Whether its author seems to be in the middle of a line. */
  get isUnfinished() {
    const { state } = this.#view;
    const cursor = syntaxTree(state).cursor();
    while (cursor.next()) if (cursor.type.isError) return true;
    return completionStatus(state) === "active";
  }

  /** @param {string} name */
  open(name) {
    if (name === this.name) return;
    if (this.name) this.#states.set(this.name, this.#view.state);
    this.#view.setState(this.#stateOf(name));
    this.name = name;
    this.#view.dispatch({ scrollIntoView: true });
  }

  /**
   * For a file that has changed some other way. With no name, for every file.
   * @param {string} [name]
   */
  forget(name) {
    if (name) this.#states.delete(name);
    else this.#states.clear();
    if (!name || name === this.name) this.name = "";
  }

  focus() {
    this.#view.focus();
  }

  /** @param {string} text */
  insert(text) {
    this.#view.dispatch(this.#view.state.replaceSelection(text), { scrollIntoView: true });
    this.focus();
  }

  /** @param {number} line */
  goTo(line) {
    const { to } = lineOf(this.#view.state.doc, line);
    this.#view.dispatch({ selection: { anchor: to }, effects: EditorView.scrollIntoView(to, { y: "center" }) });
    this.focus();
  }

  /** @type {(name: string, line: number, message: string) => void} */
  mark(name, line, message) {
    this.#apply(name, markFault.of({ line, message }));
  }

  clearMarks() {
    for (const name of new Set([this.name, ...this.#states.keys()])) this.#apply(name, markFault.of(null));
  }

  /** @type {(name: string, effects: StateEffect<unknown>) => void} */
  #apply(name, effects) {
    if (name === this.name) this.#view.dispatch({ effects });
    else this.#states.set(name, this.#stateOf(name).update({ effects }).state);
  }

  /** @param {string} name */
  #stateOf(name) {
    const listener = EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged) this.#onChange(name, state.doc.toString());
    });
    const label = EditorView.contentAttributes.of({ "aria-label": name, "aria-describedby": "keys-hint" });
    const extensions = [isModule(name) ? PYTHON : [], COMMON, listener, label];
    return this.#states.get(name) ?? EditorState.create({ doc: this.#read(name), extensions });
  }
}
