#include "symbols/binary.h"

#include <cpu.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/demangle.h"
#include "base/files.h"
#include "symbols/debug_info.h"

static bool segment_at(const struct binary *binary, int index, GElf_Phdr *segment)
{
    return gelf_getphdr(binary->elf, index, segment) != NULL;
}

static bool is_code(const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

struct error *binary_open(int fd, const char *path, struct binary **out)
{
    AUTO(binary_drop) struct binary *binary = NEW(struct binary);
    binary->session = debug_info_begin_session();
    binary->module = dwfl_report_elf(binary->session, path, path, fd, 0, true);
    if (!binary->module)
        close(fd);
    dwfl_report_end(binary->session, NULL, NULL);
    GElf_Addr bias;
    binary->elf = dwfl_module_getelf(binary->module, &bias);
    if (!binary->elf)
        return error_new("'%s' is not an ELF file", path);

    binary->debug_info = debug_info_new(binary->module);
    binary->alias_lists = NEW(string_vec);
    binary->frame_table = dwfl_module_eh_cfi(binary->module, &bias);
    GElf_Ehdr header;
    binary->entry = gelf_getehdr(binary->elf, &header) ? header.e_entry : 0;
    binary->code_start = UINT64_MAX;
    GElf_Phdr segment;
    for (int i = 0; segment_at(binary, i, &segment); i++) {
        if (is_code(&segment)) {
            binary->code_start = MIN(binary->code_start, segment.p_vaddr);
            binary->code_end = MAX(binary->code_end, segment.p_vaddr + segment.p_memsz);
        }
    }
    binary->code_start = MIN(binary->code_start, binary->code_end);
    *out = TAKE(binary);
    return NULL;
}

struct error *binary_open_vdso(struct binary **out)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    AUTO(fd_close) int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (!header || fd < 0 ||
        !write_all(fd, header, header->e_shoff + header->e_shnum * header->e_shentsize))
        return error_errno("cannot copy the vDSO");
    return binary_open(dup(fd), "[vdso]", out);
}

void binary_close(struct binary *binary)
{
    dwfl_end(binary->session);
    debug_info_free(binary->debug_info);
    if (binary->alias_lists)
        strings_fini(binary->alias_lists);
    free(binary->alias_lists);
    free(binary);
}

char *binary_build_id(const struct binary *binary)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *bits = NULL;
    GElf_Addr address;
    int size = dwfl_module_build_id(binary->module, &bits, &address);
    byte_vec text = {0};
    for (int i = 0; i < size; i++)
        bytes_append(&text, (char[]){digits[bits[i] >> 4], digits[bits[i] & 15]}, 2);
    return bytes_take_string(&text);
}

bool binary_is_stripped(const struct binary *binary)
{
    // Dynamic symbols are all global. Every full table has local ones, from the start-up code.
    enum { SOME = 4 };
    return dwfl_module_getsymtab_first_global(binary->module) < SOME;
}

bool binary_has_source_lines(const struct binary *binary)
{
    return debug_info_dwarf(binary->debug_info) != NULL;
}

bool binary_is_rust(const struct binary *binary)
{
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        const char *name = dwfl_module_getsym_info(binary->module, i, &(GElf_Sym){0},
                                                   &(GElf_Addr){0}, NULL, NULL, NULL);
        if (name && strstr(name, "lang_start") && demangle_is_rust(name))
            return true;
    }
    return false;
}

bool binary_code_address(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; segment_at(binary, i, &segment); i++) {
        if (is_code(&segment) && file_offset - segment.p_offset < segment.p_filesz) {
            *address = file_offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

const uint8_t *binary_bytes_at(const struct binary *binary, uint64_t address, size_t *size)
{
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(binary->elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; file && segment_at(binary, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz &&
            segment.p_offset <= file_size && segment.p_filesz <= file_size - segment.p_offset) {
            *size = segment.p_filesz - inside;
            return file + segment.p_offset + inside;
        }
    }
    return NULL;
}

bool binary_is_in_plt(const struct binary *binary, uint64_t address)
{
    size_t names = 0;
    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        const char *name = elf_strptr(binary->elf, names, header.sh_name);
        return name && strncmp(name, ".plt", strlen(".plt")) == 0;
    }
    return false;
}

// Zeroed if there is none.
static GElf_Shdr section_header(const struct binary *binary, const char *name)
{
    size_t names = 0;
    elf_getshdrstrndx(binary->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        const char *own =
            gelf_getshdr(section, &header) ? elf_strptr(binary->elf, names, header.sh_name) : NULL;
        if (own && strcmp(own, name) == 0)
            return header;
    }
    return (GElf_Shdr){0};
}

struct symbol binary_section(const struct binary *binary, const char *name)
{
    GElf_Shdr header = section_header(binary, name);
    return (struct symbol){header.sh_addr, header.sh_size, .name = header.sh_name ? name : NULL};
}

uint64_t binary_section_alignment(const struct binary *binary, const char *name)
{
    return section_header(binary, name).sh_addralign;
}

uint64_t binary_segment_address(const struct binary *binary, uint32_t type)
{
    GElf_Phdr segment;
    for (int i = 0; segment_at(binary, i, &segment); i++)
        if (segment.p_type == type)
            return segment.p_vaddr;
    return 0;
}

enum { RANK_WEAK = 1, RANK_LOCAL = 2, RANK_IFUNC = 4, RANK_UNSIZED = 8, RANK_UNNAMED = 16 };

// A symbol without a size must not take in the next section, such as a PLT. 0 if it is in none.
static uint64_t rest_of_section(Elf *elf, GElf_Word index, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(elf, index), &header) &&
                   symbol->st_value - header.sh_addr < header.sh_size
               ? header.sh_addr + header.sh_size - symbol->st_value
               : 0;
}

static void add_named(const struct binary *binary, symbol_vec *symbols)
{
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        GElf_Word section = 0;
        Elf *elf = NULL;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &entry, &address, &section, &elf, NULL);
        int type = GELF_ST_TYPE(entry.st_info);
        if (!name || !*name || (type != STT_FUNC && type != STT_GNU_IFUNC) || !entry.st_value)
            continue;
        int binding = GELF_ST_BIND(entry.st_info);
        // An ifunc symbol has its resolver's address, but is not the resolver.
        int rank = RANK_WEAK * (binding == STB_WEAK) + RANK_LOCAL * (binding == STB_LOCAL) +
                   RANK_IFUNC * (type == STT_GNU_IFUNC) + (entry.st_size ? 0 : RANK_UNSIZED);
        bool imported = entry.st_shndx == SHN_UNDEF;
        VEC_PUSH(symbols, {.address = address,
                           .size_bytes = imported        ? 1
                                         : entry.st_size ? entry.st_size
                                                         : rest_of_section(elf, section, &entry),
                           .name = name,
                           .imported = imported,
                           .is_local = binding == STB_LOCAL,
                           .rank = rank});
    }
}

struct frame_index binary_frame_index(const struct binary *binary)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct {
        uint8_t encodings[4];
        int32_t frames;
        uint32_t count;
    } header;

    uint64_t table = binary_segment_address(binary, PT_GNU_EH_FRAME);
    size_t size = 0;
    const uint8_t *bytes = table ? binary_bytes_at(binary, table, &size) : NULL;
    if (!bytes || size < sizeof header || memcmp(bytes, usual, sizeof usual) != 0)
        return (struct frame_index){0};
    memcpy(&header, bytes, sizeof header);
    return (struct frame_index){
        .base = table,
        .entries = table + sizeof header,
        .count = MIN(header.count, (size - sizeof header) / (2 * sizeof(int32_t)))};
}

// How much code the frame table's entry at `address` covers from `start`. 0 if it is encoded oddly.
static uint64_t size_by_frame_entry(const struct binary *binary, uint64_t address, uint64_t start)
{
    struct frame_entry {
        uint32_t length, common;
        int32_t start; // From this field.
        uint32_t size_bytes;
    } entry;

    size_t size = 0;
    const uint8_t *bytes = binary_bytes_at(binary, address, &size);
    if (!bytes || size < sizeof entry)
        return 0;
    memcpy(&entry, bytes, sizeof entry);
    return address + offsetof(struct frame_entry, start) + entry.start == start ? entry.size_bytes
                                                                                : 0;
}

// The index lists where functions start, even in a stripped file.
static void add_unnamed(const struct binary *binary, symbol_vec *symbols)
{
    struct frame_index index = binary_frame_index(binary);
    const uint8_t *bytes = binary_bytes_at(binary, index.entries, &(size_t){0});
    int32_t entry[2];
    for (size_t i = 0; bytes && i < index.count; i++) {
        memcpy(entry, bytes + i * sizeof entry, sizeof entry);
        uint64_t start = index.base + entry[0];
        VEC_PUSH(symbols, {.address = start,
                           .size_bytes = size_by_frame_entry(binary, index.base + entry[1], start),
                           .rank = RANK_UNNAMED});
    }
}

// An old version's name is the last resort. The vDSO's names must not be taken for libc's.
static size_t privacy_of(const char *name)
{
    if (strchr(name, '@') && !strstr(name, "@@"))
        return SIZE_MAX;
    return strncmp(name, CPU_VDSO_PREFIX, strlen(CPU_VDSO_PREFIX)) == 0 ? 0 : strspn(name, "_");
}

static int compare_symbols(const void *left, const void *right, UNUSED void *unused)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    if ((a->rank | RANK_WEAK) != (b->rank | RANK_WEAK) || !a->name || !b->name)
        return COMPARE(a->rank, b->rank);
    int by_underscores = COMPARE(privacy_of(a->name), privacy_of(b->name));
    if (by_underscores) // libc's public names are weak.
        return by_underscores;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(a->name, b->name);
}

// A symbol without a size takes all the room there is.
static void end_by(struct symbol *symbol, uint64_t end)
{
    uint64_t room = end - symbol->address;
    symbol->size_bytes = symbol->size_bytes ? MIN(symbol->size_bytes, room) : room;
}

// The names of the sorted symbols from `first` on that are the same function. NULL if it has one.
static const char *list_aliases(const struct binary *binary, const struct symbol *first,
                                const struct symbol *end)
{
    if (!first->name || first + 1 == end || first[1].address != first->address || !first[1].name)
        return NULL;
    AUTO(vec_fini) string_vec names = {0};
    for (const struct symbol *it = first; it < end && it->address == first->address; it++)
        if (it->name && !((it->rank ^ first->rank) & RANK_IFUNC) && !strchr(it->name, '\n'))
            VEC_PUSH(&names, (char *)it->name);
    VEC_PUSH(binary->alias_lists, strings_join(&names, "\n"));
    return VEC_LAST(binary->alias_lists);
}

symbol_vec binary_functions(const struct binary *binary)
{
    AUTO(vec_fini) symbol_vec all = {0};
    add_named(binary, &all);
    add_unnamed(binary, &all);
    VEC_SORT(&all, compare_symbols, NULL);

    symbol_vec kept = {0};
    uint64_t free_from = binary->code_start;
    VEC_EACH(symbol, &all) {
        if (symbol->address < free_from || symbol->address >= binary->code_end)
            continue;
        if (kept.count)
            end_by(&VEC_LAST(&kept), symbol->address);
        // An entry of the frame table may cover several named functions.
        uint64_t claimed = symbol->rank & (RANK_UNNAMED | RANK_UNSIZED) ? 1 : symbol->size_bytes;
        free_from = symbol->address + MIN(claimed, binary->code_end - symbol->address);
        symbol->aliases = list_aliases(binary, symbol, all.items + all.count);
        VEC_PUSH(&kept, *symbol);
    }
    if (kept.count)
        end_by(&VEC_LAST(&kept), binary->code_end);
    return kept;
}

bool symbol_has_name(const struct symbol *symbol, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = symbol->aliases; at && size && (at = strstr(at, name)); at++)
        if ((at == symbol->aliases || at[-1] == '\n') && strchr("\n@", at[size]))
            return true;
    return symbol->name && strcmp(symbol->name, name) == 0;
}

const struct symbol *symbols_find(const symbol_vec *symbols, uint64_t address)
{
    size_t after = PARTITION_POINT(i, 0, symbols->count, symbols->items[i].address <= address);
    const struct symbol *symbol = after ? &symbols->items[after - 1] : NULL;
    return symbol && address - symbol->address < symbol->size_bytes ? symbol : NULL;
}

struct error *binary_find_symbol(const struct binary *binary, struct suggester *near,
                                 struct symbol *symbol)
{
    for (int i = 1, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &entry, &address, NULL, NULL, NULL);
        int type = name ? GELF_ST_TYPE(entry.st_info) : STT_NOTYPE;
        if ((type != STT_OBJECT && type != STT_FUNC && type != STT_TLS) ||
            entry.st_shndx == SHN_UNDEF)
            continue;
        AUTO_FREE char *bare = string_slice(name, strcspn(name, "@")); // No version.
        AUTO_FREE char *simple = demangle(bare, DEMANGLE_SIMPLE);
        if (strcmp(bare, near->typed) != 0 && strcmp(simple, near->typed) != 0)
            suggester_offer(near, simple);
        else if (type == STT_TLS)
            return error_new("'%s' is thread-local, so it has no one address", simple);
        else if (symbol->name && symbol->address != address)
            return error_new("several symbols are called '%s'; rename one", simple);
        else
            *symbol =
                (struct symbol){.address = address, .size_bytes = entry.st_size, .name = name};
    }
    return NULL;
}
