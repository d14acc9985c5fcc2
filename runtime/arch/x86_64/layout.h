// The stub pool's shape, shared by C and assembly.
#pragma once

#define STUB_BYTES 16
#define STUB_COUNT 524288
// The pool is followed by a table as large, so this is also the way from a stub to its entry.
#define STUB_POOL_BYTES (STUB_BYTES * STUB_COUNT)
