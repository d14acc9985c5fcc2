// The timeline's rows, and how each kind is drawn.
import { formatCount, formatSize, formatTime, formatValue } from "./common.js";

/** @import { Func, HeapPoint, Measure, Reading, Slice, Trace } from "./types.js" */

export const ROW_PX = 17;
const ROW_LIMIT = 500;
const HEAP_ROWS = 3;

/**
 * A thread has a heading, a row for each measure, and a row of slices for each depth.
 * @typedef {object} Row
 * @property {{ name: string, id: number, isFolded: boolean }} thread
 * @property {Measure} [measure]
 * @property {Reading[]} [readings]
 * @property {Slice[]} [slices] In time order.
 * @property {HeapPoint[]} [heap] Of a process, which has a heading of its own.
 * @property {number} [band] Which of that chart's rows it is, from the bottom.
 */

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
 * @property {Set<number>} matched
 */

/**
 * @param {Slice | Reading} item
 * @returns {item is Reading}
 */
function isReading(item) {
  return item.length === 3;
}

/**
 * @param {Trace} trace
 * @returns {Row[]}
 */
export function makeRows(trace) {
  const heaps = trace.heaps.flatMap(({ pid, points }) => {
    const most = points.reduce((bytes, point) => Math.max(bytes, point[1]), 0);
    const thread = {
      name: `heap of process ${pid}, at most ${formatSize(most)}`,
      id: -1,
      isFolded: false,
    };
    const bands = Array.from({ length: HEAP_ROWS }, (_, i) => HEAP_ROWS - 1 - i);
    return [{ thread }, ...bands.map((band) => ({ thread, heap: points, band }))];
  });
  return [...heaps, ...makeThreadRows(trace)];
}

/**
 * @param {Trace} trace
 * @returns {Row[]}
 */
function makeThreadRows(trace) {
  return trace.threads.flatMap(({ name, id, items }) => {
    const thread = { name, id, isFolded: false };
    /** @type {Reading[][]} */
    const readings = trace.measures.map(() => []);
    /** @type {Reading[][]} */
    const starts = trace.measures.map(() => []);
    /** @type {Slice[][]} */
    const depths = [];
    let deeper = 0;
    for (const item of items) {
      if (isReading(item)) {
        readings[item[0]].push(item);
        continue;
      }
      if (item[1] < ROW_LIMIT) (depths[item[1]] ??= []).push(item);
      else deeper++;
      // The reading at a call's end comes just before it, and gives the one at its start.
      readings.forEach((series, i) => {
        const [count, last] = [item[7 + i], series.at(-1)];
        if (typeof count === "number" && count && last)
          starts[i].push([i, item[2], last[2] - count]);
      });
    }
    readings.forEach((series, i) => {
      readings[i] = series.concat(starts[i]).sort((a, b) => a[1] - b[1] || a[2] - b[2]);
    });
    if (deeper) thread.name += `, without ${formatCount(deeper)} calls deeper than ${ROW_LIMIT}`;
    const counted = trace.measures.map((measure, i) => ({
      thread,
      measure,
      readings: readings[i],
    }));
    return [
      { thread },
      ...counted.filter((row) => row.readings.at(-1)?.[2]),
      ...depths.map((slices) => ({ thread, slices })),
    ];
  });
}

/**
 * The index of the first item that is late enough.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => boolean} isLateEnough
 */
export function firstIndex(items, isLateEnough, low = 0) {
  for (let high = items.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (isLateEnough(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The count at a time. Between two readings it is taken to grow evenly.
 * @param {Reading[]} readings
 * @param {number} time
 */
export function countAt(readings, time) {
  const index = firstIndex(readings, (reading) => reading[1] > time);
  const [before, after] = [readings[index - 1], readings[index]];
  if (!before || !after) return before?.[2] ?? 0;
  return before[2] + ((after[2] - before[2]) * (time - before[1])) / (after[1] - before[1]);
}

/**
 * @param {Slice} slice
 * @param {Trace} trace
 * @param {Map<number, Func>} functions
 */
export function describeSlice(
  [id, , start, length, paused, self, remark, ...rest],
  trace,
  functions,
) {
  /** @param {number} ns */
  const exactly = (ns) =>
    trace.tick ? `about ${formatTime(ns)}` : `${formatTime(ns)} = ${formatCount(ns)} ns`;
  const tooShort = `not measured: the clock ticks every ${formatTime(trace.tick)}`;
  /** @param {number} ns */
  const ifMeasured = (ns) => (ns < trace.leastMeasured ? tooShort : exactly(ns));
  const note = trace.remarks[remark];
  if (id === null) return `[${note}]\nstart: ${exactly(start)}\nlength: ${ifMeasured(length)}`;
  const counts = /** @type {(number | null)[]} */ (rest);
  const [given, result, cause] = rest.slice(trace.measures.length);
  return [
    `${functions.get(id)?.name}${note ? ` (${note})` : ""}`,
    ...(given ? [`arguments: ${given}`] : []),
    ...(result ? [`result: ${result}`] : []),
    ...(cause ? [`${cause}; click, then J jumps there`] : []),
    `start: ${exactly(start)}`,
    ...(functions.get(id)?.values[1] === null
      ? ["not timed: its time is its caller's"]
      : self === null
        ? [tooShort]
        : [`total: ${exactly(length - paused)}`, `self: ${ifMeasured(self)}`]),
    ...(paused ? [`held up by the tracer: ${formatTime(paused)} more`] : []),
    ...trace.measures.map(({ name, unit }, i) => `${name}: ${formatValue(counts[i], unit)}`),
  ].join("\n");
}

/** @param {string} name Of a wait or a measure. */
function measureColor(name) {
  return name === "blocked" ? "#6aa5ee" : /^pre-?empted$/.test(name) ? "#b49cf0" : "#58c28a";
}

/**
 * @param {View} view
 * @param {Slice} slice
 * @param {number} y
 * @returns {number} The pixel at which it ends.
 */
function drawSlice(view, [id, , start, length, , , remark], y) {
  const { context } = view;
  const func = id === null ? undefined : view.functions.get(id);
  const left = Math.max((start - view.from) * view.scale, -2);
  const width = Math.max(
    Math.min((start + length - view.from) * view.scale, view.width + 2) - left,
    1,
  );
  if (!func) context.fillStyle = measureColor(view.remarks[remark]);
  else if (view.matched.has(func.id)) context.fillStyle = view.color("--match");
  else context.fillStyle = `#${func.color.toString(16)}`;
  context.fillRect(left, y, width > 4 ? width - 1 : width, ROW_PX - 1);
  if (id === view.chosen)
    context.strokeRect(left + 0.5, y + 0.5, Math.max(width - 2, 0), ROW_PX - 2);
  const room = Math.floor((width - 8) / 7);
  if (room >= 3) {
    const name = func?.brief ?? `[${view.remarks[remark]}]`;
    context.fillStyle = "#1d1608";
    const text = name.length > room ? `${name.slice(0, room - 1)}\u2026` : name;
    context.fillText(text, Math.max(left, 0) + 3, y + 12);
  }
  return left + width;
}

/**
 * Of the slices that end in one pixel, only the first is drawn.
 * @param {View} view
 * @param {Slice[]} slices
 * @param {number} y
 */
function drawSlices(view, slices, y) {
  const to = view.from + view.width / view.scale;
  for (let time = view.from, index = -1; ;) {
    index = firstIndex(slices, (slice) => slice[2] + slice[3] >= time, index + 1);
    if (index >= slices.length || slices[index][2] > to) return;
    time = view.from + drawSlice(view, slices[index], y) / view.scale;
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
 * The most that is live at any moment of a stretch.
 * @param {HeapPoint[]} points
 * @param {number} from
 * @param {number} to
 */
export function heapWithin(points, from, to) {
  const [first, end] = [from, to].map((time) => firstIndex(points, (it) => it[0] > time));
  return points.slice(Math.max(first - 1, 0), end).reduce((most, it) => Math.max(most, it[1]), 0);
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
  if (slices) return drawSlices(view, slices, y);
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
