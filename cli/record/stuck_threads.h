// For --waits with -p: threads that have been waiting for a mutex since before the runtime came.
// Their calls were never followed, but /proc shows the futex, and a mutex names its holder.
#pragma once

#include "record/process.h"

// Stores their waits as unfinished.
void stuck_threads_store(struct process *process);
