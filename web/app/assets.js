// The bundle's own files, which lie beside this module or, in a single-file bundle, inside the page.
import { canFuse, unfuse } from "./unfuse.js";

/** @param {string | URL} url */
export async function download(url) {
  const response = await fetch(url).catch(() => {
    throw new Error(`${url} could not be fetched. If it is on another site, that site must allow CORS.`);
  });
  if (!response.ok) throw new Error(`${url} could not be fetched: the server answered ${response.status}.`);
  return response;
}

/** @param {string} path */
export async function asset(path) {
  if (!import.meta.url.startsWith("data:")) return download(new URL(path, import.meta.url));
  const packed = await fetch(`data:;base64,${document.getElementById(path)?.textContent}`);
  return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip")));
}

/**
 * Remembers what `make` gives for each path, unless it fails.
 * @template Value
 * @param {(path: string) => Promise<Value>} make
 * @returns {(path: string) => Promise<Value>}
 */
export function remembered(make) {
  /** @type {Map<string, Promise<Value>>} */
  const made = new Map();
  return (path) => {
    const value = made.get(path) ?? make(path);
    made.set(path, value);
    value.catch(() => made.delete(path));
    return value;
  };
}

export const text = remembered(async (path) => (await asset(path)).text());

export const program = remembered(async (path) => {
  const response = await asset(path);
  if (!canFuse()) return WebAssembly.compile(unfuse(await response.arrayBuffer()));
  const headers = { "Content-Type": "application/wasm" };
  // The browser caches compiled code only for the original response, which some hosts mislabel.
  const labelled = response.headers.get("Content-Type") === headers["Content-Type"];
  return WebAssembly.compileStreaming(labelled ? response : new Response(response.body, { headers }));
});

/**
 * A blob script works from any origin and from a USB stick. Unlike a worker loaded by URL, it is
 * also bound by the page's Content-Security-Policy.
 */
export const script = remembered(async (paths) => {
  const sources = await Promise.all(paths.split(" ").map(text));
  return URL.createObjectURL(new Blob(sources, { type: "text/javascript" }));
});
