// What the assembly knows about the C types. checks.c holds each number to its source.
#pragma once

#include "cpu_layout.h"

#define STUB_COUNT 524288
// The pool is followed by a table as large, so this is also the way from a stub to its entry.
#define STUB_POOL_BYTES (STUB_BYTES * STUB_COUNT)

#define IMPORT_BYTES 16
#define THUNK_BYTES 32
#define THUNK_COUNT 8192

#define SESSION_READS_PMCS 0
#define SESSION_DISABLED 2
#define SESSION_NEEDS_RESYNC 16
#define SESSION_TICK 8
#define SETTINGS_FILTERED 8

#define THREAD_TOP 0
#define THREAD_WRITER 8
#define THREAD_RSEQ_CS 16
#define THREAD_IS_WATCHFUL 24

#define THREAD_SHARED 25

#define WRITER_LIMIT 0
#define WRITER_RING 8
#define WRITER_MASK 16
#define WRITER_READING_BYTES 24
#define WRITER_READINGS 32
#define WRITER_GUARDS 40
#define WRITER_ARC_TABLE 48
#define WRITER_TICK_MASK 56
#define WRITER_HAS_READING 64
#define WRITER_PMCS 72

#define PMC_PAGE 0
#define PMC_BIAS 8
#define PMC_BYTES 16
#define PMC_MAY_BE_OFF 272
#define PMC_LIMIT 16

#define PAGE_LOCK 8
#define PAGE_INDEX 12
#define PAGE_OFFSET 16

#define ENTRY_PC 0
#define ENTRY_RETURNS_TO 8
#define ENTRY_CALLS 16
#define ENTRY_BYTES 40
#define ENTRY_PROBES 6
#define ENTRY_CALLER_SHIFT 39

#define GUARD_WORD 0
#define GUARD_EXPECTED 8
#define GUARD_NEXT 16

#define RING_HEAD 0
#define RING_EVENTS 128

#define FRAME_RETURN_SLOT 0
#define FRAME_SITE 8
#define FRAME_SCOPE 16
#define FRAME_CHAIN 20
#define FRAME_UNRECORDED 22
#define FRAME_COUNTED 23
#define FRAME_END_MARK 1

#define SITE_PC 0
#define SITE_RETURNS_TO 8
#define SITE_TARGET 16
#define SITE_NEXT 24
#define SITE_STUB 32
#define SITE_FUNCTION 40
#define SITE_DISTANCE 48
#define SITE_SLOT_OFFSET 56
#define SITE_SLOT_BASE 60
#define SITE_SIDE_DISTANCE 64
#define SITE_REGISTERS 72
#define SITE_HASH_FACTOR 0x61c88647
#define SITE_HASH_SHIFT 17

#define BASE_FP 2
#define NEAR_BYTES 2048
#define TICKS_SHIFT 16
#define PLACE_SHIFT 21
#define TAG_CALL 0x05a4
#define TAG_RETURN 0x1da4
#define TAG_EXIT 0x25a4
#define TAG_READ_MCOUNT 0x05c0
#define TAG_READ_FENTRY 0x05c4
#define TAG_READ_ENTER 0x05c8
#define TAG_READ_RETURN 0x1dcc
#define TAG_READ_EXIT 0x25d0
#define TAG_VALUE 0xada4
#define VALUE_LABEL_SHIFT 18
