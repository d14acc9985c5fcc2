// How each kind of the timeline's rows is drawn.
import { fitLabel, formatValue } from "./common.js";
import { HEAP_ROWS, countAt, firstIndex, heapWithin } from "./rows.js";

/** @import { Row, Stretch } from "./rows.js" */
/** @import { Func, HeapPoint, Measure, Reading, Slice } from "./types.js" */

export const ROW_PX = 17;
const HATCH_PX = 6;

/**
 * What is in sight.
 * @typedef {object} View
 * @property {CanvasRenderingContext2D} context
 * @property {number} from
 * @property {number} scale Pixels a nanosecond.
 * @property {number} width
 * @property {(name: string) => string} color One of the theme's.
 * @property {Map<number, Func>} functions
 * @property {string[]} remarks
 * @property {number} chosen
 * @property {Slice | undefined} current
 * @property {Set<number>} matched
 */

/** @param {string} name Of a wait or a measure. */
function measureColor(name) {
  return name === "blocked" ? "#6aa5ee" : name === "pre-empted" ? "#b49cf0" : "#58c28a";
}

/**
 * Stripes the parts of a call in which the tracer held it up.
 * @param {View} view
 * @param {Slice} slice
 * @param {Stretch[]} pauses
 * @param {number} y
 */
function hatchPauses({ context, from, scale, width, color }, [, , start, length], pauses, y) {
  const end = Math.min(start + length, from + width / scale);
  let index = firstIndex(pauses, (it) => it[0] + it[1] > Math.max(start, from));
  for (; index < pauses.length && pauses[index][0] < end; index++) {
    const left = Math.max((pauses[index][0] - from) * scale, 0);
    const right = (Math.min(pauses[index][0] + pauses[index][1], end) - from) * scale;
    if (right - left < 1) continue;
    context.save();
    context.beginPath();
    context.rect(left, y, right - left, ROW_PX - 1);
    context.fillStyle = "#e4e4e4";
    context.fill();
    context.clip();
    context.beginPath();
    for (let x = left - ROW_PX; x < right; x += HATCH_PX) {
      context.moveTo(x, y + ROW_PX);
      context.lineTo(x + ROW_PX, y);
    }
    context.lineWidth = 1;
    context.strokeStyle = color("--hatch");
    context.stroke();
    context.restore();
  }
}

/**
 * A probe has no length, so it is a diamond.
 * @param {View} view
 * @param {number} x
 * @param {number} y
 */
function drawProbe({ context, color }, x, y) {
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x + 5, y + 8);
  context.lineTo(x, y + 16);
  context.lineTo(x - 5, y + 8);
  context.fillStyle = color("--accent");
  context.fill();
}

/**
 * @param {View} view
 * @param {Slice} slice
 * @param {Stretch[]} pauses
 * @param {number} y
 * @returns {number} The pixel at which it ends.
 */
function drawSlice(view, slice, pauses, y) {
  const [id, , start, length, paused, , remark] = slice;
  const { context } = view;
  const func = id === null ? undefined : view.functions.get(id);
  const left = Math.max((start - view.from) * view.scale, -2);
  const width = Math.max(
    Math.min((start + length - view.from) * view.scale, view.width + 2) - left,
    1,
  );
  if (func?.isProbe) drawProbe(view, left, y);
  if (!func) context.fillStyle = measureColor(view.remarks[remark]);
  else if (view.matched.has(func.id)) context.fillStyle = view.color("--match");
  else context.fillStyle = `#${func.color?.toString(16)}`;
  context.fillRect(left, y, width > 4 ? width - 1 : width, ROW_PX - 1);
  if (paused * view.scale >= 1) hatchPauses(view, slice, pauses, y);
  context.lineWidth = slice === view.current ? 4 : 2;
  if (id === view.chosen) context.strokeRect(left + 1, y + 1, Math.max(width - 3, 0), ROW_PX - 3);
  const room = Math.floor((width - 8) / 7);
  if (room >= 3) {
    const name = func?.brief ?? `[${view.remarks[remark]}]`;
    context.fillStyle = "#1d1608";
    context.fillText(fitLabel(name, room), Math.max(left, 0) + 4, y + 12);
  }
  return left + width;
}

/**
 * Of the slices that end in one pixel, only the first is drawn.
 * @param {View} view
 * @param {Slice[]} slices
 * @param {Stretch[]} pauses
 * @param {number} y
 */
function drawSlices(view, slices, pauses, y) {
  const to = view.from + view.width / view.scale;
  for (let time = view.from, index = -1; ;) {
    index = firstIndex(slices, (slice) => slice[2] + slice[3] >= time, index + 1);
    if (index >= slices.length || slices[index][2] > to) return;
    time = view.from + drawSlice(view, slices[index], pauses, y) / view.scale;
  }
}

/**
 * A bar for the growth in each pixel. A state's is full where the thread was in it all the time.
 * @param {View} view
 * @param {Measure} measure
 * @param {Reading[]} readings
 * @param {number} y
 */
function drawMeasure(view, measure, readings, y) {
  const { context } = view;
  /** @param {number} x */
  const at = (x) => countAt(readings, view.from + x / view.scale);
  const growths = Array.from({ length: view.width }, (_, x) => at(x + 1) - at(x));
  const full = measure.isState ? 1 / view.scale : Math.max(...growths);
  context.fillStyle = measureColor(measure.name);
  growths.forEach((growth, x) => {
    const height = growth > 0 ? Math.max(Math.min(growth / full, 1) * (ROW_PX - 3), 1) : 0;
    context.fillRect(x, y + ROW_PX - 2 - height, 1, height);
  });
  const text = `${measure.name} ${formatValue(Math.round(at(view.width) - at(0)), measure.unit)}`;
  context.globalAlpha = 0.75;
  context.fillStyle = view.color("--paper");
  context.fillRect(0, y, context.measureText(text).width + 16, ROW_PX - 2);
  context.globalAlpha = 1;
  context.fillStyle = view.color("--ink");
  context.fillText(text, 10, y + 11);
}

/**
 * @param {View} view
 * @param {HeapPoint[]} points
 * @param {number} band
 * @param {number} y
 */
function drawHeap(view, points, band, y) {
  const most = heapWithin(points, -1, Infinity) || 1;
  view.context.fillStyle = measureColor("heap");
  for (let x = 0; x < view.width; x++) {
    const bytes = heapWithin(points, view.from + x / view.scale, view.from + (x + 1) / view.scale);
    const height = Math.min(Math.max((bytes / most) * HEAP_ROWS - band, 0), 1) * ROW_PX;
    view.context.fillRect(x, y + ROW_PX - 1 - height, 1, height);
  }
}

/**
 * @param {View} view
 * @param {Row} row
 * @param {number} y
 */
export function drawRow(view, { thread, measure, readings, slices, heap, band = 0 }, y) {
  if (heap) return drawHeap(view, heap, band, y);
  if (slices) return drawSlices(view, slices, thread.pauses, y);
  if (measure && readings) return drawMeasure(view, measure, readings, y);
  view.context.fillStyle = view.color("--panel");
  view.context.fillRect(0, y, view.width, ROW_PX - 1);
  view.context.fillStyle = view.color("--ink");
  view.context.fillText(`${thread.isFolded ? "\u25b8" : "\u25be"} ${thread.name}`, 10, y + 12);
}

/** @param {View} view */
export function drawAxis(view) {
  const { context } = view;
  const least = Math.max(130 / view.scale, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const to = view.from + view.width / view.scale;
  const [digits, unit] = to >= 1e9 ? [9, "s"] : to >= 1e6 ? [6, "ms"] : [3, "us"];
  const decimals = Math.max(digits - Math.floor(Math.log10(step)), 0);
  context.fillStyle = view.color("--paper");
  context.fillRect(0, 0, view.width, ROW_PX);
  context.fillStyle = view.color("--faint");
  for (let time = Math.ceil(view.from / step) * step; time < to; time += step) {
    const x = Math.round((time - view.from) * view.scale);
    context.fillRect(x, 2, 1, ROW_PX - 3);
    context.fillText(`${(time / 10 ** digits).toFixed(decimals)} ${unit}`, x + 4, 12);
  }
}
