// Classifies a study a few slices at a time, and shares a long volume out among engines.
import { engine, helpers } from "./engine.js";

/** @import { Result } from "../sulcus.js" */
/** @import { Engine, Resource } from "./engine.js" */
/** @import { Part, Request, StudyInfo } from "./types.js" */

/** Slices in a request. The viewer's own requests wait behind one. */
const PART = 4;
/** Helpers repay their start on so many slices, and hold volumes of up to so many voxels. */
const SHARED_SLICES = 48;
const SHARED_VOXELS = 1 << 25;

/** One model's results on one study, in one plane. */
export class Reading {
  /** @type {Result[]} From the first slice on, with no gaps. */
  records = [];
  /** @type {number[]} How strongly each record suggests a tumour, from 0 to 1. */
  suspicions = [];
  /** @type {Result | undefined} */
  summary;
  done = false;
  /** Whether the user has cancelled it. */
  stopped = false;
  /** @type {Map<number, Part>} By first slice. */
  #parts = new Map();
  /** @type {unknown[]} */
  #verdicts = [];
  /** @type {number[]} The first slices of the parts that no engine has taken. */
  #waiting;
  /** @type {Map<Engine, Promise<void>>} */
  #busy = new Map();
  /** @type {Map<Engine, "ready" | "failed">} */
  #helpers = new Map();

  /**
   * @param {Resource} source
   * @param {number} study among the source's
   * @param {StudyInfo} info
   * @param {string} plane
   */
  constructor(source, study, info, plane) {
    this.source = source;
    this.info = info;
    this.request = { study, plane };
    // The engine says why, if the study has no such plane.
    this.length = info.slices[plane] ?? 1;
    this.#waiting = Array.from({ length: Math.ceil(this.length / PART) }, (_, i) => i * PART);
    if (info.failure) Object.assign(this, { records: [info.failure], done: true });
  }

  get results() {
    return this.summary ? [...this.records, this.summary] : this.records;
  }

  /**
   * Gives work to every idle engine, and returns when any has finished. A failure ends the reading with its record.
   * @param {Promise<{ resource: Resource }> | { resource: Resource }} model
   */
  async advance(model) {
    try {
      const { resource } = await model;
      const shared = this.length >= SHARED_SLICES && this.info.voxels <= SHARED_VOXELS;
      for (const worker of shared ? [engine, ...helpers] : [engine]) {
        if (this.#busy.has(worker) || this.#helpers.get(worker) === "failed" || this.#waiting.length === 0) continue;
        const work = this.#work(worker, resource).finally(() => this.#busy.delete(worker));
        this.#busy.set(worker, work);
      }
      // It is full already if the last part came in while nobody was waiting.
      if (this.records.length < this.length) await Promise.race(this.#busy.values());
      if (this.records.length < this.length) return;
      if (this.info.volume) this.summary = await this.#ask(engine, resource, { op: "summarise", verdicts: this.#verdicts });
    } catch (error) {
      const reason = /** @type {Error} */ (error).message;
      this.records = [{ file: this.info.name, slice: 0, status: "error", reason }];
      this.suspicions = [];
    }
    this.done = true;
    this.#verdicts = [];
  }

  /**
   * @param {Engine} worker
   * @param {Resource} model
   */
  async #work(worker, model) {
    // A helper first starts and unpacks the volume, and holds up no part meanwhile.
    const warming = worker !== engine && !this.#helpers.has(worker);
    const slice = warming ? 0 : /** @type {number} */ (this.#waiting.shift());
    try {
      const part = await this.#ask(worker, model, { op: "read", slice, count: warming ? 1 : PART });
      if (warming) this.#helpers.set(worker, "ready");
      else if (!this.done) this.#gather(slice, part);
    } catch (error) {
      if (!warming) this.#waiting.unshift(slice);
      if (worker === engine) throw error;
      this.#helpers.set(worker, "failed");
    }
  }

  /**
   * @param {number} slice
   * @param {Part} arrived
   */
  #gather(slice, arrived) {
    this.#parts.set(slice, arrived);
    for (let part = this.#parts.get(this.records.length); part; part = this.#parts.get(this.records.length)) {
      this.#parts.delete(this.records.length);
      this.records.push(...part.records);
      this.suspicions.push(...part.suspicions);
      this.#verdicts.push(...part.verdicts);
    }
  }

  /**
   * @param {Engine} worker
   * @param {Resource} model
   * @param {Request} request
   */
  async #ask(worker, model, request) {
    return (await worker.ask({ ...this.request, ...request }, model, this.source)).value;
  }
}
