#include <sys/rseq.h>

#include "hooks/frames.h"

#define SAME(number, value) _Static_assert((number) == (value), #number " is out of date")

SAME(THREAD_TOP, offsetof(struct thread, top));
SAME(THREAD_LANE, offsetof(struct thread, lane));
SAME(THREAD_RSEQ_OFFSET, offsetof(struct thread, rseq_offset));
SAME(LANE_LIMIT, offsetof(struct lane, limit));
SAME(LANE_RING, offsetof(struct lane, ring));
SAME(LANE_MASK, offsetof(struct lane, mask));
SAME(LANE_WATCHES, offsetof(struct lane, watches));
SAME(SITE_QUICK, offsetof(struct site, quick));
SAME(LANE_TALLY, offsetof(struct lane, tally));
SAME(ENTRY_PC, offsetof(struct tally_entry, pc));
SAME(ENTRY_RETURNS_TO, offsetof(struct tally_entry, returns_to));
SAME(ENTRY_CALLS, offsetof(struct tally_entry, calls));
SAME(ENTRY_BYTES, sizeof(struct tally_entry));
SAME(SESSION_ASLEEP, offsetof(struct session, is_asleep));
SAME(ENTRY_PROBES, TALLY_PROBES);
SAME(WATCH_WORD, offsetof(struct watch, word));
SAME(WATCH_EXPECTED, offsetof(struct watch, expected));
SAME(WATCH_NEXT, offsetof(struct watch, next));
SAME(FRAME_COUNTED, offsetof(struct frame, counted));
SAME(RING_HEAD, offsetof(struct ring, head));
SAME(RING_CELLS, offsetof(struct ring, cells));
SAME(FRAME_SLOT, offsetof(struct frame, slot));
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
SAME(SITE_PARENT_OFFSET, offsetof(struct site, parent.offset));
SAME(SITE_PARENT_BASE, offsetof(struct site, parent.base));
SAME(SITE_FUNCTION, offsetof(struct site, function));
SAME(SITE_PLAIN, offsetof(struct site, plain));
SAME(RSEQ_CS, offsetof(struct rseq, rseq_cs));
SAME(FRAME_BYTES, sizeof(struct frame));
SAME(SITE_HASH_SHIFT, 32 - SITE_BUCKET_BITS);
SAME(BASE_FP, SLOT_FROM_FP);
SAME(NEAR_BYTES, SLOT_NEAR_BYTES);
SAME(TICKS_SHIFT, CELL_TICKS_SHIFT);
SAME(PLACE_SHIFT, CELL_FUNCTION_BITS - 3);
SAME(TAG_CALL, CELL_TAG(CELL_CALL));
SAME(TAG_RETURN, CELL_TAG(CELL_RETURN));
SAME(TAG_EXIT, CELL_TAG(CELL_EXIT));
SAME(RSEQ_SIGNATURE, RSEQ_SIG);
