"""What the tables' rows have. A figure that was not measured is None."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Iterable, Iterator, List, SupportsIndex, Union

Value = Union[int, float, bool, str, None]


class Values(List[Value]):
    """A call's arguments or its result, by position or by name. A struct gives each field."""

    __slots__ = ("names", "texts")

    def __init__(self, values: Iterable[Value] = (), names: tuple[str, ...] = (),
                 texts: tuple[str | None, ...] = ()) -> None:
        super().__init__(values)
        self.names = names
        self.texts = texts  # What a number stands for, such as "O_RDONLY"; or None.

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self.names:
            raise KeyError(key)
        return super().__getitem__(self.names.index(key))

    def items(self) -> Iterator[tuple[str, Value]]:
        return zip(self.names, self)


class Row(tuple[Any, ...]):
    """Columns are attributes, and keys too: row.calls, or row["page-faults_total"]."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]] = ()

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self._fields:
            raise KeyError(key)
        return super().__getitem__(self._fields.index(key))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in zip(self._fields, self))
        return f"{type(self).__name__}({fields})"

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self))

    if TYPE_CHECKING:
        def __getattr__(self, name: str) -> Any:
            """A counter's column."""


class Info(Row):
    """The recording as a whole. Other tables count their times from `first_ns`."""

    __slots__ = ()
    command: str
    directory: str
    host: str
    kernel: str
    mode: str
    filters: str
    start_unix_s: int
    first_ns: int
    duration_ns: int
    tick_ns: int | None
    calls: int | None
    exit_status: int | None
    complete: int


class Function(Row):
    """`function` is unique, and is how other tables name it. Overloads share `name`."""

    __slots__ = ()
    function: str
    name: str
    symbol: str
    module: str
    kind: str
    file: str | None
    line: int | None
    address: int
    size_bytes: int


class Thread(Row):
    __slots__ = ()
    pid: int
    tid: int
    name: str
    command: str
    calls: int | None
    total_ns: int | None


class Call(Row):
    """One call. With a `remark` of "resumed" or "began earlier", it is a further part of one."""

    __slots__ = ()
    function: str
    pid: int
    tid: int
    depth: int
    start_ns: int
    duration_ns: int | None
    remark: str | None
    arguments: Values
    result: Values
    self_ns: int | None
    id: int
    parent_id: int | None


class Event(Row):
    """Its `kind` is "entry", "exit", "event", "blocked" or "pre-empted"."""

    __slots__ = ()
    function: str | None
    pid: int
    tid: int
    depth: int
    time_ns: int
    duration_ns: int | None
    remark: str | None
    values: Values
    kind: str


class Totals(Row):
    """One function's calls, added up."""

    __slots__ = ()
    function: str
    module: str
    calls: int | None
    total_ns: int | None
    self_ns: int | None


class Arc(Row):
    __slots__ = ()
    caller: str | None
    callee: str
    calls: int | None
    total_ns: int | None
    self_ns: int | None


class Wait(Row):
    """The waits of one function for one object that another function ended."""

    __slots__ = ()
    kind: str
    object: str
    waiter: str | None
    waker: str | None
    count: int  # type: ignore[assignment]  # It hides the tuple's method.
    wait_ns: int
    max_ns: int
    hold_ns: int
    bytes: int
    errors: int
    inferred: int
    may_be_idle: int
