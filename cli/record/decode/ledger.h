// For --heap: the bytes that one process has live, by the thread and the path that allocated them.
//
// Copying every balance at each new peak would take too long. So an account remembers the number of
// the latest peak that it has seen, and keeps its balance for that only when it next changes.
#pragma once

#include "base/map.h"
#include "record/waits/call_paths.h"

// The changes of all processes, on their way into the trace.
struct heap_log {
    struct call_paths *paths;
    uint64_t until_bytes; // The size of the trace from which it has no timeline.
    byte_vec rows;
    struct chunk_info info;
    uint64_t previous_ns;
    uint64_t end_ns; // Of the latest change that it has kept.
};

void heap_log_flush(struct heap_log *log);

// A zeroed one is empty, and needs its log.
struct ledger {
    struct heap_log *log;
    VEC(struct account {
        uint32_t thread;
        uint32_t path;
        uint64_t live_bytes;
        uint64_t peak_bytes;
        uint64_t peak_number;
        uint64_t leaked_bytes; // For the owner to set at the end.
    }) accounts;
    struct map by_key; // To an index in `accounts`, plus one.
    id_vec free;
    uint64_t time_ns; // The owner sets it before each change.
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t peak_number;
};

// The index of an account. It may be given to another once it has nothing live.
uint32_t ledger_open(struct ledger *ledger, uint32_t thread, uint32_t path);
void ledger_change(struct ledger *ledger, uint32_t account, int64_t bytes);

// Appends what each account has come to.
void ledger_list(struct ledger *ledger, heap_record_vec *records);
void ledger_fini(struct ledger *ledger);
