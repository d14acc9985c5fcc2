"""Finds calls that are made again with the same arguments, which a cache might spare.

    ftrace-c script -S repeats.py --record ./app
"""
# uftrace-option: -a
from collections import Counter, defaultdict
from typing import Any

calls: Counter[str] = Counter()
wasted_ns: Counter[str] = Counter()
stacks: dict[int, list[str]] = defaultdict(list)


def uftrace_entry(ctx: dict[str, Any]) -> None:
    arguments = ", ".join(map(repr, ctx.get("args", ())))
    stacks[ctx["tid"]].append(f"{ctx['name']}({arguments})" if arguments else "")


def uftrace_exit(ctx: dict[str, Any]) -> None:
    call = stacks[ctx["tid"]].pop()
    if call and calls[call]:
        wasted_ns[call] += ctx["duration"]
    calls[call] += 1


def uftrace_end() -> None:
    for call, ns in wasted_ns.most_common(10):
        print(f"{ns / 1e3:12.1f} us to spare, {calls[call]} calls of {call}")
