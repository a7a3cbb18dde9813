// How far the work in the background has got, at the foot of the viewer.
import { find, say } from "./dom.js";
import { count } from "./words.js";

/** @import { Study } from "./library.js" */

/**
 * @param {ShadowRoot} root
 * @param {Study[]} studies
 * @param {{ done: number, total: number }} [opening] the files of a drop that is being listed
 */
export function showProgress(root, studies, opening) {
  const unfinished = studies.filter(({ reading }) => !reading.done);
  const stopped = !opening && unfinished.every(({ reading }) => reading.stopped);
  const total = opening?.total ?? studies.reduce((sum, { length }) => sum + length, 0);
  const done = opening?.done ?? total - unfinished.reduce((sum, { length, reading }) => sum + length - reading.records.length, 0);
  const amount = `${done.toLocaleString("en-GB")} of ${count(total, opening ? "file" : "slice")}`;
  find(root, "work").hidden = !opening && unfinished.length === 0;
  find(root, "cancel").hidden = stopped;
  find(root, "resume").hidden = !stopped;
  Object.assign(find(root, "progress"), { max: Math.max(total, 1), value: done });
  say(find(root, "work-words"), `${opening ? "Opening" : stopped ? "Stopped at" : "Reading"} ${amount}`);
}
