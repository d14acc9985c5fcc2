// Zoom, search, tooltips and keys for the frames that svg.c draws.
import { find, fitLabel, formatShare, onKey } from "./common.js";

/** @import { Matcher } from "./search.js" */
/** @import { Tip } from "./tip.js" */

const MARGIN_PX = 10;
const LETTER_PX = 7;

/**
 * @typedef {object} Frame
 * @property {SVGGElement} element
 * @property {SVGRectElement} rect
 * @property {SVGTextElement | null} label
 * @property {string} name
 * @property {string} brief
 * @property {string} description
 * @property {number | undefined} id Its function's.
 * @property {number} level
 * @property {number} start
 * @property {number} width
 * @property {Frame | undefined} parent
 * @property {Frame[]} children
 */

/**
 * @param {SVGGElement} group
 * @returns {Frame[]} Each is followed by its descendants.
 */
function readFrames(group) {
  /** @type {Frame[]} */
  const path = [];
  return Array.from(group.querySelectorAll("g"), (element) => {
    const [level, start, width] = (element.dataset.box ?? "").split(" ").map(Number);
    const title = find("title", SVGTitleElement, element);
    const description = title.textContent ?? "";
    title.remove(); // Or the browser would add a slower tooltip of its own.
    element.ariaLabel = description;
    const name = description.split("\n")[0];
    const id = element.dataset.function;
    path[level] = {
      element,
      rect: find("rect", SVGRectElement, element),
      label: element.querySelector("text"),
      name,
      brief: element.dataset.brief ?? name,
      description,
      id: id === undefined ? undefined : Number(id),
      level,
      start,
      width,
      parent: path[level - 1],
      children: [],
    };
    path[level - 1]?.children.push(path[level]);
    return path[level];
  });
}

/**
 * @param {Frame} frame
 * @param {number} x
 * @param {number} width
 */
function placeFrame(frame, x, width) {
  frame.rect.setAttribute("x", x.toFixed(2));
  frame.rect.setAttribute("width", (width - Math.min(width / 4, 1)).toFixed(2));
  const room = Math.floor((width - 6) / LETTER_PX);
  const hasLabel = room > 0 && room >= Math.min(3, frame.brief.length);
  if (hasLabel && !frame.label) {
    frame.label = document.createElementNS("http://www.w3.org/2000/svg", "text");
    frame.label.setAttribute("y", String(frame.rect.y.baseVal.value + 12));
    frame.element.append(frame.label);
  }
  if (!frame.label) return;
  frame.label.textContent = hasLabel ? fitLabel(frame.brief, room) : "";
  frame.label.setAttribute("x", (x + 3).toFixed(1));
}

export class Flame {
  /**
   * @param {SVGGElement} group
   * @param {Tip} tip
   * @param {(frame: Frame) => void} choose Hears of a frame that the user picks.
   */
  constructor(group, tip, choose) {
    this.group = group;
    this.tip = tip;
    this.choose = choose;
    this.frames = readFrames(group);
    /** @type {Frame | undefined} */
    this.focus = this.frames[0];
    /** @type {Frame | undefined} */
    this.current = this.frames[0];
    this.current?.element.classList.add("current");

    const byRect = new Map(this.frames.map((frame) => [frame.rect, frame]));
    /** @param {Event} event */
    const frameAt = (event) => byRect.get(/** @type {SVGRectElement} */ (event.target));
    group.tabIndex = 0;
    group.role = "application";
    group.ariaLabel = "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.";
    group.onclick = (event) => this.pick(frameAt(event));
    group.onmousemove = (event) =>
      tip.show(frameAt(event)?.description ?? "", group, event.clientX, event.clientY);
    group.onmouseleave = () => tip.hide();
    group.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {Frame | undefined} frame */
  pick(frame) {
    if (!frame) return;
    this.moveTo(frame);
    this.zoom(frame);
    this.choose(frame);
  }

  /** @param {Frame | undefined} frame */
  zoom(frame = this.frames[0]) {
    this.focus = frame;
    this.layOut();
  }

  state() {
    return { zoom: this.focus?.level ? `${this.focus.level}-${this.focus.start}` : "" };
  }

  /** @param {URLSearchParams} state */
  restore(state) {
    this.zoom(this.frames.find((it) => `${it.level}-${it.start}` === state.get("zoom")));
    if (this.focus) this.moveTo(this.focus);
  }

  /** @param {Frame} frame */
  isShown(frame) {
    const { start, width } = this.focus ?? frame;
    return frame.start < start + width && frame.start + frame.width > start;
  }

  layOut() {
    const focus = this.focus;
    const room = (this.group.ownerSVGElement?.clientWidth ?? 0) - 2 * MARGIN_PX;
    if (!focus || room <= 0) return;
    for (const frame of this.frames) {
      const shown = this.isShown(frame);
      frame.element.style.display = shown ? "" : "none";
      frame.element.classList.toggle("outer", frame.level < focus.level);
      const x = (Math.max(frame.start - focus.start, 0) / focus.width) * room;
      if (shown) placeFrame(frame, MARGIN_PX + x, Math.min(frame.width / focus.width, 1) * room);
    }
  }

  /** @param {Frame} frame */
  moveTo(frame) {
    this.current?.element.classList.remove("current");
    this.current = frame;
    frame.element.classList.add("current");
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const current = this.current;
    if (!current) return;
    /** @param {Frame | undefined} frame */
    const go = (frame = current) => {
      this.moveTo(frame);
      frame.rect.scrollIntoView({ block: "nearest" });
      const box = frame.rect.getBoundingClientRect();
      this.tip.show(frame.description, this.group, box.left, box.top + 4);
    };
    const row = this.frames.filter((frame) => frame.level === current.level && this.isShown(frame));
    const children = current.children.filter((frame) => this.isShown(frame));
    const inward = () => go(children.sort((a, b) => b.width - a.width)[0]);
    const outward = () => go(current.parent);
    const isIcicle = this.group.classList.contains("icicle");
    onKey(event, {
      ArrowUp: isIcicle ? outward : inward,
      ArrowDown: isIcicle ? inward : outward,
      ArrowLeft: () => go(row[row.indexOf(current) - 1]),
      ArrowRight: () => go(row[row.indexOf(current) + 1]),
      Enter: () => this.pick(current),
      Escape: () => this.zoom(),
    });
  }

  /**
   * Marks the frames that match, and says what share of the whole they cover.
   * @param {Matcher | string} matches As the search box gives it.
   */
  search(matches) {
    const isNone = typeof matches === "string";
    let matched = 0;
    let unknown = 0;
    let coveredTo = 0;
    for (const frame of this.frames) {
      const isMerged = frame.element.classList.contains("merged");
      const isMatch = frame.level > 0 && !isMerged && !isNone && matches(frame);
      frame.element.classList.toggle("match", isMatch);
      if (frame.start < coveredTo) continue;
      if (isMerged) unknown += frame.width;
      if (isMatch) {
        matched += frame.width;
        coveredTo = frame.start + frame.width;
      }
    }
    const whole = this.frames[0]?.width ?? 0;
    const rest = unknown ? `, and at most ${formatShare(unknown, whole)} in merged frames` : "";
    return isNone ? matches : `Matched ${formatShare(matched, whole)}${rest}`;
  }

  /** @param {number} id A function whose frames get an outline. */
  mark(id) {
    for (const frame of this.frames) frame.element.classList.toggle("chosen", frame.id === id);
  }

  /** @param {number} id A function whose widest frame is scrolled to, and zoomed out to if need be. */
  reveal(id) {
    const own = this.frames.filter((frame) => frame.id === id).sort((a, b) => b.width - a.width);
    if (own.length && !own.some((frame) => this.isShown(frame))) this.zoom();
    const widest = own.find((frame) => this.isShown(frame));
    if (!widest) return;
    this.moveTo(widest);
    widest.rect.scrollIntoView({ block: "nearest" });
  }
}
