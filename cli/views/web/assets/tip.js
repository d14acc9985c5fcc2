// The one tooltip. It goes when what it is about has moved.
import { make } from "./common.js";

export class Tip {
  /** @param {() => void} prepare Runs before it is placed. */
  constructor(prepare = () => {}) {
    this.prepare = prepare;
    this.element = make("div", { id: "tip", className: "tip", hidden: true, role: "status" });
    this.hasMoved = () => false;
    addEventListener("scroll", () => this.hasMoved() && this.hide(), { capture: true });
    for (const type of ["focusout", "resize", "popstate"])
      addEventListener(type, () => this.hide());
    addEventListener("wheel", () => this.hide(), { capture: true, passive: true });
  }

  hide() {
    this.element.hidden = true;
    this.element.textContent = "";
  }

  /**
   * @param {string} text Empty for none.
   * @param {Element} anchor Moves with what the text is about.
   * @param {number} x In the window.
   * @param {number} y
   */
  show(text, anchor, x, y) {
    const { element } = this;
    const { top } = anchor.getBoundingClientRect();
    this.hasMoved = () => anchor.getBoundingClientRect().top !== top;
    this.prepare();
    element.textContent = text;
    element.hidden = !text;
    const above = y + 18 + element.offsetHeight > innerHeight;
    element.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - element.offsetWidth - 20))}px`;
    element.style.top = `${Math.max(0, above ? y - 12 - element.offsetHeight : y + 18)}px`;
  }
}
