// Loads a game's pictures, and paints one, whole or a frame of it.

// Raising it keeps a player longer at the progress bar for a picture that is slow to come.
const PATIENCE_MS = 10_000;

/** @typedef {[left: number, top: number, width: number, height: number]} Cut In the picture's own pixels. */
/** @typedef {{image: HTMLImageElement, state: "loading" | "loaded" | "failed", asked: number}} Entry */

export class Pictures {
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  #assetUrl;
  #complain;
  #onSettled;

  /**
   * @param {(file: string) => string | URL} assetUrl
   * @param {(text: string) => void} complain
   * @param {() => void} onSettled A picture has loaded, or failed to.
   */
  constructor(assetUrl, complain, onSettled) {
    this.#assetUrl = assetUrl;
    this.#complain = complain;
    this.#onSettled = onSettled;
  }

  /** Whether a picture is on its way, and still worth waiting for. */
  get awaited() {
    const since = performance.now() - PATIENCE_MS;
    return [...this.#entries.values()].some(({ state, asked }) => state === "loading" && asked > since);
  }

  /**
   * Forgets every picture, and starts to load these.
   * @param {string[]} files
   */
  reset(files = []) {
    this.#entries.clear();
    for (const file of files) this.#entry(file);
  }

  /**
   * Null until it has loaded.
   * @param {string} file
   */
  get(file) {
    const { image, state } = this.#entry(file);
    if (state === "failed") {
      this.#complain(
        `The picture "${file}" could not be loaded. If it is beside the game's file, hand it out with --include "${file}".`,
      );
    }
    return state === "loaded" && image.naturalWidth ? image : null;
  }

  /**
   * Paints about the origin, with y down. A negative width mirrors it.
   * @param {CanvasRenderingContext2D} context Its transform is not put back.
   * @param {string} file
   * @param {number} width
   * @param {number | null} height Null keeps the proportions.
   * @param {Cut | null} cut
   * @param {boolean} smooth
   */
  paint(context, file, width, height, cut, smooth) {
    const image = this.get(file);
    if (!image) return;
    const { naturalWidth, naturalHeight } = image;
    if (cut && (cut[0] >= naturalWidth || cut[1] >= naturalHeight)) {
      this.#complain(`A frame lies outside "${file}", which is ${naturalWidth} by ${naturalHeight} pixels.`);
    }
    const proportion = cut ? cut[3] / cut[2] : naturalHeight / naturalWidth;
    context.scale(width, height ?? Math.abs(width) * proportion);
    if (context.imageSmoothingEnabled !== smooth) context.imageSmoothingEnabled = smooth;
    if (cut) context.drawImage(image, ...cut, -0.5, -0.5, 1, 1);
    else context.drawImage(image, -0.5, -0.5, 1, 1);
  }

  /** @param {string} file */
  #entry(file) {
    const known = this.#entries.get(file);
    if (known) return known;
    /** @type {Entry} */
    const entry = { image: new Image(), state: "loading", asked: performance.now() };
    entry.image.onload = entry.image.onerror = (event) => {
      entry.state = typeof event !== "string" && event.type === "load" ? "loaded" : "failed";
      this.#onSettled();
    };
    entry.image.src = String(this.#assetUrl(file));
    this.#entries.set(file, entry);
    return entry;
  }
}
