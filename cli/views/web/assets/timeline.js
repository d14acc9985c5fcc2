// The timeline's zoom, pointer and keys. Only the rows in sight are drawn.
import { find, formatSize, formatTime, formatValue, onKey } from "./common.js";
import { ROW_PX, drawAxis, drawRow } from "./lanes.js";
import { countAt, describeSlice, firstIndex, heapWithin, makeRows } from "./rows.js";

/** @import { Row } from "./rows.js" */
/** @import { Tip } from "./tip.js" */
/** @import { Func, Slice, Trace } from "./types.js" */

const LEAST_SPAN_NS = 20;
const LEAST_DRAG_PX = 4;

export class Timeline {
  /**
   * @param {HTMLElement} pane
   * @param {Trace} trace
   * @param {Map<number, Func>} functions
   * @param {Tip} tip
   * @param {(id: number) => void} choose
   */
  constructor(pane, trace, functions, tip, choose) {
    this.pane = pane;
    this.trace = trace;
    this.functions = functions;
    this.tip = tip;
    this.choose = choose;
    this.canvas = find("canvas", HTMLCanvasElement, pane);
    this.lanes = find("#lanes", HTMLElement, pane);
    this.allRows = makeRows(trace);
    this.rows = this.allRows;
    this.chosen = -1;
    /** @type {Set<number>} */
    this.matched = new Set();
    /** @type {Slice | undefined} The last that was gone to. */
    this.current = undefined;
    /** Whether the view has stayed put since, so that n and p go on from that call. */
    this.isAtCurrent = false;
    /** @type {[from: number, to: number] | undefined} The pixels that are being dragged over. */
    this.selection = undefined;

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
    let [pressedX, dragged] = [0, 0];
    pane.onscroll = () => this.draw();
    pane.onkeydown = (event) => this.press(event);
    canvas.onpointerdown = (event) => {
      [pressedX, dragged] = [event.offsetX, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const text = event.buttons ? "" : this.describe(event);
      this.tip.show(text, this.lanes, event.clientX, event.clientY);
      if (!event.buttons) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      if (event.shiftKey || event.buttons !== 1 || event.pointerType === "touch") {
        pane.scrollTop -= event.movementY;
        return this.show(this.from - (event.movementX / pane.clientWidth) * this.span, this.span);
      }
      const [from, to] = [pressedX, event.offsetX].sort((a, b) => a - b);
      this.selection = to - from < LEAST_DRAG_PX ? undefined : [from, to];
      this.draw();
    };
    canvas.onpointerup = () => {
      if (!this.selection) return;
      const [from, to] = this.selection.map((x) => (x / pane.clientWidth) * this.span);
      [this.selection, dragged] = [undefined, Infinity];
      this.show(this.from + from, to - from);
    };
    canvas.onpointerleave = () => this.tip.hide();
    canvas.onclick = (event) => dragged < LEAST_DRAG_PX && this.click(event);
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
    this.tip.hide();
    onKey(event, {
      ...{ "+": closer, "=": closer, w: closer, "-": further, s: further },
      ...{ ArrowLeft: earlier, a: earlier, ArrowRight: later, d: later },
      n: () => this.step(1),
      p: () => this.step(-1),
      ...{ j: () => this.goToWaker(), J: () => this.goToWaker() },
      Escape: () => this.show(),
    });
  }

  state() {
    const [from, to] = [this.from, this.from + this.span].map(Math.round);
    const call = this.current;
    const row =
      call && this.allRows.find((it) => it.slices?.[0][1] === call[1] && this.has(it, call));
    return {
      range: from > this.first || to < this.last ? `${from}-${to}` : "",
      call: row && call ? `${row.thread.id}-${call[1]}-${call[2]}` : "",
    };
  }

  /**
   * @param {Row} row
   * @param {Slice} slice
   */
  has({ slices = [] }, slice) {
    const [first, end] = [0, 1].map((ns) => firstIndex(slices, (it) => it[2] >= slice[2] + ns));
    return slices.slice(first, end).includes(slice);
  }

  /** @param {URLSearchParams} state */
  restore(state) {
    /** @param {string} key */
    const numbers = (key) => (state.get(key) ?? "").split("-").map(Number);
    const [[from, to], [thread, depth, start]] = [numbers("range"), numbers("call")];
    const row = this.allRows.find((it) => it.thread.id === thread && it.slices?.[0][1] === depth);
    this.current = row?.slices?.find((slice) => slice[2] === start);
    this.show(from || 0, to - from || Infinity);
    this.isAtCurrent = !!this.current;
    if (row) this.scrollTo(row);
  }

  show(from = 0, span = Infinity) {
    this.isAtCurrent = false;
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

  /** @returns {Row | undefined} That of the uppermost thread in sight. It stays under the axis. */
  topHeading() {
    const row = this.rows[Math.floor(this.pane.scrollTop / ROW_PX)];
    return row && { thread: row.thread };
  }

  /**
   * @param {Row} row
   * @param {Slice} slice
   */
  describeCall(row, slice) {
    return `${describeSlice(slice, this.trace, this.functions)}\nthread: ${row.thread.name}`;
  }

  /** @param {MouseEvent} event */
  locate({ offsetX, offsetY }) {
    const index = Math.floor((offsetY + this.pane.scrollTop) / ROW_PX) - 1;
    /** @type {Row | undefined} */
    const row =
      offsetY < ROW_PX ? undefined : offsetY < 2 * ROW_PX ? this.topHeading() : this.rows[index];
    const pixel = this.span / this.pane.clientWidth;
    const time = this.from + offsetX * pixel;
    const next = row?.slices?.[firstIndex(row.slices, (it) => it[2] + it[3] >= time - pixel)];
    return { row, time, slice: next && next[2] <= time + pixel ? next : undefined };
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const { row, time, slice } = this.locate(event);
    if (row && slice) return this.describeCall(row, slice);
    const pixel = this.span / this.pane.clientWidth;
    if (row?.heap) return `heap\n${formatSize(heapWithin(row.heap, time, time + pixel))} live`;
    if (!row?.measure || !row.readings) return "";
    const count = formatValue(Math.round(countAt(row.readings, time)), row.measure.unit);
    return `${row.measure.name}\nabout ${count} so far\nthread: ${row.thread.name}`;
  }

  /** @param {MouseEvent} event */
  click(event) {
    const { row, slice } = this.locate(event);
    if (slice && slice[0] !== null) {
      [this.current, this.isAtCurrent] = [slice, true];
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

  /**
   * Brings a row into sight, unless it is there.
   * @param {Row} row
   * @returns {number} Where it then is in the pane.
   */
  scrollTo(row) {
    const { pane } = this;
    this.fold(row, false);
    const y = (this.rows.indexOf(row) + 1) * ROW_PX;
    if (y - pane.scrollTop < 2 * ROW_PX || y - pane.scrollTop > pane.clientHeight - ROW_PX)
      pane.scrollTop = y - Math.max(pane.clientHeight / 3, 2 * ROW_PX);
    this.draw();
    return y - pane.scrollTop;
  }

  /** Scrolls to a call of the chosen function: one in the stretch in view, or else the nearest. */
  reveal() {
    const to = this.from + this.span;
    /** @param {{ slice: Slice }} call */
    const gap = ({ slice: [, , start, length] }) =>
      Math.max(start - to, this.from - start - length, 0);
    const nearest = this.calls().sort((a, b) => gap(a) - gap(b))[0];
    if (!nearest) return;
    if (gap(nearest)) this.show(nearest.slice[2] - this.span / 4, this.span);
    this.scrollTo(nearest.row);
  }

  /** @param {{ row: Row, slice: Slice } | undefined} call */
  goTo(call) {
    const { top, left, right } = this.pane.getBoundingClientRect();
    if (!call) return this.tip.show("The timeline has no such call.", this.lanes, left, top);
    this.current = call.slice;
    this.frame(call.slice);
    this.isAtCurrent = true;
    if (call.slice[0] !== null) this.choose(call.slice[0]);
    const y = this.scrollTo(call.row);
    this.tip.show(this.describeCall(call.row, call.slice), this.lanes, right, top + y);
  }

  /** @param {number} direction */
  step(direction) {
    const calls = this.calls();
    const index = this.isAtCurrent ? calls.findIndex(({ slice }) => slice === this.current) : -1;
    const edge = direction > 0 ? this.from : this.from + this.span;
    const nearest = firstIndex(calls, ({ slice }) => slice[2] >= edge) - Number(direction < 0);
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
    this.lanes.style.height = `${(this.rows.length + 1) * ROW_PX}px`;
    const [width, height] = [pane.clientWidth, pane.clientHeight];
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(pane);
    context.font = `11.5px ${style.getPropertyValue("--mono")}`;
    context.strokeStyle = style.getPropertyValue("--pick");
    const view = {
      context,
      from: this.from,
      scale: width / this.span,
      width,
      color: (/** @type {string} */ name) => style.getPropertyValue(name),
      functions: this.functions,
      remarks: this.trace.remarks,
      chosen: this.chosen,
      current: this.current,
      matched: this.matched,
    };
    const top = pane.scrollTop;
    const first = Math.max(Math.floor(top / ROW_PX) - 1, 0);
    this.rows
      .slice(first, Math.ceil((top + height) / ROW_PX))
      .forEach((row, i) => drawRow(view, row, (first + i + 1) * ROW_PX - top));
    const heading = this.topHeading();
    if (heading) drawRow(view, heading, ROW_PX);
    drawAxis(view);
    const [left, right] = this.selection ?? [0, width];
    context.fillStyle = view.color("--selection");
    if (this.selection) context.fillRect(left, 0, right - left, height);
    find("#span", HTMLElement).textContent =
      `${formatTime((right - left) / view.scale + 0.5)} ${this.selection ? "selected" : "in view"}`;
    pane.dataset.range = `${Math.round(this.from)} ${Math.round(this.from + this.span)}`;
  }
}
