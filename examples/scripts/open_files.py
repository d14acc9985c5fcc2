"""Lists the files that a program opens and never closes.

    ftrace-c script -S open_files.py --record ./app
"""
# uftrace-option: --libcall -F ^(f?open(64)?|f?close)$ -a
from typing import Any

UFTRACE_FUNCS = ["^f?open(64)?$", "^f?close$"]

opening: dict[int, str] = {}  # By thread.
paths: dict[int, str] = {}  # By descriptor or stream.


def uftrace_entry(ctx: dict[str, Any]) -> None:
    if "open" in ctx["name"]:
        opening[ctx["tid"]] = ctx["args"][0]
    else:
        paths.pop(ctx["args"][0], None)


def uftrace_exit(ctx: dict[str, Any]) -> None:
    failure = 0 if ctx["name"].startswith("f") else -1
    if "open" in ctx["name"] and ctx.get("retval", failure) != failure:
        paths[ctx["retval"]] = opening[ctx["tid"]]


def uftrace_end() -> None:
    for path in paths.values():
        print(f"never closed: {path}")
