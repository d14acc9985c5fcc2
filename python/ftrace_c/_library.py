"""The functions of <ftrace-c/reader.h>, through ctypes."""
from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

NUMBER, TEXT, VALUES = range(3)
UNKNOWN_TYPE, SIGNED, UNSIGNED, POINTER_TYPE, BOOL, REAL, STRING = range(7)
UNKNOWN = 2**64 - 1


class Error(Exception):
    """A trace cannot be read as asked. The message names the cause and the fix."""


class Value(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("text", c_void_p), ("size", c_size_t),
                ("integer", ctypes.c_int64), ("real", ctypes.c_double), ("type", c_int),
                ("is_cut", c_int)]


class ArrowStream(ctypes.Structure):
    _fields_ = [("get_schema", c_void_p), ("get_next", c_void_p), ("get_last_error", c_void_p),
                ("release", ctypes.CFUNCTYPE(None, c_void_p)), ("private_data", c_void_p)]


_NAME = "libftrace-c-reader.so.1"
_BESIDE = Path(__file__).resolve().parent / "../../.." / _NAME
library = ctypes.CDLL(str(_BESIDE) if _BESIDE.exists() else _NAME)


def _declare(name: str, result: Any, *arguments: Any) -> None:
    function = getattr(library, f"ftrace_{name}")
    function.restype = result
    function.argtypes = arguments


_declare("error_message", c_char_p, c_void_p)
_declare("error_free", None, c_void_p)
_declare("trace_open", c_void_p, c_char_p, POINTER(c_void_p))
_declare("trace_close", None, c_void_p)
_declare("table_open", c_void_p, c_void_p, c_char_p, POINTER(c_char_p), POINTER(c_void_p))
_declare("table_close", None, c_void_p)
_declare("table_name", c_char_p, c_void_p, c_size_t)
_declare("table_type", c_int, c_void_p, c_size_t)
_declare("table_read", c_void_p, c_void_p, POINTER(c_size_t))
_declare("table_cells", c_void_p, c_void_p, c_size_t)
_declare("table_text", c_char_p, c_void_p, c_size_t, c_size_t)
_declare("table_values", POINTER(Value), c_void_p, c_size_t, c_size_t, POINTER(c_size_t))
_declare("table_note", c_char_p, c_void_p, c_size_t)
_declare("table_export", None, c_void_p, c_void_p)


def check(error: int | None) -> None:
    """Raises what a function of the library has returned, if anything."""
    if error:
        message = library.ftrace_error_message(error).decode()
        library.ftrace_error_free(error)
        raise Error(message)


_CAPSULE_NAME = b"arrow_array_stream"
_Destructor = ctypes.PYFUNCTYPE(None, c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, _Destructor)(
    ("PyCapsule_New", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, c_void_p, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi))
_streams: dict[int, ArrowStream] = {}


def _drop_stream(capsule: int) -> None:
    address = _capsule_pointer(capsule, _CAPSULE_NAME)
    stream = _streams.pop(address)
    if stream.release:  # No consumer has taken it.
        stream.release(address)


_destructor = _Destructor(_drop_stream)


def export(table: c_void_p) -> object:
    """Gives a table away, in a capsule as Arrow's PyCapsule interface has it."""
    stream = ArrowStream()
    address = ctypes.addressof(stream)
    library.ftrace_table_export(table, address)
    _streams[address] = stream
    return _new_capsule(address, _CAPSULE_NAME, _destructor)
