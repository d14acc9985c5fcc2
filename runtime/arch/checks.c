#include <sys/rseq.h>

#include "hooks/frame_array.h"
#include "hooks/sites.h"

#define SAME(number, value) _Static_assert((number) == (value), #number " is out of date")

SAME(THREAD_TOP, offsetof(struct thread, top));
SAME(THREAD_WRITER, offsetof(struct thread, writer));
SAME(THREAD_RSEQ_CS, offsetof(struct thread, rseq_cs));
SAME(WRITER_LIMIT, offsetof(struct ring_writer, limit));
SAME(WRITER_RING, offsetof(struct ring_writer, ring));
SAME(WRITER_MASK, offsetof(struct ring_writer, mask));
SAME(WRITER_GUARDS, offsetof(struct ring_writer, guards));
SAME(WRITER_ARC_TABLE, offsetof(struct ring_writer, arc_table));
SAME(ENTRY_PC, offsetof(struct arc_entry, pc));
SAME(ENTRY_RETURNS_TO, offsetof(struct arc_entry, returns_to));
SAME(ENTRY_CALLS, offsetof(struct arc_entry, calls));
SAME(ENTRY_BYTES, sizeof(struct arc_entry));
SAME(SESSION_DISABLED, offsetof(struct session, is_disabled));
SAME(ENTRY_PROBES, ARC_TABLE_PROBES);
SAME(GUARD_WORD, offsetof(struct counter_guard, word));
SAME(GUARD_EXPECTED, offsetof(struct counter_guard, expected));
SAME(GUARD_NEXT, offsetof(struct counter_guard, next));
SAME(FRAME_COUNTED, offsetof(struct frame, counted));
SAME(RING_HEAD, offsetof(struct ring, head));
SAME(RING_EVENTS, offsetof(struct ring, raw_events));
SAME(FRAME_RETURN_SLOT, offsetof(struct frame, slot));
SAME(FRAME_SITE, offsetof(struct frame, site));
SAME(FRAME_SCOPE, offsetof(struct frame, scope));
SAME(FRAME_CHAIN, offsetof(struct frame, chain));
SAME(FRAME_UNRECORDED, offsetof(struct frame, counted) - 1); // Its lowest bit.
SAME(SITE_PC, offsetof(struct site, key.pc));
SAME(SITE_RETURNS_TO, offsetof(struct site, key.returns_to));
SAME(SITE_TARGET, offsetof(struct site, key.target));
SAME(SITE_NEXT, offsetof(struct site, next));
SAME(SITE_STUB, offsetof(struct site, stub));
SAME(SITE_SLOT_OFFSET, offsetof(struct site, slot.offset));
SAME(SITE_SLOT_BASE, offsetof(struct site, slot.base));
SAME(SITE_FUNCTION, offsetof(struct site, function));

SAME(FRAME_BYTES, sizeof(struct frame));
SAME(SITE_HASH_SHIFT, 32 - SITE_BUCKET_BITS);
SAME(BASE_FP, SLOT_FROM_FP);
SAME(NEAR_BYTES, SLOT_NEAR_BYTES);
SAME(TICKS_SHIFT, RAW_TICKS_SHIFT);
SAME(PLACE_SHIFT, RAW_FUNCTION_BITS - 3);
SAME(TAG_CALL, RAW_TAG(RAW_CALL));
SAME(TAG_RETURN, RAW_TAG(RAW_RETURN));
SAME(TAG_EXIT, RAW_TAG(RAW_EXIT));
SAME(RSEQ_SIGNATURE, RSEQ_SIG);
SAME(SITE_DISTANCE, offsetof(struct site, distance));
SAME(SITE_SIDE_DISTANCE, offsetof(struct site, side_distance));
SAME(SITE_REGISTERS, offsetof(struct site, registers));
SAME(SESSION_NEEDS_RESYNC, offsetof(struct session, needs_resync));
SAME(SESSION_TICK, offsetof(struct session, tick));
SAME(SETTINGS_FILTERED, offsetof(struct session_settings, filtered));
SAME(THREAD_IS_WATCHFUL, offsetof(struct thread, is_watchful));
SAME(SESSION_READS_PMCS, offsetof(struct session, reads_pmcs));
SAME(SESSION_DISABLED + 2, offsetof(struct session, counts_arcs));
SAME(THREAD_SHARED, offsetof(struct thread, shared));
SAME(TAG_VALUE, RAW_TAG(RAW_VALUE));
SAME(VALUE_LABEL_SHIFT, RAW_TICKS_SHIFT + 2);
SAME(WRITER_TICK_MASK, offsetof(struct ring_writer, tick_mask));

SAME(WRITER_READING_BYTES, offsetof(struct ring_writer, reading_bytes));
SAME(WRITER_READINGS, offsetof(struct ring_writer, readings));
SAME(WRITER_HAS_READING, offsetof(struct ring_writer, has_reading));
SAME(WRITER_PMCS, offsetof(struct ring_writer, pmcs));
SAME(PMC_PAGE, offsetof(struct pmc, page));
SAME(PMC_BIAS, offsetof(struct pmc, bias));
SAME(PMC_BYTES, sizeof(struct pmc));
SAME(PMC_BYTES, sizeof *(struct pmc_list){0}.states);
SAME(PMC_MAY_BE_OFF, offsetof(struct pmc_list, states));
SAME(PMC_LIMIT, PERF_COUNTER_LIMIT);
SAME(PAGE_LOCK, offsetof(struct perf_event_mmap_page, lock));
SAME(PAGE_INDEX, offsetof(struct perf_event_mmap_page, index));
SAME(PAGE_OFFSET, offsetof(struct perf_event_mmap_page, offset));

#define READ_TAG(kind, point) ((kind) << RAW_STAMP_BITS | (RAW_READING_STAMP + 4 * (point)))
SAME(TAG_READ_MCOUNT, READ_TAG(RAW_CALL, AT_MCOUNT));
SAME(TAG_READ_FENTRY, READ_TAG(RAW_CALL, AT_FENTRY));
SAME(TAG_READ_ENTER, READ_TAG(RAW_CALL, AT_ENTER));
SAME(TAG_READ_RETURN, READ_TAG(RAW_RETURN, AT_RETURN));
SAME(TAG_READ_EXIT, READ_TAG(RAW_EXIT, AT_EXIT));
