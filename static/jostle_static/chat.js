// The chat panel. It is loaded only for a game that has one.

/** @typedef {{number: number, player: number, name: string, color: string, text: string, age: number}} Line */
/** @typedef {{me: number, lines: Line[], refusals: number, maxLength: number}} News */
/** @typedef {{muted?: [number, string][]}} Ticket What the page keeps of a room across a reload. */

// While the panel is closed, a new line shows for this long.
const FRESH_SECONDS = 8;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  node.append(...children);
  return node;
}

export class ChatPanel {
  #log = make("ol", { id: "chat-log", role: "log", ariaLabel: "Chat" });
  #mutedList = make("p", { id: "chat-muted" });
  #input = make("input", { id: "chat-input", placeholder: "Say something", ariaLabel: "Say something", dir: "auto" });
  #toggle = make("button", { id: "chat-toggle", type: "button", ariaExpanded: "false" }, "Chat");
  #panel = make("section", { id: "chat", hidden: true });
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  /** @type {Map<number, string>} */
  #muted = new Map();
  /** @type {Ticket} */
  #ticket = {};
  #lastSaid = "";
  #refusals = 0;
  #unread = 0;
  #closesOnSend = false;
  #act;

  /**
   * @param {HTMLElement} stage
   * @param {(...action: unknown[]) => void} act
   * @param {() => boolean} enterIsFree Whether the game leaves that key alone.
   */
  constructor(stage, act, enterIsFree) {
    this.#act = act;
    const href = new URL("chat.css", import.meta.url).href;
    const styles = document.head.appendChild(make("link", { rel: "stylesheet", href }));
    styles.onload = () => {
      stage.append(this.#panel);
      // Outside the stage, where it can cover nothing that a game draws.
      document.getElementById("messages")?.before(this.#toggle);
    };
    Object.assign(this.#input, { autocomplete: "off", enterKeyHint: "send" });
    const form = make("form", {}, this.#input);
    form.onsubmit = (event) => this.#send(event);
    this.#panel.append(this.#log, this.#mutedList, form);
    this.#toggle.onclick = () => this.#open(!this.#isOpen);
    this.#panel.onkeydown = this.#toggle.onkeydown = ({ key, isComposing }) => {
      if (key === "Escape" && !isComposing) this.#open(false);
    };
    /** @param {KeyboardEvent} event */
    const onKey = (event) => {
      if (event.key !== "Enter" || event.repeat || event.target !== document.body) return;
      if (this.#panel.hidden || !enterIsFree()) return;
      event.preventDefault();
      event.stopPropagation();
      this.#open(true, !this.#isOpen);
    };
    addEventListener("keydown", onKey, { capture: true });
  }

  /**
   * Python starts afresh with each join, and must be told again who is muted.
   * @param {Ticket} ticket
   */
  rejoin(ticket) {
    this.#ticket = ticket;
    this.#muted = new Map(ticket.muted);
    this.#panel.hidden = true;
    this.#refusals = this.#unread = 0;
    this.#rows.clear();
    this.#log.replaceChildren();
    for (const player of this.#muted.keys()) this.#act("mute", player, true);
    this.#showMuted();
  }

  /** @param {News} news */
  show({ me, lines, refusals, maxLength }) {
    this.#panel.hidden = false;
    this.#input.maxLength = maxLength;
    if (refusals > this.#refusals && !this.#input.value) {
      this.#input.value = this.#lastSaid;
      this.#open(true, this.#closesOnSend);
    }
    this.#refusals = refusals;
    const log = this.#log;
    const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
    const shown = lines.filter(({ player }) => !this.#muted.has(player));
    const rows = new Map(shown.map((line) => [line.number, this.#rows.get(line.number) ?? this.#row(line, me)]));
    for (const [number, row] of this.#rows) if (!rows.has(number)) row.remove();
    // Rows that stay are not moved, or a screen reader would say them again.
    [...rows.values()].forEach((row, index) => {
      if (log.children[index] !== row) log.insertBefore(row, log.children[index] ?? null);
    });
    this.#rows = rows;
    if (atEnd) log.scrollTop = log.scrollHeight;
    this.#showUnread();
  }

  get #isOpen() {
    return this.#toggle.ariaExpanded === "true";
  }

  /** @param {boolean} open */
  #open(open, closesOnSend = false) {
    this.#closesOnSend = closesOnSend;
    this.#toggle.ariaExpanded = String(open);
    this.#panel.classList.toggle("open", open);
    this.#showUnread();
    this.#log.scrollTop = this.#log.scrollHeight;
    if (open) this.#input.focus();
    else if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  }

  #showUnread() {
    if (this.#isOpen) this.#unread = 0;
    this.#toggle.textContent = this.#isOpen ? "Close" : this.#unread ? `Chat (${this.#unread})` : "Chat";
  }

  /** @param {Event} event */
  #send(event) {
    event.preventDefault();
    const text = this.#input.value.trim();
    this.#input.value = "";
    if (this.#closesOnSend) this.#open(false, true);
    if (!text) return;
    this.#lastSaid = text;
    this.#act("say", text);
  }

  /**
   * @param {Line} line
   * @param {number} me
   */
  #row({ player, name, color, text, age }, me) {
    const speaker = make("bdi", { className: "speaker" }, name);
    speaker.style.color = color;
    const row = make("li", {}, make("p", {}, speaker, " ", make("bdi", {}, text)));
    if (player !== me) {
      if (age < FRESH_SECONDS) this.#unread++;
      row.append(make("button", { ariaLabel: `Mute ${name}`, onclick: () => this.#mute(player, name) }, "Mute"));
    }
    if (age < FRESH_SECONDS) {
      row.className = "fresh";
      setTimeout(() => row.classList.remove("fresh"), 1000 * (FRESH_SECONDS - age));
    }
    return row;
  }

  /**
   * @param {number} player
   * @param {string | null} name Null unmutes them.
   */
  #mute(player, name) {
    if (name === null) this.#muted.delete(player);
    else this.#muted.set(player, name);
    this.#ticket.muted = [...this.#muted];
    this.#act("mute", player, name !== null);
    this.#showMuted();
    // The button has gone, and keys would go to the game.
    this.#input.focus();
  }

  #showMuted() {
    const buttons = [...this.#muted].map(([player, name]) =>
      make("button", { onclick: () => this.#mute(player, null) }, "Unmute ", make("bdi", {}, name)),
    );
    this.#mutedList.replaceChildren(...buttons);
  }
}
