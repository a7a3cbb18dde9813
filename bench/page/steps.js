// Trials that work the viewer as a user does, after its first result. Each gives the milliseconds of its steps.
const viewerRoot = () => document.querySelector("sulcus-viewer").shadowRoot;
const control = (selector) => viewerRoot().querySelector(selector);

/** Acts, and waits until the viewer has changed so that a condition holds. */
function actUntil(act, condition) {
  return new Promise((resolve) => {
    const observer = new MutationObserver(() => condition() && resolve(observer.disconnect()));
    observer.observe(viewerRoot(), { subtree: true, childList: true, attributes: true });
    act();
  });
}

/** Clicks a button, and takes the file that it would save. */
function saved(button) {
  return new Promise((resolve) => {
    HTMLAnchorElement.prototype.click = resolve;
    control(button).click();
  });
}

async function timeSteps(steps) {
  const times = [];
  for (const [title, work] of Object.entries(steps)) times.push({ title, milliseconds: await timed(work) });
  return times;
}

Object.assign(trials, {
  async views() {
    const picture = await fetchFile("picture.png");
    const finished = () => viewerRoot().querySelectorAll('#maps [aria-busy="false"]').length;
    const map = (number, act) => () => actUntil(act, () => finished() === number);
    const layer = (number, act) => () => actUntil(act, () => control("#layer-caption").textContent.startsWith(`${number} of`));
    const slide = (selector, value) => Object.assign(control(selector), { value }).dispatchEvent(new Event("input"));
    const kinds = (await (await import("./sulcus.js")).load()).info.maps;
    const show = (view) => control(`[value="${view}"]`).click();
    return timeSteps({
      "open, classify and show": () =>
        Promise.all([next("sulcus-slice"), next("sulcus-result"), viewerRoot().host.open(picture)]),
      ...Object.fromEntries(kinds.map((kind, i) => [`map: ${kind}`, map(i + 1, () => i === 0 && show("maps"))])),
      "all maps again": async () => {
        await map(0, () => show("maps"))();
        await map(kinds.length, () => {})();
      },
      "layers: the first": layer(1, () => show("layers")),
      "layers: the next": layer(2, () => slide("#layer", 2)),
      "save PNG": () => saved("#save-png"),
      report: () =>
        actUntil(
          () => control("#print").click(),
          () => control("#report"),
        ),
    });
  },

  async pictures(count) {
    const picture = await fetchFile("picture.png");
    const files = Array.from({ length: count }, (_, i) => new File([picture], `${i}.png`));
    const read = new Promise((resolve) => {
      let left = count;
      addEventListener("sulcus-result", () => --left || resolve());
    });
    return timeSteps({
      "list them": () => viewerRoot().host.open(files),
      "classify them": () => read,
      "save CSV": () => saved("#save-csv"),
      "save JSON": () => saved("#save-json"),
    });
  },
});
