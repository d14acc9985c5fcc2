"""Prints each call that takes over a millisecond by itself, with its callers and arguments.

    ftrace-c script -S slow_calls.py
"""
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

LIMIT_NS = 1_000_000


@dataclass
class Frame:
    text: str
    callees_ns: int = 0


stacks: dict[int, list[Frame]] = defaultdict(list)


def uftrace_entry(ctx: dict[str, Any]) -> None:
    arguments = ", ".join(map(repr, ctx.get("args", ())))
    stacks[ctx["tid"]].append(Frame(f"{ctx['name']}({arguments})"))


def uftrace_exit(ctx: dict[str, Any]) -> None:
    stack = stacks[ctx["tid"]]
    self_ns = ctx["duration"] - stack[-1].callees_ns
    if self_ns > LIMIT_NS:
        print(f"{self_ns / 1e6:9.3f} ms  " + " > ".join(frame.text for frame in stack))
    stack.pop()
    if stack:
        stack[-1].callees_ns += ctx["duration"]
