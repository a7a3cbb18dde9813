// The verdict beside the scan, as text that a screen reader can read.
import { find, make, say } from "./dom.js";
import * as words from "./words.js";

/** @import { Result } from "../sulcus.js" */
/** @import { Study } from "./library.js" */
/** @import { Shown } from "./types.js" */

/**
 * The probabilities as rows with bars.
 * @param {Result} result
 */
export function probabilityRows(result) {
  return words
    .ranked(result)
    .slice(0, words.LISTED)
    .map(([label, share], rank) => {
      const row = make("li", {}, make("span", {}, words.capital(words.name(label))), make("b", {}, words.percent(share)));
      row.style.setProperty("--share", `${100 * share}%`);
      if (rank === 0) row.dataset.tone = words.tone(result);
      return row;
    });
}

/**
 * @param {ShadowRoot} root
 * @param {Study} study
 * @param {Shown | undefined} shown the slice on screen, once it is there
 * @param {{ painted: boolean, go(slice: number): void }} options
 */
export function showVerdict(root, study, shown, { painted, go }) {
  const { info, reading, label } = study;
  const result = info.volume ? study.verdict : (shown?.record ?? study.verdict);
  const waiting = reading.stopped ? "Stopped" : "Reading…";
  const part = info.volume ? `${reading.records.length} of ${words.count(study.length, "slice")} read.` : "";
  const hiding = painted ? "With part of the scan hidden" : "";
  for (const id of ["headline", "glance"]) {
    find(root, id).dataset.tone = result ? words.tone(result) : "waiting";
    say(find(root, id), result ? words.headline(result) : waiting);
  }
  say(find(root, "scope"), info.volume ? "Whole study" : hiding || "Result");
  say(find(root, "reason"), result ? words.explanation(result) : part);
  if (result) say(find(root, "spoken"), `${words.base(info.name)}: ${words.headline(result)}. ${words.explanation(result)}`);

  const top = reading.summary?.top_slices ?? [];
  const chips = find(root, "top-slices");
  find(root, "top").hidden = top.length === 0;
  if (chips.dataset.slices !== top.join()) {
    chips.dataset.slices = top.join();
    chips.replaceChildren(
      ...top.map((slice) => make("button", { ariaLabel: `Slice ${slice}`, onclick: () => go(slice) }, `${slice}`)),
    );
  }

  const record = shown?.record;
  find(root, "detail").hidden = !record || (!info.volume && !record.probabilities);
  if (record) {
    say(find(root, "detail-title"), info.volume ? `Slice ${record.slice}: ${words.headline(record)}` : "Probabilities");
    const before = painted && words.ranked(reading.records[record.slice ?? 0] ?? {})[0];
    const was = before ? `Before painting: ${words.name(before[0])}, ${words.percent(before[1])}.` : "";
    say(find(root, "detail-note"), [info.volume && record.reason ? words.sentence(record.reason) : "", was].join(" ").trim());
    find(root, "probabilities").replaceChildren(...probabilityRows(record));
  }
  find(root, "where").hidden = !shown?.map;
  if (shown) say(find(root, "whereabouts"), words.whereabouts(shown));

  const model = study.choice.loaded;
  const notes = [label?.sample.caption, info.note && words.sentence(info.note)];
  if (model && record?.probabilities) {
    notes.push(words.caveat(model.classes), model.info.calibrated ? "" : "Its probabilities are not calibrated.");
  }
  say(find(root, "notes"), notes.filter(Boolean).join(" "));
}
