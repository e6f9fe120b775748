// Where in an episode we are. It loads one step at a time, and always the newest that was asked for.
import { get, loadImage, sleep, url } from "../api.js";
import { kindOf } from "../kinds.js";

const KEPT_PAGES = 16;
// How many steps to either side the joint plots need, and the list of commands.
const [PLOTTED_STEPS, LISTED_STEPS] = [40, 5];

export class Player extends EventTarget {
  step = 0;
  shown = null; // the step that was last loaded: its detail, its images and the lines around it
  playing = false;
  speed = 1;
  #pages = new Map();
  #loading = false;
  #stale = false;
  #playback = 0;
  #cameras = [];

  constructor(at, record, signal) {
    super();
    Object.assign(this, { at, record, signal });
    signal.addEventListener("abort", () => this.#playback++);
  }

  /** "move": the wanted step or the playing changed. "show": a step has loaded. */
  on(type, listener) {
    this.addEventListener(type, listener);
  }

  seek(step) {
    this.step = Math.min(Math.max(Math.round(step) || 0, this.record.first), this.record.last);
    this.dispatchEvent(new Event("move"));
    this.#stale = true;
    if (!this.#loading) this.#load();
  }

  /** As `seek`, for a person's choice: playing stops. */
  go(step) {
    this.playing = false;
    this.#playback++;
    this.seek(step);
  }

  async toggle() {
    if (this.playing) return this.go(this.step);
    const { profile } = this.record;
    const hz = kindOf(profile).playbackHz ?? profile.control_hz;
    const playback = ++this.#playback;
    this.playing = true;
    const atEnd = (step) => step === this.record.last && this.record.complete;
    this.seek(atEnd(this.step) ? this.record.first : this.step);
    // In real time: where loading is slower than the episode, steps are left out.
    let [place, time] = [this.step, performance.now()];
    while (playback === this.#playback) {
      const now = performance.now();
      place = Math.min(place + ((now - time) / 1000) * hz * this.speed, this.record.last);
      time = now;
      if (atEnd(place)) return this.go(place);
      if (Math.floor(place) !== this.step) this.seek(Math.floor(place));
      await sleep(8);
    }
  }

  async goToRejection(forward) {
    const { at, step } = this;
    const found = await get("rejection", { at, step, ...(forward && { forward }) });
    if (found != null) this.go(found);
  }

  /** The record has grown. A player at its end moves to the new end. */
  grow(record) {
    const following = this.step === this.record.last && !this.playing;
    this.record = record;
    this.#pages.clear();
    this.seek(following ? record.last : this.step);
  }

  async #load() {
    this.#loading = true;
    try {
      while (this.#stale && !this.signal.aborted) {
        this.#stale = false;
        const { at, step } = this;
        const query = { at, step, ...(this.playing && { quick: 1 }) };
        const fetchImage = (camera) =>
          loadImage(url("frame", { ...query, camera })).catch(() => null);
        // Cameras seldom change, so the images needn't wait for the list of them.
        const early = new Map(this.#cameras.map((camera) => [camera, fetchImage(camera)]));
        const [detail, lines] = await Promise.all([
          get("step", { at, step }),
          this.#linesAround(step),
        ]);
        this.#cameras = detail.cameras;
        const withImage = async (name) => [name, await (early.get(name) ?? fetchImage(name))];
        const pairs = await Promise.all(detail.cameras.map(withImage));
        this.shown = { ...detail, lines, images: new Map(pairs.filter(([, image]) => image)) };
        if (!this.signal.aborted) this.dispatchEvent(new Event("show"));
      }
    } finally {
      this.#loading = false;
    }
  }

  async #linesAround(step) {
    const { first, last, page_steps: size, profile } = this.record;
    const reach = kindOf(profile).plotsJoints ? PLOTTED_STEPS : LISTED_STEPS;
    const from = Math.max(first, Math.min(step - reach, last - 2 * reach));
    const to = Math.min(last, from + 2 * reach);
    const numbers = [];
    for (let number = Math.floor((from - first) / size); first + number * size < to; number++)
      numbers.push(number);
    const pages = await Promise.all(numbers.map((number) => this.#page(number)));
    const lines = pages
      .flat()
      .map((line, index) => ({ ...line, step: first + numbers[0] * size + index }));
    return lines.filter((line) => line.step >= from && line.step < to);
  }

  async #page(number) {
    const lines = this.#pages.get(number) ?? (await get("steps", { at: this.at, page: number }));
    this.#pages.delete(number);
    this.#pages.set(number, lines);
    if (this.#pages.size > KEPT_PAGES) this.#pages.delete(this.#pages.keys().next().value);
    return lines;
  }
}
