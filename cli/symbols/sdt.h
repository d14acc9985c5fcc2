// Static probes (SDT, or USDT), as SystemTap's <sys/sdt.h> makes them: a no-op in the code, and a
// note that tells its name and where its arguments are.
#pragma once

#include "symbols/binary.h"

// One place of a probe. Inlining and macros can give a name several.
struct sdt_site {
    char *name;      // "provider:name"
    char *arguments; // Such as "-4@%edi 8@16(%rsp)".
    uint64_t address;
    uint64_t semaphore; // The address of a 16-bit count of its users, or 0.
    uint32_t function;  // These two are for the recorder: its id,
    uint64_t origin;    // and the address of the patch that has it, or 0.
};

typedef VEC(struct sdt_site) sdt_site_vec;

// Sorted by address. Those of code that the linker has dropped are left out.
sdt_site_vec sdt_read(const struct binary *binary);
void sdt_site_fini(struct sdt_site *site);
void sdt_sites_fini(sdt_site_vec *sites);

enum { SDT_NO_REGISTER = -1 };

// Its value is `number` + `symbol` + `base` + (`index` << `index_shift`), or is in memory there.
struct sdt_argument {
    uint8_t size_bytes;
    bool is_signed;
    bool is_float;
    bool is_known; // Else the rest means nothing.
    bool is_in_memory;
    bool is_in_vector; // Then `base` is the number of that register, and it is the whole value.
    int base;          // By DWARF's numbers, or SDT_NO_REGISTER.
    int index;
    uint8_t index_shift;
    uint8_t low_bit; // Of the value in its register.
    int64_t number;
    uint64_t symbol; // An address in the file, or 0.
};

typedef VEC(struct sdt_argument) sdt_argument_vec;

sdt_argument_vec sdt_arguments(const struct binary *binary, const struct sdt_site *site);

// ---- For arch/

// Reads an operand as the assembler spells it. False if it is not understood.
bool sdt_parse_operand(const struct binary *binary, const char *text, struct sdt_argument *it);

// Adds a sum of numbers and at most one symbol, such as "8+table", to `number` and `symbol`.
bool sdt_parse_sum(const struct binary *binary, const char *text, struct sdt_argument *it);
