"""Traces and their tables."""
from __future__ import annotations

import ctypes
import functools
import itertools
import os
import warnings
import weakref
from typing import Any, Generic, Iterable, Iterator, TypeVar, Union

from . import _library as c
from ._library import library
from .rows import Arc, Call, Event, Function, Info, Row, Thread, Totals, Value, Values, Wait

RowType = TypeVar("RowType", bound=Row)
Filter = Union[str, int, bool, None, Iterable[Union[str, int]]]


class TraceWarning(UserWarning):
    """Something is lost, left out or estimated."""


def _value(value: c.Value) -> Value:
    kind = value.type
    if kind == c.STRING:
        return ctypes.string_at(value.text, value.size).decode(errors="backslashreplace")
    if kind in (c.UNSIGNED, c.POINTER_TYPE):
        return int(value.integer & c.UNKNOWN)
    if kind == c.REAL:
        return float(value.real)
    return None if kind == c.UNKNOWN_TYPE else (bool if kind == c.BOOL else int)(value.integer)


def _values(table: ctypes.c_void_p, column: int, row: int) -> Values:
    count = ctypes.c_size_t()
    found = library.ftrace_table_values(table, column, row, count)[:count.value]
    return Values(
        map(_value, found), tuple(it.name.decode() for it in found),
        tuple(ctypes.string_at(it.text).decode() if it.text and it.type != c.STRING else None
              for it in found))


def _column(table: ctypes.c_void_p, column: int, count: int,
            texts: dict[int, str | None]) -> Iterable[Any]:
    """One column of the batch. `texts` has those of earlier batches."""
    raw = ctypes.string_at(library.ftrace_table_cells(table, column), 8 * count)
    cells = memoryview(raw).cast("Q").tolist()
    kind = library.ftrace_table_type(table, column)
    if kind == c.VALUES:
        return (_values(table, column, row) if cell else Values() for row, cell in enumerate(cells))
    if kind == c.NUMBER:
        return [None if it == c.UNKNOWN else it for it in cells] if c.UNKNOWN in cells else cells
    for cell, row in dict(zip(cells, itertools.count())).items():
        if cell not in texts:
            text = library.ftrace_table_text(table, column, row)
            texts[cell] = None if text is None else text.decode()
    return map(texts.__getitem__, cells)


def _texts(function: Any, table: ctypes.c_void_p) -> list[str]:
    """What a function of the library gives for 0, 1 and so on."""
    found = (function(table, index) for index in itertools.count())
    return [text.decode() for text in itertools.takewhile(lambda it: it is not None, found)]


@functools.lru_cache(maxsize=None)
def _row_class(base: type[Row], columns: tuple[str, ...]) -> type[Row]:
    def getter(index: int) -> property:
        return property(lambda row: tuple.__getitem__(row, index))

    members: dict[str, object] = {name: getter(index) for index, name in enumerate(columns)}
    members.update(_fields=columns, __slots__=())
    return type(base.__name__, (base,), members)


class Table(Generic[RowType]):
    """Rows that are read when they are wanted: by a loop, or by any library that takes Arrow.

    Each use reads the trace anew, and a loop holds one batch of rows at a time. A table may outlive
    the `with` block of its trace.
    """

    def __init__(self, file: _File, name: str, row: type[RowType], words: list[str]) -> None:
        self._file = file
        self._name = name
        self._row = row
        self._words = words
        self._spare = [self._open()]  # Bad filters fail here, and not at the first use.
        weakref.finalize(self, _close_all, self._spare)
        self.columns = tuple(_texts(library.ftrace_table_name, self._spare[0]))
        self.notes: list[str] = []  # They are complete once a loop has ended.
        self._take_notes(self._spare[0])

    def _open(self) -> ctypes.c_void_p:
        table = ctypes.c_void_p()
        words = (ctypes.c_char_p * (len(self._words) + 1))(*map(_encode, self._words))
        c.check(library.ftrace_table_open(self._file.handle, self._name.encode(), words, table))
        return table

    def _take(self) -> ctypes.c_void_p:
        try:
            return self._spare.pop()
        except IndexError:
            return self._open()

    def _take_notes(self, table: ctypes.c_void_p) -> None:
        self.notes = _texts(library.ftrace_table_note, table)
        for note in self.notes:
            if note not in self._file.said:
                self._file.said.add(note)
                warnings.warn(note, TraceWarning, stacklevel=5)

    def __iter__(self) -> Iterator[RowType]:
        table = self._take()
        try:
            make: Any = _row_class(self._row, self.columns)
            texts: list[dict[int, str | None]] = [{} for _ in self.columns]
            count = ctypes.c_size_t()
            while True:
                c.check(library.ftrace_table_read(table, count))
                if not count.value:
                    break
                columns = [_column(table, i, count.value, known) for i, known in enumerate(texts)]
                yield from map(make, zip(*columns))
            self._take_notes(table)
        finally:
            library.ftrace_table_close(table)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return c.export(self._take())

    def __repr__(self) -> str:
        return f"<ftrace_c.Table {self._name}: {', '.join(self.columns)}>"


def _close_all(tables: list[ctypes.c_void_p]) -> None:
    for table in tables:
        library.ftrace_table_close(table)


class _File:
    """It stays open for as long as its trace or any of its tables has it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.handle = ctypes.c_void_p()
        self.said: set[str] = set()
        c.check(library.ftrace_trace_open(_encode(path), self.handle))
        weakref.finalize(self, library.ftrace_trace_close, self.handle)


def _encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"embedded null byte in {text!r}")
    return encoded


def _words(filters: dict[str, Filter]) -> Iterator[str]:
    for name, given in filters.items():
        flag = "--" + name.replace("_", "-")
        if given is True:
            yield flag
        elif isinstance(given, bytes):
            yield f"{flag}={os.fsdecode(given)}"
        elif given is not None and given is not False:
            for value in [given] if isinstance(given, (str, int, float)) else given:
                yield f"{flag}={value}"


class Trace:
    """An open trace.

    Each table takes the filters of the command line, as words or by their long names:
    `calls("-F", "parse", "-t", "1ms")` is `calls(filter="parse", time_filter="1ms")`. A list
    repeats an option, and True gives a flag.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file: _File | None = _File(path)

    def close(self) -> None:
        self._file = None

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _table(self, name: str, row: type[RowType], words: tuple[str, ...],
               filters: dict[str, Filter]) -> Table[RowType]:
        if self._file is None:
            raise ValueError("the trace is closed")
        return Table(self._file, name, row, [*words, *_words(filters)])

    def info(self) -> Info:
        """Reads the whole file, to tell whether it is complete."""
        return next(iter(self._table("info", Info, (), {})))

    def functions(self, *words: str, **filters: Filter) -> Table[Function]:
        """Every function in the trace. Filters change their names only, as by_arg does."""
        return self._table("functions", Function, words, filters)

    def threads(self, *words: str, **filters: Filter) -> Table[Thread]:
        return self._table("threads", Thread, words, filters)

    def calls(self, *words: str, **filters: Filter) -> Table[Call]:
        """Every call, thread after thread, each when it ends. Sort by `id` for their starts."""
        return self._table("calls", Call, words, filters)

    def events(self, *words: str, **filters: Filter) -> Table[Event]:
        """Entries, exits, static probes and waits of all threads, in time order."""
        return self._table("events", Event, words, filters)

    def report(self, *words: str, **filters: Filter) -> Table[Totals]:
        """A row for each function, the longest first."""
        return self._table("report", Totals, words, filters)

    def arcs(self, *words: str, **filters: Filter) -> Table[Arc]:
        """A row for each caller and callee."""
        return self._table("arcs", Arc, words, filters)

    def waits(self, *words: str, **filters: Filter) -> Table[Wait]:
        """The rows of `ftrace-c waits`."""
        return self._table("waits", Wait, words, filters)


def open(path: str | os.PathLike[str] = "ftrace.data") -> Trace:
    return Trace(path)
