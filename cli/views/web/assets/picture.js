// Brings the flame graph to life where it is a file of its own.
import { followAddress } from "./address.js";
import { find, make, onKey } from "./common.js";
import { Flame } from "./flame.js";
import { Search } from "./search.js";
import { Tip } from "./tip.js";

/**
 * Puts HTML in the picture.
 * @param {Element} parent
 * @param {HTMLElement} content
 * @param {string} height
 */
function embed(parent, content, height) {
  const holder = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
  holder.setAttribute("width", "100%");
  holder.setAttribute("height", height);
  holder.append(content);
  parent.append(holder);
  return holder;
}

function startPicture() {
  const picture = find("svg", SVGSVGElement);
  picture.removeAttribute("viewBox");
  picture.setAttribute("width", "100%");
  picture.style.minHeight = "100vh"; // Nothing shows outside it, not even a tooltip.

  // A fixed position in an SVG counts from its holder, so that follows the window.
  const tip = new Tip(() => overlay.setAttribute("y", String(scrollY)));
  const overlay = embed(picture, tip.element, "100%");
  overlay.style.pointerEvents = "none";
  const group = find(".frames", SVGGElement);
  const flame = new Flame(group, tip, () => {});

  const share = make("output", { id: "matched" });
  const search = new Search(() => (share.textContent = flame.search(search.matcher())));
  const reset = make("button", { onclick: () => flame.zoom() }, "Reset zoom");
  const controls = make("div", { className: "controls" }, share, ...search.elements, reset);
  embed(find(".words", SVGGElement), controls, "36");
  picture.append(overlay);

  addEventListener("keydown", (event) => {
    if (event.target !== search.box)
      onKey(event, { "/": () => search.box.focus(), Escape: () => flame.zoom() });
  });
  addEventListener("resize", () => flame.layOut());
  followAddress(
    () => ({ ...flame.state(), ...search.state() }),
    (state) => [flame, search].forEach((it) => it.restore(state)),
  );
  if (!group.classList.contains("icicle"))
    addEventListener("load", () => scrollTo(0, picture.clientHeight));
}

startPicture();
