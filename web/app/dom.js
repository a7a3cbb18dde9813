// Small helpers for the interface. Everything that a user or a file supplies goes in as text.

/** @import { Reply } from "./types.js" */

/**
 * Finds the element with an id in our own markup.
 * @template {HTMLElement} [Found=HTMLElement]
 * @param {ShadowRoot} root
 * @param {string} id
 * @param {new () => Found} [_kind]
 */
export function find(root, id, _kind) {
  return /** @type {Found} */ (root.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * Sets text only if it differs, so that a screen reader does not repeat it.
 * @param {HTMLElement} element
 * @param {string} words
 */
export function say(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Reply<{ width: number, height: number }>} picture RGBA, or nothing at all
 */
export function paint(canvas, { value: { width, height }, bytes }) {
  Object.assign(canvas, { width: width || 1, height: height || 1 });
  if (width) canvas.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(bytes.buffer), width), 0, 0);
}

/**
 * Makes a function that runs some work, and runs it once more if it was called meanwhile.
 * @param {(outdated: () => boolean) => Promise<void>} work
 * @param {(error: unknown) => void} fail
 */
export function coalesced(work, fail) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await work(() => wanted).catch(fail);
    }
    running = false;
  };
}

/**
 * Makes a function that acts at once and then rests. It acts again if it was called meanwhile.
 * @param {() => void} act
 * @param {() => number} milliseconds of rest
 */
export function throttled(act, milliseconds) {
  let resting = false;
  let wanted = false;
  const call = () => {
    wanted = resting;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (wanted) call();
    }, milliseconds());
    act();
  };
  return call;
}

/**
 * Lets the buttons in a group act as a choice of one, named by their values.
 * @param {HTMLElement} group
 * @param {(value: string) => void} choose
 * @returns {(value: string) => void} marks the chosen button
 */
export function oneOf(group, choose) {
  const buttons = [...group.querySelectorAll("button")];
  for (const button of buttons) button.onclick = () => choose(button.value);
  return (value) => {
    for (const button of buttons) button.ariaPressed = String(button.value === value);
  };
}
