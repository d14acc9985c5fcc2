// The data that html.c puts in the page. Times are in nanoseconds.

export interface Measure {
  name: string;
  totalTitle: string;
  selfTitle: string;
  unit: "ns" | "bytes" | "";
  isState: boolean;
}

export interface Func {
  id: number;
  /** The page fills it in where it is the same as `brief`. */
  name: string;
  brief: string;
  untimed?: boolean;
  isProbe?: boolean;
  module: string;
  /** The id that its frames have. The page fills it in, unless two runs are compared. */
  frame: number;
  /** Calls, total and self in the old run. */
  old?: (number | null)[];
  /** These are missing if only the old run has it. */
  file?: string;
  line?: number;
  color?: number;
  /** The estimate of the tracer's part of its self time. */
  tracer?: number;
  average?: number | null;
  longest?: number | null;
  /** Calls, total and self; then each measure's total and self count. */
  values: [number | null, number | null, number | null, ...(number | null)[]];
  source?: string[];
  stale?: boolean;
  /** Why it has no source: an index into `lacks`. */
  lack?: number;
}

export interface Wait {
  kind: string;
  object: string;
  waiter: string;
  waker: string;
  count: number;
  total: number;
  longest: number;
  held: number;
  inferred: number;
  mayBeIdle: boolean;
}

export type Arc = [caller: number | null, callee: number, calls: number, total: number];

/** A call, or a wait if it has no function. `remark` is an index into `remarks`. */
export type Slice = [
  id: number | null,
  depth: number,
  start: number,
  length: number,
  paused: number,
  selfUnlessTooShort: number | null,
  remark: number,
  ...countsAndThenValues: (number | string | null)[],
];

export type Reading = [measure: number, time: number, count: number];

/** The bytes that are live from then until the next. */
export type HeapPoint = [time: number, bytes: number];

export type CallingLine = [file: string, line: number, calls: number, total: number];

export interface Trace {
  command: string;
  /** Of the recording, in words. */
  kind: string;
  traceCount: number;
  oldPath?: string;
  legend: string;
  calls: number;
  total: number;
  hasCounts: boolean;
  hasTimes: boolean;
  hasDurations: boolean;
  hasTimeline: boolean;
  /** Both are 0 unless times are estimates. The error grows with the root of the time. */
  errorOfOneSecond: number;
  errorOfNothing: number;
  /** Both are 0 unless the clock is coarse. A call that is shorter than the second has no time. */
  tick: number;
  leastMeasured: number;
  measures: Measure[];
  functions: Func[];
  lacks: string[];
  /** The first of `waitCount` rows. */
  waits: Wait[];
  waitCount: number;
  arcs: Arc[];
  heaps: { pid: number; points: HeapPoint[] }[];
  callingLines: CallingLine[];
  remarks: string[];
  threads: { name: string; id: number; items: (Slice | Reading)[] }[];
  notes: string[];
}
