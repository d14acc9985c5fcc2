// Names the part of a global variable that is at an address, such as `pool.queues[2].lock`.
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "symbols/binary.h"

// Those of one binary. A zeroed one is ready, and reads the DWARF only once it must.
struct variables {
    bool is_read;
    VEC(Dwarf_Die) entries;
    struct map by_address; // To an index in `entries`, plus one.
};

// The outermost part that begins there and is no larger than `size_bytes`. Without DWARF it is the
// symbol and an offset. NULL if no symbol has the address.
char *variables_name(struct variables *variables, const struct binary *binary, uint64_t address,
                     uint64_t size_bytes);
void variables_fini(struct variables *variables);
