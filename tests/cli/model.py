"""Random traces, and a slow, obvious model of what the views should say about them."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

NAMES = ["a", "bb", "ccc", "ad", "be", "cfff"]
OPENS = {True: ">", False: "+"}


@dataclass
class Call:
    name: str
    start: int
    end: int = 0
    counts: bool = True  # False if it was resumed, or began before the range.
    callees: list = field(default_factory=list)
    inherited: bool = False
    faults: int = 0  # Its own, and those of callees that were filtered out.
    waits: list = field(default_factory=list)  # Likewise: (sign, start, end).

    @property
    def total(self):
        return self.end - self.start

    @property
    def own(self):
        return self.total - sum(callee.total for callee in self.callees)


def random_calls(rng, time, depth):
    calls = []
    for _ in range(rng.randint(2, 4) if depth == 0 else rng.choice([0, 1, 2, 3]) * (depth < 6)):
        time += rng.choice([0, 1, 7, 40])
        call = Call(rng.choice(NAMES), time, counts=rng.random() > 0.05)
        call.inherited = not call.counts
        call.callees = random_calls(rng, time, depth + 1)
        time = max([time] + [callee.end for callee in call.callees])
        call.end = time + rng.choice([0, 3, 20, 300])
        call.faults = rng.choice([0, 0, 1, 500])
        if call.end - time >= 20:
            call.waits = [(rng.choice("_&"), time + 1, call.end - 2)]
        time = call.end
        calls.append(call)
    return calls


def random_threads(rng):
    """The outermost calls of each thread, by tid. The first call is at time 0."""
    threads = {101 + i: random_calls(rng, 0, 0) for i in range(rng.randint(1, 3))}
    threads[101][0].start = 0
    return threads


def script(rng, threads, with_counters=False):
    def words(call, reading):
        yield f"{call.start} {OPENS[call.counts]}{call.name}"
        for callee in call.callees:
            yield from words(callee, reading)
        if with_counters:
            yield from (f"{start} {sign}{end - start}" for sign, start, end in call.waits)
            reading[0] += call.faults
            yield f"{call.end} =0:{reading[0]}"
        yield f"{call.end} {rng.choice('<<<<<^')} {'|' * (rng.random() < 0.2)}"

    parts = ["%faults %"] * with_counters
    for tid, calls in threads.items():
        reading = [0]
        parts += [f"@{tid - 100}", *(word for call in calls for word in words(call, reading))]
    return " ".join(parts)


@dataclass
class Filters:
    include: list = field(default_factory=list)
    exclude: list = field(default_factory=list)
    hide: list = field(default_factory=list)
    goals: list = field(default_factory=list)
    locations: list = field(default_factory=list)
    depth: int = 0
    least_time: int = 0
    least_size: int = 0
    window: tuple = ()
    tids: list = field(default_factory=list)

    @staticmethod
    def random(rng):
        def maybe(value):
            return value if rng.random() < 0.25 else type(value)()

        def names():
            return maybe(rng.sample(NAMES, rng.randint(1, 2)))

        return Filters(names(), names(), names(), names(), maybe(rng.sample(["a", "b", "c"], 2)),
                       maybe(rng.randint(1, 4)), maybe(rng.choice([1, 20, 300])), maybe(20),
                       maybe(tuple(sorted(rng.sample(range(3000), 2)))), maybe([101]))

    def options(self):
        lists = {"-F": self.include, "-N": self.exclude, "-H": self.hide, "-C": self.goals,
                 "-L": [f"{letter}.c" for letter in self.locations], "--tid": self.tids,
                 "-D": [self.depth], "-t": [self.least_time], "-Z": [self.least_size],
                 "-r": ["{}ns~{}ns".format(*self.window)] if self.window else []}
        return [word for option, values in lists.items() for value in values if value
                for word in (option, str(value))]

    def clip(self, calls):
        first, last = self.window
        return [Call(call.name, max(call.start, first), min(call.end, last),
                     call.counts and call.start >= first, self.clip(call.callees),
                     call.inherited and call.start >= first, call.faults * (call.end <= last),
                     [(sign, max(start, first), min(end, last)) for sign, start, end in call.waits
                      if end > first and start < last])
                for call in calls if call.end >= first and call.start <= last]

    def hides(self, name):
        return (name in self.hide or 10 * len(name) < self.least_size
                or (self.locations and name[0] not in self.locations))

    def leads_to_goal(self, call):
        is_goal = not self.goals or call.name in self.goals
        return ((is_goal and call.total >= self.least_time)
                or any(map(self.leads_to_goal, call.callees)))

    def keep(self, calls, levels, caller):
        """`levels` is how many more may be shown. `caller` takes the counts of what is not."""
        kept = []
        for call in calls:
            left = (self.depth or 99) if call.name in self.include else levels
            is_gone = call.name in self.exclude or not self.leads_to_goal(call)
            if is_gone or self.hides(call.name) or left == 0:
                for _, lost in descend([call]) if is_gone else [((), call)]:
                    caller.faults += lost.faults
                    caller.waits = caller.waits + lost.waits
                kept += [] if is_gone else self.keep(call.callees, left, caller)
            else:
                kept.append(replace(call))
                kept[-1].callees = self.keep(call.callees, left - 1, kept[-1])
        return kept

    def apply(self, threads):
        return {tid: self.keep(self.clip(calls) if self.window else calls,
                               0 if self.include else self.depth or 99, Call("", 0))
                for tid, calls in threads.items() if tid in (self.tids or [tid])}


def random_cases(count, with_counters=False):
    """Seeds, scripts, filter options, and the calls that those leave."""
    for seed in range(count):
        rng = random.Random(seed)
        threads = random_threads(rng)
        filters = Filters.random(rng)
        yield seed, script(rng, threads, with_counters), filters.options(), filters.apply(threads)


def descend(calls, path=()):
    """Every call, with the names of its callers."""
    for call in calls:
        yield path, call
        yield from descend(call.callees, (*path, call.name))


def every_call(threads):
    return [pair for calls in threads.values() for pair in descend(calls)]


def report(threads):
    rows = {}
    for path, call in every_call(threads):
        row = rows.setdefault(call.name, {"calls": 0, "total_ns": 0, "self_ns": 0})
        row["calls"] += call.counts
        row["total_ns"] += 0 if call.name in path else call.total
        row["self_ns"] += call.own
    return rows


def folded(threads, weight):
    paths = Counter()
    for path, call in every_call(threads):
        paths[";".join((*path, call.name))] += call.counts if weight == "calls" else call.own
    return dict(+paths)


def durations(threads, name):
    return sorted(call.total for _, call in every_call(threads)
                  if call.name == name and not call.inherited)


def place(path):
    """Where the last call of a path goes when recursion is collapsed."""
    first = path.index(path[-1])
    return (*place(path[:first]), path[-1]) if first else path[:1]


def tree(pairs, collapse=True):
    nodes = defaultdict(Counter)
    for path, call in pairs:
        whole = (*path, call.name)
        at = place(whole) if collapse else whole
        depth = whole.count(call.name) if collapse else 1
        nodes[at].update(calls=call.counts, self_ns=call.own,
                         recursive_calls=call.counts and depth > 1)
        nodes[at]["greatest_depth"] = max(nodes[at]["greatest_depth"], depth)
        for size in range(1, len(at) + 1):
            nodes[at[:size]]["total_ns"] += call.own
    return nodes


def outermost(threads, name):
    return [(path, call) for path, call in every_call(threads)
            if call.name == name and name not in path]


def by_way_of(ends):
    """Given (path, calls, time) triples, the sums for each start of a path."""
    nodes = defaultdict(Counter)
    for path, calls, time in ends:
        for size in range(1, len(path) + 1 if calls or time else 0):
            nodes[path[:size]].update(calls=calls, total_ns=time)
    return nodes


def arcs(threads):
    result = defaultdict(Counter)
    for path, call in every_call(threads):
        steps = list(zip(("<spontaneous>", *path), (*path, call.name)))
        result[steps[-1]].update(calls=call.counts, self_ns=call.own,
                                 total_ns=0 if steps[-1] in steps[:-1] else call.total)
    return result


def cycles(threads):
    reach = set(arcs(threads))
    for _ in NAMES:
        reach |= {(a, d) for a, b in reach for c, d in reach if b == c}
    groups = {frozenset(b for b in NAMES if {(a, b), (b, a)} <= reach) for a in NAMES}
    result = {group: Counter() for group in groups if len(group) > 1}
    for group, figures in result.items():
        for path, call in every_call(threads):
            inside = bool(path) and path[-1] in group
            if call.name in group:
                figures.update(calls=call.counts and not inside, self_ns=call.own,
                               inner_calls=call.counts and inside and path[-1] != call.name,
                               total_ns=0 if group & set(path) else call.total)
    return result


def own_counts(call):
    blocked, preempted = (sum(end - start for sign, start, end in call.waits if sign == wanted)
                          for wanted in "_&")
    return Counter(faults_self=call.faults, blocked_ns=blocked, preempted_ns=preempted,
                   cpu_ns=call.own - blocked - preempted)


def counts(threads):
    rows = defaultdict(Counter)
    for path, call in every_call(threads):
        own = own_counts(call)
        rows[call.name].update(own)
        for name in {*path, call.name}:
            rows[name].update(faults_total=own["faults_self"], blocked_total_ns=own["blocked_ns"])
    return rows


def whole_calls(calls, name, path=()):
    """The outermost calls of a function, without a forked child's copies."""
    for call in calls:
        if call.name == name and not call.inherited:
            yield path, call
        else:
            yield from whole_calls(call.callees, name, (*path, call.name))
