// Small helpers for elements, numbers and labels. Text from a trace only ever becomes a text node.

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
 * Shortens a name. Its scopes go first, from the outermost. svg.c does the same.
 * @param {string} name
 * @param {number} room In letters.
 */
export function fitLabel(name, room) {
  const letters = [...name];
  let [start, depth] = [0, 0];
  for (let at = 0; at < letters.length && letters.length - start + Math.sign(start) > room; at++) {
    depth += Number("<(".includes(letters[at])) - Number(">)".includes(letters[at]));
    if (depth <= 0 && letters[at] === ":" && letters[at + 1] === ":") start = at + 2;
  }
  const rest = letters.slice(start);
  if (rest.length > room) return `${rest.slice(0, room - 1).join("")}\u2026`;
  return (start && rest.length < room ? "\u2026" : "") + rest.join("");
}

/**
 * Runs the action that has the name of a key, unless the browser has a use for that key.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => void) | undefined>} actions
 */
export function onKey(event, actions) {
  const action = actions[event.key];
  if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
