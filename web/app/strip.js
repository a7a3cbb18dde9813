// The strip under a volume: a bar for each slice's result, with a slider over it.
import { find } from "./dom.js";
import * as words from "./words.js";

/** @import { Study } from "./library.js" */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Study} study
 */
function drawBars(canvas, { length, reading }) {
  const pitch = Math.max(1, Math.floor(1600 / length));
  const height = 80;
  // Setting a size makes a new bitmap, even if it is the same size.
  if (canvas.width !== pitch * length || canvas.height !== height) Object.assign(canvas, { width: pitch * length, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.clearRect(0, 0, canvas.width, height);
  const style = getComputedStyle(canvas);
  for (const [i, result] of reading.records.entries()) {
    const bar = Math.max(6, (reading.suspicions[i] ?? 0) * height);
    pen.fillStyle = style.getPropertyValue(`--${words.tone(result)}`);
    pen.fillRect(i * pitch, height - bar, pitch > 3 ? pitch - Math.ceil(pitch / 5) : pitch, bar);
  }
}

/**
 * @param {ShadowRoot} root
 * @param {Study} study
 */
export function showStrip(root, study) {
  const { info, slice, length, reading } = study;
  find(root, "strip").hidden = !info.volume;
  find(root, "position").textContent = info.volume ? `${words.capital(`${study.plane} slice`.trim())} ${slice}` : "";
  if (!info.volume) return;
  drawBars(find(root, "bars", HTMLCanvasElement), study);
  const result = reading.records[slice];
  const ariaValueText = `Slice ${slice} of 0 to ${length - 1}${result ? `: ${words.headline(result)}` : ""}`;
  Object.assign(find(root, "slice"), { max: length - 1, value: slice, ariaValueText });
  find(root, "last-slice").textContent = String(length - 1);
  find(root, "suspicious", HTMLButtonElement).disabled = !reading.summary?.top_slices?.length;
  const planes = find(root, "planes");
  planes.hidden = Object.keys(info.slices).length < 2;
  for (const button of planes.querySelectorAll("button")) {
    Object.assign(button, { disabled: !(button.value in info.slices), ariaPressed: String(button.value === study.plane) });
  }
}
