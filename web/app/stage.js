// The scan on screen: the Ebiten viewer or, until it has loaded and where there is no WebGL, a still picture.
import { find, oneOf, paint } from "./dom.js";
import { viewerFrame } from "./frame.js";
import { SIDES } from "./words.js";

/** @import { Drawn, Reply, Shown, Stroke, Viewer } from "./types.js" */

/** As a share of the slice's width. */
const BRUSH_RADIUS = 0.05;
const WHEEL_PIXELS_PER_SLICE = 40;

/** @type {Record<string, number>} */
const STEPS = {
  ArrowUp: 1,
  ArrowRight: 1,
  ArrowDown: -1,
  ArrowLeft: -1,
  PageUp: 10,
  PageDown: -10,
  End: Infinity,
  Home: -Infinity,
};

export class Stage {
  /** @type {Stroke[]} */
  strokes = [];
  /** @type {Shown | undefined} */
  shown;
  tool = "move";
  volume = false;
  /** @type {Viewer | undefined} */
  #viewer;
  /** @type {Drawn | undefined} */
  #drawn;
  /** @type {HTMLIFrameElement | undefined} */
  #frame;
  #wheeled = 0;

  /**
   * @param {ShadowRoot} root
   * @param {{ step(slices: number): void, refresh(): void }} room
   */
  constructor(root, room) {
    this.root = root;
    this.room = room;
    this.element = find(root, "stage");
    this.overlay = find(root, "overlay", HTMLInputElement);
    this.strength = find(root, "opacity", HTMLInputElement);
    this.#listen();
    this.#wireTools();
  }

  get opacity() {
    return this.overlay.checked ? this.strength.valueAsNumber / 100 : 0;
  }

  /** The form in which the engine should send the slice. */
  get form() {
    return this.#viewer ? "sheet" : "still";
  }

  /**
   * Loads the viewer, once. It is large, so it waits for the first result.
   * @param {ArrayBuffer} scale
   */
  wake(scale) {
    if (this.#frame) return;
    this.#frame = viewerFrame({
      scale,
      started: (viewer) => {
        this.#viewer = viewer;
        // Go is still starting, and must not be called before it has returned.
        queueMicrotask(() => this.room.refresh());
      },
      drawn: (state) => this.#placed(state),
      stopped: () => {
        const running = this.#viewer;
        this.#viewer = undefined;
        this.#placed(undefined);
        if (running) this.room.refresh();
      },
    });
    this.element.prepend(this.#frame);
  }

  /** @param {Drawn | undefined} state */
  #placed(state) {
    this.#drawn = state;
    find(this.root, "room").classList.toggle("live", Boolean(state));
    const round = (/** @type {number} */ value) => Number(value.toPrecision(3));
    find(this.root, "readout").textContent = state
      ? `${state.zoom.toFixed(1)}×   W ${round(state.white - state.black)}   L ${round((state.white + state.black) / 2)}`
      : "";
  }

  /** Forgets zoom and window, as for another study. */
  reset() {
    this.#viewer?.reset();
  }

  /**
   * @param {Reply<Shown> | undefined} picture
   * @param {string} [form] that the picture is in
   */
  show(picture, form) {
    this.shown = picture?.value.width ? picture.value : undefined;
    this.element.classList.toggle("blank", !this.shown);
    for (const edge of /** @type {const} */ (["left", "right", "top", "bottom"])) {
      const side = this.shown?.edges[edge] ?? "";
      Object.assign(find(this.root, `edge-${edge}`), { textContent: side, title: side && `The patient's ${SIDES[side]}` });
    }
    if (!picture || !this.shown) return;
    if (form === "still") return paint(find(this.root, "still", HTMLCanvasElement), picture);
    this.#viewer?.opacity(this.opacity);
    this.#viewer?.show({ ...picture.value, pixels: picture.bytes.buffer });
  }

  #wireTools() {
    const on = (/** @type {string} */ id, /** @type {() => void} */ act) => find(this.root, id).addEventListener("click", act);
    const mark = oneOf(find(this.root, "tools"), (tool) => {
      this.tool = tool;
      find(this.root, "room").dataset.tool = tool;
      mark(tool);
    });
    this.overlay.oninput = this.strength.oninput = () => this.#fade();
    on("zoom-in", () => this.#viewer?.key("+", false, this.tool));
    on("zoom-out", () => this.#viewer?.key("-", false, this.tool));
    on("reset", () => this.#viewer?.reset());
    on("hide-peak", () => this.shown && this.#stroke({ radius: 2 * BRUSH_RADIUS, points: [this.shown.peak] }));
    on("unpaint", () => {
      this.strokes = [];
      this.room.refresh();
    });
  }

  #fade() {
    if (this.#viewer) this.#viewer.opacity(this.opacity);
    else this.room.refresh();
  }

  /** @param {Stroke} stroke */
  #stroke(stroke) {
    this.strokes.push(stroke);
    this.room.refresh();
  }

  /**
   * @param {MouseEvent} event
   * @returns {[number, number]}
   */
  #onStage({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  /**
   * @param {MouseEvent} event
   * @returns {[number, number]} shares of the slice's size
   */
  #onSlice(event) {
    const { clientWidth, clientHeight } = this.element;
    const size = this.shown ?? { width: 1, height: 1 };
    const scale = Math.min(clientWidth / size.width, clientHeight / size.height);
    const [width, height] = [size.width * scale, size.height * scale];
    const box = this.#drawn ?? { x: (clientWidth - width) / 2, y: (clientHeight - height) / 2, width, height };
    const [x, y] = this.#onStage(event);
    return [(x - box.x) / box.width, (y - box.y) / box.height];
  }

  #listen() {
    const stage = this.element;
    /** @type {{ pointer: number, stroke: Stroke } | undefined} */
    let painting;
    stage.oncontextmenu = (event) => event.preventDefault();
    stage.ondblclick = () => this.tool !== "brush" && this.#viewer?.reset();
    stage.onpointerdown = (event) => {
      stage.setPointerCapture(event.pointerId);
      if (this.tool === "brush" && event.button === 0) {
        painting = { pointer: event.pointerId, stroke: { radius: BRUSH_RADIUS, points: [this.#onSlice(event)] } };
        this.#stroke(painting.stroke);
      } else {
        this.#viewer?.press(...this.#onStage(event), event.pointerId, event.button === 2 ? "window" : this.tool);
      }
    };
    stage.onpointermove = (event) => {
      if (painting?.pointer === event.pointerId) {
        painting.stroke.points.push(this.#onSlice(event));
        this.room.refresh();
      } else if (stage.hasPointerCapture(event.pointerId)) {
        this.room.step(this.#viewer?.drag(...this.#onStage(event), event.pointerId) ?? 0);
      }
    };
    stage.onpointerup = stage.onpointercancel = (event) => {
      painting = undefined;
      this.#viewer?.release(event.pointerId);
    };
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    stage.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.#key(event)) return;
      event.preventDefault();
      event.stopPropagation();
    };
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    // In someone else's page, the wheel scrolls that page until the scan is clicked.
    if (!this.root.host.hasAttribute("standalone") && this.root.activeElement !== this.element) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_PIXELS_PER_SLICE);
    if (event.ctrlKey || !this.volume) return this.#viewer?.zoom(...this.#onStage(event), Math.exp(-pixels / 400));
    this.#wheeled += pixels;
    if (Math.abs(this.#wheeled) < WHEEL_PIXELS_PER_SLICE) return;
    this.room.step(-Math.sign(this.#wheeled));
    this.#wheeled = 0;
  }

  /**
   * Reports whether the key meant something.
   * @param {KeyboardEvent} event
   */
  #key({ key, shiftKey }) {
    if (this.volume && !shiftKey && key in STEPS) {
      this.room.step(STEPS[key]);
    } else if (key === "o") {
      this.overlay.click();
    } else {
      return this.#viewer?.key(key, shiftKey, this.tool);
    }
    return true;
  }
}
