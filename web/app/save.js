// Saving results, and the printed report. None of it holds text from a scan's header.
import { text } from "./assets.js";
import { make, paint } from "./dom.js";
import { engine } from "./engine.js";
import { probabilityRows } from "./verdict.js";
import * as words from "./words.js";

/** @import { Study } from "./library.js" */
/** @import { Reply, Request, Shown } from "./types.js" */

/**
 * @param {string} name
 * @param {BlobPart} content
 * @param {string} type
 */
function save(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * The results of every study that the same model has read, since a table has one set of classes.
 * @param {Study} study
 */
const results = ({ library, choice }) =>
  library.studies.filter((study) => study.choice === choice).flatMap((study) => study.reading.results);

/** @param {Study} study */
export async function csv(study) {
  const { classes } = await study.choice.model();
  const { bytes } = await engine.ask({ op: "csv", classes, records: results(study) });
  // Spreadsheets need the byte-order mark to read UTF-8.
  save("sulcus-results.csv", new Blob(["\uFEFF", bytes]), "text/csv");
}

/** @param {Study} study */
export async function json(study) {
  save("sulcus-results.json", `${JSON.stringify(results(study), null, 2)}\n`, "application/json");
}

/**
 * @param {Study} study
 * @param {Request} still
 */
export async function png(study, still) {
  const name = [words.base(study.info.name), ...(study.info.volume ? [study.plane, study.slice] : []), "overlay.png"];
  const { bytes, value } = await study.ask({ ...still, form: "png" });
  if (bytes.length === 0) throw new Error(value.record.reason);
  save(name.filter((part) => part !== "").join("-"), bytes, "image/png");
}

/**
 * @param {Study} study
 * @param {Request} still
 */
async function reportBody(study, still) {
  const { info, verdict, choice, slice } = study;
  if (!verdict) throw new Error("the study has not been read to its end, so there is no verdict to report");
  const { card, classes } = await choice.model();
  const picture = async (/** @type {Request} */ request, /** @type {string} */ caption) => {
    /** @type {Reply<Shown>} */
    const reply = await study.ask({ ...still, strokes: [], slice, ...request });
    const canvas = make("canvas");
    paint(canvas, reply);
    const { left, right } = reply.value.edges;
    const sides = left ? ` (${left} on the left, ${right} on the right)` : "";
    return {
      shown: reply.value,
      figure: make("figure", {}, make("img", { src: canvas.toDataURL(), alt: caption }), make("figcaption", {}, caption + sides)),
    };
  };
  const plain = await picture({ opacity: 0 }, info.volume ? words.capital(`${study.plane} slice ${slice}`.trim()) : "The scan");
  const marked = await picture({}, "Where the model looked");
  const { record } = marked.shown;
  const top = verdict.top_slices?.length ? ` The most suspicious slices are ${verdict.top_slices.join(", ")}.` : "";
  const figures = (card.figures ?? []).slice(0, 4).map(({ name, value }) => make("li", {}, `${name}: ${value}`));
  return [
    make("header", {}, make("b", {}, "Sulcus report"), make("span", {}, new Date().toLocaleString("en-GB"))),
    make("p", { className: "file" }, [info.name, info.format, words.count(study.length, "slice")].join(" · ")),
    make("h1", {}, words.headline(verdict)),
    make("p", {}, words.explanation(verdict) + top),
    make("div", { className: "pictures" }, plain.figure, marked.figure),
    make("h2", {}, info.volume ? `Slice ${slice}: ${words.headline(record)}` : "Probabilities"),
    make("ul", { className: "probabilities" }, ...probabilityRows(record)),
    make("p", {}, words.whereabouts(marked.shown)),
    make("h2", {}, `Model: ${choice.title}`),
    make("p", {}, [study.label?.sample.caption, words.caveat(classes)].filter(Boolean).join(" ")),
    make("ul", {}, ...figures),
    make("footer", {}, words.NOTICE),
  ];
}

/**
 * Prints from a document of its own, which leaves out the page around the viewer.
 * @param {Study} study
 * @param {Request} still
 * @param {ShadowRoot} root
 */
export async function report(study, still, root) {
  const [body, css] = await Promise.all([reportBody(study, still), text("report.css")]);
  root.getElementById("report")?.remove();
  const srcdoc = '<!doctype html><html lang="en-GB"><title>Sulcus report</title>';
  const frame = make("iframe", { id: "report", title: "Report", srcdoc, ariaHidden: "true", tabIndex: -1 });
  await new Promise((onload) => root.append(Object.assign(frame, { onload })));
  const page = /** @type {Window & typeof globalThis} */ (frame.contentWindow);
  const sheet = new page.CSSStyleSheet();
  sheet.replaceSync(css);
  page.document.adoptedStyleSheets = [sheet];
  page.document.body.append(...body);
  await Promise.all([...page.document.images].map((image) => image.decode()));
  page.print();
}
