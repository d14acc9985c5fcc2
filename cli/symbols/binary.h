// An ELF file with its separate debug file, if it has one. Addresses are those in the file.
#pragma once

#include "base/error.h"
#include "base/suggest.h"
#include "base/vec.h"

struct symbol {
    uint64_t address;
    uint64_t size_bytes;
    const char *name; // Owned by the binary. NULL for a function known only from its frame table.
    const char *aliases; // If it has several names: all of them, as in a function_record.
    bool imported;       // A PLT entry that serves as the address of another module's function.
    bool is_local;
    uint8_t rank; // Among aliases, the lowest names the function.
};

typedef VEC(struct symbol) symbol_vec;

struct binary {
    struct Dwfl *session;
    struct Dwfl_Module *module;
    struct Elf *elf;
    uint64_t code_start; // Spans the executable segments.
    uint64_t code_end;
    uint64_t entry;                  // Where a program starts.
    struct Dwarf_CFI_s *frame_table; // Or NULL.
    struct debug_info *debug_info;
    string_vec *alias_lists; // Those of the symbols that it has given out.
};

// Takes over `fd`. Debug files are looked for beside `path`.
struct error *binary_open(int fd, const char *path, struct binary **out);

// The kernel's own library, which is the same in every process.
struct error *binary_open_vdso(struct binary **out);
void binary_close(struct binary *binary);
DEFINE_DROP(binary, binary_close)

// In hexadecimal; empty if there is none.
char *binary_build_id(const struct binary *binary);

// Both take a separate debug file into account.
bool binary_is_stripped(const struct binary *binary);
bool binary_has_source_lines(const struct binary *binary);

// Whether rustc made its `main`.
bool binary_is_rust(const struct binary *binary);

// The address of a byte of code, from its offset in the file.
bool binary_code_address(const struct binary *binary, uint64_t file_offset, uint64_t *address);

// The contents of the segment that holds `address`, from there on. NULL if none does.
const uint8_t *binary_bytes_at(const struct binary *binary, uint64_t address, size_t *size);

static inline bool binary_has_code_at(const struct binary *binary, uint64_t address)
{
    return address >= binary->code_start && address < binary->code_end;
}

bool binary_is_in_plt(const struct binary *binary, uint64_t address);

// Its size is 0 if there is none.
struct symbol binary_section(const struct binary *binary, const char *name);
uint64_t binary_section_alignment(const struct binary *binary, const char *name);
// The address of the first segment of a type, or 0.
uint64_t binary_segment_address(const struct binary *binary, uint32_t type);

// The sorted index of the frame table: pairs of 32-bit distances from `base`. It may be empty.
struct frame_index {
    uint64_t base;
    uint64_t entries;
    size_t count;
};

struct frame_index binary_frame_index(const struct binary *binary);

// One symbol for each function, sorted and without overlaps.
symbol_vec binary_functions(const struct binary *binary);

// Whether that is its name, or one of its aliases in any version.
bool symbol_has_name(const struct symbol *symbol, const char *name);

// `symbol` may be NULL.
static inline bool symbol_holds(const struct symbol *symbol, uint64_t address)
{
    return symbol && address - symbol->address < symbol->size_bytes;
}

// The one among sorted `symbols` that holds an address, or NULL.
const struct symbol *symbols_find(const symbol_vec *symbols, uint64_t address);

// Looks for the variable or function that `near` has as typed, in any spelling, and offers it the
// other names. Leaves `symbol` alone if there is none; fails if there are several, or it has no one
// address.
struct error *binary_find_symbol(const struct binary *binary, struct suggester *near,
                                 struct symbol *symbol);
