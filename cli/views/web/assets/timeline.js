// The timeline's zoom, pointer and keys. Only the rows in sight are drawn.
import { find, formatSize, formatValue, onKey } from "./common.js";
import {
  ROW_PX,
  countAt,
  describeSlice,
  drawAxis,
  drawRow,
  firstIndex,
  heapWithin,
  makeRows,
} from "./lanes.js";

/** @import { Row } from "./lanes.js" */
/** @import { Func, Slice, Trace } from "./types.js" */

const LEAST_SPAN_NS = 20;

export class Timeline {
  /**
   * @param {HTMLElement} pane
   * @param {Trace} trace
   * @param {Map<number, Func>} functions
   * @param {(text: string, x?: number, y?: number) => void} tell Shows a tooltip.
   * @param {(id: number) => void} choose
   */
  constructor(pane, trace, functions, tell, choose) {
    this.pane = pane;
    this.trace = trace;
    this.functions = functions;
    this.tell = tell;
    this.choose = choose;
    this.canvas = find("canvas", HTMLCanvasElement, pane);
    this.allRows = makeRows(trace);
    this.rows = this.allRows;
    this.chosen = -1;
    /** @type {Set<number>} */
    this.matched = new Set();
    /** @type {Slice | undefined} The last that was gone to. */
    this.current = undefined;

    this.first = Infinity;
    this.last = 0;
    for (const { slices } of this.rows) {
      if (!slices) continue;
      const [, , start, length] = slices[slices.length - 1];
      this.first = Math.min(this.first, slices[0][2]);
      this.last = Math.max(this.last, start + length);
    }
    this.first = Math.min(this.first, this.last);
    this.from = this.first;
    this.span = Math.max(this.last - this.first, LEAST_SPAN_NS);
    this.listen();
  }

  listen() {
    const { pane, canvas } = this;
    let dragged = 0;
    pane.onscroll = () => this.draw();
    pane.onkeydown = (event) => this.press(event);
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      this.tell(event.buttons ? "" : this.describe(event), event.clientX, event.clientY);
      if (!event.buttons) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      pane.scrollTop -= event.movementY;
      this.show(this.from - (event.movementX / pane.clientWidth) * this.span, this.span);
    };
    canvas.onpointerleave = () => this.tell("");
    canvas.onclick = (event) => dragged < 4 && this.click(event);
    canvas.ondblclick = (event) => {
      const { slice } = this.locate(event);
      if (slice) this.frame(slice);
    };
    canvas.onwheel = (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(1.004 ** event.deltaY, event.offsetX / pane.clientWidth);
      } else if (event.deltaX) {
        this.show(this.from + (event.deltaX / pane.clientWidth) * this.span, this.span);
      }
    };
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const [closer, further] = [() => this.zoom(1 / 1.5), () => this.zoom(1.5)];
    const earlier = () => this.show(this.from - this.span / 5, this.span);
    const later = () => this.show(this.from + this.span / 5, this.span);
    this.tell("");
    onKey(event, {
      ...{ "+": closer, "=": closer, w: closer, "-": further, s: further },
      ...{ ArrowLeft: earlier, a: earlier, ArrowRight: later, d: later },
      n: () => this.step(1),
      p: () => this.step(-1),
      ...{ j: () => this.goToWaker(), J: () => this.goToWaker() },
      Escape: () => this.show(),
    });
  }

  show(from = 0, span = Infinity) {
    this.span = Math.max(Math.min(span, this.last - this.first), LEAST_SPAN_NS);
    this.from = Math.max(Math.min(from, this.last - this.span), this.first);
    this.draw();
  }

  /**
   * @param {number} factor
   * @param {number} pivot The share of the width that stays in place.
   */
  zoom(factor, pivot = 0.5) {
    const span = Math.max(this.span * factor, LEAST_SPAN_NS);
    this.show(this.from + pivot * (this.span - span), span);
  }

  /** @param {Slice} slice */
  frame([, , start, length]) {
    this.show(start - length / 4, 1.5 * length);
  }

  /** @param {MouseEvent} event */
  locate({ offsetX, offsetY }) {
    const index = Math.floor((offsetY + this.pane.scrollTop) / ROW_PX) - 1;
    /** @type {Row | undefined} */
    const row = offsetY < ROW_PX ? undefined : this.rows[index];
    const pixel = this.span / this.pane.clientWidth;
    const time = this.from + offsetX * pixel;
    const next = row?.slices?.[firstIndex(row.slices, (it) => it[2] + it[3] >= time - pixel)];
    return { row, time, slice: next && next[2] <= time + pixel ? next : undefined };
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const { row, time, slice } = this.locate(event);
    if (slice) return describeSlice(slice, this.trace, this.functions);
    const pixel = this.span / this.pane.clientWidth;
    if (row?.heap) return `heap\n${formatSize(heapWithin(row.heap, time, time + pixel))} live`;
    if (!row?.measure || !row.readings) return "";
    const count = formatValue(Math.round(countAt(row.readings, time)), row.measure.unit);
    return `${row.measure.name}\nabout ${count} so far`;
  }

  /** @param {MouseEvent} event */
  click(event) {
    const { row, slice } = this.locate(event);
    if (slice && slice[0] !== null) {
      this.current = slice;
      this.choose(slice[0]);
    } else if (row && !row.slices && !row.measure && !row.heap) {
      this.fold(row, !row.thread.isFolded);
    }
  }

  /**
   * @param {Row} row Any of the thread's.
   * @param {boolean} isFolded
   */
  fold({ thread }, isFolded) {
    thread.isFolded = isFolded;
    this.rows = this.allRows.filter((row) => !(row.slices ?? row.heap) || !row.thread.isFolded);
    this.draw();
  }

  /** The chosen function's calls, in time order. */
  calls() {
    return this.allRows
      .flatMap((row) =>
        (row.slices ?? []).filter(([id]) => id === this.chosen).map((slice) => ({ row, slice })),
      )
      .sort((a, b) => a.slice[2] - b.slice[2]);
  }

  /** @param {{ row: Row, slice: Slice } | undefined} call */
  goTo(call) {
    const { pane } = this;
    const box = pane.getBoundingClientRect();
    if (!call) return this.tell("The timeline has no such call.", box.left, box.top);
    this.current = call.slice;
    this.fold(call.row, false);
    const y = (this.rows.indexOf(call.row) + 1) * ROW_PX;
    pane.scrollTop = y - pane.clientHeight / 3;
    this.frame(call.slice);
    const text = describeSlice(call.slice, this.trace, this.functions);
    this.tell(text, box.right, box.top + y - pane.scrollTop);
  }

  /** @param {number} direction */
  step(direction) {
    const calls = this.calls();
    const index = calls.findIndex(({ slice }) => slice === this.current);
    const nearest = firstIndex(calls, ({ slice }) => slice[2] >= this.from) - Number(direction < 0);
    this.goTo(calls[index < 0 ? nearest : index + direction]);
  }

  /** Goes from the last wait that was clicked to its waker's innermost call, or else its nearest. */
  goToWaker() {
    const [, , , waker, when] = this.current?.slice(7 + this.trace.measures.length) ?? [];
    const time = Number(when);
    const nearest = this.allRows.flatMap((row) => {
      const slices = row.thread.id === waker && row.slices ? row.slices : [];
      const slice = slices[firstIndex(slices, (it) => it[2] > time) - 1];
      return slice ? [{ row, slice, gap: Math.max(time - slice[2] - slice[3], 0) }] : [];
    });
    this.goTo(nearest.reverse().sort((a, b) => a.gap - b.gap)[0]);
  }

  goToSlowest() {
    this.goTo(this.calls().sort((a, b) => b.slice[3] - b.slice[4] - a.slice[3] + a.slice[4])[0]);
  }

  draw() {
    const { pane, canvas } = this;
    const context = canvas.getContext("2d");
    if (pane.hidden || !context) return;
    find("#lanes", HTMLElement).style.height = `${(this.rows.length + 1) * ROW_PX}px`;
    const [width, height] = [pane.clientWidth, pane.clientHeight];
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(pane);
    context.font = `11.5px ${style.getPropertyValue("--mono")}`;
    context.strokeStyle = style.getPropertyValue("--ink");
    const view = {
      context,
      from: this.from,
      scale: width / this.span,
      width,
      color: (/** @type {string} */ name) => style.getPropertyValue(name),
      functions: this.functions,
      remarks: this.trace.remarks,
      chosen: this.chosen,
      matched: this.matched,
    };
    const top = pane.scrollTop;
    const first = Math.max(Math.floor(top / ROW_PX) - 1, 0);
    this.rows
      .slice(first, Math.ceil((top + height) / ROW_PX))
      .forEach((row, i) => drawRow(view, row, (first + i + 1) * ROW_PX - top));
    drawAxis(view);
    pane.dataset.range = `${Math.round(this.from)} ${Math.round(this.from + this.span)}`;
  }
}
