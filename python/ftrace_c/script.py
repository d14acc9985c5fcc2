"""Runs a script that was written for uftrace. `ftrace-c script` starts this."""
from __future__ import annotations

import fnmatch
import itertools
import os
import re
import signal
import sys
import traceback
import types
import warnings
from typing import Any, Callable, Iterable

from . import Error, Event, Function, Trace, TraceWarning, Values
from .rows import Value

Context = dict[str, Any]
VERSION = "v0.13 ( ftrace-c python3 )"
STATUS_SCRIPT_ERROR = 1
STATUS_ERROR = 2
# What uftrace calls the counters of its trigger read=.
READS = {"page-faults": "page-fault", "cycles": "pmu-cycle", "instructions": "pmu-cycle",
         "cache-references": "pmu-cache", "cache-misses": "pmu-cache",
         "branches": "pmu-branch", "branch-misses": "pmu-branch"}


def _load(path: str) -> types.ModuleType:
    """As `import` would, so that a script can import its neighbours and have a test of its own."""
    module = types.ModuleType(os.path.splitext(os.path.basename(path))[0])
    module.__file__ = path
    sys.modules.setdefault(module.__name__, module)
    sys.path[0:0] = [os.path.dirname(os.path.abspath(path))]
    sys.argv = [path]
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def _matches(pattern: str, name: str, is_glob: bool) -> bool:
    if pattern == name or is_glob:
        return pattern == name or fnmatch.fnmatchcase(name, pattern)
    return bool(set(pattern) & set("\\^$.|?*+()[]{}") and re.search(pattern, name))


def _without_template_arguments(name: str) -> str:
    """As uftrace names a function."""
    count = 1
    while count:
        name, count = re.subn(r"(?<=\w)(?<!operator)<[^<>]*>", "", name)
    return name


def _by_argument(values: Values) -> tuple[Value, ...]:
    """One for each argument, as in uftrace: a struct's fields become one text."""
    found: list[Value] = []
    for _, group in itertools.groupby(values.items(), lambda it: it[0].partition(".")[0]):
        fields = list(group)
        if all("." in name for name, _ in fields):
            texts = (f"{name.partition('.')[2]} = {value}" for name, value in fields)
            found.append(f"{{{', '.join(texts)}}}")
        else:
            found += [value for _, value in fields]
    return tuple(found)


class _Caller:
    """Passes a trace's events to the script's functions."""

    def __init__(self, script: types.ModuleType, functions: Iterable[Function], first_ns: int,
                 filters: list[str]) -> None:
        self.entry, self.exit, self.event = (
            self._callback(script, name) for name in ("entry", "exit", "event"))
        patterns = getattr(script, "UFTRACE_FUNCS", None)
        is_glob, is_full = "--match=glob" in filters, "--demangle=full" in filters
        self.functions: dict[str, Context] = {}
        for it in functions:
            name = it.name if is_full else _without_template_arguments(it.name)
            if not patterns or it.kind in ("probe", "mark", "value") or any(
                    _matches(pattern, form, is_glob)
                    for pattern in patterns for form in (name, it.name)):
                self.functions[it.function] = {"address": it.address, "name": name}
        self.first_ns = first_ns
        # By thread and depth: the function that the script has heard of, and the time of its parts.
        self.entered: dict[tuple[int, int], tuple[str, int]] = {}
        self.counters: list[tuple[str, str]] = []

    @staticmethod
    def _callback(script: types.ModuleType, name: str) -> Callable[[Context], object]:
        callback: Callable[[Context], object] = getattr(script, f"uftrace_{name}", lambda _: None)
        return callback

    def run(self, events: Iterable[Event], columns: Iterable[str]) -> None:
        self.counters = [(name, f"{name}_total") for name in READS if f"{name}_total" in columns]
        for row in events:
            name, _, tid, depth, time_ns, duration_ns, _, values, kind, *_ = row
            function = self.functions.get(name)
            context = {"tid": tid, "depth": depth, "timestamp": self.first_ns + time_ns}
            if name is None:
                self._wait(context, kind, duration_ns)
            elif function is not None:
                context.update(function)
                if kind == "event":
                    self._event(context, values.items())
                elif kind == "entry":
                    self._enter(context, row)
                elif (tid, depth) in self.entered:
                    self._leave(context, row)

    def _event(self, context: Context, pairs: Iterable[tuple[str, object]]) -> None:
        if text := " ".join(f"{name}={value}" for name, value in pairs):
            context["args"] = text
        self.event(context)

    def _wait(self, context: Context, kind: str, duration_ns: int) -> None:
        name = "linux:sched-out" + (" (pre-empted)" if kind == "pre-empted" else "")
        self.event({**context, "address": 0, "name": name, "args": ""})
        self.event({**context, "address": 0, "name": "linux:sched-in", "args": "",
                    "timestamp": context["timestamp"] + duration_ns})

    def _enter(self, context: Context, row: Event) -> None:
        """What only goes on, as in a forked child or after a gap in the tracing, is no call."""
        key = row.tid, row.depth
        if row.remark is None:
            self.entered[key] = row.function or "", 0
            self.entry({**context, "args": _by_argument(row.values)} if row.values else context)
        elif key in self.entered and self.entered[key][0] != row.function:
            del self.entered[key]

    def _leave(self, context: Context, row: Event) -> None:
        function, duration_ns = self.entered.pop((row.tid, row.depth))
        duration_ns += row.duration_ns or 0
        if row.remark == "ends later":
            self.entered[row.tid, row.depth] = function, duration_ns
            return
        reads: dict[str, list[tuple[str, object]]] = {}
        for name, column in self.counters:
            if row[column] is not None:
                reads.setdefault(READS[name], []).append((name, f"{row[column]:+}"))
        for name, pairs in reads.items():
            self._event({**context, "name": f"diff:{name}"}, pairs)
        context["duration"] = duration_ns
        if row.values:
            context["retval"] = _by_argument(row.values)[0]
        self.exit(context)


def _run(path: str, trace: Trace, is_recording: bool, filters: list[str],
         command: list[str]) -> None:
    events = trace.events(*filters)
    script = _load(path)
    caller = _Caller(script, trace.functions(*filters), trace.info().first_ns, filters)
    if hasattr(script, "uftrace_begin"):
        script.uftrace_begin({"record": is_recording, "version": VERSION, "cmds": tuple(command)})
    caller.run(events, events.columns)
    if hasattr(script, "uftrace_end"):
        script.uftrace_end()


def _show_traceback(error: BaseException) -> None:
    """Without the frames of this package, unless the fault is in those."""
    entry = error.__traceback__
    while entry and entry.tb_frame.f_code.co_filename == __file__:
        entry = entry.tb_next
    sys.stdout.flush()
    traceback.print_exception(type(error), error, entry)


def main(words: list[str]) -> int:
    """The words are SCRIPT TRACE IS_RECORDING FILTER... -- COMMAND..."""
    path, trace_path, is_recording, *rest = words
    filters, command = rest[:rest.index("--")], rest[rest.index("--") + 1:]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # For `| head`.
    notes: list[str] = []
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if category is TraceWarning:
            notes.append(str(message))
        else:
            show_other(message, category, *where)

    warnings.showwarning = show  # type: ignore[assignment]  # It is always called by position.
    warnings.simplefilter("always", TraceWarning)
    try:
        with Trace(trace_path) as trace:
            _run(path, trace, is_recording == "1", filters, command)
    except Error as error:
        print(f"ftrace-c: {error}", file=sys.stderr)
        return STATUS_ERROR
    except Exception as error:
        _show_traceback(error)
        return STATUS_SCRIPT_ERROR
    sys.stdout.flush()
    for note in notes:
        print(f"ftrace-c: warning: {note}", file=sys.stderr)
    return 0
