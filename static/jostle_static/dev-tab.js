// What a game's page does under `jostle dev`: follow each save, and talk to the terminal.
import { openLine } from "./dev-line.js";
import { fetchSite } from "./head-start.js";

const TURN_MS = 3000;
const LONGEST_TEXT = 20_000;

export class DevTab {
  name = "";
  #player = window.name.match(/^player(\d+)$/)?.[1] ?? "";
  #latest;
  #catchingUp = false;
  #send;
  #table;

  // `table` gives the page's table, or null if it never got one.
  constructor(version, table) {
    this.#table = table;
    this.version = this.#latest = version;
    this.#send = openLine((state) => {
      if (!state) return;
      this.#latest = state.version;
      if (!this.#catchingUp) this.#catchUp();
    });
  }

  get query() {
    return `&${new URLSearchParams({ version: this.version, player: this.#player })}`;
  }

  say(text, error = false) {
    this.#send({ who: this.#player ? `Player ${this.#player}` : this.name, text: text.slice(-LONGEST_TEXT), error });
  }

  // Frames join in order, so that Player 1 has the first seat after every save.
  // Resolves to false if another save has come in the meantime.
  async turn() {
    const { version } = this;
    const previous = this.#player > 1 && parent.frames[`player${this.#player - 1}`];
    const deadline = performance.now() + TURN_MS;
    while (previous && previous.jostleTurn !== version && performance.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    return version === this.#latest;
  }

  endTurn() {
    window.jostleTurn = this.version;
  }

  async #catchUp() {
    this.#catchingUp = true;
    try {
      while (this.version !== this.#latest) {
        if (!(await this.#table()?.isWarm())) return location.reload();
        const wanted = this.#latest;
        const response = await fetchSite();
        const text = await response.text();
        this.version = response.headers.get("Jostle-Dev");
        if (this.#latest === wanted) this.#latest = this.version;
        if (response.ok) this.#table().restart(JSON.parse(text));
        else this.#table().halt(text);
      }
    } finally {
      this.#catchingUp = false;
    }
  }
}
