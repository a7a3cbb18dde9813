// The open studies, and the work of classifying them in the background.
import { engine, Resource } from "./engine.js";
import { Reading } from "./reading.js";

/** @import { Choice } from "./choices.js" */
/** @import { Sample } from "./samples.js" */
/** @import { Entry, Listing, Request, StudyInfo } from "./types.js" */

/**
 * Marks a sample. Its own model reads it, whichever is chosen for the user's scans.
 * @typedef {{ sample: Sample, choice?: Choice }} Label
 */

export class Study {
  /** @type {Map<Choice, Record<string, Reading>>} */
  #readings = new Map();
  /** Whether the user has chosen a slice, so that we must not jump to another. */
  visited = false;
  closed = false;

  /**
   * @param {Library} library
   * @param {Resource} source
   * @param {number} index among the source's studies
   * @param {StudyInfo} info
   * @param {Label} [label]
   */
  constructor(library, source, index, info, label) {
    this.library = library;
    this.source = source;
    this.index = index;
    this.info = info;
    this.label = label;
    this.pinned = label?.choice;
    this.plane = info.plane;
    this.slice = this.length >> 1;
  }

  get length() {
    return this.info.slices[this.plane];
  }

  get choice() {
    return this.pinned ?? this.library.chosen;
  }

  /** @returns {Reading} */
  get reading() {
    const byPlane = this.#readings.get(this.choice) ?? {};
    this.#readings.set(this.choice, byPlane);
    byPlane[this.plane] ??= new Reading(this.source, this.index, this.info, this.plane);
    return byPlane[this.plane];
  }

  /** The result that stands for the whole study, once there is one. */
  get verdict() {
    const { done, summary, records } = this.reading;
    return done ? (summary ?? records[0]) : undefined;
  }

  /**
   * Asks the engine about the current slice.
   * @param {Request} request
   */
  async ask(request, choice = this.choice) {
    const full = { study: this.index, plane: this.plane, slice: this.slice, ...request };
    const { resource } = await choice.model();
    // The engine would open its files again, and keep them.
    if (this.closed) throw new DOMException("The study is closed.", "AbortError");
    return engine.ask(full, resource, this.source);
  }
}

export class Library {
  /** @type {Study[]} */
  studies = [];
  /** @type {Study | undefined} The one on screen, which is classified first. */
  current;
  paused = true;
  #working = false;

  /**
   * @param {Choice} chosen the model for the user's scans
   * @param {(study: Study) => void} advanced
   */
  constructor(chosen, advanced) {
    this.chosen = chosen;
    this.advanced = advanced;
  }

  /**
   * @param {Entry[]} files
   * @param {{ label?: Label, signal: AbortSignal, progress(files: number): void }} options
   */
  async add(files, { label, signal, progress }) {
    const source = new Resource("source", files);
    /** @type {Listing} */
    const { studies, passedOver } = await source.open(signal, progress);
    const added = studies.map((info, index) => new Study(this, source, index, info, label));
    this.studies = this.studies.concat(added);
    if (added.length === 0) source.close();
    return { added, passedOver };
  }

  /** @param {Study[]} gone */
  remove(gone) {
    for (const study of gone) study.closed = true;
    this.studies = this.studies.filter(({ closed }) => !closed);
    const needed = new Set(this.studies.map((study) => study.source));
    for (const { source } of gone) if (!needed.has(source)) source.close();
  }

  /** @param {boolean} stopped */
  stop(stopped) {
    for (const { reading } of this.studies) reading.stopped = stopped && !reading.done;
    this.work();
  }

  /** Classifies what is not yet classified, a few slices at a time. */
  async work() {
    if (this.#working) return;
    this.#working = true;
    const due = (/** @type {Study} */ { closed, reading }) => !closed && !reading.done && !reading.stopped;
    /** @type {Study[]} The next is last. It saves searching thousands of studies on every turn. */
    let queue = [];
    while (!this.paused) {
      while (queue.length > 0 && !due(queue[queue.length - 1])) queue.pop();
      if (queue.length === 0) queue = this.studies.filter(due).reverse();
      const study = this.current && due(this.current) ? this.current : queue.at(-1);
      if (!study) break;
      await study.reading.advance(study.choice.model());
      // One that was closed meanwhile may have been opened again for this turn.
      if (study.closed) this.remove([study]);
      else this.advanced(study);
    }
    this.#working = false;
  }
}
