// Invented traces, whose numbers are exact. A script is words with blanks between them:
//
//     120      the thread's time is now 120 ns   ~30    the tracer holds the thread up for 30 ns
//     >load    a call of `load`                  <      its return; a name may follow
//     +load    `load` is resumed                 ^  !   it is unwound; it is unfinished
//     @2       go on in thread 2, with tid 102   |      end the thread's chunk
//     $40      a call costs the tracer 40 ns     (7     after a call: its argument `n` is 7
//     %cycles  the next counter                  %      the three states come next
//     =1:500   counter 1 has counted 500         =1     it is lost
//     _70      the thread blocks for 70 ns       &70    it is pre-empted for 70 ns
//     *load    counters are read only in `load`, and in others named so
//     ?a>b:9   `a` has called `b` 9 times, only counted; `a` may be empty
//     /3       the run's mode, a set of enum run_mode. Samples, if any, are of 1 ms
//     :250     the clock is coarse, with a tick of 250 ns. Times are still as the script gives them
//     @2f      go on in thread 2, which is a forked process; `+load` then starts it inside `load`
//     w0:lock:90  a wait of kind 0 for `lock`, in the open calls, has just ended after 90 ns
//     w0:lock:90:2:put:5  thread 2 ended it in `put`, 5 ns before; with "w!", it is unfinished
//     "a_b     the note "a b"; "!a_b is a gap, and "?a_b is as release 0.1 wrote it
//
// A function lies in the module "app", or in "lib" if written `load@lib`. Its source file is
// src/l.c, after its first letter, and its size is ten bytes a letter. `load#2` is another function
// with the same name, and `load#untimed` one whose returns are not hooked. Times count from
// FAKE_START_NS.
#pragma once

#include "trace/trace.h"

enum { FAKE_START_NS = 1000000000 };

void fake_write(int fd, const char *script);

struct trace *fake_trace(const char *script);
