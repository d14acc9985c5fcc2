"""Reads the traces of ftrace-c.

    with ftrace_c.open("ftrace.data") as trace:
        for call in trace.calls(filter="parse", time_filter="1ms"):
            print(call.function, call.duration_ns, call.arguments)
        table = pyarrow.table(trace.report())

docs/library.md lists the tables and their columns.
"""
from ._library import Error
from .rows import Arc, Call, Event, Function, Info, Row, Thread, Totals, Values, Wait
from .trace import Table, Trace, TraceWarning, open

__all__ = ["Arc", "Call", "Error", "Event", "Function", "Info", "Row", "Table", "Thread", "Totals",
           "Trace", "TraceWarning", "Values", "Wait", "open"]
