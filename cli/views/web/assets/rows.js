// The timeline's rows, and what can be looked up in them.
import { formatCount, formatSize, formatTime, formatValue } from "./common.js";

/** @import { Func, HeapPoint, Measure, Reading, Slice, Trace } from "./types.js" */

const ROW_LIMIT = 500;
export const HEAP_ROWS = 3;

/** @typedef {[start: number, length: number]} Stretch */

/**
 * A thread has a heading, a row for each measure, and a row of slices for each depth.
 * @typedef {object} Row
 * @property {{ name: string, id: number, isFolded: boolean, pauses: Stretch[] }} thread
 * @property {Measure} [measure]
 * @property {Reading[]} [readings]
 * @property {Slice[]} [slices] In time order.
 * @property {HeapPoint[]} [heap] Of a process, which has a heading of its own.
 * @property {number} [band] Which of that chart's rows it is, from the bottom.
 */

/**
 * @param {Slice | Reading} item
 * @returns {item is Reading}
 */
function isReading(item) {
  return item.length === 3;
}

/**
 * A call says how long the tracer held it up, but not when. What its callees do not account for is
 * put in the longest gaps between those.
 * @param {(Slice | Reading)[]} items Each call comes after its callees.
 * @returns {Stretch[]} In time order.
 */
function placePauses(items) {
  /** @type {Stretch[]} */
  const pauses = [];
  /** @type {Slice[][]} By depth: those whose caller is still to come. */
  const waiting = [];
  for (const item of items) {
    if (isReading(item)) continue;
    const [, depth, start, length, paused] = item;
    const callees = waiting[depth + 1] ?? [];
    waiting.length = depth + 1;
    (waiting[depth] ??= []).push(item);
    let own = callees.reduce((ns, callee) => ns - callee[4], paused);
    if (own <= 0) continue;
    const ends = [...callees.map((it) => it[2]), start + length];
    const gaps = [start, ...callees.map((it) => it[2] + it[3])].map((at, i) => [at, ends[i] - at]);
    for (const [at, room] of gaps.sort((a, b) => b[1] - a[1])) {
      if (own > 0) pauses.push([at, Math.min(own, room)]);
      own -= room;
    }
  }
  return pauses.sort((a, b) => a[0] - b[0]);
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
      pauses: [],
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
    const thread = { name, id, isFolded: false, pauses: placePauses(items) };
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
    ...(functions.get(id)?.isProbe
      ? ["a static probe, which takes no time"]
      : functions.get(id)?.values[1] === null
        ? ["not timed: its time is its caller's"]
        : self === null
          ? [tooShort]
          : [`total: ${exactly(length - paused)}`, `self: ${ifMeasured(self)}`]),
    ...(paused ? [`held up by the tracer (hatched): ${formatTime(paused)} more`] : []),
    ...trace.measures.map((it, i) => `${it.name}: ${formatValue(counts[i], it.unit)}`),
  ].join("\n");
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
