// Plays `room.play`: a built-in sound, made here from a few tones, or a file beside the game.
import { runningAudio } from "./audio.js";
import { Music } from "./music.js";

const MOST_AT_ONCE = 16;

// Each voice: wave, first and last frequency in Hz, start and length in seconds, and gain.
const BUILT_IN = new Map(
  Object.entries({
    click: [["square", 1400, 900, 0, 0.03, 0.12]],
    hit: [["triangle", 320, 90, 0, 0.11, 0.6], ["noise", 2400, 600, 0, 0.05, 0.3]],
    jump: [["triangle", 240, 620, 0, 0.16, 0.3]],
    pop: [["sine", 420, 1100, 0, 0.08, 0.5]],
    whoosh: [["noise", 500, 4000, 0, 0.6, 0.4]],
    boom: [["noise", 1400, 60, 0, 0.9, 0.9], ["sine", 110, 35, 0, 0.5, 0.7]],
    win: [523, 659, 784, 1047].map((hz, n) => ["triangle", hz, hz, n * 0.09, 0.28, 0.3]),
    lose: [392, 330, 262].map((hz, n) => ["triangle", hz, hz * 0.96, n * 0.16, 0.32, 0.3]),
  }),
);

export class Sounds {
  music = new Music((file, context) => this.#decoded(file, context), () => !this.#muted && !this.#hushed);
  #muted = false;
  #hushed = false;
  #context = null;
  #noise = null;
  #files = new Map();
  #playing = 0;
  #assetUrl;
  #complain;

  constructor(assetUrl, complain) {
    this.#assetUrl = assetUrl;
    this.#complain = complain;
  }

  set muted(muted) {
    this.#muted = muted;
    this.music.update();
  }

  // Silent for a reason of the page's own, whatever the player has chosen.
  set hushed(hushed) {
    this.#hushed = hushed;
    this.music.update();
  }

  reset() {
    this.#files.clear();
    this.music.track = null;
  }

  play(name, volume, pitch = 1) {
    if (!BUILT_IN.has(name) && !name.includes(".")) {
      this.#complain(`There is no sound "${name}". Use a file beside the game, or one of: ${[...BUILT_IN.keys()].join(", ")}.`);
      return;
    }
    if (!runningAudio() || this.#muted || this.#hushed || document.hidden || volume <= 0 || this.#playing >= MOST_AT_ONCE) return;
    this.#context = runningAudio();
    const level = Math.min(1, volume);
    if (BUILT_IN.has(name)) for (const voice of BUILT_IN.get(name)) this.#synthesise(voice, level, pitch);
    else this.#playFile(name, level, pitch);
  }

  #synthesise([wave, from, to, delay, length, gain], level, pitch) {
    const context = this.#context;
    const start = context.currentTime + delay;
    const source = wave === "noise" ? this.#noiseSource() : new OscillatorNode(context, { type: wave });
    const tuned = wave === "noise" ? source.connect(new BiquadFilterNode(context)) : source;
    tuned.frequency.setValueAtTime(from * pitch, start);
    tuned.frequency.exponentialRampToValueAtTime(to * pitch, start + length);
    const envelope = new GainNode(context, { gain: 0 });
    envelope.gain.setValueAtTime(0, start);
    envelope.gain.linearRampToValueAtTime(gain * level, start + 0.004);
    envelope.gain.exponentialRampToValueAtTime(0.001 * level, start + length);
    tuned.connect(envelope).connect(context.destination);
    this.#start(source, start);
    source.stop(start + length);
  }

  #noiseSource() {
    const context = this.#context;
    if (!this.#noise) {
      this.#noise = context.createBuffer(1, context.sampleRate, context.sampleRate);
      this.#noise.copyToChannel(Float32Array.from({ length: context.sampleRate }, () => Math.random() * 2 - 1), 0);
    }
    return new AudioBufferSourceNode(context, { buffer: this.#noise, loop: true });
  }

  async #playFile(name, gain, playbackRate) {
    const context = this.#context;
    const buffer = await this.#decoded(name, context);
    if (!buffer || !runningAudio()) return;
    const source = new AudioBufferSourceNode(context, { buffer, playbackRate });
    source.connect(new GainNode(context, { gain })).connect(context.destination);
    this.#start(source, 0);
  }

  #decoded(name, context) {
    if (!this.#files.has(name)) this.#files.set(name, this.#load(name, context));
    return this.#files.get(name);
  }

  async #load(name, context) {
    let problem = `could not be loaded. If it is beside the game's file, hand it out with --include "${name}".`;
    try {
      const source = this.#assetUrl(name); // A recording has the file itself.
      const file = source instanceof Blob ? source : await fetch(source);
      if (file.ok !== false) {
        const bytes = await file.arrayBuffer();
        problem = "is there, but this browser cannot decode it. Every browser plays MP3 and WAV.";
        return await context.decodeAudioData(bytes);
      }
    } catch {}
    this.#complain(`The sound "${name}" ${problem}`);
    return null;
  }

  #start(source, when) {
    this.#playing++;
    source.onended = () => this.#playing--;
    source.start(when);
  }
}
