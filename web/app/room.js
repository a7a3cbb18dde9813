// The inside of <sulcus-viewer>: it joins the library of studies to the parts that show them.
import { download } from "./assets.js";
import { adopt, bundledChoices, Choice, offer, showCard } from "./choices.js";
import { coalesced, find, oneOf, say, throttled } from "./dom.js";
import { engine } from "./engine.js";
import { fetchAll, listen } from "./intake.js";
import { Library } from "./library.js";
import { StudyList, title } from "./list.js";
import { showProgress } from "./progress.js";
import { findSample, offerSamples, sampleFiles } from "./samples.js";
import * as save from "./save.js";
import { Stage } from "./stage.js";
import { showStrip } from "./strip.js";
import { Teaching } from "./teaching.js";
import { showVerdict } from "./verdict.js";
import * as words from "./words.js";

/** @import { Label, Study } from "./library.js" */
/** @import { Sample } from "./samples.js" */
/** @import { Entry, Reply, Request, Shown } from "./types.js" */

const VIEWS = ["scan", "maps", "layers", "compare"];

export class Room {
  choices = bundledChoices();
  library = new Library(this.choices[0], (study) => this.#advanced(study));
  view = "scan";
  /** @type {Shown | undefined} */
  #shown;
  /** @type {Promise<ArrayBuffer> | undefined} */
  #scale;
  /** @type {AbortController | undefined} */
  #connection;
  /** @type {Map<AbortController, { done: number, total: number }>} Drops whose files are being listed. */
  #openings = new Map();
  /** @type {Promise<Study[]>} What the `src` or `sample` attribute opened. */
  #attributed = Promise.resolve([]);

  /** @param {unknown} error */
  fail = (error) => {
    if (error instanceof DOMException && error.name === "AbortError") return;
    const message = error instanceof Error ? error.message : String(error);
    this.#tell(message);
    this.#emit("error", { message });
  };

  /** Brings the slice on screen up to date. */
  refresh = coalesced((outdated) => this.#draw(outdated), this.fail);

  /** @type {Set<Study>} Those that have been read further than the screen shows. */
  #ahead = new Set();
  /** Each change costs the browser a look at every row, so a long list changes less often. */
  #catchUpSoon = throttled(
    () => this.#catchUp(),
    () => Math.max(100, this.library.studies.length / 5),
  );

  /**
   * @param {HTMLElement} host
   * @param {ShadowRoot} root
   */
  constructor(host, root) {
    this.host = host;
    this.root = root;
    this.stage = new Stage(root, this);
    this.list = new StudyList(root, this.library, this);
    this.teaching = new Teaching(root, this.choices, this.refresh);
    this.markView = oneOf(find(root, "views"), (view) => this.#setView(view));
    find(root, "notice").textContent = words.NOTICE;
    offerSamples(root, (sample) => this.#openSample(sample).catch(this.fail));
    this.#wire();
  }

  #wire() {
    const { root, library } = this;
    /**
     * @param {string} id
     * @param {(study: Study) => unknown} act
     */
    const on = (id, act) => {
      // The buttons that need a study are hidden without one.
      find(root, id).onclick = () => (async () => act(/** @type {Study} */ (library.current)))().catch(this.fail);
    };
    on("about", (study) => showCard(root, study?.choice ?? library.chosen));
    on("close-all", () => this.close(library.studies));
    on("dismiss", () => this.#tell(""));
    on("cancel", () => this.#stop(true));
    on("resume", () => this.#stop(false));
    on("suspicious", (study) => this.go(study.reading.summary?.top_slices?.[0] ?? study.slice));
    on("save-csv", save.csv);
    on("save-json", save.json);
    on("save-png", (study) => save.png(study, this.#still()));
    on("print", (study) => save.report(study, this.#still(), root));
    for (const button of root.querySelectorAll("dialog [data-close]")) {
      button.addEventListener("click", () => button.closest("dialog")?.close());
    }
    const slider = find(root, "slice", HTMLInputElement);
    slider.oninput = () => this.go(slider.valueAsNumber);
    const models = find(root, "model", HTMLSelectElement);
    models.onchange = () => this.#use(this.choices[models.selectedIndex]);
    oneOf(find(root, "planes"), (plane) => {
      const study = /** @type {Study} */ (library.current);
      Object.assign(study, { plane, slice: study.info.slices[plane] >> 1, visited: false });
      this.select(study);
    });
  }

  connect() {
    this.#connection?.abort();
    this.#connection = new AbortController();
    listen(this.host, this.root, (files) => files.then((found) => this.open(found)).catch(this.fail), this.#connection.signal);
    this.library.paused = false;
    this.library.work();
    // The first scan should not have to wait for the model.
    this.library.chosen.model().catch(this.fail);
  }

  disconnect() {
    this.#connection?.abort();
    this.library.paused = true;
    for (const { source } of this.library.studies) source.close();
  }

  /**
   * @param {string} name
   * @param {string | null} value
   */
  attribute(name, value) {
    if (name === "view") return this.#setView(VIEWS.find((view) => view === value) ?? VIEWS[0]);
    if (name === "model") return this.#use(value ? this.#choiceFor(value) : this.choices[0]);
    const open = async (/** @type {string} */ key) =>
      name === "sample" ? this.#openSample(findSample(key)) : this.open(await fetchAll(key));
    // Changes take turns, or a slow download would replace a later one.
    this.#attributed = this.#attributed.then(async (before) => {
      try {
        const studies = value ? await open(value) : [];
        this.close(before.filter((study) => !studies.includes(study)));
        return studies;
      } catch (error) {
        this.fail(error);
        return before;
      }
    });
  }

  /** @param {string} model a name in the bundle, or a URL */
  #choiceFor(model) {
    const known = this.choices.find(({ name }) => name === model);
    if (known) return known;
    const fetch = async () => {
      const adopted = await adopt(this.root, words.base(model), await (await download(model)).blob());
      if (!adopted) throw new Error(`${model} cannot be used without its class names.`);
      return adopted;
    };
    return this.choices[this.choices.push(new Choice(words.base(model), fetch, model)) - 1];
  }

  /**
   * Opens scans, and offers any ONNX files among them as models.
   * @param {Entry[]} files
   * @param {Label} [label]
   */
  async open(files, label) {
    this.#tell("");
    const isModel = (/** @type {Entry} */ { name, listed }) => !listed && /\.onnx$/i.test(name);
    for (const file of files.filter(isModel)) await this.#addModel(file).catch(this.fail);
    const scans = files.filter((file) => !isModel(file));
    if (files.length > 0 && scans.length === 0) return [];
    const opening = new AbortController();
    const progress = (/** @type {number} */ done) => {
      this.#openings.set(opening, { done, total: scans.length });
      this.#showProgress();
    };
    progress(0);
    try {
      const { added, passedOver } = await this.library.add(scans, { label, signal: opening.signal, progress });
      const examples = passedOver.slice(0, 3).map(({ name, what }) => `${words.base(name)} (${what})`);
      const passed = `Passed over ${words.count(passedOver.length, "file")}: ${examples.join(", ")}${passedOver.length > 3 ? " and others" : ""}.`;
      const remarks = [added.length === 0 && "No scans were found.", passedOver.length > 0 && passed].filter(Boolean);
      if (remarks.length > 0) this.#tell(remarks.join(" "));
      if (added.length > 0) this.select(added.find(({ info }) => !info.failure) ?? added[0]);
      return added;
    } finally {
      this.#openings.delete(opening);
      this.#showProgress();
    }
  }

  /** @param {Sample} sample */
  async #openSample(sample) {
    const open = this.library.studies.filter(({ label }) => label?.sample === sample);
    if (open.length > 0) {
      this.select(open[0]);
      return open;
    }
    const own = this.host.getAttribute("model") ? undefined : this.choices.find(({ name }) => name && name === sample.model);
    return this.open(await sampleFiles(sample), { sample, choice: own });
  }

  /** @param {Entry} file */
  async #addModel({ name, blob }) {
    const model = await adopt(this.root, name, blob);
    if (!model) return;
    const added = new Choice(name, async () => model);
    this.choices.push(added);
    if (this.library.current) {
      this.teaching.rival = added;
      this.#setView("compare");
    } else {
      this.#use(added);
      this.#tell(`${name} will read the scans that you open.`);
    }
  }

  /** @param {Choice} chosen */
  #use(chosen) {
    const { library } = this;
    library.chosen = chosen;
    if (library.current) library.current.pinned = undefined;
    this.select(library.current);
  }

  /** @param {Study | undefined} study */
  select(study) {
    if (study !== this.library.current) this.stage.reset();
    this.stage.strokes = [];
    this.stage.volume = Boolean(study?.info.volume);
    this.library.current = study;
    this.#shown = undefined;
    this.stage.show(undefined);
    find(this.root, "room").classList.toggle("empty", !study);
    this.list.show();
    if (study) {
      this.list.reveal(study);
      this.#jump(study);
    }
    this.#showStudy();
    this.refresh();
    this.library.work();
  }

  /** @param {Study[]} studies */
  close(studies) {
    const { library } = this;
    const place = library.current ? library.studies.indexOf(library.current) : 0;
    library.remove(studies);
    if (library.current && !studies.includes(library.current)) this.list.show();
    else this.select(library.studies[place] ?? library.studies.at(-1));
    this.#showProgress();
  }

  /** @param {number} slices */
  step(slices) {
    if (slices && this.library.current) this.go(this.library.current.slice + slices);
  }

  /** @param {number} slice */
  go(slice) {
    const study = this.library.current;
    if (!study?.info.volume) return;
    Object.assign(study, { slice: Math.max(0, Math.min(slice, study.length - 1)), visited: true });
    this.stage.strokes = [];
    showStrip(this.root, study);
    this.refresh();
  }

  /** @param {string} view */
  #setView(view) {
    this.view = view;
    find(this.root, "room").dataset.view = view;
    this.markView(view);
    this.#showStudy();
    this.refresh();
  }

  /** @param {boolean} stopped */
  #stop(stopped) {
    if (stopped) for (const opening of this.#openings.keys()) opening.abort();
    this.library.stop(stopped);
    this.list.show();
    this.#showStudy();
    this.#showProgress();
  }

  /**
   * Turns to the most suspicious slice of a volume with a finding, unless the user has chosen a slice.
   * @param {Study} study
   */
  #jump(study) {
    const { top_slices: top, label, status } = study.reading.summary ?? {};
    if (study.visited || !top?.length || label === words.NO_TUMOUR || status === "unsupported") return;
    study.slice = top[0];
    this.stage.strokes = [];
    this.refresh();
  }

  /** @param {Study} study */
  #advanced(study) {
    const { done } = study.reading;
    const current = study === this.library.current;
    this.#ahead.add(study);
    if (current) this.#jump(study);
    if (current && done) this.#catchUp();
    else this.#catchUpSoon();
    if (done) this.#emit("result", { results: study.reading.results });
  }

  #catchUp() {
    for (const study of this.#ahead) {
      if (!study.closed) this.list.update(study);
      if (study === this.library.current) this.#showStudy();
    }
    this.#ahead.clear();
    this.#showProgress();
  }

  /** @returns {Request} */
  #still() {
    return { op: "show", form: "still", opacity: this.stage.strength.valueAsNumber / 100, strokes: this.stage.strokes };
  }

  /** @param {() => boolean} outdated */
  async #draw(outdated) {
    const study = this.library.current;
    if (!study || study.info.failure) return;
    const { choice, plane } = study;
    const { form, opacity, strokes } = this.stage;
    const painted = strokes.length > 0;
    const current = () => study === this.library.current && choice === study.choice && plane === study.plane;
    try {
      /** @type {Reply<Shown>} */
      const picture = await study.ask({ op: "show", form, opacity, strokes });
      if (!current()) return;
      this.#shown = picture.value;
      this.stage.show(picture, form);
      this.#showStudy();
      this.#emit("slice", { result: picture.value.record, painted });
      this.#scale ??= this.#fetchScale();
      if (this.view === "scan") this.stage.wake(await this.#scale);
      else if (picture.value.width) await this.teaching.show(this.view, study, this.#still(), outdated);
    } catch (error) {
      if (current()) throw error;
    }
  }

  async #fetchScale() {
    const { bytes } = await engine.ask({ op: "scale" });
    const stops = [0, 64, 128, 192, 255].map(
      (i) => `rgb(${bytes.subarray(4 * i, 4 * i + 3).join(" ")} / ${bytes[4 * i + 3] / 255})`,
    );
    find(this.root, "room").style.setProperty("--scale", `linear-gradient(to right, ${stops})`);
    return bytes.buffer;
  }

  #showStudy() {
    const { root, library } = this;
    const study = library.current;
    if (!study) return;
    offer(find(root, "model", HTMLSelectElement), this.choices, study.choice);
    say(find(root, "study-name"), title(study));
    find(root, "room").classList.toggle("unread", (this.#shown?.record ?? study.verdict)?.status === "error");
    showStrip(root, study);
    showVerdict(root, study, this.#shown, { painted: this.stage.strokes.length > 0, go: (slice) => this.go(slice) });
  }

  #showProgress() {
    showProgress(this.root, this.library.studies, [...this.#openings.values()][0]);
  }

  /** @param {string} message */
  #tell(message) {
    find(this.root, "message").hidden = !message;
    say(find(this.root, "message-words"), message);
  }

  /**
   * @param {string} type
   * @param {object} detail
   */
  #emit(type, detail) {
    this.host.dispatchEvent(new CustomEvent(`sulcus-${type}`, { detail, bubbles: true, composed: true }));
  }
}
