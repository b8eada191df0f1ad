// The open draft: keeps its code, its files, its players and the browser's copy in step.
import { Code } from "./code.js";
import { loadDraft } from "./drafts.js";
import { isEditable, showFiles, showSize } from "./files.js";
import { Output } from "./output.js";
import { explained, notify, part } from "./page.js";
import { Players } from "./players.js";
import { admit, decode, encode, namesake, rules, titleOf } from "./project.js";

// Raising these runs fewer half-typed lines, and shows a change later.
const PAUSE_MS = 300;
const UNFINISHED_PAUSE_MS = 1500;

const STATUS = { saving: "Saving…", saved: "Saved in this browser", copied: "Saved as a copy", failed: "Not saved" };
const COPIED =
  "Another tab has changed this draft too. Your version is now a draft of its own, with its own link. " +
  "Both are under Projects.";
const FAILED = "This browser could not save your draft: its storage is full or blocked. Use Download to keep it.";

/** @typedef {import("./drafts.js").Draft} Draft */

export class Workspace {
  #timer = 0;
  #code = new Code(
    part("code"),
    (name) => decode(this.draft.files.get(name)) ?? "",
    (name, text) => {
      this.draft.files.set(name, encode(text));
      this.#changed();
    },
  );
  #output = new Output(
    ({ file, line, message }) => isEditable(this.draft.files, file) && this.#code.mark(file, line, message),
    ({ file, line }) => {
      if (!isEditable(this.draft.files, file)) return;
      this.open(file);
      this.#code.goTo(line);
    },
  );

  /**
   * @param {Draft} draft
   * @param {Pick<import("./players.js").Seat, "onKey" | "onDrag">} listeners
   */
  constructor(draft, listeners) {
    this.players = new Players({ say: (...said) => this.#output.add(...said), ...listeners });
    this.draft = draft;
    this.show(draft);
  }

  /**
   * Another project never gets the Python of the last.
   * @param {Draft} draft
   */
  show(draft) {
    this.draft.onNews = () => {};
    if (draft.entry.id !== this.draft.entry.id) this.players.stop();
    this.draft = draft;
    draft.onNews = (news) => this.#showNews(news);
    part("status").textContent = "";
    if (draft.entry.revision) this.#showNews("saved");
    this.#code.forget();
    this.open(rules.main);
    this.run();
  }

  /** Takes up what another tab has saved, unless this one has something to lose. */
  async catchUp() {
    const { draft } = this;
    const stored = draft.entry.revision && (await loadDraft(draft.entry.id).catch(() => null));
    if (!stored || draft !== this.draft || draft.unsaved || stored.entry.revision <= draft.entry.revision) return;
    this.show(stored);
    notify("This draft was changed in another tab. This is its latest version.");
  }

  run = explained(() => {
    clearTimeout(this.#timer);
    part("title").textContent = titleOf(this.draft.files);
    document.title = `${part("title").textContent} · Jostle editor`;
    this.#output.clear();
    this.#code.clearMarks();
    return this.players.run(this.draft.entry.id, this.draft.files);
  });

  stop() {
    clearTimeout(this.#timer);
    this.players.stop();
  }

  focus() {
    this.#code.focus();
  }

  /** @param {string} name */
  open(name) {
    this.#code.open(name);
    showFiles(this.draft.files, name, {
      open: (name) => {
        this.open(name);
        this.focus();
      },
      insert: (name) => this.#code.insert(JSON.stringify(name)),
      remove: (name) => this.#remove(name),
    });
  }

  /**
   * Throws a `Problem` for a file that the project cannot have.
   * @type {(name: string, bytes: Uint8Array) => void}
   */
  add(given, bytes) {
    const { files } = this.draft;
    const content = admit(files, given.normalize(), bytes);
    const name = namesake(files, given) ?? given.normalize();
    if (files.has(name) && !confirm(`Replace "${name}"?`)) return;
    const showing = this.#code.name;
    files.set(name, content);
    this.#code.forget(name);
    this.open([name, showing, rules.main].find((each) => isEditable(files, each)) ?? rules.main);
    this.#changed();
  }

  /** @param {string} name */
  #remove(name) {
    if (!confirm(`Delete "${name}"?`)) return;
    this.draft.files.delete(name);
    this.#code.forget(name);
    this.open(this.#code.name || rules.main);
    this.focus();
    this.#changed();
  }

  #changed() {
    this.draft.save();
    showSize(this.draft.files);
    clearTimeout(this.#timer);
    if (!part("live").checked) return;
    this.#timer = setTimeout(() => {
      if (this.#code.isUnfinished) this.#timer = setTimeout(this.run, UNFINISHED_PAUSE_MS - PAUSE_MS);
      else this.run();
    }, PAUSE_MS);
  }

  /** @param {keyof typeof STATUS} news */
  #showNews(news) {
    part("status").textContent = STATUS[news];
    part("status").classList.toggle("warning", news === "failed");
    if (news === "failed") notify(FAILED);
    if (news === "copied") notify(COPIED);
    const address = `?draft=${this.draft.entry.id}`;
    if (["saved", "copied"].includes(news) && location.search !== address) history.replaceState(null, "", address);
  }
}
