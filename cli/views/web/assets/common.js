// Small helpers for elements, numbers and searches. Text from a trace only ever becomes a text node.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (Object.assign(element, properties));
}

/**
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 * @param {ParentNode} within
 * @returns {Kind}
 */
export function find(selector, kind, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`${selector} is missing`);
  return element;
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en-US");
}

/**
 * As the terminal views write it: the last digit is cut, not rounded.
 * @param {number} ns
 */
export function formatTime(ns) {
  const [scale, unit] = ns >= 1e9 ? [1e6, "s"] : ns >= 1e6 ? [1e3, "ms"] : [1, "us"];
  return `${(Math.floor(ns / scale) / 1000).toFixed(3)} ${unit}`;
}

/** @param {number} bytes */
export function formatSize(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return power ? `${(bytes / 1000 ** power).toFixed(1)} ${" kMGT"[power]}B` : `${bytes} B`;
}

/**
 * @param {number | null} value
 * @param {string} unit "ns", "bytes" or none.
 */
export function formatValue(value, unit) {
  if (value === null) return "n/a";
  return unit === "ns" ? formatTime(value) : (unit ? formatSize : formatCount)(value);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
}

/**
 * Text matches itself, and also as a regular expression if it is one. Case counts only if it has a
 * capital. Empty text matches nothing.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
export function matcher(text) {
  const anyCase = text === text.toLowerCase();
  /** @type {RegExp | undefined} */
  let pattern;
  try {
    pattern = new RegExp(text, anyCase ? "i" : "");
  } catch {
    // It is being typed, or it is a name such as "operator(".
  }
  return (name) =>
    text !== "" && ((anyCase ? name.toLowerCase() : name).includes(text) || !!pattern?.test(name));
}

/**
 * Shows a tooltip near a point of the window, or hides it if there is no text.
 * @param {HTMLElement} tip
 * @param {string} text
 */
export function showTip(tip, text, x = 0, y = 0) {
  tip.textContent = text;
  tip.hidden = !text;
  const above = y + 18 + tip.offsetHeight > innerHeight;
  tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, above ? y - 12 - tip.offsetHeight : y + 18)}px`;
}

/**
 * Runs the action that has the name of a key, unless the browser has a use for that key.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => void) | undefined>} actions
 */
export function onKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}
