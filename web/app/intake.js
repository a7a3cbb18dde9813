// The ways in which files arrive: dropped, picked, pasted or fetched.
import { download } from "./assets.js";
import { find } from "./dom.js";
import { entries } from "./model.js";
import { base } from "./words.js";

/** @import { Entry } from "./types.js" */

/**
 * @param {FileSystemEntry} entry
 * @param {boolean} listed
 * @returns {Promise<Entry[]>}
 */
async function walk(entry, listed) {
  if (entry.isFile) {
    /** @type {File} */
    const blob = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ name: entry.fullPath.slice(1), blob, listed }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @type {Entry[][]} */
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} A folder is read in batches, until an empty one. */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return found.flat();
    found.push(...(await Promise.all(batch.map((child) => walk(child, true)))));
  }
}

/**
 * Walks a folder in a page opened from a disk, where Chromium refuses to read it as a FileSystemEntry.
 * @param {FileSystemDirectoryHandle} folder
 * @returns {Promise<Entry[]>}
 */
async function walkHandle(folder, path = folder.name) {
  /** @type {Entry[][]} */
  const found = [];
  for await (const child of folder.values()) {
    const name = `${path}/${child.name}`;
    found.push(child.kind === "file" ? [{ name, blob: await child.getFile(), listed: true }] : await walkHandle(child, name));
  }
  return found.flat();
}

/** @typedef {DataTransferItem & { getAsFileSystemHandle?(): Promise<FileSystemDirectoryHandle> }} Item */

/** @param {DataTransfer} transfer which is readable only until the first await */
async function unpack(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const found = items.map(async (/** @type {Item} */ item) => {
    const entry = item.webkitGetAsEntry();
    if (!entry?.isDirectory) return entries(item.getAsFile() ?? []);
    const handle = location.protocol === "file:" && item.getAsFileSystemHandle?.();
    return handle ? walkHandle(await handle) : walk(entry, false);
  });
  return (await Promise.all(found)).flat();
}

/**
 * @param {string} urls with spaces between
 * @returns {Promise<Entry[]>}
 */
export function fetchAll(urls) {
  const fetchFile = async (/** @type {string} */ url) => ({
    name: base(new URL(url, document.baseURI).pathname),
    blob: await (await download(url)).blob(),
  });
  return Promise.all(urls.trim().split(/\s+/).map(fetchFile));
}

/**
 * @param {HTMLElement} host
 * @param {ShadowRoot} root
 * @param {(files: Promise<Entry[]>) => void} take
 * @param {AbortSignal} signal ends the listening
 */
export function listen(host, root, take, signal) {
  const room = find(root, "room");
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  host.addEventListener(
    "dragover",
    (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      room.classList.add("dropping");
    },
    { signal },
  );
  host.addEventListener("dragleave", () => room.classList.remove("dropping"), { signal });
  host.addEventListener(
    "drop",
    (event) => {
      room.classList.remove("dropping");
      if (!event.dataTransfer || !hasFiles(event)) return;
      event.preventDefault();
      take(unpack(event.dataTransfer));
    },
    { signal },
  );
  // Browsers send a paste to the document, unless a text field has the focus.
  document.addEventListener(
    "paste",
    (event) => {
      const ours = host.hasAttribute("standalone") || host.matches(":focus-within");
      if (!ours || !event.clipboardData?.files.length) return;
      event.preventDefault();
      take(unpack(event.clipboardData));
    },
    { signal },
  );
  for (const id of ["files", "folder"]) {
    const input = find(root, id, HTMLInputElement);
    input.onchange = () => {
      take(Promise.resolve(entries(input.files ?? [])));
      input.value = "";
    };
    for (const button of root.querySelectorAll(`[data-pick="${id}"]`)) {
      button.addEventListener("click", () => input.click(), { signal });
    }
  }
}
