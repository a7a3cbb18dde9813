// Models, as sulcus.d.ts describes them.
import { asset, download, remembered } from "./assets.js";
import { models } from "./contents.js";
import { engine, Resource } from "./engine.js";
import { Reading } from "./reading.js";

/** @import * as Public from "../sulcus.js" */
/** @import { Entry, Listing, ModelInfo } from "./types.js" */

/**
 * @param {Public.Scans} scans
 * @returns {Entry[]}
 */
export function entries(scans) {
  return [...(Symbol.iterator in Object(scans) ? /** @type {Iterable<Blob>} */ (scans) : [/** @type {Blob} */ (scans)])].map(
    (blob, i) => {
      const { name = `scan ${i + 1}`, webkitRelativePath: path } = /** @type {Partial<File>} */ (blob);
      if (typeof blob.size !== "number") throw new TypeError("A scan must be a File or a Blob.");
      return { name: path || name, blob, listed: Boolean(path) };
    },
  );
}

/** @implements {Public.Model} */
export class Model {
  /**
   * @param {Resource} resource
   * @param {ModelInfo} info
   */
  constructor(resource, info) {
    this.resource = resource;
    this.info = info;
    this.classes = info.classes;
    this.card = info.card;
    this.input = info.input;
  }

  /**
   * @param {Public.Scans} scans
   * @param {Public.ClassifyOptions} options
   */
  async classify(scans, { plane, signal, onresults } = {}) {
    if (!this.info.described) throw new Error("This model does not name its classes: load it with {classes, scaling}.");
    const source = new Resource("source", entries(scans));
    /** @type {Public.Result[]} */
    const results = [];
    try {
      const { studies } = /** @type {Listing} */ (await source.open(signal));
      for (const [index, info] of studies.entries()) {
        const reading = new Reading(source, index, info, (info.volume && plane) || info.plane);
        let reported = 0;
        do {
          signal?.throwIfAborted();
          if (!reading.done) await reading.advance(this);
          // A reading that fails midway is left with one record, which says why.
          const failed = reading.done && info.volume && !reading.summary;
          const more = reading.results.slice(failed ? 0 : reported);
          reported += more.length;
          if (more.length > 0) onresults?.(more);
        } while (!reading.done);
        results.push(...reading.results);
      }
    } finally {
      source.close();
    }
    return results;
  }

  /** @param {Float32Array} batch */
  async run(batch) {
    const { bytes } = await engine.ask({ op: "run", batch: new Float32Array(batch) }, this.resource);
    return new Float32Array(bytes.buffer);
  }

  close() {
    this.resource.close();
  }
}

/**
 * @param {string} name
 * @param {Blob} blob
 * @param {Public.Description} [description]
 */
async function decode(name, blob, description) {
  const resource = new Resource("model", [{ name, blob }], description);
  return new Model(resource, await resource.open());
}

const bundled = remembered(async (path) => decode(path, await (await asset(path)).blob()));

/**
 * @param {string | URL | BufferSource | Blob} model
 * @param {Public.Description} [description]
 */
export async function load(model = models[0].name, description = undefined) {
  engine.start();
  const path = models.find(({ name }) => name === model)?.path;
  if (path) return bundled(path);
  if (typeof model === "string" || model instanceof URL) {
    return decode(String(model), await (await download(model)).blob(), description);
  }
  return decode(model instanceof File ? model.name : "the model", new Blob([model]), description);
}
