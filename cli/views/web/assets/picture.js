// Brings the flame graph to life where it is a file of its own.
import { find, make, matcher, onKey, showTip } from "./common.js";
import { Flame } from "./flame.js";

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

  // A fixed position in an SVG counts from its holder, so that follows the window.
  const tip = make("div", { className: "tip", hidden: true, role: "status" });
  const overlay = embed(picture, tip, "100%");
  overlay.style.pointerEvents = "none";
  const group = find(".frames", SVGGElement);
  const flame = new Flame(
    group,
    (text, x, y) => {
      overlay.setAttribute("y", String(scrollY));
      showTip(tip, text, x, y);
    },
    () => {},
  );

  const share = make("output", { id: "matched" });
  const search = make("input", {
    type: "search",
    placeholder: "Search ( / )",
    ariaLabel: "Search",
  });
  const reset = make("button", { onclick: () => flame.zoom() }, "Reset zoom");
  search.oninput = () => {
    const result = flame.search(matcher(search.value));
    share.textContent = search.value ? result : "";
  };
  const controls = make("div", { className: "controls" }, share, search, reset);
  embed(find(".words", SVGGElement), controls, "36");

  addEventListener("keydown", (event) => {
    if (event.target !== search)
      onKey(event, { "/": () => search.focus(), Escape: () => flame.zoom() });
  });
  addEventListener("resize", () => flame.layOut());
  flame.layOut();
  if (!group.classList.contains("icicle"))
    addEventListener("load", () => scrollTo(0, picture.clientHeight));
}

startPicture();
