// The engine's worker: a classic script that follows Go's wasm_exec.js. It never uses the network.

/** Reading a blob has a large fixed cost, so it is read ahead by this many bytes. */
const READ_AHEAD = 1 << 20;
/** Milliseconds between reports of how many files have been looked at. */
const REPORT_EVERY = 100;

/** @type {{ blob?: Blob, start: number, bytes: Uint8Array }} */
let held = { start: 0, bytes: new Uint8Array() };
/** @type {Set<Blob>} */
const touched = new Set();
let reported = 0;

let lent = new Uint8Array();

/**
 * Go keeps whatever it is given alive until its next collection, which may be hundreds of files away. So it gets a copy,
 * in one buffer that is used again.
 * @param {Uint8Array} bytes
 */
function lend(bytes) {
  if (lent.length < bytes.length) lent = new Uint8Array(bytes.length);
  lent.set(bytes);
  return lent.subarray(0, bytes.length);
}

/**
 * Gives some bytes of a blob, or why there are none.
 * @param {Blob} blob
 * @param {number} start
 * @param {number} length
 */
function read(blob, start, length) {
  const end = Math.min(start + length, blob.size);
  if (held.blob !== blob || start < held.start || end > held.start + held.bytes.length) {
    try {
      const piece = blob.slice(start, start + Math.max(length, READ_AHEAD));
      held = { blob, start, bytes: new Uint8Array(new FileReaderSync().readAsArrayBuffer(piece)) };
      // Chromium keeps a second copy of each read until its next collection, and does not count that copy when it plans one.
      // A buffer that is never touched takes no memory, but is counted.
      new ArrayBuffer(4 * piece.size);
    } catch {
      return "it was moved or changed after it was chosen; open it again";
    }
    touched.add(blob);
    if (performance.now() - reported > REPORT_EVERY) {
      reported = performance.now();
      postMessage({ touched: touched.size });
    }
  }
  return lend(held.bytes.subarray(start - held.start, end - held.start));
}

/**
 * @param {(request: string, files: unknown[]) => [string, Uint8Array]} handle
 * @param {(model: number, batch: Uint8Array) => Uint8Array | string | undefined} run gives nothing if Go exits
 */
function started(handle, run) {
  self.onmessage = ({ data: { request, files } }) => {
    try {
      if (request.op === "run") {
        const output = run(request.model, lend(new Uint8Array(request.batch.buffer)));
        if (!output) return postMessage({ crashed: true });
        return postMessage(typeof output === "string" ? { error: output } : { bytes: output });
      }
      touched.clear();
      reported = performance.now();
      const [answer, bytes] = handle(JSON.stringify(request), files ?? []);
      postMessage({ ...JSON.parse(answer), bytes }, [bytes.buffer]);
    } catch {
      // Go has printed why, and has exited.
      postMessage({ crashed: true });
    }
  };
}

self.onmessage = ({ data: module }) => {
  const go = new /** @type {{ Go: import("./types.js").GoRuntime }} */ (/** @type {unknown} */ (self)).Go();
  const instance = new WebAssembly.Instance(module, go.importObject);
  Object.assign(self, { sulcusHost: { read, started }, sulcusMemory: instance.exports.mem });
  go.run(instance);
};
