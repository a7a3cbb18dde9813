// The views that explain a verdict: maps side by side, the layers, and two models compared.
import { offer } from "./choices.js";
import { find, make, paint, say } from "./dom.js";
import { probabilityRows } from "./verdict.js";
import * as words from "./words.js";

/** @import { Choice } from "./choices.js" */
/** @import { Study } from "./library.js" */
/** @import { Grid, Reply, Request, Shown } from "./types.js" */

export class Teaching {
  /** @type {Choice | undefined} The second model of a comparison. */
  rival;
  /** @type {number | undefined} The user's choice, instead of the strongest. */
  #channel;
  /** @type {Grid | undefined} */
  #grid;

  /**
   * @param {ShadowRoot} root
   * @param {Choice[]} choices
   * @param {() => void} refresh
   */
  constructor(root, choices, refresh) {
    this.root = root;
    this.choices = choices;
    this.layer = find(root, "layer", HTMLInputElement);
    this.channel = find(root, "channel", HTMLInputElement);
    this.rivals = find(root, "rival", HTMLSelectElement);
    const choose = (/** @type {number | undefined} */ channel) => {
      this.#channel = channel;
      refresh();
    };
    this.layer.oninput = () => choose(undefined);
    this.channel.oninput = () => choose(Number.isInteger(this.channel.valueAsNumber) ? this.channel.valueAsNumber : undefined);
    const canvas = find(root, "grid");
    canvas.onclick = ({ offsetX, offsetY }) => {
      const { columns = 1, rows = 1 } = this.#grid ?? {};
      choose(Math.floor((offsetY / canvas.clientHeight) * rows) * columns + Math.floor((offsetX / canvas.clientWidth) * columns));
    };
    this.rivals.onchange = () => {
      this.rival = choices[this.rivals.selectedIndex];
      refresh();
    };
  }

  /**
   * @param {string} view
   * @param {Study} study
   * @param {Request} still asks for a still picture of the slice
   * @param {() => boolean} outdated
   */
  async show(view, study, still, outdated) {
    if (view === "maps") await this.#maps(study, still, outdated);
    if (view === "layers") await this.#layers(study, still);
    if (view === "compare") await this.#compare(study, still);
  }

  /**
   * @param {Study} study
   * @param {Request} still
   * @param {() => boolean} outdated
   */
  async #maps(study, still, outdated) {
    const { choice, plane, slice } = study;
    // Every turn of one map must see the same picture.
    const request = structuredClone({ ...still, plane, slice });
    const { maps } = (await choice.model()).info;
    const figures = maps.map((map) => figure(words.MAPS[map].title, words.MAPS[map].meaning));
    find(this.root, "map-figures").replaceChildren(...figures.map(({ element }) => element));
    for (const [i, map] of maps.entries()) {
      /** @type {Reply<Shown> | undefined} */
      let picture;
      do {
        if (outdated()) return;
        picture = await study.ask({ ...request, map, occluding: picture?.value.occluding }, choice);
        figures[i].fill(picture);
      } while (picture.value.occluding);
    }
  }

  /**
   * @param {Study} study
   * @param {Request} still
   */
  async #layers(study, still) {
    const layers = (await study.choice.model()).info.layers ?? [];
    const caption = find(this.root, "layer-caption");
    find(this.root, "layer-figures").hidden = layers.length === 0;
    if (layers.length === 0) return say(caption, "This model has no layers with a map.");
    this.layer.max = String(layers.length);
    const number = this.layer.valueAsNumber;
    const layer = layers[number - 1];
    /** @type {Reply<Grid>} */
    const grid = await study.ask({ ...still, op: "grid", layer });
    const { channels, strongest, columns, rows, size } = grid.value;
    const channel = Math.max(0, Math.min(this.#channel ?? strongest, channels - 1));
    paint(find(this.root, "channel-picture", HTMLCanvasElement), await study.ask({ ...still, layer, channel }));
    paint(find(this.root, "grid", HTMLCanvasElement), grid);
    this.#grid = grid.value;
    Object.assign(this.channel, { max: channels - 1, value: channel });
    Object.assign(find(this.root, "grid-mark").style, {
      left: `${(100 * (channel % columns)) / columns}%`,
      top: `${(100 * Math.floor(channel / columns)) / rows}%`,
      width: `${100 / columns}%`,
      height: `${100 / rows}%`,
    });
    this.layer.ariaValueText = `Layer ${number} of ${layers.length}, ${layer}`;
    say(caption, `${number} of ${layers.length} · ${layer} · ${words.count(channels, "channel")} of ${size[0]} × ${size[1]}`);
    say(find(this.root, "channel-caption"), `Channel ${channel}${channel === strongest ? ", the strongest," : ""} over the scan`);
  }

  /**
   * @param {Study} study
   * @param {Request} still
   */
  async #compare(study, still) {
    const rival = this.rival ?? this.choices.find((choice) => choice !== study.choice);
    offer(this.rivals, this.choices, rival);
    const figures = [];
    for (const choice of rival ? [study.choice, rival] : [study.choice]) {
      /** @type {Reply<Shown>} */
      const picture = await study.ask(still, choice);
      const { record } = picture.value;
      const { element, fill } = figure(
        `${choice.title}: ${words.headline(record)}`,
        record.reason ? words.sentence(record.reason) : "",
      );
      fill(picture);
      element.lastElementChild?.append(make("ul", { className: "probabilities" }, ...probabilityRows(record)));
      figures.push(element);
    }
    find(this.root, "compare-figures").replaceChildren(...figures);
  }
}

/**
 * @param {string} title
 * @param {string} meaning
 */
function figure(title, meaning) {
  const canvas = make("canvas", { width: 1, height: 1, role: "img", ariaLabel: title });
  const finding = make("p", { className: "finding" }, "Working…");
  const caption = make("figcaption", {}, make("h3", {}, title), make("p", {}, meaning), finding);
  const element = make("figure", { ariaBusy: "true" }, canvas, caption);
  /** @param {Reply<Shown>} picture */
  const fill = (picture) => {
    const { occluding } = picture.value;
    if (occluding) return say(finding, `Working… ${occluding.scores.length} of ${occluding.places} places hidden`);
    paint(canvas, picture);
    finding.textContent = words.whereabouts(picture.value);
    element.ariaBusy = "false";
  };
  return { element, fill };
}
