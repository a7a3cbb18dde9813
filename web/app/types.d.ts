// The messages between the page and its two Go programs. They mirror internal/engine and cmd/wasm/viewer.
import type { Card, Result } from "../sulcus.js";

/** A file for the engine. It is `listed` if it was found in a folder, rather than chosen. */
export interface Entry {
  name: string;
  blob: Blob;
  listed?: boolean;
}

/** One sweep of the brush, in shares of the slice's size. */
export interface Stroke {
  radius: number;
  points: [number, number][];
}

export interface Request {
  op?: "load" | "unload" | "open" | "close" | "read" | "summarise" | "show" | "grid" | "scale" | "csv" | "run";
  model?: number;
  source?: number;
  study?: number;
  plane?: string;
  slice?: number;
  count?: number;
  verdicts?: unknown[];
  map?: string;
  layer?: string;
  channel?: number;
  strokes?: Stroke[];
  form?: "sheet" | "still" | "png";
  opacity?: number;
  occluding?: Occluding;
  classes?: string[];
  scaling?: string;
  size?: number;
  records?: Result[];
  batch?: Float32Array;
}

export interface Reply<Value> {
  value: Value;
  bytes: Uint8Array<ArrayBuffer>;
}

export interface ModelInfo {
  described: boolean;
  openSize: boolean;
  calibrated: boolean;
  outputs: number;
  classes: string[];
  input: [number, number, number];
  card: Card;
  maps: string[];
  layers: string[] | null;
}

export interface StudyInfo {
  name: string;
  failure?: Result;
  description?: string;
  note?: string;
  format: string;
  volume: boolean;
  voxels: number;
  plane: string;
  slices: Record<string, number>;
}

export interface Listing {
  studies: StudyInfo[];
  passedOver: { name: string; what: string }[];
}

export interface Part {
  records: Result[];
  suspicions: number[];
  verdicts: unknown[];
}

export interface Shown {
  record: Result;
  width: number;
  height: number;
  low: number;
  high: number;
  edges: Record<"left" | "right" | "top" | "bottom", string>;
  map: string;
  empty: boolean;
  peak: [number, number];
  /** In place of a picture whose map is unfinished. Asking again with it carries on. */
  occluding?: Occluding;
}

export interface Occluding {
  places: number;
  scores: number[];
}

export interface Grid {
  width: number;
  height: number;
  columns: number;
  rows: number;
  channels: number;
  strongest: number;
  size: [number, number];
}

/** Where the viewer drew the slice, in pixels of the stage, and with what greys. */
export interface Drawn {
  x: number;
  y: number;
  width: number;
  height: number;
  zoom: number;
  black: number;
  white: number;
}

export interface Viewer {
  show(sheet: Shown & { pixels: ArrayBuffer }): void;
  opacity(share: number): void;
  reset(): void;
  zoom(x: number, y: number, factor: number): void;
  press(x: number, y: number, pointer: number, tool: string): void;
  /** Returns by how many slices the drag has scrolled. */
  drag(x: number, y: number, pointer: number): number;
  release(pointer: number): void;
  /** Returns whether the key meant something. */
  key(name: string, shift: boolean, tool: string): boolean;
}

/** The class that Go's wasm_exec.js defines. */
export interface GoRuntime {
  new (): { importObject: WebAssembly.Imports; run(instance: WebAssembly.Instance): Promise<void> };
}
