// The whole public surface. It is described in sulcus.d.ts.

// The first five are named here only to be fetched a round trip sooner.
import "./app/assets.js";
import "./app/contents.js";
import "./app/engine.js";
import "./app/reading.js";
import "./app/unfuse.js";
import { SulcusViewer } from "./app/element.js";

export { load } from "./app/model.js";
export { SulcusViewer };

if (!customElements.get("sulcus-viewer")) customElements.define("sulcus-viewer", SulcusViewer);
