// The list of open studies.
import { find, make, say } from "./dom.js";
import * as words from "./words.js";

/** @import { Library, Study } from "./library.js" */

/**
 * A series' own folder is often called alike for every patient, so what the user opened is named too.
 * @param {string} path
 */
function source(path) {
  const [opened, ...inside] = path.split("/").filter(Boolean);
  return /\.\w+$/.test(path) || inside.length === 0 ? words.base(path) : `${opened}: ${words.base(path)}`;
}

/** @param {Study} study */
export const title = ({ label, info }) =>
  label?.sample.title ?? [source(info.name), info.description].filter(Boolean).join(" · ");

export class StudyList {
  /** @type {Map<Study, { row: HTMLElement, button: HTMLElement, state: HTMLElement }>} */
  #rows = new Map();

  /**
   * @param {ShadowRoot} root
   * @param {Library} library
   * @param {{ select(study: Study): void, close(studies: Study[]): void }} room
   */
  constructor(root, library, room) {
    this.root = root;
    this.library = library;
    this.room = room;
  }

  /** Brings every row up to date. */
  show() {
    const { studies } = this.library;
    const open = new Set(studies);
    for (const [study, { row }] of this.#rows) {
      if (!open.has(study) && this.#rows.delete(study)) row.remove();
    }
    for (const study of studies) this.update(study);
    say(find(this.root, "studies-title"), studies.length === 1 ? "1 study" : `${studies.length} studies`);
  }

  /**
   * Scrolls the list to a study. scrollIntoView would scroll the host page too.
   * @param {Study} study
   */
  reveal(study) {
    const list = find(this.root, "studies");
    const { offsetTop = 0, offsetLeft = 0, offsetHeight = 0, offsetWidth = 0 } = this.#rows.get(study)?.row ?? {};
    list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
    list.scrollLeft = Math.min(offsetLeft, Math.max(list.scrollLeft, offsetLeft + offsetWidth - list.clientWidth));
  }

  /** @param {Study} study */
  update(study) {
    const { button, state } = this.#rows.get(study) ?? this.#add(study);
    const { verdict, reading, info, length } = study;
    const status = verdict ? words.headline(verdict) : reading.stopped ? "Stopped" : "Reading…";
    button.ariaCurrent = String(study === this.library.current);
    state.dataset.tone = verdict ? words.tone(verdict) : "waiting";
    say(state, info.volume ? `${status} · ${words.count(length, "slice")}` : status);
  }

  /** @param {Study} study */
  #add(study) {
    const state = make("small");
    const onclick = () => this.room.select(study);
    const button = make("button", { className: "study", title: study.info.name, onclick }, make("span", {}, title(study)), state);
    const close = make(
      "button",
      { className: "close", ariaLabel: `Close ${title(study)}`, onclick: () => this.room.close([study]) },
      "×",
    );
    const parts = { row: make("li", {}, button, close), button, state };
    find(this.root, "studies").append(parts.row);
    this.#rows.set(study, parts);
    return parts;
  }
}
