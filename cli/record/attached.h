// The course of a recording of processes that were running before it: -p.
#pragma once

#include "record/setup.h"

// Nothing is changed unless all of them can be recorded. If it fails, call attached_finish() too.
struct error *attached_begin(struct recorder *recorder);

// Attaches to each that is not stopped now.
struct error *attached_follow(struct recorder *recorder);

// Whether all of them have exited, and any child that is traced.
bool attached_are_gone(struct recorder *recorder);

// Leaves each process as it was.
void attached_finish(struct recorder *recorder, string_vec *warnings);
